"""More runs of what was launched before: repetitions, profiles and retries."""

from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet
from pydantic import Field

from runs.analysis.wording import some
from runs.errors import BadInput
from runs.models import Experiment, Run, audit
from runs.validation import Schema, Whole, validate
from workers.nudging import nudge
from workers.plans.launch import last_repetition, launch, preview
from workers.plans.schema import OneCell, ProfileKind, read_toml


class Repeat(Schema):
    repetitions: Whole = Field(ge=1, le=1000)
    variants: list[str] = Field([], description="Default: all that were launched")


class ProfileRequest(OneCell):
    profiles: list[ProfileKind] = Field(["cpu", "counters", "waits"], min_length=1)
    variants: list[str] = Field([], description="Default: all that were launched")


def repeat(experiment: Experiment, data: Any) -> list[Run]:
    asked = validate(Repeat, data)
    return _again(experiment, asked.variants, repetitions=asked.repetitions)


def profile(experiment: Experiment, data: Any) -> list[Run]:
    """Queues a run of each variant that measures nothing, and profiles one cell."""
    asked = validate(ProfileRequest, data)
    cell = asked.model_dump(include={"test", "threads"}, exclude_none=True)
    return _again(experiment, asked.variants, profiles=asked.profiles, profile_only=cell)


def _again(experiment: Experiment, variants: list[str], **keys: Any) -> list[Run]:
    """Launches each variant from the last plan that ran it."""
    last = dict(experiment.variants.values_list("name").annotate(Max("runs__plan")))
    launched = [name for name in last if last[name]]
    if (unknown := [name for name in variants if name not in launched]) or not launched:
        raise BadInput(f"no plan has run {some(unknown or [experiment])}, so none can be repeated")
    plans = []
    for plan in experiment.plans.all():
        if only := [name for name in variants or launched if last[name] == plan.pk]:
            more = {"experiment": experiment.name, "profiles": [], "profile_only": None} | keys
            plans.append(read_toml(plan.text) | more | {"only": only, "seed": None})
    for each in plans:
        preview(each, recheck=True)  # all, or none
    return [run for each in plans for run in launch(each).runs.order_by("id")]


@transaction.atomic
def retry(runs: QuerySet[Run]) -> list[Run]:
    """Each failed run gets one successor. It stays, as the record of what went wrong."""
    failed = runs.filter(status=Run.Status.FAILED, plan__isnull=False, retried=False)
    queued = []
    for old in failed.exclude(host__kind="imported").order_by("id"):
        Experiment.locked(old.experiment.name)
        if Run.objects.filter(pk=old.pk, retried=False).update(retried=True):
            repetition = 0 if old.profiles_only else last_repetition(old.variant, old.host) + 1
            same = ("experiment", "variant", "host", "client", "plan", "requested", "options")
            fields = {
                name: getattr(old, name) for name in (*same, "seconds_planned", "profiles_only")
            }
            queued.append(
                Run.objects.create(
                    **fields, repetition=repetition, seconds_left=old.seconds_planned
                )
            )
            audit(f"retried {old} of {old.experiment.name!r}")
    transaction.on_commit(nudge)
    return queued
