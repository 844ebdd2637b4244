"""Which measurements of a history may share a line or a point, and what must be said of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from runs import conditions
from runs.analysis.remarks import TITLES
from runs.analysis.wording import count, some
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
    "database": F("run__observed__database"),
    "mismatch": F("run__mismatch"),
}


class Booted(NamedTuple):
    """A kernel as it was booted: one position on a history's axis."""

    release: str
    boot_params: str

    def __str__(self) -> str:
        return f"{self.release} {self.boot_params}".strip()

    def order(self) -> tuple:
        """A sort key for version order."""
        return conditions.version_order(self.release), self.boot_params


@dataclass
class Reading:
    """One measurement, with what a history needs to know of its run."""

    metrics: dict[str, float]
    remarks: dict[str, str]
    release: str
    boot_params: str
    host: str
    experiment: int
    experiment_name: str
    variant: str
    repetition: int
    started_at: datetime | None
    requested: dict[str, str]
    workload: dict[str, Any]
    database: Any
    mismatch: str

    @property
    def kernel(self) -> Booted:
        return Booted(self.release, self.boot_params)

    @property
    def other_conditions(self) -> frozenset[tuple[str, str]]:
        """All the run's conditions but its kernel, in their one spelling."""
        others = self.requested | conditions.of_workload(self.workload, ("tests", "threads"))
        others.pop("kernel", None)
        others.pop("boot_params", None)
        others["database"] = str(self.database or "")
        return frozenset(conditions.canonical(others).items())

    def fingerprint(self, metric: str) -> tuple:
        """What a measurement keeps when it is exported, and imported as another experiment."""
        value = f"{self.metrics[metric]:.12g}"  # an xlsx file drops the last digits
        which_run = (self.host, self.kernel, self.repetition, value)
        if self.started_at:
            return (*which_run, self.started_at)
        return (*which_run, self.variant, self.other_conditions)


@dataclass
class Line:
    """The readings that a line joins. Those of one kernel are one point, the newest first."""

    name: str
    by_kernel: dict[Booted, list[Reading]] = field(default_factory=dict)


def read(measurements: QuerySet[Measurement]) -> list[Reading]:
    rows: list[Any] = list(measurements.values("metrics", "remarks", **_OF_RUN))
    return [Reading(**row) for row in rows]


def sort_into_lines(readings: list[Reading], metric: str, by: str) -> tuple[list[Line], list[str]]:
    """The lines, by "host" or by "experiment", and their warnings. The newest reading is first."""
    originals, copies = _originals_and_copies(readings, metric)
    lines = _lines(originals, by)
    warnings = []
    for line in lines:
        warnings += _keep_to_shared_hosts(line)
    warnings += _pooled_variants(lines)
    if copies:
        experiments = some(copy.experiment_name for copy in copies)
        how_many = count(len(copies), "measurement")
        warnings.append(f"Left out as copies of earlier runs: {how_many} of {experiments}.")
    warnings += _how_the_runs_went(originals)
    return lines, warnings


def _originals_and_copies(
    readings: list[Reading], metric: str
) -> tuple[list[Reading], list[Reading]]:
    """A copy is a reading that another experiment had first."""
    first_experiment = {}
    for reading in readings:  # the oldest comes last, and so stays
        first_experiment[reading.fingerprint(metric)] = reading.experiment
    originals = []
    copies = []
    for reading in readings:
        if first_experiment[reading.fingerprint(metric)] == reading.experiment:
            originals.append(reading)
        else:
            copies.append(reading)
    return originals, copies


def _lines(readings: list[Reading], by: str) -> list[Line]:
    """Readings share a line if they have one owner, and differ only in their kernel."""
    readings_of_line = defaultdict(list)
    for reading in readings:
        owner = reading.host if by == "host" else reading.experiment_name
        readings_of_line[owner, reading.other_conditions].append(reading)

    keys = conditions.differing([dict(others) for _, others in readings_of_line])
    lines = []
    for (owner, others), own_readings in readings_of_line.items():
        line = Line(owner)
        if keys:
            line.name += f": {conditions.describe(dict(others), keys)}"
        for reading in own_readings:
            line.by_kernel.setdefault(reading.kernel, []).append(reading)
        lines.append(line)
    return lines


def _keep_to_shared_hosts(line: Line) -> list[str]:
    """Drops the hosts that some point lacks, if that leaves any. Returns what must be said."""
    hosts_of = {}
    for kernel in sorted(line.by_kernel, key=Booted.order):
        hosts_of[kernel] = {reading.host for reading in line.by_kernel[kernel]}
    shared = set.intersection(*hosts_of.values())
    if not shared:
        places = [f"{kernel} on {some(sorted(hosts))}" for kernel, hosts in hosts_of.items()]
        return [
            f"The line of {line.name} joins different hosts, so their differences are in it "
            f"too: {some(places, 8)}."
        ]

    for kernel, readings in line.by_kernel.items():
        line.by_kernel[kernel] = [reading for reading in readings if reading.host in shared]
    warnings = []
    for host in sorted(set.union(*hosts_of.values()) - shared):
        lacking = [kernel for kernel, hosts in hosts_of.items() if host not in hosts]
        warnings.append(
            f"The line of {line.name} leaves out {host}, which has no runs of {some(lacking)}."
        )
    return warnings


def _pooled_variants(lines: list[Line]) -> Iterator[str]:
    """Variants with equal conditions were presumably named apart for something unrecorded."""
    kernels = []
    variants = []
    for line in lines:
        for kernel, readings in line.by_kernel.items():
            names = {reading.variant for reading in readings}
            if len(names) > 1:
                kernels.append(kernel)
                variants += sorted(names)
    if kernels:
        yield (
            f"A point at {some(kernels)} is the mean of {some(variants)}, which only their names "
            "tell apart. If they differ in more, give them a condition that says so."
        )


def _how_the_runs_went(readings: list[Reading]) -> Iterator[str]:
    mismatched = [reading.release for reading in readings if reading.mismatch]
    if mismatched:
        yield f"Runs of {some(mismatched)} lacked something that they asked for."
    releases_of_kind = defaultdict(list)
    for reading in readings:
        for kind in reading.remarks:
            releases_of_kind[kind].append(reading.release)
    for kind, releases in releases_of_kind.items():
        yield f"{TITLES[kind]} in {count(len(releases), 'measurement')} of {some(releases)}."
