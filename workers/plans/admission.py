"""Whether the hosts can do what a plan asks, and how each run will go about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runs.analysis.wording import some
from runs.errors import BadInput
from runs.models import Host, Registered, Site
from runs.validation import choose_from
from workers.conditions import all_conditions, kernel
from workers.hosts import registry, tools
from workers.plans.arms import Arm
from workers.runner.steps import steps_for


@dataclass
class Placement:
    """A variant on one of its hosts."""

    arm: Arm
    host: Host
    options: dict[str, Any]
    client: Host | None

    @property
    def profiles_only(self) -> bool:
        return "profile_only" in self.options

    def options_for(self, round_: int) -> dict[str, Any]:
        later = {"profiles": [], "loaded": self.options["reuse_data"]}
        return self.options | (later if round_ else {})

    def seconds(self, round_: int) -> float:
        return self._seconds[min(round_, 1)]

    @cached_property
    def _seconds(self) -> list[float]:
        rounds = (
            steps_for(self.arm.workload, self.arm.requested, self.options_for(n)) for n in (0, 1)
        )
        return [sum(step["seconds"] for step in steps) for steps in rounds]


def place(arms: list[Arm], recheck: bool, every: list[Arm] | None = None) -> list[Placement]:
    """With `recheck`, a host is looked at again before it is refused: its check may be old.

    `every` is all the variants of the plan, if `arms` are only some of them.
    """
    every = every or arms
    known = {host.name: host for host in Host.objects.exclude(kind=Host.Kind.IMPORTED)}
    placements, problems = [], {}
    for name in dict.fromkeys(name for arm in arms for name in arm.hosts):
        there = [arm for arm in arms if name in arm.hosts]
        if (
            name == registry.THIS_MACHINE
            and name not in known
            and recheck
            and not Site.get().furnished
        ):
            known[name] = registry.check(registry.this_machine())
        if name not in known:
            problem = f"there is no host {name!r} to run on: {choose_from(name, known)}"
            problems[there[0].path_of("hosts")] = problem
            continue
        placed, refused = _on_host(known[name], there, every, known)
        if refused and recheck:
            clients = {arm.requested.get("client_host", "") for arm in there}
            for each in {name, *clients} & set(known):
                registry.check(known[each])
            placed, refused = _on_host(known[name], there, every, known)
        placements += placed
        problems |= refused
    if problems:
        raise BadInput(fields=problems)
    return sorted(placements, key=lambda placement: arms.index(placement.arm))


def _on_host(
    host: Host, arms: list[Arm], every: list[Arm], known: dict[str, Host]
) -> tuple[list[Placement], dict]:
    placements = []
    problems: dict[str, str] = {}
    varied = sorted({key for arm in every for key in arm.requested})
    siblings = [arm.requested for arm in every if host.name in arm.hosts]
    for arm in arms:
        client = known.get(wanted := arm.requested.get("client_host", ""))
        if wanted and not client:
            problems[arm.path_of("client_host")] = f"is not a host: {choose_from(wanted, known)}"
        programs = [tool for tool, program in arm.workload.programs().items() if tool == program]
        problems |= _lacks(client or host, arm, programs)
        if "build" not in arm.requested:
            problems |= _lacks(host, arm, [arm.requested.get("database", "")])
        if name := arm.workload.registered():
            names = Registered.objects.values_list("name", flat=True)
            if name not in names:
                problems["workload.command"] = f"is not registered: {choose_from(name, names)}"
        for condition in all_conditions().values():
            problems |= {
                arm.path_of(k): why for k, why in condition.objections(host, arm.requested)
            }
        options: dict[str, Any] = {"varied": varied, **arm.flags}
        options["drop_caches"] = not host.refusal(Host.Permission.DROP_CACHES)
        try:
            options |= kernel.CONDITION.boot_options(
                host, arm.requested, siblings, arm.flags["wait_for_boot"]
            )
        except ValueError as error:
            key = next(iter(kernel.CONDITION.asked(arm.requested)), "")
            problems[arm.path_of(key) if key else f"{arm.path}.name"] = str(error)
        placements.append(Placement(arm, host, options, client))
    return placements, problems


def _lacks(host: Host, arm: Arm, needed: list[str]) -> dict[str, str]:
    if absent := [tool for tool in needed if host.facts.get("tools", {}).get(tool) == ""]:
        remedy = tools.remedy(host.facts, absent)
        return {arm.path_of("hosts"): f"{host.name} has no {some(absent)}. {remedy}"}
    return {}
