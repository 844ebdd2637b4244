"""RocksDB's db_bench."""

import re
from typing import Any

from pydantic import Field

from runs.errors import BadInput
from runs.results import Cell, Format, Parsed, Result
from runs.tool_output import NUMBER, columns, last, squeezed
from runs.validation import Whole
from runs.workloads.base import MIB, Command, Target, Timed, flags, tests_from

ON_LOADED_DATA = ("readrandom", "seekrandom", "readwhilewriting", "overwrite")
PESSIMISTIC = "randomtransaction pessimistic"
Tests: Any = tests_from(
    ["fillseq", "fillrandom", *ON_LOADED_DATA, "randomtransaction", PESSIMISTIC],
    ["fillrandom", "readrandom", "readwhilewriting", "randomtransaction", PESSIMISTIC],
)
KEY_BYTES = 16
# Its progress goes to standard error without end of line, and its series only to a file.
_WITH_SERIES = """
rm -f "$0"
"$@" 2>"$0.log" || { status=$?; tail -n 5 "$0.log"; exit $status; }
cat "$0"
"""
_RESULT = re.compile(
    rf"(\w{{1,100}}) ?: {NUMBER} micros/op(?: (\d{{1,20}}) ops/sec)?(?: {NUMBER} seconds)?(.*)"
)


class DbBench(Timed):
    name = "db_bench"
    headline = "ops_per_s"
    tools = ("db_bench",)
    data_options = ("keys", "value_size")

    tests: Tests
    keys: Whole = Field(500_000, ge=100, le=10**11, title="Keys")
    value_size: Whole = Field(100, ge=1, le=MIB, title="Value size, bytes")
    batch_size: Whole = Field(
        1, ge=1, le=9999, title="Batch size", description="Keys per write or transaction"
    )
    concurrent_memtable: bool = Field(True, title="Concurrent memtable writes")
    cache_mib: Whole = Field(128, ge=1, le=2**24, title="Block cache, MiB")
    direct: bool = Field(False, title="O_DIRECT reads")
    sync: bool = Field(False, title="Sync each write")

    def load(self, target: Target, seed: int) -> list[Command]:
        return [self._command(target.store, {"benchmarks": "fillseq", "seed": seed})]

    def data_bytes(self) -> int:
        return self.keys * (KEY_BYTES + self.value_size)

    def cache_bytes(self) -> int:
        return self.cache_mib * MIB

    def measure(self, cell: Cell, target: Target, seed: int) -> list[Command]:
        """Each process starts with an empty block cache, so only the page cache can be warmed."""
        passes = super().measure(cell, target, seed)
        if cell.test in ON_LOADED_DATA:
            return passes
        return [["rm", "-rf", f"{target.data}/new"], passes[-1]]

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        loaded, series = cell.test in ON_LOADED_DATA, f"{target.folder}/series.csv"
        options: dict[str, Any] = {"benchmarks": cell.test.split()[0], "threads": cell.threads}
        options |= {"duration": seconds, "seed": seed, "use_existing_db": int(loaded)}
        options |= {"batch_size": self.batch_size, "sync": int(self.sync)}
        options |= {"allow_concurrent_memtable_write": int(self.concurrent_memtable)}
        options |= {"cache_size": self.cache_mib * MIB, "use_direct_reads": int(self.direct)}
        options |= {"report_interval_seconds": 1, "report_file": series}
        if "transaction" in cell.test:  # with pipelined writes, transactions abort the program
            options |= {"transaction_sets": self.batch_size, "enable_pipelined_write": 0}
            options["transaction_db"] = int(cell.test == PESSIMISTIC)
        command = self._command(target.store if loaded else f"{target.data}/new", options)
        return ["sh", "-c", _WITH_SERIES, series, *command]

    def seconds_for(self, cell: Cell) -> int:
        return 1 if cell.test == "fillseq" else self.seconds

    def cell_seconds(self, cell: Cell) -> float:
        if cell.test == "fillseq":  # it goes by keys, each thread all of them, and ignores time
            return self.keys * (cell.threads or 1) / 500_000
        return self.seconds + self.warmup_seconds * (cell.test in ON_LOADED_DATA)

    def cell_limit(self, cell: Cell) -> float:
        return super().cell_limit(cell) * (100 if cell.test == "fillseq" else 1)

    def parse(self, output: str) -> Parsed:
        return parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        if re.match("fill|overwrite", cell.test):
            result.logical_bytes = KEY_BYTES + self.value_size
        result.logical_size = self.data_bytes() * (cell.test in ON_LOADED_DATA)
        return [result]

    def _command(self, folder: str, more: dict[str, Any]) -> Command:
        options = {"db": folder, "num": self.keys, "key_size": KEY_BYTES}
        return ["db_bench", *flags(options | {"value_size": self.value_size} | more)]


def parse(text: str) -> Parsed:
    plain = squeezed(text)
    version = last(r"RocksDB: version (\S+)", plain)
    parsed = Parsed("db_bench", [], tool=f"db_bench {version}".strip())
    raw, start = text.split("\n"), 0
    for number, line in enumerate(plain.split("\n"), 1):
        if "micros/op" not in line or not (found := _RESULT.search(line)):
            continue
        # micros/op is per thread, and the threads are not printed, so it gives no rate.
        metrics = {"ops_per_s": float(found[3])} if found[3] else {}
        metrics["latency_avg_us"] = float(found[2])
        if found[4]:
            metrics["elapsed_s"] = float(found[4])
        if moved := re.search(rf"{NUMBER} MB/s", found[5]):
            metrics["total_mib_s"] = float(moved[1])
        result = Result(found[1], None, metrics, where=f"line {number}")
        result.raw, start = "\n".join(raw[start:number]), number
        if aborts := int(last(r"aborts:(\d{1,20})\)", found[5]) or 0):
            result.remarks["errors"] = f"{aborts} transactions of one thread aborted"
        parsed.results.append(result)
    if not parsed.results:
        said = last(r"(?im)^.*(?:error|unknown benchmark|assertion `).*", plain)
        raise BadInput(f"db_bench failed: {said or 'it printed no result'}")
    if len(parsed.results) == 1 and "secs_elapsed,interval_qps" in plain:
        points = re.findall(r"(?m)^(\d{1,9}),(\d{1,18})$", plain)
        parsed.results[0].series = columns(
            {"second": int(s), "ops_per_s": int(n)} for s, n in points
        )
    if "Assertions are enabled" in plain:
        parsed.warnings.append("This db_bench was built with assertions, which slow it.")
        parsed.results[0].remarks["build"] = "db_bench was built with assertions"
    return parsed


WORKLOAD = DbBench
FORMAT = Format(
    "db_bench", lambda text: bool(re.search(r"micros/op|RocksDB: +version", text)), parse
)
