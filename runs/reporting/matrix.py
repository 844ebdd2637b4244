"""A report as one table: tests down in their groups, and variants across."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from runs import conditions
from runs.analysis.wording import count
from runs.reporting.drawing import Scene
from runs.reporting.overview import group_title, in_group_order
from runs.reporting.spots import Spot, spots_of

MOST_COLUMNS = 40
THREADS_ACROSS = 21  # columns, up to which each variant has one for each thread count
SPARSE = 4  # a large table with this many places for each number is mostly holes
SMALL = 1000  # places

Labels = tuple[str, ...]


class Aspect(Enum):
    """Something about a value that can label its row or its column."""

    TEST = "Test"
    THREADS = "Threads"
    CELL = "Cell"
    VARIANT = "Variant"
    METRIC = "Metric"
    ALONG = "The value of the condition along which variants are paired"
    OTHERS = "The values of the other conditions, each in a column of its own"


@dataclass
class Arrangement:
    """What labels the rows of a matrix, and what labels its columns."""

    down: list[Aspect]
    across: list[Aspect]


@dataclass
class Matrix:
    """A row's key begins with its labels, one for each heading in `down`."""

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
        self._rank = _ranks(self.report.lineup)
        self._row_in_pivot: dict[str, Labels] = {}
        self._column_in_pivot: dict[str, str] = {}
        if self.report.pivot:
            for labels, row in self.report.pivot.rows.items():
                for column, variant in row.items():
                    self._row_in_pivot[variant] = labels
                    self._column_in_pivot[variant] = column

    def ratios(self) -> Matrix:
        return self._arranged([spot for spot in self.spots if spot.pair], with_hosts=False)

    def values(self) -> Matrix:
        return self._arranged(self.spots, with_hosts=True)

    def _arranged(self, spots: list[Spot], with_hosts: bool) -> Matrix:
        """The last arrangement is a plain list, which suits anything."""
        for arrangement in self._arrangements(spots):
            matrix = self._fill(arrangement, spots, with_hosts)
            is_dense = matrix.places <= max(SMALL, SPARSE * len(spots))
            if is_dense and len(matrix.columns) <= MOST_COLUMNS:
                break
        return matrix

    def _arrangements(self, spots: list[Spot]) -> Iterator[Arrangement]:
        """The ways to lay these spots out, the most readable first."""
        variants = {spot.variant for spot in spots}
        thread_counts = len({spot.cell.threads for spot in self.spots})
        cell = [Aspect.TEST]
        if thread_counts > 1:
            cell.append(Aspect.THREADS)
        pivot = self.report.pivot
        if pivot and len(pivot.rows) > 1 and variants <= self._row_in_pivot.keys():
            yield Arrangement([*cell, Aspect.OTHERS], [Aspect.ALONG])
        elif thread_counts > 1 and len(variants) * thread_counts <= THREADS_ACROSS:
            yield Arrangement([Aspect.TEST], [Aspect.VARIANT, Aspect.THREADS])
        yield Arrangement(cell, [Aspect.VARIANT])
        if not any(spot.hosts for spot in spots):
            yield Arrangement([Aspect.VARIANT], [Aspect.CELL])
        yield Arrangement([*cell, Aspect.VARIANT], [Aspect.METRIC])

    def _headings(self, aspects: list[Aspect]) -> list[str]:
        headings: list[str] = []
        for aspect in aspects:
            if aspect is Aspect.OTHERS:
                assert self.report.pivot
                headings += map(conditions.short, self.report.pivot.down)
            else:
                headings.append(aspect.value)
        return headings

    def _labels(self, spot: Spot, aspects: list[Aspect]) -> Labels:
        labels = []
        for aspect in aspects:
            match aspect:
                case Aspect.TEST:
                    labels.append(spot.cell.test)
                case Aspect.THREADS:
                    labels.append(str(spot.cell.threads or "–"))
                case Aspect.CELL:
                    labels.append(str(spot.cell))
                case Aspect.VARIANT:
                    labels.append(self.scene.label_of(spot.variant))
                case Aspect.METRIC:
                    labels.append(self.report.metric.name)
                case Aspect.ALONG:
                    labels.append(self.scene.called(self._column_in_pivot[spot.variant]))
                case Aspect.OTHERS:
                    labels += self._row_in_pivot[spot.variant]
        return tuple(labels)

    def _fill(self, arrangement: Arrangement, spots: list[Spot], with_hosts: bool) -> Matrix:
        comparison = self.report.comparison
        has_groups = bool(comparison.groups) and arrangement.down[0] is Aspect.TEST
        sections: dict[str, dict[Labels, dict[Labels, Spot]]] = defaultdict(dict)
        order_of_column: dict[Labels, tuple[int, int]] = {}
        for spot in self._in_the_order_of_rows(spots):
            row = self._labels(spot, arrangement.down)
            column = self._labels(spot, arrangement.across)
            if with_hosts:  # values of different tables must not share a row
                row = (f"{row[0]} {spot.hosts}".strip(), *row[1:], str(spot.table))
            group = ""
            if has_groups:
                group = comparison.group_of(spot.cell.test)
            sections[group].setdefault(row, {})[column] = spot
            if column not in order_of_column:
                order_of_column[column] = self._order_of_column(spot, arrangement)

        matrix = Matrix(self._headings(arrangement.down))
        matrix.columns = sorted(order_of_column, key=order_of_column.__getitem__)
        if not has_groups:
            matrix.sections = dict(sections)
            return matrix
        for group in in_group_order(sections):
            matrix.sections[group_title(group, alone=False)] = sections[group]
        return matrix

    def _in_the_order_of_rows(self, spots: list[Spot]) -> list[Spot]:
        """By test, table and thread count, and then as the charts have the variants."""
        test_rank = _ranks([spot.cell.test for spot in spots])

        def place(spot: Spot) -> tuple[int, ...]:
            variant = self._rank.get(spot.variant, len(self._rank))
            return test_rank[spot.cell.test], spot.table, spot.cell.threads or 0, variant

        return sorted(spots, key=place)

    def _order_of_column(self, spot: Spot, arrangement: Arrangement) -> tuple[int, int]:
        threads = spot.cell.threads or 0
        if Aspect.ALONG in arrangement.across:
            return self.report.columns.index(self._column_in_pivot[spot.variant]), 0
        if Aspect.VARIANT in arrangement.across:
            return self._rank.get(spot.variant, len(self._rank)), threads
        return 0, 0  # cells stay in the order in which they came


def _ranks(names: list[str]) -> dict[str, int]:
    """Each name's place, by its first appearance."""
    return {name: index for index, name in enumerate(dict.fromkeys(names))}


def threads_in_words(spots: list[Spot]) -> str:
    """The thread count that all spots share, for a table that has no column for it."""
    thread_counts = {spot.cell.threads for spot in spots}
    if len(thread_counts) != 1:
        return ""
    [threads] = thread_counts
    return count(threads, "thread") if threads else ""
