"""RocksDB's db_bench."""

import re
from typing import Any

from pydantic import Field

from runs.errors import BadInput
from runs.results import Cell, Format, Parsed, Result, Series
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
    rf"(?P<test>\w{{1,100}}) ?: (?P<micros>{NUMBER}) micros/op"
    rf"(?: (?P<rate>\d{{1,20}}) ops/sec)?(?: (?P<seconds>{NUMBER}) seconds)?(?P<rest>.*)"
)


class DbBench(Timed):
    """Runs db_bench. Some tests use the loaded data, and the others start from nothing."""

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
        # Each process starts with an empty block cache, so only the page cache can be warmed.
        passes = super().measure(cell, target, seed)
        if cell.test in ON_LOADED_DATA:
            return passes
        return [["rm", "-rf", f"{target.data}/new"], passes[-1]]

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        uses_loaded_data = cell.test in ON_LOADED_DATA
        series_file = f"{target.folder}/series.csv"
        options = {
            "benchmarks": cell.test.split()[0],
            "threads": cell.threads,
            "duration": seconds,
            "seed": seed,
            "use_existing_db": int(uses_loaded_data),
            "batch_size": self.batch_size,
            "sync": int(self.sync),
            "allow_concurrent_memtable_write": int(self.concurrent_memtable),
            "cache_size": self.cache_mib * MIB,
            "use_direct_reads": int(self.direct),
            "report_interval_seconds": 1,
            "report_file": series_file,
        }
        if "transaction" in cell.test:
            options["transaction_sets"] = self.batch_size
            options["enable_pipelined_write"] = 0  # with it, transactions abort the program
            options["transaction_db"] = int(cell.test == PESSIMISTIC)
        folder = target.store if uses_loaded_data else f"{target.data}/new"
        return ["sh", "-c", _WITH_SERIES, series_file, *self._command(folder, options)]

    def seconds_for(self, cell: Cell) -> int:
        if cell.test == "fillseq":  # it goes by keys, each thread all of them, and ignores time
            return 1
        return self.seconds

    def cell_seconds(self, cell: Cell) -> float:
        if cell.test == "fillseq":
            return self.keys * (cell.threads or 1) / 500_000
        if cell.test in ON_LOADED_DATA:
            return self.seconds + self.warmup_seconds
        return self.seconds

    def cell_limit(self, cell: Cell) -> float:
        if cell.test == "fillseq":  # its time is only a guess
            return 100 * super().cell_limit(cell)
        return super().cell_limit(cell)

    def parse(self, output: str) -> Parsed:
        return parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        if re.match("fill|overwrite", cell.test):
            result.logical_bytes = KEY_BYTES + self.value_size
        if cell.test in ON_LOADED_DATA:
            result.logical_size = self.data_bytes()
        return [result]

    def _command(self, folder: str, more: dict[str, Any]) -> Command:
        options = {
            "db": folder,
            "num": self.keys,
            "key_size": KEY_BYTES,
            "value_size": self.value_size,
        }
        return ["db_bench", *flags(options | more)]


def parse(text: str) -> Parsed:
    """Reads a result from each line that has micros/op."""
    plain = squeezed(text)
    version = last(r"RocksDB: version (\S+)", plain)
    parsed = Parsed("db_bench", [], tool=f"db_bench {version}".strip())
    raw_lines = text.split("\n")
    start = 0
    for number, line in enumerate(plain.split("\n"), 1):
        printed = "micros/op" in line and _RESULT.search(line)  # the first test is only for speed
        if printed:
            result = _read_result(printed)
            result.where = f"line {number}"
            result.raw = "\n".join(raw_lines[start:number])
            parsed.results.append(result)
            start = number
    if not parsed.results:
        complaint = last(r"(?im)^.*(?:error|unknown benchmark|assertion `).*", plain)
        raise BadInput(f"db_bench failed: {complaint or 'it printed no result'}")
    if len(parsed.results) == 1 and "secs_elapsed,interval_qps" in plain:
        parsed.results[0].series = _series(plain)
    if "Assertions are enabled" in plain:
        parsed.warnings.append("This db_bench was built with assertions, which slow it.")
        parsed.results[0].remarks["build"] = "db_bench was built with assertions"
    return parsed


def _read_result(printed: re.Match[str]) -> Result:
    """The result in one benchmark's line of output."""
    metrics = {}
    # micros/op is per thread, and the threads are not printed, so it gives no rate.
    if printed["rate"]:
        metrics["ops_per_s"] = float(printed["rate"])
    metrics["latency_avg_us"] = float(printed["micros"])
    if printed["seconds"]:
        metrics["elapsed_s"] = float(printed["seconds"])
    throughput = re.search(rf"{NUMBER} MB/s", printed["rest"])
    if throughput:
        metrics["total_mib_s"] = float(throughput[1])
    result = Result(printed["test"], None, metrics)
    aborts = int(last(r"aborts:(\d{1,20})\)", printed["rest"]) or 0)
    if aborts:
        result.remarks["errors"] = f"{aborts} transactions of one thread aborted"
    return result


def _series(text: str) -> Series:
    rows = re.findall(r"(?m)^(\d{1,9}),(\d{1,18})$", text)
    return columns({"second": int(second), "ops_per_s": int(rate)} for second, rate in rows)


def _recognises(text: str) -> bool:
    return bool(re.search(r"micros/op|RocksDB: +version", text))


WORKLOAD = DbBench
FORMAT = Format("db_bench", _recognises, parse)
