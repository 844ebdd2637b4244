"""The measurements of a history, and the point at which each stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.fields.json import KeyTextTransform

from runs import conditions
from runs.analysis import pairing
from runs.analysis.facts import RunFacts
from runs.analysis.points import ABOUT_A_REVISION, Points, pass_a_new_year, points_along
from runs.models import Measurement

_OF_RUN = {
    "release": F("run__kernel__release"),
    "boot_params": F("run__kernel__boot_params"),
    "host": F("run__host__name"),
    "experiment": F("run__experiment"),
    "experiment_name": F("run__experiment__name"),
    "variant": F("run__variant__name"),
    "repetition": F("run__repetition"),
    "started_at": F("run__started_at"),
    "requested": F("run__requested"),
    "workload": F("run__variant__workload"),
    "mismatch": F("run__mismatch"),
}


@dataclass
class Reading:
    """One measurement, with what a history needs to know of its run."""

    metrics: dict[str, float]
    remarks: dict[str, str]
    experiment: int
    experiment_name: str
    run: RunFacts
    point: str = ""

    @property
    def conditions(self) -> dict[str, str]:
        """What the run asked for, and the kernel and database that it found."""
        return self.run.requested | self.run.observed

    def fingerprint(self, metric: str) -> tuple:
        """What a measurement keeps when it is exported, and imported as another experiment."""
        run = self.run
        value = f"{self.metrics[metric]:.12g}"  # an xlsx file drops the last digits
        which_run = (run.host, self.point, run.repetition, value)
        if run.started_at:
            return (*which_run, run.started_at)
        return (*which_run, run.variant, frozenset(conditions.canonical(self.conditions).items()))


def read(measurements: QuerySet[Measurement], along: str) -> list[Reading]:
    """The readings that have a value of the condition, in the order of the measurements."""
    observed = {
        "database": KeyTextTransform("database", "run__observed"),
        "along": KeyTextTransform(along, "run__observed"),
    }
    rows = measurements.values("run_id", "metrics", "remarks", **_OF_RUN, **observed)
    readings = [_reading(dict(row), along) for row in rows]
    name_of_run = pairing.values_of(in_order_of_arrival(readings), along)
    for reading in readings:
        reading.point = name_of_run[reading.run.id]
    return [reading for reading in readings if reading.point != pairing.UNSET]


def _reading(row: dict[str, Any], along: str) -> Reading:
    options = conditions.of_workload(row["workload"], without=("tests", "threads"))
    requested = row["requested"] | options
    observed = {"database": row["database"] or ""}
    if along not in requested and row["along"]:
        observed[along] = row["along"]
    if row["release"]:
        observed |= {"kernel": row["release"], "boot_params": row["boot_params"]}
    run = RunFacts(
        id=row["run_id"],
        variant=row["variant"],
        host=row["host"],
        repetition=row["repetition"],
        status="succeeded",
        requested=requested,
        observed=observed,
        mismatch=row["mismatch"],
        started_at=row["started_at"],
    )
    return Reading(row["metrics"], row["remarks"], row["experiment"], row["experiment_name"], run)


def in_order_of_arrival(readings: Iterable[Reading]) -> list[RunFacts]:
    by_id = {reading.run.id: reading.run for reading in readings}
    return [by_id[run_id] for run_id in sorted(by_id)]


def points_of(readings: Iterable[Reading], along: str) -> Points:
    """The points in their order. Kernels go by version, even if some have odd names."""
    points = points_along(in_order_of_arrival(readings), along)
    if along == "kernel" and not pass_a_new_year(points.names):
        runs_at = dict(zip(points.names, points.runs, strict=True))
        points.names.sort(key=lambda name: _version_order(runs_at[name][0]))
        points.runs = [runs_at[name] for name in points.names]
        points.order = "name"
    return points


def _version_order(run: RunFacts) -> tuple:
    return conditions.version_order(run.observed["kernel"]), run.observed["boot_params"]


def other_keys(readings: list[Reading], along: str) -> list[str]:
    """What else these readings could be followed along."""
    axes = pairing.axes(in_order_of_arrival(readings))
    keys = dict.fromkeys(["kernel", along, *axes])
    return [key for key in keys if key not in (*ABOUT_A_REVISION, "boot_params") or key == along]
