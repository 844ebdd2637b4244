"""PostgreSQL's pgbench. Its threads are clients."""

import re
from itertools import pairwise
from typing import Any, Literal

from pydantic import Field

from runs.errors import BadInput
from runs.results import Cell, Format, Parsed, Result, Series
from runs.tool_output import NUMBER, columns, last, numbers, runs_in
from runs.validation import Whole
from runs.workloads.base import MIB, Command, Needs, Target, Timed, flags, tests_from

Tests: Any = tests_from(["select-only", "simple-update", "tpcb-like"])
# What each version prints as the transaction type, and the test that it is.
_NAMES = {
    "tpc-b": "tpcb-like",
    "select only": "select-only",
    "simple update": "simple-update",
    "update only pgbench_accounts": "simple-update",
}
# Older versions first print a rate that includes connecting.
_TPS = rf"tps = {NUMBER} \((?:excluding|without|including reconnection)"
_METRICS = {
    "tps": _TPS,
    "latency_avg_ms": rf"(?<!- )latency average ?[=:] {NUMBER} ms",
    "elapsed_s": r"duration: (\d{1,9}) s",
}
_PROGRESS = re.compile(rf"progress: {NUMBER} s, {NUMBER} tps, lat {NUMBER} ms")


class Pgbench(Timed):
    """Runs pgbench's built-in scripts."""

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
        options = {
            "builtin": cell.test,
            "client": cell.threads,
            "jobs": cell.threads,
            "time": seconds,
            "progress": 1,
            "protocol": self.protocol,
            "random-seed": seed,
        }
        return self._command(target, ["--no-vacuum", *flags(options)])

    def parse(self, output: str) -> Parsed:
        return parse(output)

    def _command(self, target: Target, options: Command) -> Command:
        db = target.db
        where = {"host": db.address or db.socket, "port": db.port, "username": db.user}
        return ["pgbench", *flags(where), *options, "bench"]


def parse(text: str) -> Parsed:
    """Reads a result for each run that printed its final rate and was not aborted."""
    version = last(r"pgbench \((\d[\w.]*)", text)
    parsed = Parsed("pgbench", [], tool=f"pgbench {version}".strip())
    # The notice that a run was aborted comes after its summary, so look at what follows too.
    # A NUL marks the end, so that what follows the last run is a part as well.
    parts = runs_in(text + "\n\0", rf"{_TPS}|\0")
    for (where, raw, run), (_, _, after) in pairwise(parts):
        if re.search(r"(?i)client \d+ .*aborted", run) or "Run was aborted" in after[:200]:
            parsed.warnings.append(f"The run that ends at {where} was aborted, and is left out.")
        else:
            parsed.results.append(_read_run(run, raw, where))
    if not parsed.results:
        complaint = re.search(r"(?im)^.*(?:error|fatal|aborted).*", text)
        reason = complaint[0] if complaint else "it printed no final tps"
        raise BadInput(f"pgbench failed: {reason}")
    return parsed


def _read_run(run: str, raw: str, where: str) -> Result:
    metrics = numbers(_METRICS, run)
    if metrics.get("latency_avg_ms") == 0:  # older versions print this when they did not time
        del metrics["latency_avg_ms"]
    clients = int(last(r"number of clients: (\d{1,9})", run) or 0)
    result = Result(_test(run), clients or None, metrics, series=_series(run), raw=raw, where=where)
    failed = last(r"(?<!- )number of failed transactions: (\d{1,20}) ", run)
    if int(failed or 0):
        result.remarks["errors"] = f"{failed} transactions failed"
    return result


def _test(run: str) -> str:
    """The name of the built-in script that ran, or else the path of the user's."""
    transaction_type = last(r"transaction type: (.+)", run)
    for words, test in _NAMES.items():
        if words in transaction_type.lower():
            return test
    return transaction_type[-200:] or "pgbench"


def _series(run: str) -> Series:
    points = []
    for second, tps, latency in _PROGRESS.findall(run):
        point = {"second": float(second), "tps": float(tps), "latency_avg_ms": float(latency)}
        points.append(point)
    return columns(points)


def _recognises(text: str) -> bool:
    return bool(re.search(r"tps += +[\d.]+ +\(|pgbench: (error|fatal)|transaction type:", text))


WORKLOAD = Pgbench
FORMAT = Format("pgbench", _recognises, parse)
