"""A report as one table: tests down in their groups, and variants across."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from runs import conditions
from runs.analysis.wording import count
from runs.reporting import labelling
from runs.reporting.drawing import Scene
from runs.reporting.overview import group_title
from runs.reporting.spots import Spot, spots_of

MOST_COLUMNS = 40
THREADS_ACROSS = 18  # columns, up to which each variant has one for each thread count
SPARSE = 4  # a large table with this many places for each number is mostly holes
SMALL = 1000  # places

Labels = tuple[str, ...]
# From a spot to its row's key and its column's. The key of a row begins with its labels.
Arrangement = Callable[[Spot], tuple[Labels, Labels]]


@dataclass
class Matrix:
    """A row's labels go under `down`. A column's labels are a variant, and maybe a thread count."""

    down: list[str]
    columns: list[Labels] = field(default_factory=list)
    sections: dict[str, dict[Labels, dict[Labels, Spot]]] = field(default_factory=dict)  # by group

    @property
    def places(self) -> int:
        return len(self.columns) * sum(map(len, self.sections.values()))


class Matrices:
    """The ratios and the values of a scene, each in the first arrangement that suits them."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.report = scene.report
        self.spots = [spot for spot in spots_of(self.report) if spot.variant not in scene.hidden]
        self._rank = {variant: index for index, variant in enumerate(self.report.lineup)}
        self._column_rank = {column: index for index, column in enumerate(self.report.columns)}
        self._place_in_pivot: dict[str, tuple[Labels, str]] = {}
        for labels, row in self.report.pivot.rows.items() if self.report.pivot else ():
            self._place_in_pivot |= {variant: (labels, column) for column, variant in row.items()}

    def ratios(self) -> Matrix:
        return self._arranged([spot for spot in self.spots if spot.pair], with_hosts=False)

    def values(self) -> Matrix:
        return self._arranged(self.spots, with_hosts=True)

    def _arranged(self, spots: list[Spot], with_hosts: bool) -> Matrix:
        """The last arrangement is a plain list, which suits anything."""
        for down, arrangement in self._arrangements(spots):
            matrix = self._fill(Matrix(down), spots, arrangement, with_hosts)
            is_dense = matrix.places <= max(SMALL, SPARSE * len(spots))
            if is_dense and len(matrix.columns) <= MOST_COLUMNS:
                break
        return matrix

    def _arrangements(self, spots: list[Spot]) -> Iterator[tuple[list[str], Arrangement]]:
        label_of = self.scene.label_of
        variants = {spot.variant for spot in spots}
        thread_counts = {spot.cell.threads for spot in spots}
        pivot = self.report.pivot
        if pivot and len(pivot.rows) > 1 and variants <= self._place_in_pivot.keys():
            yield self._pivoted(spots)
        elif len(thread_counts) > 1 and len(variants) * len(thread_counts) <= THREADS_ACROSS:
            yield ["Test"], lambda s: ((s.cell.test,), (label_of(s.variant), _threads(s)))
        if len(thread_counts) > 1:
            yield (
                ["Test", "Threads"],
                lambda s: ((s.cell.test, _threads(s)), (label_of(s.variant),)),
            )
        else:
            yield ["Test"], lambda spot: ((spot.cell.test,), (label_of(spot.variant),))
        if not any(spot.table[1] for spot in spots):
            yield ["Variant"], lambda spot: ((label_of(spot.variant),), (str(spot.cell),))
        metric = self.report.metric.name
        yield ["Test", "Variant"], lambda s: ((str(s.cell), label_of(s.variant)), (metric,))

    def _pivoted(self, spots: list[Spot]) -> tuple[list[str], Arrangement]:
        """One condition across, and the others down."""
        pivot = self.report.pivot
        assert pivot
        conditions_of = {row: dict(zip(pivot.down, row, strict=True)) for row in pivot.rows}
        for values in conditions_of.values():
            for key in [key for key, value in values.items() if not value]:
                del values[key]
        described = labelling.what_differs(conditions_of)
        called = self.scene.called

        def arrangement(spot: Spot) -> tuple[Labels, Labels]:
            row, column = self._place_in_pivot[spot.variant]
            return (str(spot.cell), called(described[row])), (called(column),)

        return ["Test", ", ".join(map(conditions.short, pivot.down))], arrangement

    def _fill(
        self, matrix: Matrix, spots: list[Spot], arrangement: Arrangement, with_hosts: bool
    ) -> Matrix:
        comparison = self.report.comparison
        sections: dict[str, dict[Labels, dict[Labels, Spot]]] = defaultdict(dict)
        order_of_column: dict[Labels, tuple[int, int]] = {}
        has_groups = bool(comparison.groups) and matrix.down[0] == "Test"
        for spot in spots:
            row, column = arrangement(spot)
            number, hosts = spot.table
            if with_hosts:  # values of different tables must not share a row
                row = (f"{row[0]} {hosts}".strip(), *row[1:], str(number))
            group = comparison.group_of(spot.cell.test) if has_groups else ""
            sections[group].setdefault(row, {})[column] = spot
            order_of_column.setdefault(column, self._order_of(spot))
        matrix.columns = sorted(order_of_column, key=order_of_column.__getitem__)
        for group in sorted(sections, key=lambda group: (not group, group)):
            matrix.sections[group_title(group, alone=False) if has_groups else ""] = sections[group]
        return matrix

    def _order_of(self, spot: Spot) -> tuple[int, int]:
        rank = self._rank.get(spot.variant, len(self._rank))
        if spot.variant in self._place_in_pivot:
            _, column = self._place_in_pivot[spot.variant]
            rank = self._column_rank[column]
        return rank, spot.cell.threads or 0


def _threads(spot: Spot) -> str:
    return str(spot.cell.threads or "–")


def threads_in_words(spots: list[Spot]) -> str:
    """The thread count that all spots share, for a table that has no column for it."""
    thread_counts = {spot.cell.threads for spot in spots}
    if len(thread_counts) != 1:
        return ""
    [threads] = thread_counts
    return count(threads, "thread") if threads else ""
