"""One variant's part of a test's chart: a list for each thing drawn, with an item for each cell."""

import sys
from typing import Any

from runs.analysis.comparison import Comparison
from runs.analysis.levels import Level, Pair
from runs.results import Cell


def of_values(levels: list[Level | None]) -> dict[str, Any]:
    """The means with any published error, and each run."""
    return {
        "means": [level.mean if level else None for level in levels],
        "ranges": [_published_range(level) for level in levels],
        "runs": [level.values if level else [] for level in levels],
    }


def _published_range(level: Level | None) -> list[float] | None:
    if not level or not level.error:
        return None
    return [level.mean - level.error, min(level.mean + level.error, sys.float_info.max)]


def of_ratios(
    comparison: Comparison, variant: str, cells: list[Cell], levels: list[Level | None]
) -> dict[str, Any]:
    """The ratios with their intervals, and each run over the baseline on its own host."""
    series: dict[str, list[Any]] = {"means": [], "ranges": [], "runs": []}
    for cell, level in zip(cells, levels, strict=True):
        pair = comparison.pairs.get((variant, cell))
        if level and variant in comparison.baselines:
            pair = Pair.of(level, level)
            pair.estimate.ratio = 1
        estimate = pair.estimate if pair else None
        series["means"].append(estimate.ratio if estimate else None)
        series["ranges"].append(
            [estimate.low, estimate.high] if estimate and estimate.low else None
        )
        series["runs"].append(pair.run_ratios() if pair else [])
    return series
