"""One test across kernels, from every experiment that measured it."""

import math
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from django.db.models import F
from pydantic import Field

from runs import conditions
from runs.analysis import estimates
from runs.analysis.levels import Level
from runs.analysis.remarks import TITLES
from runs.analysis.wording import count, some
from runs.models import Experiment
from runs.reporting import measured
from runs.reporting.bouts import EXPERIMENTS, bouts
from runs.reporting.loading import credits_of
from runs.reporting.question import Query
from runs.reporting.selecting import Refused
from runs.validation import MAX_THREADS, choose_from

__all__ = ["EXPERIMENTS", "bouts"]

NEWEST = 600  # measurements
_OF_RUN = {
    "release": F("run__kernel__release"),
    "boot_params": F("run__kernel__boot_params"),
    "host": F("run__host__name"),
    "experiment": F("run__experiment"),
    "experiment_name": F("run__experiment__name"),
    "requested": F("run__requested"),
    "workload": F("run__variant__workload"),
    "database": F("run__observed__database"),
    "mismatch": F("run__mismatch"),
}


class HistoryQuestion(Query):
    """Which cell to follow across kernels."""

    test: str = Field(description="Its name")
    threads: int | None = Field(None, ge=1, le=MAX_THREADS, description="Default: the last used")
    metric: str = Field("", description="Default: the headline")
    host: str = Field("", description="Only this one")
    lines: Literal["host", "experiment"] = Field(
        "host", description="A line for each host, or for each experiment over all its hosts"
    )


@dataclass
class Point:
    """The runs of one line on one kernel."""

    line: str
    kernel: str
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


class _Line(NamedTuple):
    """What runs must have in common to be joined by a line."""

    owner: str  # a host or an experiment
    conditions: frozenset[tuple[str, str]]  # all but the kernel


class _Place(NamedTuple):
    """What runs must have in common to be one point."""

    line: _Line
    release: str
    boot_params: str


def history(asked: HistoryQuestion) -> History:
    """Runs share a line only if all but the kernel was equal."""
    counted = measured.on_known_kernels(asked.test).order_by("-id")
    if asked.host:
        counted = counted.filter(run__host__name=asked.host)
    if asked.threads:
        counted = counted.filter(threads=asked.threads)
    latest = counted.select_related("run__experiment").first()
    if not latest:
        message = f"no run with a known kernel has measured {asked.test!r} in this way"
        raise Refused("test", message)
    newest = counted.filter(threads=latest.threads)[:NEWEST]
    rows: list[Any] = list(newest.values("metrics", "remarks", **_OF_RUN))

    names = [name for name in latest.run.experiment.metrics if name in latest.metrics]
    names += [name for row in rows for name in row["metrics"]]
    names = list(dict.fromkeys(names))
    metric = asked.metric or names[0]
    if metric not in names:
        raise Refused("metric", f"there is no metric {metric!r}: {choose_from(metric, names)}")

    warnings = []
    if len(rows) == NEWEST:
        warnings.append(f"Only the newest {NEWEST} measurements are used. Choose a host.")
    rows = [row for row in rows if metric in row["metrics"]]
    rows_by_place = defaultdict(list)
    for row in rows:
        rows_by_place[_place_of(row, asked)].append(row)
    points = _points(rows_by_place, metric)
    sources = Experiment.objects.filter(pk__in={row["experiment"] for row in rows})
    return History(
        test=asked.test,
        threads=latest.threads,
        metric=metric,
        metrics=names,
        kernels=list(dict.fromkeys(point.kernel for point in points)),
        points=points,
        warnings=warnings + _warnings(rows_by_place),
        hosts=measured.hosts(asked.test),
        thread_counts=measured.thread_counts(asked.test),
        credits=credits_of(sources.order_by("id")),
    )


def _place_of(row: dict[str, Any], asked: HistoryQuestion) -> _Place:
    rest = row["requested"] | conditions.of_workload(row["workload"], without=("tests", "threads"))
    rest.pop("kernel", None)
    rest.pop("boot_params", None)
    rest["database"] = str(row["database"] or "")
    owner = row["host"] if asked.lines == "host" else row["experiment_name"]
    line = _Line(owner, frozenset(conditions.canonical(rest).items()))
    return _Place(line, row["release"], row["boot_params"])


def _points(rows_by_place: dict[_Place, list[dict[str, Any]]], metric: str) -> list[Point]:
    """A point for each place, in version order."""
    keys = conditions.differing([dict(place.line.conditions) for place in rows_by_place])
    in_order = sorted(
        rows_by_place,
        key=lambda place: (conditions.version_order(place.release), place.boot_params),
    )
    points = []
    for place in in_order:
        rows = rows_by_place[place]
        level = Level()
        for row in rows:
            level.by_host.setdefault(row["host"], []).append(row["metrics"][metric])
        line = place.line.owner
        if keys:
            line += f": {conditions.describe(dict(place.line.conditions), keys)}"
        kernel = f"{place.release} {place.boot_params}".strip()
        low, high = _interval(level)
        n = len(level.values)
        latest = rows[0]["experiment"]
        points.append(Point(line, kernel, n, level.mean, low, high, level.values, latest))
    return points


def _interval(level: Level) -> tuple[float | None, float | None]:
    """The 95% interval of a level's mean, if its values allow one."""
    n = len(level.values)
    if n < 2 or min(level.values) == 0:
        return None, None
    variance = estimates.sum_of_squares(list(map(math.log, level.values))) / (n - 1)
    spread = estimates.Contrast(0, variance, n - 1, n)
    if not spread.has_spread:
        return None, None
    _, margin = spread.p_and_margin()
    factor = estimates.exp(margin)
    return level.mean / factor, min(level.mean * factor, sys.float_info.max)


def _warnings(rows_by_place: dict[_Place, list[dict[str, Any]]]) -> list[str]:
    hosts_of_line = defaultdict(set)
    mismatched = []
    remarked = defaultdict(list)
    for place, rows in rows_by_place.items():
        for row in rows:
            hosts_of_line[place.line].add(row["host"])
            if row["mismatch"]:
                mismatched.append(place.release)
            for kind in row["remarks"]:
                remarked[kind].append(place.release)

    warnings = []
    if any(len(hosts) > 1 for hosts in hosts_of_line.values()):
        warnings.append("A line joins different hosts, so their differences are in it too.")
    if mismatched:
        warnings.append(f"Runs of {some(mismatched)} lacked something that they asked for.")
    for kind, releases in remarked.items():
        where = f"{count(len(releases), 'measurement')} of {some(releases)}"
        warnings.append(f"{TITLES[kind]} in {where}.")
    return warnings
