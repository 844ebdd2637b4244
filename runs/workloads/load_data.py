"""LOAD DATA, or COPY on PostgreSQL. Each thread loads a share of the rows into one table."""

from pathlib import Path

from pydantic import Field

from runs.importing import long_table
from runs.results import Cell, Parsed, Result
from runs.validation import Whole
from runs.workloads.base import (
    ENGINES,
    Command,
    HostPath,
    Needs,
    Seconds,
    Target,
    Threads,
    Workload,
)

SCRIPT = "load_data.sh"
ROWS_PER_SECOND = 100_000
ROW_BYTES = 128
_COLUMN = (
    r"[a-z_][a-z0-9_]* (smallint|int|integer|bigint|real|double precision|text|date|timestamp"
    r"|(var)?char\(\d+\)|decimal\(\d+, ?\d+\))( not null)?( primary key)?"
)


class LoadData(Workload):
    """Times the loading of a CSV file: the user's own, or one of generated rows."""

    name = "load-data"
    headline = "rows_per_s"
    tools = ()
    file_options = ("csv",)

    threads: Threads = Field([1], title="Thread counts")
    rows: Whole | None = Field(
        None, ge=100, le=2_000_000_000, title="Rows", description="Default: 100,000 a second"
    )
    seconds: Seconds = Field(10, title="Rough seconds", description="Only sets the default rows")
    csv: HostPath | None = Field(None, title="Your CSV", description="Its path on the host")
    header: bool = Field(False, title="It has a header")
    columns: str = Field(
        "id bigint primary key, k int, c varchar(120)",
        pattern=rf"^{_COLUMN}(, ?{_COLUMN})*$",
        max_length=2000,
        title="Its columns",
    )

    @property
    def _rows(self) -> int:
        return self.rows or self.seconds * ROWS_PER_SECOND

    def database_needs(self) -> Needs:
        return Needs(max(self.threads), local_files=True)

    def files(self) -> dict[str, str]:
        return {SCRIPT: Path(__file__).with_name(SCRIPT).read_text()}

    def load(self, target: Target, seed: int) -> list[Command]:
        statement = f"CREATE TABLE IF NOT EXISTS loaded ({self.columns})"
        if target.db.engine:
            statement += f" ENGINE={ENGINES[target.db.engine]}"
        return [target.db.sql(statement)]

    def data_bytes(self) -> int:
        if self.csv:
            return 0
        return 3 * self._rows * ROW_BYTES  # the file, and a table twice its size

    def load_seconds(self) -> float:
        return 0.2

    def measure(self, cell: Cell, target: Target, seed: int) -> list[Command]:
        script = ["sh", f"{target.folder}/{SCRIPT}"]
        parts = f"{target.folder}/parts"
        if self.csv:
            header_lines = int(self.header)
            source = [self.csv, str(header_lines)]
        else:
            source = ["", str(self._rows)]
        return [
            [*script, "split", parts, str(cell.threads), *source],
            target.db.sql("TRUNCATE TABLE loaded"),
            [*script, target.db.dialect.value, parts, *target.db.client_command()],
        ]

    def cell_seconds(self, cell: Cell) -> float:
        return self._rows / ROWS_PER_SECOND / 4

    def cell_limit(self, cell: Cell) -> float:
        if self.csv:  # of unknown size
            return 7 * 24 * 3600
        return 600 + self._rows / 200

    def parse(self, output: str) -> Parsed:
        return long_table.parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        if not self.csv:
            result.logical_bytes = ROW_BYTES
            result.logical_size = ROW_BYTES * self._rows
        return [result]


WORKLOAD = LoadData
