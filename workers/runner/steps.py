"""The list of steps that a run goes through, and how long each should take."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, cast

from runs.analysis.stacks import KINDS
from runs.workloads.base import Workload
from workers.conditions import all_conditions
from workers.telemetry.profiling import shortened


class Step(TypedDict):
    do: str  # a method of Bench
    label: str
    seconds: float
    condition: NotRequired[str]
    kind: NotRequired[str]
    test: NotRequired[str]
    threads: NotRequired[int | None]


def steps_for(
    workload: Workload, requested: Mapping[str, str], options: Mapping[str, Any]
) -> list[Step]:
    """The last step runs whatever became of the others."""
    steps: list[Step] = []

    def add(do: str, label: str, seconds: float, **more: Any) -> None:
        steps.append(cast(Step, {"do": do, "label": label, "seconds": seconds, **more}))

    if options.get("first"):
        add("preflight", "Checking the other variants", 3)
    for name, condition in all_conditions().items():
        if condition.wanted(requested, options):
            add("apply", condition.label, condition.seconds, condition=name)
    reuse = options.get("reuse_data")
    add("find_data", "Looking for loaded data" if reuse else "Checking the disk's space", 0.1)
    if workload.database_needs():
        add("start_database", "Starting the database", 2)
    add("verify", "Reading the conditions back", 0.8)
    add("load", "Loading data", workload.load_seconds() / (10 if options.get("loaded") else 1))
    if reuse:
        add("keep_data", "Keeping a copy of the data", 0.1)
    only = options.get("profile_only")
    if only and workload.settles_before(workload.cells()[0]):
        add("settle", "Letting the engine settle", 0.3)
    for cell in [] if only else workload.cells():
        if workload.settles_before(cell):
            add("settle", "Letting the engine settle", 0.3)
        add("measure", str(cell), workload.cell_seconds(cell) + 0.3, **cell._asdict())
    # The heap comes last, because it takes another allocator.
    for kind in (kind for kind in KINDS if kind in options.get("profiles", ())):
        for cell in (cell for cell in workload.cells() if not only or list(cell) == only):
            seconds = shortened(workload, kind).cell_seconds(cell) + 3
            add("profile", f"Profiling {cell}: {kind}", seconds, kind=kind, **cell._asdict())
    add("tidy", "Restoring the host", 0.3)
    return steps
