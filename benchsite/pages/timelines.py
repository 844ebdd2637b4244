"""A chart over time for each quantity, with a line for each run."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from runs.analysis.costs import QUANTITIES
from runs.models import Measurement
from runs.reporting.charts import Axis, Chart, ChartPoint, Series

MOST_POINTS = 600  # of a line
# What a title begins with, for each source of telemetry.
SOURCES = {"server": "", "client": "On the client: ", "vmstat": "", "iostat": ""}
MAIN = ("cpu_user", "cpu_system", "cpu_iowait", "context_switches", "reads", "writes", "write_kib")


class Quantity(NamedTuple):
    side: str
    name: str


class Timeline(NamedTuple):
    chart: Chart
    is_main: bool  # the others are folded away


def thinned(xs: list[Any], ys: list[Any]) -> list[tuple[float, float]]:
    """The lowest and highest of each stretch, so that no stall or burst is lost."""
    points = [(x, y) for x, y in zip(xs, ys, strict=True) if y is not None]
    if len(points) <= MOST_POINTS:
        return points
    size = math.ceil(2 * len(points) / MOST_POINTS)
    kept = set()
    for start in range(0, len(points), size):
        stretch = points[start : start + size]
        kept.add(min(stretch, key=_height))
        kept.add(max(stretch, key=_height))
    return sorted(kept)


def _height(point: tuple[float, float]) -> float:
    return point[1]


def timelines(measurements: list[Measurement], colours: dict[int, int]) -> list[Timeline]:
    """`colours` is by the run's id. All the charts span the same time."""
    lines_of: dict[Quantity, list[Series]] = defaultdict(list)
    end = 0.0
    for measurement in measurements:
        colour = colours[measurement.run_id]
        for quantity, points in _points_of(measurement).items():
            lines_of[quantity].append(Series(str(measurement.run), colour, points, "trace"))
            if points:
                end = max(end, points[-1].x)
    if Quantity("", "qps") in lines_of:
        lines_of.pop(Quantity("", "tps"), None)  # the same shape
    return [_timeline(name, lines_of[name], end) for name in sorted(lines_of, key=_rank)]


def _points_of(measurement: Measurement) -> dict[Quantity, list[ChartPoint]]:
    """What the benchmark tool reported each second, and then what the hosts did."""
    if not hasattr(measurement, "output"):
        return {}
    output = measurement.output
    sources = [("", output.series)]
    sources += [(side, output.telemetry.get(source, {})) for source, side in SOURCES.items()]
    points_of = {}
    for side, series in sources:
        for name in series.keys() - {"second", "cpus"}:
            points = thinned(series["second"], series[name])
            points_of[Quantity(side, name)] = [ChartPoint(x, y) for x, y in points]
    return points_of


def _rank(quantity: Quantity) -> tuple[str, int, bool]:
    """The tool's own figures come first, and of those its latencies last."""
    place = list(QUANTITIES).index(quantity.name) if quantity.name in QUANTITIES else -1
    return quantity.side, place, "latency" in quantity.name


def _timeline(quantity: Quantity, lines: list[Series], end: float) -> Timeline:
    side, name = quantity
    title = name
    unit = name
    if name in QUANTITIES:
        title, unit = QUANTITIES[name][:2]
    x = Axis("seconds", high=math.ceil(end))
    chart = Chart(side + title, x, Axis(unit), lines, "timeline")
    return Timeline(chart, is_main=name not in QUANTITIES or (name in MAIN and not side))
