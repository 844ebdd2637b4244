"""One module per benchmark. It sets `WORKLOAD` to be runnable, and `FORMAT` to be importable."""

from functools import cache
from typing import Any

from runs.discovery import collect
from runs.errors import BadInput
from runs.validation import choose_from, validate
from runs.workloads.base import Workload


@cache
def all_workloads() -> dict[str, type[Workload]]:
    """Every workload's class, by its name in plans."""
    return {kind.name: kind for kind in collect(__name__, "WORKLOAD")}


@cache
def group_of(test: str) -> str:
    """The group in which a test is summarised, or nothing.

    It goes by the test's name alone, since imported results name no workload.
    """
    for kind in all_workloads().values():
        group = kind.group_of(test)
        if group:
            return group
    return ""


def workload_kind(options: dict[str, Any]) -> type[Workload]:
    """The class that a plan's `workload` table names."""
    name = str(options.get("name", ""))
    known = all_workloads()
    if name not in known:
        problem = f"there is no workload {name!r}" if name else "is required"
        raise BadInput(fields={"workload.name": f"{problem}: {choose_from(name, known)}"})
    return known[name]


def workload_from(options: dict[str, Any]) -> Workload:
    """The workload that a plan's `workload` table describes, with its options checked."""
    kind = workload_kind(options)
    without_name = dict(options)
    del without_name["name"]
    return validate(kind, without_name, "workload")
