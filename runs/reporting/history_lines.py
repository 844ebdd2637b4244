"""Which measurements of a history may share a line or a point, and what must be said of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from runs import conditions
from runs.analysis.points import ABOUT_A_REVISION, FEWEST
from runs.analysis.remarks import TITLES
from runs.analysis.wording import count, some
from runs.reporting.history_readings import Reading, points_of

# A nightly build has a revision and a kernel of its own, and neither may split its line.
BUILT_TOGETHER = {
    "revision": ("kernel", "database"),
    "kernel": ("revision",),
    "database": ("revision",),
}


class Identity(NamedTuple):
    """What all the readings of a line have in common."""

    owner: str  # a host or an experiment
    others: frozenset[tuple[str, str]]  # the conditions besides the point, in their one spelling


@dataclass
class Line:
    """The readings that a line joins, by their point, the newest first."""

    identity: Identity
    name: str = ""
    by_point: dict[str, list[Reading]] = field(default_factory=dict)


def sort_into_lines(
    readings: list[Reading], metric: str, by: str, along: str
) -> tuple[list[Line], list[str]]:
    """The lines, by "host" or by "experiment", and their warnings. The newest reading is first."""
    originals, copies = _originals_and_copies(readings, metric)
    lines = _lines(originals, by, _own_keys(originals, along))
    order = points_of(originals, along).names
    warnings = []
    for line in lines if along != "host" else ():
        warnings += _keep_to_shared_hosts(line, order)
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


def _lines(readings: list[Reading], by: str, own_keys: set[str]) -> list[Line]:
    """Readings share a line if they have one owner, and differ only in the point's own keys."""
    lines: dict[Identity, Line] = {}
    for reading in readings:
        owner = reading.run.host if by == "host" else reading.experiment_name
        if by in own_keys:
            owner = ""
        others = {key: value for key, value in reading.conditions.items() if key not in own_keys}
        identity = Identity(owner, frozenset(conditions.canonical(others).items()))
        line = lines.setdefault(identity, Line(identity))
        line.by_point.setdefault(reading.point, []).append(reading)
    for identity, name in names_of(list(lines)).items():
        lines[identity].name = name
    return list(lines.values())


def names_of(identities: list[Identity]) -> dict[Identity, str]:
    """For each line, its owner and the conditions that tell it from the others."""
    keys = conditions.differing([dict(identity.others) for identity in identities])
    names = {}
    for identity in identities:
        words = [identity.owner]
        if keys:
            words.append(conditions.describe(dict(identity.others), keys))
        names[identity] = ": ".join(filter(None, words))
    return names


def _own_keys(readings: list[Reading], along: str) -> set[str]:
    """The keys that are the point, describe it, or are built from it."""
    keys = {along, *ABOUT_A_REVISION}
    for key in BUILT_TOGETHER.get(along, ()):
        pairs = {(reading.point, reading.run.value(key)) for reading in readings}
        points = {point for point, _ in pairs}
        values = {value for _, value in pairs if value}
        if FEWEST <= len(pairs) == len(points) == len(values):
            keys.add(key)
    if "kernel" in keys:
        keys.add("boot_params")
    return keys


def _keep_to_shared_hosts(line: Line, order: list[str]) -> list[str]:
    """Drops the hosts that some point lacks, if that leaves any. Returns what must be said."""
    hosts_of = {}
    for point in filter(line.by_point.__contains__, order):
        hosts_of[point] = {reading.run.host for reading in line.by_point[point]}
    shared = set.intersection(*hosts_of.values())
    if not shared:
        places = [f"{point} on {some(sorted(hosts))}" for point, hosts in hosts_of.items()]
        return [
            f"The line of {line.name} joins different hosts, so their differences are in it "
            f"too: {some(places, 8)}."
        ]

    for point, readings in line.by_point.items():
        line.by_point[point] = [reading for reading in readings if reading.run.host in shared]
    warnings = []
    for host in sorted(set.union(*hosts_of.values()) - shared):
        lacking = [point for point, hosts in hosts_of.items() if host not in hosts]
        warnings.append(
            f"The line of {line.name} leaves out {host}, which has no runs of {some(lacking)}."
        )
    return warnings


def _pooled_variants(lines: list[Line]) -> Iterator[str]:
    """Variants with equal conditions were presumably named apart for something unrecorded."""
    points = []
    variants = []
    for line in lines:
        for point, readings in line.by_point.items():
            names = {reading.run.variant for reading in readings}
            if len(names) > 1:
                points.append(point)
                variants += sorted(names)
    if points:
        yield (
            f"A point at {some(points)} is the mean of {some(variants)}, which only their names "
            "tell apart. If they differ in more, give them a condition that says so."
        )


def _how_the_runs_went(readings: list[Reading]) -> Iterator[str]:
    mismatched = [reading.point for reading in readings if reading.run.mismatch]
    if mismatched:
        yield f"Runs of {some(mismatched)} lacked something that they asked for."
    points_of_kind = defaultdict(list)
    for reading in readings:
        for kind in reading.remarks:
            points_of_kind[kind].append(reading.point)
    for kind, points in points_of_kind.items():
        yield f"{TITLES[kind]} in {count(len(points), 'measurement')} of {some(points)}."
