"""What the other metrics, such as the costs of a query, did at a shift."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from runs.models import Measurement, Metric
from runs.tracks.track import Finding, Line, Track, size_of

MOST_POINTS = 10  # on each side
MOST_LINES = 12


@dataclass
class Companion:
    """A metric's median on either side, in the line that moved most, and its ratio in each."""

    metric: Metric
    line: Line
    before: float
    after: float
    ratios: list[float]

    @property
    def ratio(self) -> float | None:
        return self.after / self.before if self.before else None

    @property
    def typical_ratio(self) -> float | None:
        return statistics.median(self.ratios) if self.ratios else None


def companions(track: Track, finding: Finding) -> list[Companion]:
    """What each other metric did at a shift. Those that changed most come first."""
    metrics = Metric.objects.exclude(name=track.metric.name).in_bulk(track.metrics)
    by_name: dict[str, Companion] = {}
    moves = sorted(finding.main_moves, key=size_of, reverse=True)
    for move in moves[:MOST_LINES] if metrics else ():
        line = track.lines[move.line]
        befores = _medians(line, move.before.points[::-1])
        afters = _medians(line, move.after.points)
        for name in metrics.keys() & befores.keys() & afters.keys():
            own = Companion(metrics[name], line, befores[name], afters[name], [])
            by_name.setdefault(name, own)
            if own.ratio is not None:
                by_name[name].ratios.append(own.ratio)
    return sorted(by_name.values(), key=_rank)


def _medians(line: Line, points: range) -> dict[str, float]:
    """Each metric's median over the first few of these points that the line has."""
    measured = [point for point in points if line.values[point]][:MOST_POINTS]
    run_ids = [run.id for point in measured for run in line.strand.runs[point]]
    stored = Measurement.objects.filter(run__in=run_ids, **line.cell._asdict())
    values_of = defaultdict(list)
    for metrics in stored.values_list("metrics", flat=True):
        for name, value in metrics.items():
            values_of[name].append(value)
    return {name: statistics.median(values) for name, values in values_of.items()}


def _rank(companion: Companion) -> tuple[float, str]:
    size = math.inf
    if companion.before == companion.after:
        size = 0
    elif companion.typical_ratio:
        size = abs(math.log(companion.typical_ratio))
    return -size, companion.metric.name
