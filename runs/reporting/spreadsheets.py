"""Rows as CSV or as a workbook, in which no text can run as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from runs.importing.long_table import escape

SHEET_ROWS = 1_000_000


def _harmless(cell: Any) -> Any:
    """The cell, marked as text if a spreadsheet would run it as a formula."""
    if isinstance(cell, str):
        return escape(cell)
    return cell


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow(map(_harmless, row))
    return text.getvalue()


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    """Starts another sheet, with the header again, whenever one is full."""
    import xlsxwriter  # slow to import

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, header)
        line = 0
        for row in rows:
            if line == SHEET_ROWS:
                sheet = book.add_worksheet()
                sheet.write_row(0, 0, header)
                line = 0
            line += 1
            for column, value in enumerate(row):
                if isinstance(value, str):
                    sheet.write_string(line, column, escape(value))
                else:
                    sheet.write(line, column, value)
