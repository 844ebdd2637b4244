"""Which values may stand side by side, in a table or a chart.

A ratio rests on the hosts that a variant shares with its baseline. So the baseline's value depends
on which variant it stands beside, and variants that need different ones get tables of their own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from runs.analysis.comparison import Comparison
from runs.analysis.levels import Level
from runs.analysis.samples import in_order
from runs.analysis.wording import some
from runs.results import Cell

Row = dict[Cell, Level]


@dataclass
class Table:
    """Values of one test. A paired variant's value, divided by its baseline's, is its ratio."""

    test: str
    rows: dict[str, Row] = field(default_factory=dict)  # by variant
    hosts: str = ""  # those behind the values, if that needs saying
    paired: set[str] = field(default_factory=set)  # the variants that stand beside their baseline

    @property
    def cells(self) -> list[Cell]:
        return in_order(chain.from_iterable(self.rows.values()))

    @property
    def title(self) -> str:
        return f"{self.test} {self.hosts}".strip()


def tables(comparison: Comparison) -> list[Table]:
    """One table for each test, and more where its variants share different hosts."""
    rows_of_test: dict[str, dict[str, Row]] = {cell.test: {} for cell in comparison.cells}
    for variant, levels in comparison.levels_of.items():
        for cell, level in levels.items():
            rows_of_test[cell.test].setdefault(variant, {})[cell] = level
    all_tables = []
    for test, rows in rows_of_test.items():
        all_tables += _tables_of_test(comparison, test, rows)
    return all_tables


def _tables_of_test(comparison: Comparison, test: str, own_rows: dict[str, Row]) -> list[Table]:
    """The tables of one test. `own_rows` has each variant's levels on all its hosts."""
    tables = [Table(test)]
    for variant, own_row in own_rows.items():
        needed = _rows_beside_baseline(comparison, variant, own_row)
        if needed:
            _place(variant, needed, tables)
    _add_the_unpaired(own_rows, tables)

    rank = {variant: index for index, variant in enumerate(own_rows)}
    for table in tables:
        # A cell that has no ratio shows the variant's own level.
        names = sorted(table.rows, key=rank.__getitem__)
        table.rows = {name: own_rows[name] | table.rows[name] for name in names}
        if len(tables) > 1 or _hosts_of(table.rows) != _hosts_of(own_rows):
            table.hosts = _hosts_in_words(table) + _kind_of_mean_in_words(table)
    return tables


def _rows_beside_baseline(comparison: Comparison, variant: str, own_row: Row) -> dict[str, Row]:
    """The two rows that give a variant's ratios: its baseline's and its own. Empty with none."""
    pairs = comparison.pairs_of.get(variant, {})
    baseline_row = {}
    row = {}
    for cell in own_row:
        if cell in pairs:
            baseline_row[cell] = pairs[cell].baseline
            row[cell] = pairs[cell].level
    if not row:
        return {}
    return {comparison.against[variant]: baseline_row, variant: row}


def _place(variant: str, needed: dict[str, Row], tables: list[Table]) -> None:
    """Puts a variant and its baseline in the first table that has room, or else in a new one."""
    for table in tables:
        if _has_room(table, needed):
            break
    else:
        table = Table(tables[0].test)
        tables.append(table)
    table.paired.add(variant)
    for name, row in needed.items():
        table.rows.setdefault(name, {}).update(row)


def _add_the_unpaired(variants: Iterable[str], tables: list[Table]) -> None:
    """Gives each variant that is in no table yet an empty row in the first."""
    placed: set[str] = set()
    for table in tables:
        placed.update(table.rows)
    for variant in variants:
        if variant not in placed:
            tables[0].rows[variant] = {}


def _has_room(table: Table, needed: dict[str, Row]) -> bool:
    """Whether the levels that a pair needs agree with those that the table has already."""
    for variant, row in needed.items():
        placed = table.rows.get(variant, {})
        for cell, level in row.items():
            other = placed.get(cell, level)
            if other is not level and not other.is_taken_like(level):
                return False
    return True


def _hosts_of(rows: dict[str, Row]) -> set[str]:
    hosts: set[str] = set()
    for row in rows.values():
        for level in row.values():
            hosts.update(level.by_host)
    return hosts


def _kind_of_mean_in_words(table: Table) -> str:
    for row in table.rows.values():
        if any(level.is_arithmetic for level in row.values()):
            return ", as arithmetic means"
    return ""


def _hosts_in_words(table: Table) -> str:
    """Names a table's hosts, with their shares if those are unequal and hold for every value."""
    mixes = set()
    for row in table.rows.values():
        for level in row.values():
            mixes.add(level.mix)
    if len(mixes) == 1:
        [mix] = mixes
        shares = {share for _, share in mix}
        if len(shares) > 1:
            return "on " + some(f"{host} ({share:.0%})" for host, share in mix)
    return "on " + some(sorted(_hosts_of(table.rows)))
