"""A report, laid out as the experiment page's tables and charts. It works out no number."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlencode

from benchsite.pages import entries, series
from benchsite.pages.entries import Entry, Row
from runs.analysis import wording
from runs.analysis.pairing import Labels, Pivot
from runs.analysis.samples import in_order
from runs.analysis.tables import Table
from runs.conditions import short
from runs.reporting.comparing import Report
from runs.results import Cell

COLOURS = 10
MOST_CELLS = 200
LARGE = 1000  # cells of all variants. Beyond it, the answers are sent ahead of the cells
SPARSE = 4  # a large pivot with this many places for each variant is mostly holes


@lru_cache(10_000)
def _query_of(cell: Cell) -> str:
    return urlencode({"test": cell.test, "threads": cell.threads or ""})


class Layout:
    """Each public method gives one part of the page, in the form that its template needs."""

    def __init__(self, report: Report, cell_url: str, relative: bool = False) -> None:
        """With no `cell_url`, nothing is a link."""
        self.report = report
        self.comparison = report.comparison
        self.cell_url = cell_url
        self.relative = relative
        self.large = len(self.comparison.cells) * len(self.comparison.variants) > LARGE
        self.colours = {name: index % COLOURS for index, name in enumerate(report.variants)}

    @cached_property
    def arriving(self) -> dict[str, dict[str, dict[Cell, list[float]]]]:
        """By test and variant, the values of unfinished runs. They are shown, and not counted."""
        arriving: dict[str, dict[str, dict[Cell, list[float]]]] = {}
        for run, sample in zip(self.report.runs, self.report.samples, strict=True):
            if run.status == "running":
                for cell, value in sample.values.items():
                    by_cell = arriving.setdefault(cell.test, {}).setdefault(run.variant, {})
                    by_cell.setdefault(cell, []).append(value)
        return arriving

    @property
    def has_values(self) -> bool:
        return bool(self.comparison.cells or self.arriving)

    @cached_property
    def tables(self) -> list[Table]:
        """The report's tables that the filters keep, and an empty one for a test just begun."""
        tables = list(self.report.tables)
        finished = {table.test for table in tables}
        tables += [Table(test) for test in self.arriving if test not in finished]
        if not self.report.question.narrows_cells:
            return tables
        listed = dict.fromkeys(cell.test for _, cell, _ in self.report.listed)
        rank = {test: index for index, test in enumerate(listed)}
        return sorted((t for t in tables if t.test in rank), key=lambda table: rank[table.test])

    def answers(self) -> list[dict[str, Any]]:
        return [
            {
                "summary": summary,
                "baseline": self.comparison.against[summary.variant],
                "colour": self.colours[summary.variant],
                "text": wording.answer(summary, self.comparison, self.report.metric.name),
                "worst": "" if self.large else wording.worst(summary, self.comparison),
            }
            for summary in self.comparison.summaries
        ]

    def differences(self) -> dict[str, Any]:
        variants = self.comparison.variants
        columns = []
        defaults = []
        for difference in self.report.differences:
            if difference.default_of_version:
                values = [difference.values.get(variant, []) for variant in variants]
                defaults.append((short(difference.key), values))
            else:
                columns.append(difference)
        rows = [
            {
                "name": variant,
                "colour": self.colours[variant],
                "values": [difference.values.get(variant, []) for difference in columns],
            }
            for variant in variants
        ]
        return {"columns": columns, "rows": rows, "defaults": defaults}

    def groups(self) -> dict[str, Any]:
        rows: dict[str, Row] = {}
        for summary in self.comparison.groups:
            entry = entries.heat_entry(summary.estimate, "", self.comparison.higher_is_better)
            entry.note = wording.interval(summary.estimate)
            entry.tip += f"; {wording.count(summary.cells, 'cell')}"
            variant = summary.variant
            rows.setdefault(variant, Row(variant, [], self.colours[variant])).entries.append(entry)
        names = list(dict.fromkeys(summary.group for summary in self.comparison.groups))
        return {"names": names, "rows": rows.values()}

    def cells(self) -> list[dict[str, Any]]:
        return [
            {
                "cell": cell,
                "variant": variant,
                "estimate": estimate,
                "url": self._url(cell),
                "colour": self.colours[variant],
                "mean": self.comparison.pairs[variant, cell].level.mean,
            }
            for variant, cell, estimate in self.report.listed[:MOST_CELLS]
        ]

    def pivots(self) -> list[dict[str, Any]]:
        """A table for each test: one condition across, and the others down."""
        pivot = self.report.pivot
        if not pivot:
            return []
        labels_of = {name: labels for labels, row in pivot.rows.items() for name in row.values()}
        if len(pivot.rows) * len(pivot.columns) > max(LARGE, SPARSE * len(labels_of)):
            return []  # the panels have the same numbers
        return [self._pivot(pivot, labels_of, table) for table in self.tables if table.rows]

    def _pivot(self, pivot: Pivot, labels_of: dict[str, Labels], table: Table) -> dict[str, Any]:
        cells = table.cells
        by_threads = len(cells) > 1
        decimals = _decimals(table)
        others = [column for column in pivot.columns if column != self.report.baseline]
        in_table = {labels_of[variant] for variant in table.rows}
        rows = []
        for labels in [labels for labels in pivot.rows if labels in in_table]:
            variants = {c: name for c, name in pivot.rows[labels].items() if name in table.rows}
            for name in list(variants.values()):
                if name in self.comparison.against:  # whose baseline may have another row too
                    variants[self.report.baseline] = self.comparison.against[name]
            for cell in cells:
                values = [
                    self._value(table, variants.get(c), cell, decimals) for c in pivot.columns
                ]
                ratios = [self._heat(variants.get(column, ""), cell) for column in others]
                if any(values):
                    shown = (*labels, cell.threads) if by_threads else labels
                    rows.append({"labels": shown, "entries": values + ratios})
        down = [short(key) for key in pivot.down]
        title = f"{cells[0]} {table.hosts}".strip()
        if by_threads:
            down.append("threads")
            title = table.title
        return {"title": title, "down": down, "others": others, "rows": rows}

    def heat_maps(self) -> list[dict[str, Any]]:
        """None where the answers or a single table already say it all."""
        tests = dict.fromkeys(table.test for table in self.tables)
        if len(tests) < 2 or self.report.pivot:
            return []
        rank = {test: index for index, test in enumerate(tests)}
        threads = sorted({cell.threads for cell in self.comparison.cells}, key=lambda n: n or 0)
        maps = []
        for variant, pairs in self.comparison.pairs_of.items():
            own_tests = sorted({cell.test for cell in pairs} & tests.keys(), key=rank.__getitem__)
            rows = [
                Row(test, [self._heat(variant, Cell(test, count)) for count in threads])
                for test in own_tests
            ]
            if rows:
                colour = self.colours[variant]
                maps.append({"name": variant, "colour": colour, "threads": threads, "rows": rows})
        return maps

    def panels(self) -> list[dict[str, Any]]:
        """A chart for each table, with its values and ratios."""
        not_yet_shown = dict(self.arriving)
        return [self._panel(table, not_yet_shown.pop(table.test, {})) for table in self.tables]

    def _panel(self, table: Table, arriving: dict[str, dict[Cell, list[float]]]) -> dict[str, Any]:
        cells = in_order([*table.cells, *(cell for row in arriving.values() for cell in row)])
        variants = list(dict.fromkeys([*table.rows, *arriving]))
        decimals = _decimals(table)
        beside = len(cells) == 1 and bool(self.comparison.against)
        rows = defaultdict(list)
        drawn = []
        for variant in variants:
            unfinished = arriving.get(variant, {})
            values = [self._value(table, variant, cell, decimals) for cell in cells]
            for index, cell in enumerate(cells):
                if cell in unfinished and not values[index]:
                    url = self._url(cell)
                    values[index] = entries.arriving_entry(unfinished[cell], decimals, url)
            ratios = [self._ratio(table, variant, cell) for cell in cells]
            colour = self.colours[variant]
            rows["values"].append(Row(variant, values + ratios if beside else values, colour))
            if any(ratios) and not beside:
                rows["ratios"].append(Row(variant, ratios, colour))
            drawn.append(self._series(table, variant, cells, unfinished))
        threads = [cell.threads for cell in cells]
        return {
            "test": table.title,
            "threads": threads,
            "values": rows["values"],
            "ratios": rows["ratios"],
            "beside": beside,
            "wide": len(cells) > 5 or len(self.tables) == 1,
            "chart": {
                "title": table.title,
                "metric": self.report.metric.name,
                "unit": f"÷ {self.report.baseline}" if self.relative else self.report.metric.unit,
                "relative": self.relative,
                "threads": threads,
                "urls": [self._url(cell) for cell in cells],
                "series": drawn,
            },
        }

    def _series(
        self, table: Table, variant: str, cells: list[Cell], unfinished: dict[Cell, list[float]]
    ) -> dict[str, Any]:
        levels = [table.rows.get(variant, {}).get(cell) for cell in cells]
        if self.relative:
            drawn = series.of_ratios(self.comparison, variant, cells, levels)
            drawn["arriving"] = [[] for _ in cells]
        else:
            drawn = series.of_values(levels)
            drawn["arriving"] = [unfinished.get(cell, []) for cell in cells]
        return {"name": variant, "colour": self.colours[variant], **drawn}

    def _url(self, cell: Cell) -> str:
        if not self.cell_url:
            return ""
        return self.cell_url + _query_of(cell)

    def _value(
        self, table: Table, variant: str | None, cell: Cell, decimals: int | None
    ) -> Entry | None:
        level = table.rows.get(variant or "", {}).get(cell)
        if not level:
            return None
        return entries.value_entry(level, decimals, self._url(cell))

    def _ratio(self, table: Table, variant: str, cell: Cell) -> Entry | None:
        estimate = self.comparison.ratios.get((variant, cell))
        if not estimate or variant not in table.rows:
            return None
        return entries.ratio_entry(estimate, self._url(cell))

    def _heat(self, variant: str, cell: Cell) -> Entry | None:
        estimate = self.comparison.ratios.get((variant, cell))
        if not estimate:
            return None
        return entries.heat_entry(estimate, self._url(cell), self.comparison.higher_is_better)


def _decimals(table: Table) -> int | None:
    """One number of decimals for a table, which gives its smallest value four digits."""
    means = [level.mean for row in table.rows.values() for level in row.values()]
    if not means:
        return None
    if all(mean == int(mean) for mean in means):
        return 0
    return wording.decimals_for(min(mean for mean in means if mean))
