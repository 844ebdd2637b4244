"""One module per condition. It sets `CONDITION`, and plans, the form and the runner pick it up."""

from collections.abc import Sequence
from functools import cache

from runs.discovery import collect
from runs.workloads.base import Command
from workers.conditions.base import Condition, Option
from workers.rig import Rig


@cache
def all_conditions() -> dict[str, Condition]:
    found = sorted(collect(__name__, "CONDITION"), key=lambda condition: condition.order)
    return {condition.name: condition for condition in found}


def all_options() -> dict[str, Option]:
    return {option.key: option for c in all_conditions().values() for option in c.options}


def observe(rig: Rig) -> dict[str, str]:
    return {k: v for c in all_conditions().values() for k, v in c.observe(rig).items() if v}


def wrapped(rig: Rig, role: str, commands: Sequence[Command]) -> list[Command]:
    before = [word for condition in all_conditions().values() for word in condition.wrap(rig, role)]
    return [before + command for command in commands]
