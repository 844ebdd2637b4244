"""The long table: one value a row."""

import csv
import io
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from runs import conditions
from runs.errors import BadInput, BadLine
from runs.importing.numbers import decimal_mark, read_number, read_whole
from runs.progress import with_bar
from runs.results import Cell, Format, MetricKind, Parsed, Result, Source
from runs.validation import MAX_THREADS, check_key, check_name, in_utc, one_line

REQUIRED = ("test", "metric", "value")
WHICH_RUN = ("experiment", "variant", "host", "repetition")
HOW_IT_WENT = ("status", "started_at", "excluded", "mismatch")
VALUE_COLUMNS = ("test", "threads", "metric", "value", "error", "unit", "direction")
FOR_READERS = ("credited_to", "caveats")  # of which the second is not imported
COLUMNS = WHICH_RUN + VALUE_COLUMNS + HOW_IT_WENT + FOR_READERS
HEADER_WITHIN = 30  # lines

Rows = list[tuple[int, dict[str, str]]]  # each with its line
_SYNONYMS = dict.fromkeys(["clients", "concurrency", "thread", "thread_count"], "threads")
_NO_ROW = re.compile(r"|[-:=+]{3,}|```\w*")  # empty, or Markdown's
_PADDING = re.compile(r'[^\S\n]|"')  # without any, no cell needs stripping
_FORMULA = re.compile(r"'*[=+\-@]")


class Table(NamedTuple):
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line


def escape(text: str) -> str:
    """Keeps a spreadsheet from running text as a formula. Reading undoes it."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def heading(text: str) -> str:
    name = re.sub(r"\s+", "_", text.strip().lower())
    return _SYNONYMS.get(name, name)


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """How many lines stand above the header, and its delimiter."""
    for skipped, line in enumerate(islice(io.StringIO(text[:200_000]), HEADER_WITHIN)):
        for delimiter in sorted("\t;|,", key=line.count, reverse=True):
            if is_header([cell.strip(' "\n') for cell in line.split(delimiter)]):
                return skipped, delimiter
    return None


def _is_header(cells: list[str]) -> bool:
    return "value" in (names := set(map(heading, cells))) and bool(names & {"test", "metric"})


def read_table(
    text: str, skipped: int, delimiter: str, name_columns: Callable[[list[str]], list[str]]
) -> Table:
    reader = csv.reader(
        islice(io.StringIO(text), skipped, None), delimiter=delimiter, skipinitialspace=True
    )
    rows, escaped = [], "'" in text
    padded = bool(_PADDING.search(text.replace(delimiter, ",")))
    try:
        printed = [cell.strip() for cell in next(reader)]
        header = name_columns(printed)
        if twice := [name for name in filter(None, header) if header.count(name) > 1]:
            raise ValueError(f"there are two {twice[0]!r} columns")
        is_long, width = "value" in header, len(header)
        needed = max(
            i for i, name in enumerate(header, 1) if name in REQUIRED or (name and not is_long)
        )
        unnamed = [i for i, name in enumerate(header) if not name]
        for cells in reader:
            cells = list(map(str.strip, cells)) if padded else cells
            if cells == printed or _NO_ROW.fullmatch("".join(cells)):
                continue
            if len(cells) != width:
                # A stray comma shifts every later column, which must never pass for data.
                if len(cells) < needed or any(cells[width:]):
                    raise ValueError(f"it has {len(cells)} cells, but the header has {width}")
                cells = (cells + [""] * width)[:width]
            for i in unnamed:
                if cells[i] and not (i == 0 and cells[i].isdecimal()):  # a data frame's row numbers
                    raise ValueError(f"{cells[i][:40]!r} stands in a column that has no heading")
            rows.append(
                (skipped + reader.line_num, list(map(_unescape, cells)) if escaped else cells)
            )
    except (csv.Error, ValueError) as error:
        raise BadLine(skipped + reader.line_num, error) from None
    return Table(header, rows)


def _name_columns(printed: list[str]) -> list[str]:
    header = [name and check_key(name) for name in map(heading, printed)]
    if missing := [name for name in REQUIRED if name not in header]:
        raise ValueError(f"the table has no {missing[0]!r} column")
    return header


def parse(text: str) -> Parsed:
    skipped, delimiter = find_header(text, _is_header) or (0, ",")
    return _gather(read_table(text, skipped, delimiter, _name_columns), delimiter, "long-table")


def from_rows(rows: Rows, delimiter: str, form: str) -> Parsed:
    """Other shapes of table become rows of this one, so that all are checked in one way."""
    header = list(dict.fromkeys([*REQUIRED, *(name for _, row in rows for name in row)]))
    cells = [(line, [row.get(name, "") for name in header]) for line, row in rows]
    return _gather(Table(header, cells), delimiter, form)


def _gather(table: Table, delimiter: str, form: str) -> Parsed:
    if not table.rows:
        raise BadInput("the table has a header but no rows")
    numeric = [i for i, name in enumerate(table.header) if name in ("value", "error")]
    try:
        mark = decimal_mark([cells[i] for _, cells in table.rows for i in numeric])
    except ValueError as error:
        line = next(line for line, cells in table.rows if any("," in cells[i] for i in numeric))
        raise BadLine(line, error) from None
    gatherer = _Gatherer(table, partial(read_number, mark=mark, point_is_decimal=delimiter != ";"))
    for line, cells in with_bar(table.rows, "Reading"):
        try:
            gatherer.add(line, cells)
        except ValueError as error:
            raise BadLine(line, error) from None
    gatherer.parsed.format = form
    return gatherer.parsed


class _Gatherer:
    """Gathers rows into measurements. What many rows repeat is checked only once."""

    def __init__(self, table: Table, number: Callable[[str], float]) -> None:
        header, self.rows = table
        self.header, self.number, self.parsed = header, number, Parsed("", [])
        of_run = [i for i, name in enumerate(header) if name not in ("", "caveats", *VALUE_COLUMNS)]
        of_value = [i for i, name in enumerate(header) if name in VALUE_COLUMNS]
        self.value, self.error = (
            header.index(n) if n in header else -1 for n in ("value", "error")
        )
        self.run_key = itemgetter(*of_run) if of_run else lambda _: ()
        self.value_key = itemgetter(*(i for i in of_value if i not in (self.value, self.error)))
        self.runs: dict[Any, tuple[Source, dict[Cell, Result]]] = {}
        self.places: dict[Any, tuple[Cell, str]] = {}

    def add(self, line: int, cells: list[str]) -> None:
        if not (run := self.runs.get(key := self.run_key(cells))):
            about = {k: v for k, v in self._named(cells).items() if k not in VALUE_COLUMNS}
            run = self.runs[key] = self._source(about), {}
        if not (place := self.places.get(key := self.value_key(cells))):
            place = self.places[key] = self._place(self._named(cells))
        (source, results), (cell, metric) = run, place
        if not (result := results.get(cell)):
            result = results[cell] = Result(*cell, {}, source=source, where=f"line {line}")
            self.parsed.results.append(result)
        elif metric in result.metrics:
            own = (row for row in self.rows if self.run_key(row[1]) == self.run_key(cells))
            first = next(n for n, other in own if self.places[self.value_key(other)] == place)
            raise ValueError(
                f"line {first} already gives {metric} for {cell} in this run. "
                "If they are repeats, number them in a repetition column"
            )
        if not cells[self.value]:
            raise ValueError("value is empty")
        try:
            result.metrics[metric] = self.number(cells[self.value])
        except ValueError as error:
            raise ValueError(f"value {error}") from None
        if self.error >= 0 and cells[self.error]:
            result.errors[metric] = _cell(self._named(cells), "error", self.number)

    def _named(self, cells: list[str]) -> dict[str, str]:
        return {name: cell for name, cell in zip(self.header, cells, strict=True) if name and cell}

    def _place(self, row: dict[str, str]) -> tuple[Cell, str]:
        if empty := [name for name in REQUIRED if name not in row]:
            raise ValueError(f"{empty[0]} is empty")
        threads = _cell(row, "threads", lambda text: read_whole(text, 1, MAX_THREADS))
        metric = _cell(row, "metric", lambda text: check_key(heading(text)))
        if "direction" in row or "unit" in row:
            kind = MetricKind(
                _cell(row, "unit", check_name, ""), _cell(row, "direction", _higher_is_better)
            )
            if self.parsed.metrics.setdefault(metric, kind) != kind:
                raise ValueError(f"{metric} has another unit or direction in an earlier row")
        return Cell(_cell(row, "test", check_name), threads), metric

    def _source(self, row: dict[str, str]) -> Source:
        status = _cell(row, "status", _status, "succeeded")
        if status in ("queued", "running"):
            status = "cancelled"
            self.parsed.warnings.append("A run that had not finished is stored as cancelled.")
        return Source(
            experiment=_cell(row, "experiment", check_name, ""),
            variant=_cell(row, "variant", check_name, ""),
            host=_cell(row, "host", check_name, ""),
            repetition=_cell(row, "repetition", lambda text: read_whole(text, 0, 10**9)),
            conditions=conditions.without_secrets(
                {key: _cell(row, key, one_line) for key in row if key not in COLUMNS}
            ),
            status=status,
            started_at=_cell(row, "started_at", _moment),
            excluded=_reason(row.get("excluded", "")),
            mismatch=_reason(row.get("mismatch", "")),
            credit=_cell(row, "credited_to", one_line, ""),
        )


def _cell(row: dict[str, str], name: str, read: Callable[[str], Any], default: Any = None) -> Any:
    try:
        return read(row[name]) if name in row else default
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


def _status(text: str) -> str:
    if text.lower() not in ("queued", "running", "succeeded", "failed", "cancelled"):
        raise ValueError(f"{text[:40]!r} is not succeeded, failed or cancelled")
    return text.lower()


def _higher_is_better(text: str) -> bool:
    word = re.split(r"[ _-]", text.lower())[0]
    if word not in ("higher", "lower"):
        raise ValueError(f"{text[:40]!r} is neither higher nor lower")
    return word == "higher"


def _moment(text: str) -> datetime:
    try:
        return in_utc(datetime.fromisoformat(text))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a time like 2018-01-31 14:05") from None


def _reason(text: str) -> str:
    return "" if text.lower() in ("false", "no", "0") else text


FORMAT = Format("long-table", lambda text: find_header(text, _is_header) is not None, parse)
