"""Whether the hosts can do what a plan asks, and how each run will go about it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import cast

from runs.analysis.wording import some
from runs.errors import BadInput
from runs.models import Host, Registered, Site
from runs.models.stored import RunOptions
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
    options: RunOptions
    client: Host | None

    @property
    def profiles_only(self) -> bool:
        return "profile_only" in self.options

    def options_for(self, round_: int) -> RunOptions:
        """The options of the run in a round. Only the first round profiles and loads."""
        options = self.options.copy()
        if round_ > 0:
            options["profiles"] = []
            options["loaded"] = self.options["reuse_data"]
        return options

    def seconds(self, round_: int) -> float:
        """About how long the run in a round takes."""
        if round_ == 0:
            return self._first_seconds
        return self._later_seconds

    @cached_property
    def _first_seconds(self) -> float:
        return self._estimate(0)

    @cached_property
    def _later_seconds(self) -> float:
        return self._estimate(1)

    def _estimate(self, round_: int) -> float:
        steps = steps_for(self.arm.workload, self.arm.requested, self.options_for(round_))
        return sum(step["seconds"] for step in steps)


def place(arms: list[Arm], recheck: bool, every: list[Arm] | None = None) -> list[Placement]:
    """Puts each arm on each of its hosts, or raises BadInput with all that the hosts refuse.

    With `recheck`, a host is looked at again before it is refused: its check may be old.
    `every` is all the arms of the plan, if `arms` are only some of them.
    """
    every = every or arms
    known = {host.name: host for host in Host.objects.exclude(kind=Host.Kind.IMPORTED)}
    arms_by_host = defaultdict(list)
    for arm in arms:
        for name in arm.hosts:
            arms_by_host[name].append(arm)
    placements = []
    problems = {}
    for name, arms_there in arms_by_host.items():
        if name not in known and recheck and _may_be_added(name):
            known[name] = registry.check(registry.this_machine())
        if name not in known:
            problem = f"there is no host {name!r} to run on: {choose_from(name, known)}"
            problems[arms_there[0].path_of("hosts")] = problem
            continue
        placed, refused = _on_host(known[name], arms_there, every, known)
        if refused and recheck:
            clients = {arm.requested.get("client_host", "") for arm in arms_there}
            for involved in {name, *clients} & set(known):
                registry.check(known[involved])
            placed, refused = _on_host(known[name], arms_there, every, known)
        placements += placed
        problems |= refused
    if problems:
        raise BadInput(fields=problems)
    return sorted(placements, key=lambda placement: arms.index(placement.arm))


def _may_be_added(name: str) -> bool:
    """Whether this is the machine that benchsite runs on, in a site that is still to be set up."""
    return name == registry.THIS_MACHINE and not Site.get().furnished


def _on_host(
    host: Host, arms: list[Arm], every: list[Arm], known: dict[str, Host]
) -> tuple[list[Placement], dict[str, str]]:
    """The placements of these arms on one host, and the problems with them."""
    placements = []
    problems: dict[str, str] = {}
    varied = sorted(set(chain.from_iterable(arm.requested for arm in every)))
    siblings = [arm.requested for arm in every if host.name in arm.hosts]
    for arm in arms:
        client_name = arm.requested.get("client_host", "")
        client = known.get(client_name)
        if client_name and not client:
            problem = f"is not a host: {choose_from(client_name, known)}"
            problems[arm.path_of("client_host")] = problem
        problems |= _missing_programs(arm, host, client or host)
        problems |= _missing_command(arm)
        for condition in all_conditions().values():
            for key, objection in condition.objections(host, arm.requested):
                problems[arm.path_of(key)] = objection
        options = cast(RunOptions, {"varied": varied, **arm.flags})
        options["drop_caches"] = not host.refusal(Host.Permission.DROP_CACHES)
        try:
            options |= kernel.CONDITION.boot_options(
                host, arm.requested, siblings, arm.flags["wait_for_boot"]
            )
        except ValueError as error:
            problems[_path_of_boot(arm)] = str(error)
        placements.append(Placement(arm, host, options, client))
    return placements, problems


def _path_of_boot(arm: Arm) -> str:
    """Where in the plan an arm asks for a kernel or its flags. Failing that, the arm's name."""
    keys = list(kernel.CONDITION.asked(arm.requested))
    if keys:
        return arm.path_of(keys[0])
    return f"{arm.path}.name"


def _missing_programs(arm: Arm, server: Host, client: Host) -> dict[str, str]:
    """A host's check knows nothing of a program that a plan gives by its path."""
    programs = arm.workload.programs()
    problems = _lacks(client, arm, [tool for tool in programs if programs[tool] == tool])
    if "build" not in arm.requested:
        problems |= _lacks(server, arm, [arm.requested.get("database", "")])
    return problems


def _lacks(host: Host, arm: Arm, needed: list[str]) -> dict[str, str]:
    versions = host.facts.get("tools", {})
    absent = [tool for tool in needed if versions.get(tool) == ""]
    if not absent:
        return {}
    remedy = tools.remedy(host.facts, absent)
    return {arm.path_of("hosts"): f"{host.name} has no {some(absent)}. {remedy}"}


def _missing_command(arm: Arm) -> dict[str, str]:
    name = arm.workload.registered()
    if not name:
        return {}
    registered = Registered.objects.values_list("name", flat=True)
    if name in registered:
        return {}
    return {"workload.command": f"is not registered: {choose_from(name, registered)}"}
