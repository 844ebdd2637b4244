"""One test along kernels or another condition, from every experiment that measured it."""

import math
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from runs.analysis import estimates
from runs.analysis.levels import Level, with_one_kind_of_mean
from runs.models import Experiment, Measurement
from runs.reporting import history_lines, history_readings, measured
from runs.reporting.bouts import EXPERIMENTS, bouts
from runs.reporting.history_lines import Line
from runs.reporting.history_readings import Reading
from runs.reporting.loading import credits_of
from runs.reporting.question import Query
from runs.reporting.selecting import Refused
from runs.validation import MAX_THREADS, choose_from

__all__ = ["EXPERIMENTS", "bouts"]

NEWEST = 600  # measurements


class HistoryQuestion(Query):
    """Which cell to follow across experiments, and along what."""

    test: str = Field(description="Its name")
    threads: int | None = Field(None, ge=1, le=MAX_THREADS, description="Default: the last used")
    metric: str = Field("", description="Default: the headline")
    host: str = Field("", description="Only this one")
    lines: Literal["host", "experiment"] = Field(
        "host", description="A line for each host, or for each experiment over all its hosts"
    )
    along: str = Field(
        "kernel", max_length=200, pattern=r"^[A-Za-z_][\w.:/ -]*$", description="A condition"
    )


@dataclass
class Point:
    """The runs of one line on one kernel."""

    line: str
    kernel: str  # or the value of another condition, if the history runs along that
    n: int
    mean: float
    low: float | None
    high: float | None
    values: list[float]
    experiment: int  # the latest that it rests on


@dataclass
class History:
    """One cell's values, kernel by kernel."""

    test: str
    threads: int | None
    metric: str
    metrics: list[str]
    kernels: list[str] = field(default_factory=list)  # in version order
    points: list[Point] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)  # and these are what else could be asked
    thread_counts: list[int] = field(default_factory=list)
    credits: list[str] = field(default_factory=list)
    along: str = "kernel"


def history(asked: HistoryQuestion) -> History:
    """One cell's history. Runs share a line only if all but its condition was equal."""
    answer, _ = history_and_lines(asked)
    return answer


def history_and_lines(asked: HistoryQuestion) -> tuple[History, list[Line]]:
    """One cell's history, and the readings behind it."""
    along = asked.along
    counted = measured.measurements(asked.test, along).order_by("-id")
    if asked.host:
        counted = counted.filter(run__host__name=asked.host)
    if asked.threads:
        counted = counted.filter(threads=asked.threads)
    latest = counted.select_related("run__experiment").first()
    if not latest:
        message = f"no run with a known {along} has measured {asked.test!r} in this way"
        raise Refused("test", message)
    newest = counted.filter(threads=latest.threads)[:NEWEST]
    readings = history_readings.read(newest, along)

    if not readings:
        raise Refused("along", f"the newest runs of {asked.test!r} have no value of {along!r}")

    names = _metric_names(latest, readings)
    metric = asked.metric or names[0]
    if metric not in names:
        raise Refused("metric", f"there is no metric {metric!r}: {choose_from(metric, names)}")

    warnings = []
    if len(readings) == NEWEST:
        warnings.append(f"Only the newest {NEWEST} measurements are used. Choose a host.")
    readings = [reading for reading in readings if metric in reading.metrics]
    sources = Experiment.objects.filter(pk__in={reading.experiment for reading in readings})
    lines, doubts = history_lines.sort_into_lines(readings, metric, asked.lines, along)
    points = _points(lines, metric, history_readings.points_of(readings, along).names)
    answer = History(
        test=asked.test,
        threads=latest.threads,
        metric=metric,
        metrics=names,
        kernels=list(dict.fromkeys(point.kernel for point in points)),
        points=points,
        warnings=warnings + doubts,
        hosts=measured.hosts(asked.test, along),
        thread_counts=measured.thread_counts(asked.test, along),
        credits=credits_of(sources.order_by("id")),
        along=along,
    )
    return answer, lines


def _metric_names(latest: Measurement, readings: list[Reading]) -> list[str]:
    """Every metric that was measured, with the latest experiment's headline first."""
    names = [name for name in latest.run.experiment.metrics if name in latest.metrics]
    for reading in readings:
        names.extend(reading.metrics)
    return list(dict.fromkeys(names))


def _points(lines: list[Line], metric: str, order: list[str]) -> list[Point]:
    """The points of all lines, in the order of these names."""
    points_at = defaultdict(list)
    for line in lines:
        levels = [_level(readings, metric) for readings in line.by_point.values()]
        levels = with_one_kind_of_mean(levels)
        for (name, readings), level in zip(line.by_point.items(), levels, strict=True):
            low, high = _interval(level)
            point = Point(
                line=line.name,
                kernel=name,
                n=len(level.values),
                mean=level.mean,
                low=low,
                high=high,
                values=level.values,
                experiment=readings[0].experiment,
            )
            points_at[name].append(point)
    points = []
    for name in order:
        points += points_at[name]
    return points


def _level(readings: list[Reading], metric: str) -> Level:
    level = Level()
    for reading in readings:
        level.by_host.setdefault(reading.run.host, []).append(reading.metrics[metric])
    return level


def _interval(level: Level) -> tuple[float | None, float | None]:
    """The 95% interval of a level's mean, if its values allow one."""
    n = len(level.values)
    if n < 2 or level.is_arithmetic or level.is_all_zero:
        return None, None
    variance = estimates.sum_of_squares(list(map(math.log, level.values))) / (n - 1)
    spread = estimates.Contrast(0, variance, n - 1, n)
    if not spread.has_spread:
        return None, None
    _, margin = spread.p_and_margin()
    factor = estimates.exp(margin)
    return level.mean / factor, min(level.mean * factor, sys.float_info.max)
