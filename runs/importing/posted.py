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
    source = _source_of(posted)
    results = _results_of(posted, source)
    kinds = {}
    for name, metric in posted.metrics.items():
        kinds[name] = MetricKind(metric.unit, higher_is_better=metric.direction == "higher")
    repetitions = Run.objects.measuring().filter(
        experiment__name=posted.experiment, variant__name=posted.variant, host__name=posted.host
    )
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
    if not _is_the_same(run, source, results):
        raise Conflict(f"{run} is already stored with other values: use another repetition")
    return run, False


def _source_of(posted: PostedRun) -> Source:
    run_conditions = conditions.without_secrets(_lower(posted.conditions))
    reserved = set(run_conditions) & set(COLUMNS)
    if reserved:
        raise BadInput(fields={f"conditions.{key}": "is not a condition" for key in reserved})
    return Source(
        variant=posted.variant,
        host=posted.host,
        repetition=posted.repetition,
        conditions=run_conditions,
        started_at=posted.started_at,
    )


def _results_of(posted: PostedRun, source: Source) -> list[Result]:
    """A posted run's measurements as results. BadInput if it has a cell twice."""
    results = []
    for index, measurement in enumerate(posted.measurements):
        result = Result(
            measurement.test,
            measurement.threads,
            _lower(measurement.metrics),
            _lower(measurement.errors),
            source=source,
            where=f"measurements.{index}",
        )
        results.append(result)
    if len({result.cell for result in results}) < len(results):
        raise BadInput(fields={"measurements": "a run has each test and thread count only once"})
    return results


def _is_the_same(run: Run, source: Source, results: list[Result]) -> bool:
    """Whether a stored run has just these conditions and results."""
    stored = []
    for measurement in run.measurements.all():
        # PostgreSQL gives a large float back as a whole number, which need not equal it.
        metrics = {name: float(value) for name, value in measurement.metrics.items()}
        stored.append((measurement.test, measurement.threads, metrics))
    posted = [(result.test, result.threads, result.metrics) for result in results]
    return run.requested == source.conditions and stored == posted


def _lower(by_name: dict[str, Any]) -> dict[str, Any]:
    """The same entries, with their names in lower case."""
    lowered = {name.lower(): value for name, value in by_name.items()}
    if len(lowered) < len(by_name):
        raise BadInput(f"two of these names differ only in case: {', '.join(by_name)[:200]}")
    return lowered
