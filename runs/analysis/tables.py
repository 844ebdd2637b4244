"""Which values may stand side by side, in a table or a chart.

A ratio rests on the hosts that a variant shares with its baseline. So the baseline's value depends
on which variant it stands beside, and variants that need different ones get tables of their own.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from runs.analysis.comparison import Comparison
from runs.analysis.levels import Level, Mix, Pair
from runs.analysis.samples import in_order
from runs.analysis.wording import some
from runs.results import Cell

Row = dict[Cell, Level]


@dataclass
class Table:
    """Values of one test. In each cell, a variant's over its baseline's is the variant's ratio."""

    test: str
    rows: dict[str, Row] = field(default_factory=dict)  # by variant
    hosts: str = ""  # those behind the values, if that needs saying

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
    numbered: dict[int, Table] = defaultdict(lambda: Table(test))
    # For each baseline, the number of the table in which its hosts count in a certain way.
    numbers: dict[str, dict[frozenset, int]] = defaultdict(dict)
    placed: set[str] = set()
    for variant, own_row in own_rows.items():
        all_pairs = comparison.pairs_of.get(variant, {})
        pairs = {cell: all_pairs[cell] for cell in own_row if cell in all_pairs}
        if not pairs:
            continue
        baseline = comparison.against[variant]
        departures = _departures(pairs, own_rows[baseline])
        number = numbers[baseline].setdefault(departures, len(numbers[baseline]))
        rows = numbered[number].rows
        if baseline not in rows:
            rows[baseline] = dict(own_rows[baseline])
        rows[variant] = dict(own_row)
        for cell, pair in pairs.items():
            rows[baseline][cell] = pair.baseline
            rows[variant][cell] = pair.level
        placed.update((variant, baseline))
    for variant, own_row in own_rows.items():
        if variant not in placed:
            numbered[0].rows[variant] = own_row

    rank = {variant: index for index, variant in enumerate(own_rows)}
    all_hosts = _hosts_of(own_rows)
    for table in numbered.values():
        table.rows = {name: table.rows[name] for name in sorted(table.rows, key=rank.__getitem__)}
        if len(numbered) > 1 or _hosts_of(table.rows) != all_hosts:
            table.hosts = _hosts_in_words(table)
    return list(numbered.values())


def _departures(pairs: dict[Cell, Pair], baseline_row: Row) -> frozenset[tuple[Cell, Mix]]:
    """The cells in which the pairs weight the baseline's hosts otherwise than it does itself."""
    return frozenset(
        (cell, pair.baseline.mix)
        for cell, pair in pairs.items()
        if pair.baseline is not baseline_row[cell] and pair.baseline.mix != baseline_row[cell].mix
    )


def _hosts_of(rows: dict[str, Row]) -> set[str]:
    hosts: set[str] = set()
    for row in rows.values():
        for level in row.values():
            hosts.update(level.by_host)
    return hosts


def _hosts_in_words(table: Table) -> str:
    mixes = {level.mix for row in table.rows.values() for level in row.values()}
    if len(mixes) == 1:
        [mix] = mixes
        if len({share for _, share in mix}) > 1:
            return "on " + some(f"{host} ({share:.0%})" for host, share in mix)
    return "on " + some(sorted(_hosts_of(table.rows)))
