"""PostgreSQL's pgbench. Its threads are clients."""

import re
from itertools import pairwise
from typing import Any, Literal

from pydantic import Field

from runs.errors import BadInput
from runs.results import Cell, Format, Parsed, Result
from runs.tool_output import NUMBER, columns, last, numbers, runs_in
from runs.validation import Whole
from runs.workloads.base import MIB, Command, Needs, Target, Timed, flags, tests_from

Tests: Any = tests_from(["select-only", "simple-update", "tpcb-like"])
_NAMES = {"tpc-b": "tpcb-like", "select only": "select-only"}
_NAMES |= dict.fromkeys(["simple update", "update only pgbench_accounts"], "simple-update")
# Older versions first print a rate that includes connecting.
_TPS = rf"tps = {NUMBER} \((?:excluding|without|including reconnection)"


class Pgbench(Timed):
    name = "pgbench"
    headline = "tps"
    tools = ("pgbench",)
    databases = ("postgresql",)
    data_options = ("scale",)

    tests: Tests
    scale: Whole = Field(10, ge=1, le=10**6, title="Scale", description="100,000 accounts each")
    protocol: Literal["simple", "extended", "prepared"] = Field("prepared", title="Protocol")
    settle: bool = Field(True, title="Settle", description="After the load")

    def database_needs(self) -> Needs:
        return Needs(max(self.threads))

    def load(self, target: Target, seed: int) -> list[Command]:
        return [self._command(target, ["--initialize", "--quiet", f"--scale={self.scale}"])]

    def data_bytes(self) -> int:
        return self.scale * 16 * MIB

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        options = {"builtin": cell.test, "client": cell.threads, "jobs": cell.threads}
        options |= {"time": seconds, "progress": 1, "protocol": self.protocol, "random-seed": seed}
        return self._command(target, ["--no-vacuum", *flags(options)])

    def parse(self, output: str) -> Parsed:
        return parse(output)

    def _command(self, target: Target, options: Command) -> Command:
        db = target.db
        where = {"host": db.address or db.socket, "port": db.port, "username": db.user}
        return ["pgbench", *flags(where), *options, "bench"]


def parse(text: str) -> Parsed:
    version = last(r"pgbench \((\d[\w.]*)", text)
    parsed = Parsed("pgbench", [], tool=f"pgbench {version}".strip())
    # The notice that a run was aborted comes after its summary, so look at what follows too.
    parts = list(runs_in(text + "\n\0", rf"{_TPS}|\0"))
    for (where, raw, run), (_, _, after) in pairwise(parts):
        if re.search(r"(?i)client \d+ .*aborted", run) or "Run was aborted" in after[:200]:
            parsed.warnings.append(f"The run that ends at {where} was aborted, and is left out.")
            continue
        patterns = {"tps": _TPS, "latency_avg_ms": rf"(?<!- )latency average ?[=:] {NUMBER} ms"}
        metrics = numbers(patterns | {"elapsed_s": r"duration: (\d{1,9}) s"}, run)
        if metrics.get("latency_avg_ms") == 0:  # older versions print this when they did not time
            del metrics["latency_avg_ms"]
        failed = last(r"(?<!- )number of failed transactions: (\d{1,20}) ", run)
        kind = last(r"transaction type: (.+)", run)
        test = next((name for words, name in _NAMES.items() if words in kind.lower()), kind[-200:])
        clients = int(last(r"number of clients: (\d{1,9})", run) or 0)
        points = re.findall(rf"progress: {NUMBER} s, {NUMBER} tps, lat {NUMBER} ms", run)
        names = ("second", "tps", "latency_avg_ms")
        series = columns(dict(zip(names, map(float, point), strict=True)) for point in points)
        result = Result(test or "pgbench", clients or None, metrics, {}, series, raw, where=where)
        if int(failed or 0):
            result.remarks["errors"] = f"{failed} transactions failed"
        parsed.results.append(result)
    if not parsed.results:
        said = re.search(r"(?im)^.*(?:error|fatal|aborted).*", text)
        raise BadInput(f"pgbench failed: {said[0] if said else 'it printed no final tps'}")
    return parsed


WORKLOAD = Pgbench
FORMAT = Format(
    "pgbench",
    lambda text: bool(
        re.search(r"tps += +[\d.]+ +\(|pgbench: (error|fatal)|transaction type:", text)
    ),
    parse,
)
