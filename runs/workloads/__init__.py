"""One module per benchmark. It sets `WORKLOAD` to be runnable, and `FORMAT` to be importable."""

from functools import cache
from typing import Any

from runs.discovery import collect
from runs.errors import BadInput
from runs.validation import choose_from, validate
from runs.workloads.base import Workload


@cache
def all_workloads() -> dict[str, type[Workload]]:
    return {kind.name: kind for kind in collect(__name__, "WORKLOAD")}


@cache
def group_of(test: str) -> str:
    """By its name alone, since imported results name no workload."""
    return next(filter(None, (kind.group_of(test) for kind in all_workloads().values())), "")


def workload_kind(options: dict[str, Any]) -> type[Workload]:
    name, known = str(options.get("name", "")), all_workloads()
    if name not in known:
        problem = f"there is no workload {name!r}" if name else "is required"
        raise BadInput(fields={"workload.name": f"{problem}: {choose_from(name, known)}"})
    return known[name]


def workload_from(options: dict[str, Any]) -> Workload:
    rest = {key: value for key, value in options.items() if key != "name"}
    return validate(workload_kind(options), rest, "workload")
