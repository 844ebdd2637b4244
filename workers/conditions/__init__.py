"""One module per condition. It sets `CONDITION`, and plans, the form and the runner pick it up."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter

from runs.discovery import collect
from runs.workloads.base import Command
from workers.conditions.base import Condition, Option
from workers.rig import Rig


@cache
def all_conditions() -> dict[str, Condition]:
    """Every condition by its stored name, in the order in which they are applied."""
    conditions = sorted(collect(__name__, "CONDITION"), key=attrgetter("order"))
    return {condition.name: condition for condition in conditions}


def all_options() -> dict[str, Option]:
    """Every key of a condition that a plan can set."""
    options = {}
    for condition in all_conditions().values():
        for option in condition.options:
            options[option.key] = option
    return options


def observe(rig: Rig) -> dict[str, str]:
    """Reads every condition from the host. What the host does not show is left out."""
    observed = {}
    for condition in all_conditions().values():
        for key, value in condition.observe(rig).items():
            if value:
                observed[key] = value
    return observed


def wrapped(rig: Rig, role: str, commands: Sequence[Command]) -> list[Command]:
    """The commands of the "server" or the "client", each behind what the conditions put first."""
    prefix: Command = []
    for condition in all_conditions().values():
        prefix += condition.wrap(rig, role)
    return [prefix + command for command in commands]
