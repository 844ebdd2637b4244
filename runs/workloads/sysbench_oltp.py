"""The 16 tests of Mark Callaghan's January 2018 studies, under his names and in his order."""

import re
from pathlib import Path
from typing import Any, Self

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
from runs.workloads.connection import Connection, Dialect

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
LOGICAL_BYTES = {
    "update-one": LOGICAL_ROW,
    "update-index": LOGICAL_ROW,
    "update-nonindex": LOGICAL_ROW,
    "insert": LOGICAL_ROW,
    "update-inlist": 10 * LOGICAL_ROW,
    "delete": LOGICAL_ROW / 4,
    "read-write": 3 * LOGICAL_ROW / 20,
}
_DRIVERS = {Dialect.MYSQL: "mysql", Dialect.POSTGRESQL: "pgsql"}
Tests: Any = tests_from(TESTS)
CACHED = {"settings": {"innodb_buffer_pool_size": "4G"}}


class SysbenchOltp(Timed):
    """sysbench against a database: the tests above, or a Lua script of the user's."""

    name = "sysbench-oltp"
    headline = "qps"
    tools = ("sysbench",)
    data_options = ("rows", "tables", "sysbench", "script", "script_options")
    file_options = ("script",)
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
        for group, start in GROUPS.items():
            if re.match(start, test):
                return group
        return ""

    def programs(self) -> dict[str, str]:
        return {"sysbench": self.sysbench or "sysbench"}

    def database_needs(self) -> Needs:
        connections = max(self.threads)
        return Needs(connections, connections * self.tables * STATEMENTS_PER_TABLE)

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
        if self.script:
            return self._cells_of([Path(self.script).stem])
        return self._cells_of(self.tests)

    def settles_before(self, cell: Cell) -> bool:
        """The engine settles after the load, and wherever reads follow writes."""
        if not self.settle:
            return False
        cells = self.cells()
        index = cells.index(cell)
        if index == 0:
            return True
        previous = cells[index - 1]
        return self.group_of(previous.test) == "writes" and self.group_of(cell.test) != "writes"

    def seconds_for(self, cell: Cell) -> int:
        if cell.test == "insert" and self.insert_seconds:
            return self.insert_seconds
        return self.seconds

    def shortened(self, most_seconds: int, least_seconds: int = 0) -> Self:
        copy = super().shortened(most_seconds, least_seconds)
        copy.insert_seconds = None
        return copy

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        options = {
            "threads": cell.threads,
            "events": 0,
            "time": seconds,
            "rand-seed": seed,
            "report-interval": 1,
        }
        if self.script:
            return self._command(self.script, "run", target, options)
        script, test_options = TESTS[cell.test]
        if script == OURS:
            script = f"{target.folder}/{OURS}"
        return self._command(script, "run", target, test_options | options)

    def parse(self, output: str) -> Parsed:
        return sysbench.parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        result.expects_reads = self.io_bound and not re.match("hot-|update-one|insert", cell.test)
        if self.script:
            return [result]
        test_without_range = cell.test.split()[0]
        result.logical_bytes = LOGICAL_BYTES.get(test_without_range, 0)
        if cell.test != "insert":
            result.logical_size = self.rows * self.tables * LOGICAL_ROW
        return [result]

    def _command(self, script: str, verb: str, target: Target, more: dict[str, Any]) -> Command:
        options = _connection_options(target.db)
        if self.script and self.script_options:
            for word in self.script_options.split():
                name, value = word.split("=")
                options[name] = value
        else:
            options |= {"tables": self.tables, "table-size": self.rows}
        options["rand-type"] = "uniform"  # the default is skewed
        return [self.programs()["sysbench"], script, *flags(options | more), verb]


def _connection_options(db: Connection) -> dict[str, Any]:
    driver = _DRIVERS[db.dialect]
    options: dict[str, Any] = {"db-driver": driver}
    if db.dialect == Dialect.MYSQL and not db.address:
        options["mysql-socket"] = db.socket
    else:
        options[f"{driver}-host"] = db.address or db.socket
        options[f"{driver}-port"] = db.port
    options[f"{driver}-user"] = db.user
    options[f"{driver}-db"] = "bench"
    return options


WORKLOAD = SysbenchOltp
