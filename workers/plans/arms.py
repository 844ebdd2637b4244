"""From a plan to its variants, with what they inherit filled in and their lists crossed."""

import itertools
import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import tomli_w

from runs import conditions
from runs.errors import BadInput
from runs.importing.long_table import COLUMNS
from runs.results import Cell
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
    """One variant of a plan, fully worked out: it has a single value for every key.

    A variant that lists several values of a key becomes one arm for each, as in a trial.
    An arm only describes what to run, and launching stores it as a `Variant`. It touches no
    host: `Rig`, `Stage` and `Bench` do that, once a worker has one of its runs.
    """

    name: str
    hosts: list[str]
    requested: dict[str, str]  # its conditions
    workload: Workload
    flags: dict[str, bool]
    path: str  # of the variant in the plan, for errors
    own: set[str]  # the keys that it sets for itself, and does not inherit
    crossed: dict[str, str]  # its value of each list

    def path_of(self, key: str) -> str:
        """Where in the plan this variant's value of a key was written."""
        if key in self.own:
            return f"{self.path}.{key}"
        return key

    @property
    def workload_options(self) -> dict[str, Any]:
        """The workload as a plan's table, with its defaults written out."""
        return {"name": self.workload.name, **self.workload.model_dump(exclude_none=True)}


@dataclass
class CheckedPlan:
    """A plan that is valid in itself, with its arms. No host has been asked yet."""

    plan: Plan
    arms: list[Arm]
    left_out: list[str]  # the lines and sections of its config files that are not used

    @property
    def chosen(self) -> list[Arm]:
        """The variants that will run."""
        only = set(self.plan.only)
        return [arm for arm in self.arms if not only or arm.name in only]

    @property
    def rounds(self) -> int:
        if self.plan.profile_only:
            return 1
        return self.plan.repetitions

    def size_problems(self) -> dict[str, str]:
        """The problem that the plan makes too many runs, if it does."""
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
        if "variants" in data:
            data["variants"] = [_name_first(variant) for variant in data["variants"]]
        if seed is not None:
            data["seed"] = seed
        head = {"experiment": self.plan.experiment, "repetitions": self.plan.repetitions}
        return tomli_w.dumps(head | data)


def _name_first(variant: dict[str, Any]) -> dict[str, Any]:
    if "name" in variant:
        return {"name": variant["name"]} | variant
    return variant


def check_plan(data: Any) -> CheckedPlan:
    """Checks all that needs no stored data. Reports as many problems as it can at once."""
    try:
        plan = validate(Plan, data)
    except BadInput as error:
        raise BadInput(fields=error.fields | _workload_problems(data)) from None
    return _checked(plan)


def _checked(plan: Plan) -> CheckedPlan:
    """The plan with its arms worked out. BadInput lists the problems of all its variants."""
    problems: dict[str, str] = {}
    arms: list[Arm] = []
    left_out = _unpack_configs(plan)
    _drop_nulls(plan)
    for index, variant in enumerate(plan.variants or [PlanVariant()]):
        _drop_nulls(variant)
        try:
            arms += _arms(plan, variant, f"variants.{index}", room=MAX_VARIANTS - len(arms))
        except BadInput as error:
            problems |= error.fields
    problems |= _name(arms)
    checked = CheckedPlan(plan, arms, left_out)
    if not problems:
        problems = _only_problems(checked) or _profile_problems(checked)
    problems |= checked.size_problems()
    if problems:
        raise BadInput(fields=problems)
    return checked


def _workload_problems(data: Any) -> dict[str, str]:
    """What is wrong with the workload of a plan that is invalid elsewhere."""
    if not isinstance(data, dict) or not isinstance(data.get("workload"), dict):
        return {}
    only_the_workload = {"experiment": "?", "hosts": ["?"], "workload": data["workload"]}
    try:
        _checked(validate(Plan, only_the_workload))
    except BadInput as error:
        return error.fields
    return {}


def _drop_nulls(level: Plan | PlanVariant) -> None:
    """Takes JSON's null out of the workload's options, since TOML could not store it."""
    level.workload = {name: value for name, value in level.workload.items() if value is not None}


def _only_problems(checked: CheckedPlan) -> dict[str, str]:
    names = [arm.name for arm in checked.arms]
    for name in checked.plan.only:
        if name not in names:
            return {"only": f"there is no variant {name!r}: {choose_from(name, names)}"}
    return {}


def _profile_problems(checked: CheckedPlan) -> dict[str, str]:
    wanted = checked.plan.profile_only
    if not wanted:
        return {}
    cell = Cell(wanted.test, wanted.threads)
    if checked.plan.profiles and all(cell in arm.workload.cells() for arm in checked.chosen):
        return {}
    return {"profile_only": "needs `profiles`, and must be a cell of the workload"}


def _unpack_configs(plan: Plan) -> list[str]:
    """Turns each config file into settings, so that the stored plan never holds its passwords.

    Returns what was left out of the files.
    """
    left_out = _unpack_config(plan, plan, "config")
    for index, variant in enumerate(plan.variants):
        left_out += _unpack_config(plan, variant, f"variants.{index}.config")
    return list(dict.fromkeys(left_out))


def _unpack_config(plan: Plan, level: Plan | PlanVariant, path: str) -> list[str]:
    """Turns the `config` of a plan or a variant into settings. Returns what was left out."""
    text = level.config
    level.config = None
    if not text:
        return []
    databases = level.database or plan.database or ["default"]
    database = _database(databases[0], workload_kind(plan.workload))
    try:
        in_file, left_out = read_config(text, database)
    except ValueError as error:
        raise BadInput(fields={path: str(error)}) from None
    overridden = {name.lower().replace("-", "_") for name in level.settings}
    settings = {name: [value] for name, value in in_file.items() if name not in overridden}
    level.settings = settings | level.settings
    return left_out


def _lists(level: Plan | PlanVariant, kind: type[Workload]) -> dict[str, list[Any]]:
    """Each key that one level of the plan sets, with its values."""
    lists: dict[str, list[Any]] = {}
    for key in (*all_options(), "database", "settings"):
        written = getattr(level, key)
        if isinstance(written, dict):
            for name, values in written.items():
                lists[f"{key}.{name}"] = values
        elif written:
            lists[key] = written
    for name, value in level.workload.items():
        if isinstance(value, list) and value and kind.takes_one(name):
            lists[WORKLOAD + name] = value
        else:
            lists[WORKLOAD + name] = [value]
    return lists


def _arms(plan: Plan, variant: PlanVariant, path: str, room: int) -> list[Arm]:
    """An arm for each combination of a variant's lists. There may be at most `room`."""
    kind = workload_kind(plan.workload)
    own_lists = _lists(variant, kind)
    lists = _lists(plan, kind) | own_lists
    hosts = list(dict.fromkeys(variant.hosts or plan.hosts))
    problems = {}
    if not hosts:
        problems["hosts"] = "choose at least one host"
    if variant.workload.get("name", kind.name) != kind.name:
        problems[f"{path}.workload.name"] = "all variants must run the same workload"
    problems |= _label_problems(plan.conditions, "conditions")
    problems |= _label_problems(variant.conditions, f"{path}.conditions")
    if math.prod(map(len, lists.values())) > room:
        problems["variants"] = f"the lists cross to more than the limit of {MAX_VARIANTS} variants"
    if problems:
        raise BadInput(fields=problems)

    labels = _lower_case(plan.conditions) | _lower_case(variant.conditions)
    own = {key for key, value in variant if value} | set(own_lists)
    arms = []
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        try:
            workload = _workload(chosen, kind)
            requested = _requested(chosen, workload)
        except BadInput as error:
            raise _where_written(error, path, own_lists) from None
        arm = Arm(
            name=variant.name or "",
            hosts=hosts,
            requested=labels | requested,
            workload=workload,
            flags=_flags(plan, variant),
            path=path,
            own=own,
            crossed={key: str(as_text(chosen[key])) for key in lists if len(lists[key]) > 1},
        )
        arms.append(arm)
    return arms


def _label_problems(labels: dict[str, str], path: str) -> dict[str, str]:
    reserved = (*COLUMNS, *all_options(), "database")
    problems = {}
    for key in labels:
        if key.lower() in reserved or "." in key:
            problems[f"{path}.{key}"] = "is not free to use as a label"
    return problems


def _lower_case(labels: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in labels.items()}


def _flags(plan: Plan, variant: PlanVariant) -> dict[str, bool]:
    """Each flag as the variant sets it, or else as the plan does."""
    flags = {}
    for flag in FLAGS:
        value = getattr(variant, flag)
        if value is None:
            value = getattr(plan, flag)
        flags[flag] = bool(value)
    return flags


def _where_written(error: BadInput, path: str, own_keys: Container[str]) -> BadInput:
    """The same error, with the problems of a variant's own keys moved under its path."""
    problems = {}
    for key, problem in error.fields.items():
        parent = key.rpartition(".")[0]
        if key in own_keys or parent in own_keys:
            problems[f"{path}.{key}"] = problem
        else:
            problems[key] = problem
    return BadInput(fields=problems)


def _database(name: str, kind: type[Workload]) -> type[Database]:
    if means_default(name):
        name = kind.databases[0]
    return all_databases()[name]


def _workload(chosen: dict[str, Any], kind: type[Workload]) -> Workload:
    """The workload that one combination of values describes."""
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


def _requested(chosen: dict[str, Any], workload: Workload) -> dict[str, str]:
    """The conditions that one combination of values asks for."""
    requested = {}
    problems = {}
    database = _database(chosen.get("database", "default"), type(workload))
    if workload.database_needs():
        requested["database"] = database.name
        if not workload.runs_on(database.name, database.dialect):
            suitable = ", ".join(databases_for(type(workload)))
            problems["database"] = f"{workload.name} runs only on {suitable}"
        if chosen.get("engine") and chosen["engine"] not in database.engines:
            problems["engine"] = f"{database.title} has no such engine"
    for key, value in chosen.items():
        if conditions.is_secret(key):
            problems[key] = "holds a secret, and plans are shown to every reader"
        elif not key.startswith(conditions.SETTING):
            if value and key != "database" and not key.startswith(WORKLOAD):
                requested[key] = value
        elif not workload.database_needs():
            problems[key] = f"{workload.name} runs without a database"
        else:
            try:
                _request_setting(requested, database, key.removeprefix(conditions.SETTING), value)
            except ValueError as error:
                problems[key] = str(error)
    if problems:
        raise BadInput(fields=problems)
    return requested


def _request_setting(
    requested: dict[str, str], database: type[Database], name: str, value: str
) -> None:
    key = conditions.SETTING + database.check_setting(name, value)
    if means_default(value):  # the top of the plan may have spelled it another way
        requested.pop(key, None)
    else:
        requested[key] = value


def _name(arms: list[Arm]) -> dict[str, str]:
    """Completes the arms' names, and returns the problems with them.

    A variant's name gains the arm's values of its lists. An arm of a variant that has no name is
    named by all that differs between the arms.
    """
    descriptions = []
    for arm in arms:
        of_workload = conditions.of_workload(arm.workload_options)
        descriptions.append(arm.requested | of_workload | {"host": " ".join(arm.hosts)})
    differing = conditions.differing(descriptions)
    taken = set()
    problems = {}
    for arm, description in zip(arms, descriptions, strict=True):
        if not arm.name:
            arm.name = conditions.describe(description, differing)
        elif any(arm.crossed.values()):
            crossed_keys = conditions.in_order(set(arm.crossed))
            arm.name += " " + conditions.describe(arm.crossed, crossed_keys)
        if arm.name in taken:
            problems[f"{arm.path}.name"] = f"two variants are named {arm.name!r}"
        elif len(arm.name) > NAME_LENGTH:
            problems[f"{arm.path}.name"] = f"{arm.name!r} is too long: name the variants yourself"
        taken.add(arm.name)
    return problems
