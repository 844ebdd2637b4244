"""The charts that sum up many variants: one for each group of tests."""

from collections import defaultdict
from collections.abc import Iterable

from runs.analysis import wording
from runs.analysis.comparison import Summary
from runs.reporting.charts import INK, Chart, ChartPoint, Series, Style, categories
from runs.reporting.drawing import VARIANT, Scene
from runs.reporting.figures import cell_query, ratio_axis, share_a_scale
from runs.results import Cell

MOST_FAINT_LINES = 60  # in a chart. More would be a smudge


def has_overview(scene: Scene) -> bool:
    """Whether there are so many variants and tests that a summary should come first."""
    comparison = scene.report.comparison
    if not scene.is_many or not scene.has_usual_axes or not comparison.against:
        return False
    if scene.report.pivot or scene.report.question.narrows_cells:
        return False
    tests = {cell.test for cell in comparison.cells}
    groups = {summary.group for summary in comparison.groups}
    return len(tests) > max(1, len(groups))


def in_group_order(groups: Iterable[str]) -> list[str]:
    """By name, with the tests that are in no group last."""
    return sorted(groups, key=lambda group: (not group, group))


def group_title(group: str, alone: bool) -> str:
    if group:
        return group[0].upper() + group[1:]
    if alone:
        return "All tests"
    return "Other tests"


class Overview:
    """Each group's geometric mean across the variants, over a faint line for each of its cells."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.comparison = scene.report.comparison
        measured = self.comparison.samples_of.keys() - scene.hidden
        self.lineup = [variant for variant in scene.report.lineup if variant in measured]

    def charts(self) -> list[Chart]:
        comparison = self.comparison
        cells_of = defaultdict(list)
        for cell in comparison.cells:
            group = comparison.group_of(cell.test) if comparison.groups else ""
            cells_of[group].append(cell)
        summaries_of: dict[str, dict[str, Summary]] = defaultdict(dict)
        for summary in comparison.groups or comparison.summaries:
            summaries_of[summary.group][summary.variant] = summary

        charts = []
        for group in in_group_order(cells_of):
            chart = self._chart(group, cells_of[group], summaries_of[group])
            if chart.series:
                charts.append(chart)
        share_a_scale(charts)
        return charts

    def _chart(self, group: str, cells: list[Cell], summaries: dict[str, Summary]) -> Chart:
        labels = [self.scene.label_of(variant) for variant in self.lineup]
        title = group_title(group, alone=not self.comparison.groups)
        chart = Chart(title, categories(VARIANT, labels), ratio_axis(self.scene))
        tests = wording.count(len({cell.test for cell in cells}), "test")
        chart.detail = f"geometric mean of {tests}"
        if len(cells) <= MOST_FAINT_LINES:
            chart.series += [self._faint_line(cell) for cell in cells]
        if summaries:
            chart.series.append(self._means(summaries))
        return chart

    def _is_the_baseline(self, variant: str) -> bool:
        return variant in self.comparison.baselines and variant not in self.comparison.against

    def _faint_line(self, cell: Cell) -> Series:
        points = []
        for x, variant in enumerate(self.lineup):
            estimate = self.comparison.ratios.get((variant, cell))
            if estimate and estimate.ratio is not None:
                points.append(ChartPoint(x, estimate.ratio, link=cell_query(cell)))
            elif self._is_the_baseline(variant) and (variant, cell) in self.comparison.levels:
                points.append(ChartPoint(x, 1, link=cell_query(cell)))
        return Series(str(cell), 0, points, "faint")

    def _means(self, summaries: dict[str, Summary]) -> Series:
        points = []
        for x, variant in enumerate(self.lineup):
            estimate = summaries[variant].estimate if variant in summaries else None
            if estimate and estimate.ratio is not None:
                point = ChartPoint(x, estimate.ratio, estimate.low, estimate.high)
                point.text = wording.ratio(estimate.ratio)
                point.judge(estimate, self.comparison.higher_is_better)
                points.append(point)
            elif self._is_the_baseline(variant):
                points.append(ChartPoint(x, 1, text=wording.ratio(1)))
        style: Style = "line" if self.scene.report.is_ordered else "dots"
        return Series("geometric mean", INK, points, style)
