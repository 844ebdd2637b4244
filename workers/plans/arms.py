"""From a plan to its variants, with what they inherit filled in and their lists crossed."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomli_w

from runs import conditions
from runs.errors import BadInput
from runs.importing.long_table import COLUMNS
from runs.validation import NAME_LENGTH, as_text, choose_from, validate
from runs.workloads.base import Workload
from workers.conditions import all_options
from workers.databases import all_databases, databases_for
from workers.databases.base import Database
from workers.plans.config_file import read_config
from workers.plans.schema import (
    FLAGS,
    MAX_RUNS,
    MAX_VARIANTS,
    Plan,
    PlanVariant,
    means_default,
    workload_from,
    workload_kind,
)

WORKLOAD = "workload."


@dataclass(eq=False)
class Arm:
    name: str
    hosts: list[str]
    requested: dict[str, str]
    workload: Workload
    flags: dict[str, bool]
    path: str  # of the variant in the plan, for errors
    own: set[str]  # the keys that it sets for itself
    crossed: dict[str, str]  # its value of each list

    def path_of(self, key: str) -> str:
        """Where in the plan this variant's value of a key was written."""
        return f"{self.path}.{key}" if key in self.own else key

    @property
    def workload_options(self) -> dict[str, Any]:
        return {"name": self.workload.name, **self.workload.model_dump(exclude_none=True)}


@dataclass
class CheckedPlan:
    plan: Plan
    arms: list[Arm]
    left_out: list[str]  # of its config files

    @property
    def chosen(self) -> list[Arm]:
        """The variants that will run."""
        only = set(self.plan.only)
        return [arm for arm in self.arms if not only or arm.name in only]

    @property
    def rounds(self) -> int:
        return 1 if self.plan.profile_only else self.plan.repetitions

    def size_problems(self) -> dict[str, str]:
        runs = self.rounds * sum(len(arm.hosts) for arm in self.chosen)
        if runs > MAX_RUNS:
            return {"repetitions": f"this makes {runs:,} runs, and the limit is {MAX_RUNS:,}"}
        return {}

    def text(self, seed: int | None) -> str:
        """TOML with the defaults written out, so that it means the same to a later version."""
        data = self.plan.model_dump(exclude_defaults=True)
        kind = type(self.arms[0].workload)
        data["workload"] = {"name": kind.name} | kind().model_dump(exclude_none=True)
        data["workload"] |= self.plan.workload
        for i, variant in enumerate(data.get("variants", ())):
            data["variants"][i] = dict(sorted(variant.items(), key=lambda item: item[0] != "name"))
        head = {"experiment": self.plan.experiment, "repetitions": self.plan.repetitions}
        return tomli_w.dumps(head | data | ({} if seed is None else {"seed": seed}))


def check_plan(data: Any) -> CheckedPlan:
    """All that can be checked without the database. Reports as many problems as it can at once."""
    problems: dict[str, str] = {}
    try:
        plan = validate(Plan, data)
    except BadInput as error:
        with suppress(TypeError, KeyError, AttributeError):  # if there is a workload to check
            try:
                check_plan({"experiment": "?", "hosts": ["?"], "workload": data["workload"] | {}})
            except BadInput as also:
                problems = also.fields
        raise BadInput(fields=error.fields | problems) from None

    arms: list[Arm] = []
    left_out = _unpack_configs(plan)
    for i, variant in enumerate(plan.variants or [PlanVariant()]):
        for level in (plan, variant):  # JSON's null, which TOML could not store
            level.workload = {k: v for k, v in level.workload.items() if v is not None}
        try:
            arms += _arms(plan, variant, f"variants.{i}", MAX_VARIANTS - len(arms))
        except BadInput as error:
            problems |= error.fields
    problems |= _name(arms)
    names = [arm.name for arm in arms]
    for name in set(plan.only) - set(names) if not problems else ():
        problems["only"] = f"there is no variant {name!r}: {choose_from(name, names)}"
    checked = CheckedPlan(plan, arms, left_out)
    if plan.profile_only and not problems:
        cell = (plan.profile_only.test, plan.profile_only.threads)
        if not plan.profiles or any(cell not in arm.workload.cells() for arm in checked.chosen):
            problems["profile_only"] = "needs `profiles`, and must be a cell of the workload"
    problems |= checked.size_problems()
    if problems:
        raise BadInput(fields=problems)
    return checked


def _unpack_configs(plan: Plan) -> list[str]:
    """A file becomes settings, so that the stored plan never holds its passwords."""
    left_out = []
    for at, level in [("", plan), *((f"variants.{i}.", v) for i, v in enumerate(plan.variants))]:
        if level.config:
            name = (level.database or plan.database or ["default"])[0]
            database = _database(name, workload_kind(plan.workload))
            try:
                settings, dropped = read_config(level.config, database)
            except ValueError as error:
                raise BadInput(fields={f"{at}config": str(error)}) from None
            own = {key.lower().replace("-", "_") for key in level.settings}
            level.settings = {k: [v] for k, v in settings.items() if k not in own} | level.settings
            left_out += dropped
        level.config = None
    return list(dict.fromkeys(left_out))


def _lists(level: Any, kind: type[Workload]) -> dict[str, list[Any]]:
    """Each key that one level of the plan sets, with its values."""
    found: dict[str, list[Any]] = {}
    for key in (*all_options(), "database", "settings"):
        if isinstance(values := getattr(level, key), dict):
            found |= {f"{key}.{name}": each for name, each in values.items()}
        elif values:
            found[key] = values
    for name, value in level.workload.items():
        crossed = isinstance(value, list) and value and kind.takes_one(name)
        found[WORKLOAD + name] = value if crossed else [value]
    return found


def _arms(plan: Plan, variant: PlanVariant, path: str, room: int) -> list[Arm]:
    kind = workload_kind(plan.workload)
    own_lists = _lists(variant, kind)
    own = {key for key, value in variant if value} | set(own_lists)
    problems = {}
    hosts = list(dict.fromkeys(variant.hosts or plan.hosts))
    if not hosts:
        problems["hosts"] = "choose at least one host"
    if variant.workload.get("name", kind.name) != kind.name:
        problems[f"{path}.workload.name"] = "all variants must run the same workload"
    labels = {}
    for where, level in (("", plan), (f"{path}.", variant)):
        for key, value in level.conditions.items():
            if key.lower() in (*COLUMNS, *all_options(), "database") or "." in key:
                problems[f"{where}conditions.{key}"] = "is not free to use as a label"
            labels[key.lower()] = value
    lists = _lists(plan, kind) | own_lists
    if math.prod(map(len, lists.values())) > room:
        problems["variants"] = f"the lists cross to more than the limit of {MAX_VARIANTS} variants"
    if problems:
        raise BadInput(fields=problems)

    arms = []
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        try:
            requested, workload = _settle(chosen, kind)
        except BadInput as error:
            for key, text in error.fields.items():
                mine = key in own_lists or key.rpartition(".")[0] in own_lists
                problems[f"{path}.{key}" if mine else key] = text
            raise BadInput(fields=problems) from None
        flags = {
            f: bool(getattr(plan if getattr(variant, f) is None else variant, f)) for f in FLAGS
        }
        crossed = {key: str(as_text(chosen[key])) for key in lists if len(lists[key]) > 1}
        name, requested = variant.name or "", labels | requested
        arms.append(Arm(name, hosts, requested, workload, flags, path, own, crossed))
    return arms


def _database(name: str, kind: type[Workload]) -> type[Database]:
    return all_databases()[kind.databases[0] if means_default(name) else name]


def _workload(chosen: dict[str, Any], kind: type[Workload]) -> Workload:
    options = {}
    for key, value in chosen.items():
        if not key.startswith(WORKLOAD):
            continue
        name = key.removeprefix(WORKLOAD)
        field = kind.model_fields.get(name)
        # Free text, such as a command's name, may really be the word "default".
        is_unset = field and field.annotation is not str and means_default(value)
        if not is_unset:
            options[name] = value
    return workload_from(options)


def _settle(chosen: dict[str, Any], kind: type[Workload]) -> tuple[dict[str, str], Workload]:
    workload = _workload(chosen, kind)
    requested = {}
    problems = {}
    database = _database(chosen.get("database", "default"), kind)
    if workload.database_needs():
        requested["database"] = database.name
        if not kind.runs_on(database.name, database.dialect):
            problems["database"] = f"{workload.name} runs only on {', '.join(databases_for(kind))}"
        if chosen.get("engine") and chosen["engine"] not in database.engines:
            problems["engine"] = f"{database.title} has no such engine"
    for key, value in chosen.items():
        if conditions.is_secret(key):
            problems[key] = "holds a secret, and plans are shown to every reader"
        elif key.startswith(conditions.SETTING):
            try:
                if not workload.database_needs():
                    raise ValueError(f"{workload.name} runs without a database")
                name = database.check_setting(key.removeprefix(conditions.SETTING), value)
                if means_default(value):  # the top of the plan may have spelled it another way
                    requested.pop(conditions.SETTING + name, None)
                else:
                    requested[conditions.SETTING + name] = value
            except ValueError as error:
                problems[key] = str(error)
        elif value and key != "database" and not key.startswith(WORKLOAD):
            requested[key] = value
    if problems:
        raise BadInput(fields=problems)
    return requested, workload


def _name(arms: list[Arm]) -> dict[str, str]:
    """A name gains its values of the lists. With none, an arm is named by all that differs."""
    described = [
        arm.requested | conditions.of_workload(arm.workload_options) | {"host": " ".join(arm.hosts)}
        for arm in arms
    ]
    differing = conditions.differing(described)
    taken, problems = set(), {}
    for arm, values in zip(arms, described, strict=True):
        if not arm.name:
            arm.name = conditions.describe(values, differing)
        elif any(arm.crossed.values()):
            arm.name += " " + conditions.describe(
                arm.crossed, conditions.in_order(set(arm.crossed))
            )
        if arm.name in taken:
            problems[f"{arm.path}.name"] = f"two variants are named {arm.name!r}"
        elif len(arm.name) > NAME_LENGTH:
            problems[f"{arm.path}.name"] = f"{arm.name!r} is too long: name the variants yourself"
        taken.add(arm.name)
    return problems
