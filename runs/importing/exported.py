"""benchsite's own JSON export."""

import re
from datetime import datetime
from typing import Literal

import orjson
from pydantic import BaseModel, Field

from runs import conditions
from runs.errors import BadInput
from runs.results import Format, MetricKind, Parsed, Result, Source
from runs.validation import Key, Name, PostedMeasurement, Text, Whole, in_utc, validate


class _Metric(BaseModel):
    name: Key
    unit: Name
    direction: Literal["higher", "lower"]


class _Run(BaseModel):
    variant: Name
    host: Name
    repetition: Whole = Field(ge=0, le=10**9)
    status: str
    started_at: datetime | None
    excluded: str
    mismatch: str
    requested: dict[Key, str]
    observed: dict[str, str]
    measurements: list[PostedMeasurement]


class _Export(BaseModel):
    experiment: Name
    credit: Text = ""
    metrics: list[_Metric]
    runs: list[_Run]


def parse(text: str) -> Parsed:
    try:
        export = validate(_Export, orjson.loads(text.replace("\\u0000", "")))
        parsed = Parsed("export", [])
        for i, run in enumerate(export.runs):
            source = Source(export.experiment, run.variant, run.host, run.repetition)
            source.conditions = conditions.as_run(run.requested, run.observed)
            source.status = run.status if run.status in ("succeeded", "failed") else "cancelled"
            source.credit = export.credit
            source.started_at = run.started_at and in_utc(run.started_at)
            source.excluded, source.mismatch = run.excluded, run.mismatch
            parsed.results += (
                Result(m.test, m.threads, m.metrics, m.errors, source=source, where=f"run {i + 1}")
                for m in run.measurements
            )
    except ValueError as error:
        raise BadInput(f"the export is cut short or damaged: {error}") from None
    parsed.metrics = {m.name: MetricKind(m.unit, m.direction == "higher") for m in export.metrics}
    rank = {name: i for i, name in enumerate(parsed.metrics)}
    for result in parsed.results:  # the first is the headline
        result.metrics = dict(
            sorted(result.metrics.items(), key=lambda m: rank.get(m[0], len(rank)))
        )
    return parsed


FORMAT = Format("export", lambda text: bool(re.match(r'\s*\{\s*"experiment"', text)), parse)
