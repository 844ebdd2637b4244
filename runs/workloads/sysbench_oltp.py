"""The 16 tests of Mark Callaghan's January 2018 studies, under his names and in his order."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field

from runs.results import Cell, Parsed, Result
from runs.validation import Whole
from runs.workloads import sysbench
from runs.workloads.base import (
    ENGINES,
    Command,
    HostPath,
    Needs,
    Preset,
    Seconds,
    Target,
    Timed,
    flags,
    tests_from,
)

OURS = "sysbench_oltp.lua"

# Each test inherits the data that the one before it left, so the order is part of the suite.
TESTS: dict[str, tuple[str, dict[str, Any]]] = {
    "point-query.pre": ("oltp_point_select", {}),
    "read-only.pre range=10000": ("oltp_read_only", {"range-size": 10000}),
    "random-points.pre": (OURS, {"shape": "random-points"}),
    "update-inlist": (OURS, {"shape": "update-inlist"}),
    "update-one": ("oltp_update_non_index", {"table-size": 1}),
    "update-index": ("oltp_update_index", {}),
    "update-nonindex": ("oltp_update_non_index", {}),
    "delete": (OURS, {"shape": "delete"}),
    "read-write range=100": ("oltp_read_write", {"range-size": 100}),
    "read-write range=10000": ("oltp_read_write", {"range-size": 10000}),
    "read-only range=100": ("oltp_read_only", {"range-size": 100}),
    "read-only range=10000": ("oltp_read_only", {"range-size": 10000}),
    "point-query": ("oltp_point_select", {}),
    "random-points": (OURS, {"shape": "random-points"}),
    "hot-points": (OURS, {"shape": "hot-points"}),
    "insert": ("oltp_insert", {}),
}
# What may follow a whole name: he writes `scan`, `scan.range100` and `scan_range=100`.
_END = r"(?:\b|_range)"
# How the names in each group start. His later suites have more tests, and their logs are imported.
GROUPS = {
    "point queries": r"point-query|(random|hot)-points|points-",
    "range queries without aggregation": rf"range-|scan{_END}",
    "range queries with aggregation": r"read-only",
    "writes": rf"update-|delete{_END}|insert{_END}|read-write|write-only",
}
STATEMENTS_PER_TABLE = 11  # what read-write, the largest test, prepares on each connection
ROW_BYTES = 240  # on disk, with the index
LOGICAL_ROW = 186  # two integers, and 119 and 59 characters
# Written by one query, counting a changed row whole, and BEGIN and COMMIT as queries.
LOGICAL_BYTES = dict.fromkeys(["update-one", "update-index", "update-nonindex", "insert"], 186.0)
LOGICAL_BYTES |= {"update-inlist": 10 * 186, "delete": 186 / 4, "read-write": 3 * 186 / 20}
Tests: Any = tests_from(TESTS)
CACHED = {"settings": {"innodb_buffer_pool_size": "4G"}}


class SysbenchOltp(Timed):
    name = "sysbench-oltp"
    headline = "qps"
    tools = ("sysbench",)
    data_options = ("rows", "tables", "sysbench", "script", "script_options")
    presets = (
        Preset(
            "Quick look",
            3,
            {
                "tests": ["update-index", "read-only range=100", "point-query"],
                "rows": 100_000,
                "seconds": 5,
                "warmup_seconds": 1,
            },
        ),
        Preset("Cached", 3, {"rows": 1_000_000, "seconds": 30, "warmup_seconds": 5}, CACHED),
        Preset(
            "The full published suite",
            3,
            {"rows": 4_000_000, "seconds": 600, "insert_seconds": 300, "warmup_seconds": 10},
            CACHED,
        ),
        Preset(
            "IO-bound",
            3,
            {
                "rows": 10_000_000,
                "tables": 4,
                "seconds": 120,
                "warmup_seconds": 30,
                "io_bound": True,
            },
            {
                "settings": {"innodb_buffer_pool_size": "512M", "innodb_flush_method": "O_DIRECT"},
                "reuse_data": True,
            },
        ),
    )

    tests: Tests
    rows: Whole = Field(100_000, ge=100, le=2_000_000_000, title="Rows per table")
    tables: Whole = Field(1, ge=1, le=1000, title="Tables")
    insert_seconds: Seconds | None = Field(
        None, title="Seconds for insert", description="If not like the rest"
    )
    settle: bool = Field(True, title="Settle", description="After the load and the writes")
    io_bound: bool = Field(False, title="IO-bound", description="Warns if nothing is read")
    sysbench: HostPath | None = Field(None, title="Another sysbench", description="Its path")
    script: HostPath | None = Field(None, title="Lua script", description="In place of the tests")
    script_options: str | None = Field(
        None,
        pattern=r"^([a-z][\w-]*=[\w.,-]+ ?)+$",
        title="Its options",
        description="Such as scale=2 tables=4",
    )

    @classmethod
    def group_of(cls, test: str) -> str:
        return next((name for name, start in GROUPS.items() if re.match(start, test)), "")

    def programs(self) -> dict[str, str]:
        return {"sysbench": self.sysbench or "sysbench"}

    def database_needs(self) -> Needs:
        top = max(self.threads)
        return Needs(top, top * self.tables * STATEMENTS_PER_TABLE)

    def files(self) -> dict[str, str]:
        return {OURS: Path(__file__).with_name(OURS).read_text()}

    def load(self, target: Target, seed: int) -> list[Command]:
        options: dict[str, Any] = {
            "threads": min(self.tables, max(self.threads)),
            "rand-seed": seed,
        }
        if target.db.engine:
            options["mysql-storage-engine"] = ENGINES[target.db.engine]
        return [self._command(self.script or "oltp_read_write", "prepare", target, options)]

    def data_bytes(self) -> int:
        return self.rows * self.tables * ROW_BYTES

    def cells(self) -> list[Cell]:
        tests = [Path(self.script).stem] if self.script else self.tests
        return [Cell(test, threads) for test in tests for threads in self.threads]

    def settles_before(self, cell: Cell) -> bool:
        cells = self.cells()
        index = cells.index(cell)
        wrote, writes = (self.group_of(c.test) == "writes" for c in (cells[index - 1], cell))
        return self.settle and (index == 0 or (wrote and not writes))

    def seconds_for(self, cell: Cell) -> int:
        return (self.insert_seconds if cell.test == "insert" else None) or self.seconds

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        script, options = (self.script, {}) if self.script else TESTS[cell.test]
        script = f"{target.folder}/{OURS}" if script == OURS else script
        options = {**options, "threads": cell.threads, "events": 0, "time": seconds}
        return self._command(
            script, "run", target, options | {"rand-seed": seed, "report-interval": 1}
        )

    def parse(self, output: str) -> Parsed:
        return sysbench.parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        result.expects_reads = self.io_bound and not re.match("hot-|update-one|insert", cell.test)
        result.logical_bytes = 0 if self.script else LOGICAL_BYTES.get(cell.test.split()[0], 0)
        if not self.script and cell.test != "insert":
            result.logical_size = self.rows * self.tables * LOGICAL_ROW
        return [result]

    def _command(self, script: str, verb: str, target: Target, more: dict[str, Any]) -> Command:
        db = target.db
        driver = "pgsql" if db.postgresql else "mysql"
        where = {"host": db.address or db.socket, "port": db.port}
        where = where if db.address or db.postgresql else {"socket": db.socket}
        options: dict[str, Any] = {"db-driver": driver}
        options |= {
            f"{driver}-{k}": v for k, v in (where | {"user": db.user, "db": "bench"}).items()
        }
        if self.script and self.script_options:
            options |= dict(word.split("=") for word in self.script_options.split())
        else:
            options |= {"tables": self.tables, "table-size": self.rows}
        options["rand-type"] = "uniform"  # the default is skewed
        return [self.programs()["sysbench"], script, *flags(options | more), verb]


WORKLOAD = SysbenchOltp
