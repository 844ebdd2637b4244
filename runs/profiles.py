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
    """Stores the stacks that were found in one cell of a run. With none, the profile is empty."""
    packed = zlib.compress(stacks.folded(found).encode())
    return Profile.objects.create(
        run=run, **cell._asdict(), kind=kind, packed=packed, empty=not found, **more
    )


def upload(measurement: Measurement, kind: str, text: str) -> Profile:
    """Stores folded stacks that were taken elsewhere, as a profile of this measurement."""
    if kind not in stacks.KINDS:
        raise BadInput(f"there is no kind {kind!r}: {choose_from(kind, stacks.KINDS)}")
    weights = stacks.read_folded(text.replace("\0", ""))
    if not any(weights.values()):
        raise BadInput("the file has no stacks")
    with transaction.atomic():
        Experiment.locked(measurement.run.experiment.name)  # so that a retry takes its turn
        return store(measurement.run, Cell(measurement.test, measurement.threads), kind, weights)


def viewed(profile: Profile, against: Profile | None) -> dict[str, Any]:
    """What a profile's page shows: its flame graph and its functions, beside those of another."""
    if against and (against.kind != profile.kind or against.empty):
        raise BadInput("only two profiles of one kind can be compared")
    # Unless both have a scale, their shares are all that can be compared.
    in_shares = not profile.scale or (against is not None and not against.scale)
    weights = _weights(profile, in_shares)
    baseline_weights = {}
    if against:
        baseline_weights = _weights(against, in_shares)

    if profile.kind == "waits":
        functions = stacks.functions(_callers(weights), _callers(baseline_weights))
    else:
        functions = stacks.functions(weights, baseline_weights)
    return {
        "unit": "% of the profile" if in_shares else profile.about.unit,
        "functions": functions,
        "tree": stacks.tree(weights, baseline_weights),
        "warnings": _warnings(profile, against),
    }


def _weights(profile: Profile, in_shares: bool) -> dict[str, float]:
    """A profile's stacks, weighted in its own unit or in percent of the whole."""
    counts = stacks.read_folded(profile.folded)
    scale = profile.scale
    if in_shares or not scale:
        scale = 100 / (sum(counts.values()) or 1)
    return {stack: count * scale for stack, count in counts.items()}


def _warnings(profile: Profile, against: Profile | None) -> list[str]:
    if not against or against.run.host_id == profile.run.host_id:
        return []
    hosts = f"{profile.run.host} and {against.run.host}"
    return [f"These profiles are from different hosts, {hosts}, so that difference is in them too."]


def _callers(waits: stacks.Stacks) -> stacks.Stacks:
    """Every wait ends in the same few calls, so rank the functions that made them."""
    trimmed: dict[str, float] = defaultdict(float)
    for stack, weight in waits.items():
        frames = stack.split(";")
        while len(frames) > 2 and frames[-1].startswith(("__", "pthread_", "[", "syscall")):
            frames.pop()
        trimmed[";".join(frames)] += weight
    return trimmed
