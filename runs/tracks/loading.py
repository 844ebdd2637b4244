"""Reads what a track needs from the database, quickly enough for thousands of points."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson
from django.db.models import TextField
from django.db.models.functions import Cast

from runs import conditions
from runs.analysis.facts import RunFacts
from runs.analysis.samples import in_order
from runs.analysis.strands import Strand
from runs.models import Experiment, Measurement, Run
from runs.results import Cell
from runs.tracks.track import Line

# A launched run observes hundreds of conditions. The rest are read only where a shift is.
_OBSERVED = (
    *conditions.KEYS,
    *("revision", "revision_date", "repository"),
    *("tool", "sysbench", "busy_cpus", "unconfirmed", "cpu", "memory"),
)
_PLAIN_FACTS = (
    *("id", "repetition", "status", "plan"),
    *("excluded", "mismatch", "started_at"),
)


def _as_text(*fields: str) -> list[Cast]:
    """JSON as text, for orjson: Django's own decoding would take most of the time."""
    return [Cast(name, TextField()) for name in fields]


def runs_of(experiment_id: int, also_observed: Iterable[str] = ()) -> list[RunFacts]:
    """The experiment's repetitions, in order of arrival. Workload options count as conditions."""
    kept = {*_OBSERVED, *also_observed}
    stored = Run.objects.measuring().filter(experiment=experiment_id).order_by("id")
    tables = _as_text("requested", "observed", "variant__workload")
    rows = stored.values_list("variant__name", "host__name", *tables, *_PLAIN_FACTS)
    runs = []
    for variant, host, requested, observed, workload, *plain in rows.iterator():
        options = conditions.of_workload(orjson.loads(workload), without=("tests", "threads"))
        all_observed = orjson.loads(observed)
        run = RunFacts(
            variant=variant,
            host=host,
            requested=orjson.loads(requested) | options,
            observed={key: all_observed[key] for key in kept if key in all_observed},
            **dict(zip(_PLAIN_FACTS, plain, strict=True)),
        )
        runs.append(run)
    return runs


def observed_by(runs: Iterable[RunFacts]) -> dict[int, dict[str, str]]:
    """All that each of these runs asked for and observed, by its id."""
    requested = {run.id: run.requested for run in runs}
    stored = Run.objects.only("observed").in_bulk(requested)
    observed = dict(requested)
    for run_id, run in stored.items():
        observed[run_id] = requested[run_id] | run.observed
    return observed


@dataclass
class Values:
    """One metric's lines, and the measurements that gave them nothing."""

    lines: list[Line] = field(default_factory=list)
    zero_times: list[Cell] = field(default_factory=list)


def values_of(
    experiment: Experiment, strands: list[Strand], length: int, metric: str, is_a_time: bool
) -> Values:
    """Reads the strands' lines, and adds their measurements' remarks to their runs."""
    values = Values()
    by_strand: dict[Strand, dict[tuple[str, int | None], list[tuple[float, ...]]]] = {}
    places = {}
    for strand in strands:
        by_strand[strand] = {}
        for point, runs in strand.runs.items():
            for run in runs:
                places[run.id] = (run, point, by_strand[strand])

    stored = Measurement.objects.filter(run__experiment=experiment).order_by("id")
    rows = stored.values_list("run_id", "test", "threads", *_as_text("metrics", "remarks"))
    for run_id, test, threads, metrics, remarks in rows.iterator(10_000):
        if run_id not in places:
            continue
        run, point, by_cell = places[run_id]
        if remarks != "{}":
            for kind, text in orjson.loads(remarks).items():
                run.remarks.append((Cell(test, threads), kind, text))
        value = orjson.loads(metrics).get(metric)
        if value is None:
            continue
        if is_a_time and not value:  # what a tool prints when nothing was done, and no gain
            values.zero_times.append(Cell(test, threads))
            continue
        by_point = by_cell.get((test, threads))
        if by_point is None:
            by_point = by_cell[test, threads] = [()] * length
        by_point[point] += (float(value),)

    cells = [Cell(*cell) for by_cell in by_strand.values() for cell in by_cell]
    for cell in in_order(cells):
        for strand, by_cell in by_strand.items():
            if cell in by_cell:
                values.lines.append(Line(cell, strand, by_cell[cell]))
    return values
