"""Which values may stand side by side, in a table or a chart.

A ratio rests on the hosts that a variant shares with its baseline. So the baseline's value depends
on which variant it stands beside, and variants that need different ones get tables of their own.
"""

from dataclasses import dataclass, field

from runs.analysis.comparison import Comparison
from runs.analysis.levels import Level
from runs.analysis.samples import in_order
from runs.analysis.wording import some
from runs.results import Cell

Row = dict[Cell, Level]


@dataclass
class Table:
    """Values of one test. In each cell, a paired variant's over its baseline's is its ratio."""

    test: str
    rows: dict[str, Row] = field(default_factory=dict)  # by variant
    hosts: str = ""  # those behind the values, if that needs saying
    paired: set[str] = field(default_factory=set)  # the variants that stand beside their baseline

    @property
    def cells(self) -> list[Cell]:
        return in_order(cell for row in self.rows.values() for cell in row)

    @property
    def title(self) -> str:
        return f"{self.test} {self.hosts}".strip()


def tables(comparison: Comparison) -> list[Table]:
    """One table for each test, and more where its variants share different hosts."""
    rows_of_test: dict[str, dict[str, Row]] = {cell.test: {} for cell in comparison.cells}
    for variant, levels in comparison.levels_of.items():
        for cell, level in levels.items():
            rows_of_test[cell.test].setdefault(variant, {})[cell] = level
    every = []
    for test, rows in rows_of_test.items():
        every += _tables_of_test(comparison, test, rows)
    return every


def _tables_of_test(comparison: Comparison, test: str, own_rows: dict[str, Row]) -> list[Table]:
    """`own_rows` has each variant's levels on all its hosts."""
    tables = [Table(test)]
    for variant, own_row in own_rows.items():
        pairs = comparison.pairs_of.get(variant, {})
        cells = [cell for cell in own_row if cell in pairs]
        if not cells:
            continue
        needed = {
            comparison.against[variant]: {cell: pairs[cell].baseline for cell in cells},
            variant: {cell: pairs[cell].level for cell in cells},
        }
        table = next((table for table in tables if _has_room(table, needed)), None)
        if not table:
            table = Table(test)
            tables.append(table)
        table.paired.add(variant)
        for name, row in needed.items():
            table.rows.setdefault(name, {}).update(row)

    placed = {variant for table in tables for variant in table.rows}
    tables[0].rows |= {variant: {} for variant in own_rows if variant not in placed}
    rank = {variant: index for index, variant in enumerate(own_rows)}
    for table in tables:
        # A cell that has no ratio shows the variant's own level.
        names = sorted(table.rows, key=rank.__getitem__)
        table.rows = {name: own_rows[name] | table.rows[name] for name in names}
        if len(tables) > 1 or _hosts_of(table.rows) != _hosts_of(own_rows):
            table.hosts = _hosts_in_words(table) + _kind_of_mean_in_words(table)
    return tables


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
    mixes = {level.mix for row in table.rows.values() for level in row.values()}
    if len(mixes) == 1:
        [mix] = mixes
        if len({share for _, share in mix}) > 1:
            return "on " + some(f"{host} ({share:.0%})" for host, share in mix)
    return "on " + some(sorted(_hosts_of(table.rows)))
