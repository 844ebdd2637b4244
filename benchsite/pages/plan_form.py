"""The launch form: another way to write a plan. Checking it is the schema's job."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.http import QueryDict

from benchsite.pages.fields import Field, Kind, from_schema
from runs.analysis.stacks import KINDS
from runs.models import Host
from runs.validation import as_text
from runs.workloads import all_workloads
from runs.workloads.base import Preset, Workload
from workers.conditions import all_options
from workers.databases import databases_for
from workers.plans.schema import FLAGS, MAX_VARIANTS

FIRST_WORKLOAD = "sysbench-oltp"
LONGEST_PATH = 100  # more than that of any field


def preset_options(kind: type[Workload], preset: Preset | None) -> dict[str, Any]:
    options = kind(**preset.options) if preset else kind()
    return {"name": kind.name, **options.model_dump(exclude_none=True)}


def first_preset() -> Preset:
    return all_workloads()[FIRST_WORKLOAD].presets[0]


def blank_plan() -> dict[str, Any]:
    kind = all_workloads()[FIRST_WORKLOAD]
    hosts = list(Host.objects.exclude(kind=Host.Kind.IMPORTED).values_list("name", flat=True))
    return {
        "experiment": "",
        "hosts": hosts if len(hosts) == 1 else [],
        "repetitions": first_preset().repetitions,
        "workload": preset_options(kind, first_preset()),
        "variants": [{"name": "baseline"}, {"name": ""}],
    }


class PlanForm:
    def __init__(self, workload: str, variants: int) -> None:
        self.kind = all_workloads().get(workload, all_workloads()[FIRST_WORKLOAD])
        self.known_hosts = list(Host.objects.exclude(kind=Host.Kind.IMPORTED))
        self.head = [
            Field("experiment", "Name", help="An existing name adds runs to that experiment."),
            Field("notes", "Notes", "notes"),
            Field("hosts", "Hosts", "boxes", choices=[host.name for host in self.known_hosts]),
        ]
        self.workload = Field("workload.name", "Benchmark", "select", choices=list(all_workloads()))
        options = self.kind.model_json_schema()["properties"]
        self.options = [from_schema(f"workload.{name}", one) for name, one in options.items()]
        self.options.append(Field("repetitions", "Repetitions", "number", "Runs of each variant"))
        self.options.append(
            Field("profiles", "Profiles, in a pass of their own", "boxes", choices=[*KINDS])
        )
        self.shared = [*self._settable(""), Field("seed", "Seed", "number", "Orders the runs")]
        self.variants = [self._variant(f"variants.{i}.") for i in range(variants)]

    def _settable(self, at: str) -> list[Field]:
        example = "e.g. innodb_buffer_pool_size = 2G"
        fields = [
            Field(
                f"{at}settings", "Database settings", "pairs", "One a line", example, crosses=True
            ),
            Field(
                f"{at}database",
                "Database",
                "text",
                "",
                self.kind.databases[0],
                databases_for(self.kind),
                True,
            ),
        ]
        for key, option in all_options().items():
            kind: Kind = "pairs" if option.entries else "text"
            found = [each for host in self.known_hosts for each in host.choices_for(key)]
            found += [host.name for host in self.known_hosts if key == "client_host"]
            choices = list(dict.fromkeys(found)) or option.choices
            example = f"e.g. {option.example}"  # elsewhere in the form, grey text is the default
            fields.append(Field(at + key, option.title, kind, "", example, choices, True))
        return [
            *fields,
            Field(f"{at}conditions", "Labels", "pairs", "Only stored", "e.g. rack = 4"),
            Field(f"{at}config", "Config file", "notes", "Paste a my.cnf or postgresql.conf"),
            *(Field(at + key, title, "flag", about) for key, (title, about) in FLAGS.items()),
        ]

    def _variant(self, at: str) -> list[Field]:
        lists = [name for name in self.kind.model_fields if not self.kind.takes_one(name)]
        return [
            Field(f"{at}name", "Name", example="by what differs"),
            *self._settable(at),
            Field(
                f"{at}workload",
                "Workload options",
                "pairs",
                example="e.g. rows = 1000000",
                crosses=True,
                lists=lists,
            ),
            Field(f"{at}hosts", "Its own hosts", "boxes", choices=self.head[-1].choices),
        ]

    @property
    def fields(self) -> list[Field]:
        own = (field for variant in self.variants for field in variant)
        return [*self.head, self.workload, *self.options, *self.shared, *own]

    def for_every_variant(self) -> list[str]:
        """A line for each thing that is set for all the variants."""
        lines = []
        for field in self.shared:
            if not field.value or field.kind == "notes":
                continue
            if field.kind == "pairs":
                lines += field.text.splitlines()
            else:
                lines.append(f"{field.path} = {field.text}")
        return lines

    @classmethod
    def read(cls, post: QueryDict) -> dict[str, Any]:
        count = sum(f"variants.{i}.name" in post for i in range(MAX_VARIANTS + 1))
        plan: dict[str, Any] = {}
        variants: list[dict[str, Any]] = [{} for _ in range(count)]
        for field in cls(post.get("workload.name", ""), count).fields:
            value, (first, *rest) = field.read(post), field.path.split(".")
            # With no box ticked, the default would be every test.
            if value is None and first == "workload" and field.kind == "boxes":
                value = []
            if value is None:
                continue
            if first == "variants":
                variants[int(rest[0])][rest[1]] = value
            elif rest:
                plan.setdefault(first, {})[rest[0]] = value
            else:
                plan[first] = value
        return plan | {"variants": variants}

    @classmethod
    def showing(cls, plan: dict[str, Any]) -> "PlanForm":
        variants = _at(plan, "variants")
        count = len(variants) if isinstance(variants, list) else 0
        form = cls(str(_at(plan, "workload.name")), min(count, MAX_VARIANTS))
        defaults = {"workload": preset_options(form.kind, None)}
        for field in form.fields:
            value = _at(plan, field.path)
            field.value = _at(defaults, field.path) if value is None else value
        return form

    def cannot_show(self, plan: dict[str, Any]) -> list[str]:
        """What would be lost on the way from a plan's text to this form."""
        fields = {field.path: field for field in self.fields}
        lost = []
        for path, value in _leaves(plan, "", set(fields)):
            field, values = fields.get(path), value if isinstance(value, list) else [value]
            if not field or (
                (
                    field.kind in ("boxes", "select")
                    and any(as_text(v) not in field.choices for v in values)
                )
                or (field.kind in ("text", "number", "select") and isinstance(value, dict))
                or (isinstance(value, list) and field.kind == "select")
                or (field.kind == "flag" and value is False and path.startswith("variants"))
            ):
                lost.append(path)
        return lost


def _at(data: Any, path: str) -> Any:
    with suppress(LookupError, TypeError):
        for step in path.split("."):
            data = data[int(step) if step.isdecimal() else step]
        return data
    return None


def _leaves(data: Any, at: str, stop_at: set[str]) -> Iterator[tuple[str, Any]]:
    is_too_long = len(at) > LONGEST_PATH  # it would be copied for everything under it
    if at in stop_at or is_too_long or not isinstance(data, dict | list):
        yield at, data
    else:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _leaves(value, f"{at}.{key}".lstrip("."), stop_at)
