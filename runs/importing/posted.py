"""A finished run, as a script posts it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db import transaction
from django.db.models import Max
from pydantic import AfterValidator, Field

from runs import conditions
from runs.errors import BadInput, Conflict
from runs.importing.long_table import COLUMNS
from runs.importing.storing import UNNAMED_HOST, Taken, define_metrics, store
from runs.models import Experiment, Run
from runs.results import MetricKind, Result, Source
from runs.validation import (
    Key,
    Name,
    PostedMeasurement,
    Schema,
    Text,
    Whole,
    in_utc,
    validate,
)


class PostedMetric(Schema):
    unit: Name
    direction: Literal["higher", "lower"]


class PostedRun(Schema):
    experiment: Name
    variant: Name
    host: Name = UNNAMED_HOST
    repetition: Annotated[Whole, Field(ge=0, le=10**9)] | None = Field(
        None, description="Default: the next"
    )
    started_at: Annotated[datetime, AfterValidator(in_utc)] | None = None
    conditions: dict[Key, Text] = Field({}, max_length=2000)
    measurements: list[PostedMeasurement] = Field(min_length=1, max_length=20_000)
    metrics: dict[Key, PostedMetric] = Field({}, description="Defines metrics of your own")


def store_posted(data: Any) -> tuple[Run, bool]:
    """The run, and whether it is new: posting the very same repetition again changes nothing."""
    posted = validate(PostedRun, data)
    found = conditions.without_secrets(_lower(posted.conditions))
    if taken := set(found) & set(COLUMNS):
        raise BadInput(fields={f"conditions.{key}": "is not a condition" for key in taken})
    started = posted.started_at
    source = Source("", posted.variant, posted.host, posted.repetition, found, started_at=started)
    results = [
        Result(m.test, m.threads, _lower(m.metrics), _lower(m.errors), source=source, where=at)
        for i, m in enumerate(posted.measurements)
        if (at := f"measurements.{i}")
    ]
    if len({result.cell for result in results}) < len(results):
        raise BadInput(fields={"measurements": "a run has each test and thread count only once"})
    kinds = {n: MetricKind(m.unit, m.direction == "higher") for n, m in posted.metrics.items()}
    siblings = {"experiment__name": posted.experiment, "variant__name": posted.variant}
    siblings["host__name"] = posted.host
    repetitions = Run.objects.measuring().filter(**siblings)
    try:
        with transaction.atomic():
            experiment = Experiment.locked(posted.experiment)
            if source.repetition is None:
                last = repetitions.aggregate(last=Max("repetition"))["last"]
                source.repetition = (last or 0) + 1
            define_metrics(results, _lower(kinds))
            return store(experiment, results, whole=True)[0], True
    except Taken:
        run = repetitions.get(repetition=source.repetition or 0)
    stored = [(m.test, m.threads, _as_floats(m.metrics)) for m in run.measurements.all()]
    if run.requested == found and stored == [(*r.cell, r.metrics) for r in results]:
        return run, False
    raise Conflict(f"{run} is already stored with other values: use another repetition")


def _as_floats(metrics: dict[str, float]) -> dict[str, float]:
    """PostgreSQL gives a large float back as a whole number, which need not equal it."""
    return {name: float(value) for name, value in metrics.items()}


def _lower(by_name: dict[str, Any]) -> dict[str, Any]:
    lowered = {name.lower(): value for name, value in by_name.items()}
    if len(lowered) < len(by_name):
        raise BadInput(f"two of these names differ only in case: {', '.join(by_name)[:200]}")
    return lowered
