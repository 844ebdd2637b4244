"""Storing profiles, and setting one against another."""

import zlib
from collections import defaultdict
from typing import Any

from django.db import transaction

from runs.analysis import stacks
from runs.errors import BadInput
from runs.models import Experiment, Measurement, Profile, Run
from runs.results import Cell
from runs.validation import choose_from

MAX_BYTES = 16 * 2**20


def store(run: Run, cell: Cell, kind: str, found: stacks.Stacks, **more: Any) -> Profile:
    packed = zlib.compress(stacks.folded(found).encode())
    return Profile.objects.create(
        run=run, **cell._asdict(), kind=kind, packed=packed, empty=not found, **more
    )


def upload(measurement: Measurement, kind: str, text: str) -> Profile:
    if kind not in stacks.KINDS:
        raise BadInput(f"there is no kind {kind!r}: {choose_from(kind, stacks.KINDS)}")
    if not sum((found := stacks.read_folded(text.replace("\0", ""))).values()):
        raise BadInput("the file has no stacks")
    with transaction.atomic():
        Experiment.locked(measurement.run.experiment.name)  # so that a retry takes its turn
        return store(measurement.run, Cell(measurement.test, measurement.threads), kind, found)


def viewed(profile: Profile, against: Profile | None) -> dict[str, Any]:
    if against and (against.kind != profile.kind or against.empty):
        raise BadInput("only two profiles of one kind can be compared")
    both = [profile, *filter(None, [against])]
    absolute = all(each.scale for each in both)  # else shares are all that can be compared
    sides: list[dict[str, float]] = [{}, {}]
    for i, each in enumerate(both):
        found = stacks.read_folded(each.folded)
        scale = each.scale if absolute and each.scale else 100 / (sum(found.values()) or 1)
        sides[i] = {stack: weight * scale for stack, weight in found.items()}
    tables = [_callers(side) if profile.kind == "waits" else side for side in sides]
    return {
        "unit": profile.about.unit if absolute else "% of the profile",
        "functions": stacks.functions(tables[0], tables[1]),
        "tree": stacks.tree(*sides),
        "warnings": _warnings(profile, against),
    }


def _warnings(profile: Profile, against: Profile | None) -> list[str]:
    if not against or against.run.host_id == profile.run.host_id:
        return []
    hosts = f"{profile.run.host} and {against.run.host}"
    return [f"These profiles are from different hosts, {hosts}, so that difference is in them too."]


def _callers(found: stacks.Stacks) -> stacks.Stacks:
    """Every wait ends in the same few calls, so rank the functions that made them."""
    trimmed: dict[str, float] = defaultdict(float)
    for stack, weight in found.items():
        frames = stack.split(";")
        while len(frames) > 2 and frames[-1].startswith(("__", "pthread_", "[", "syscall")):
            frames.pop()
        trimmed[";".join(frames)] += weight
    return trimmed
