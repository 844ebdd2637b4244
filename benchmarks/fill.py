"""Fills the site that the environment names: python -m benchmarks.fill VALUES|big.

The models are imported inside the functions, since Django must be set up first.
"""

import os
import random
import sys
from itertools import product
from typing import Any

import django
from django.db import connection, transaction
from django.db.models import Max, Min

from benchmarks.common import CELLS, posted_run
from runs.analysis.costs import QUANTITIES
from runs.results import Result, Source

SECONDS = 60
POSTED = 60  # experiments
PER_EXPERIMENT = 6 * 96  # values
VARIABLES = {f"settings.variable_{i}": str(i * 1024) for i in range(650)}  # as many as MariaDB has
INTERVAL_LINE = (
    "[ {0}s ] thds: 8 tps: {1} qps: {1} (r/w/o: {1}/0.00/0.00) lat (ms,95%): {2} err/s: 0.00\n"
)


def realistic(rng: random.Random, seconds: int) -> dict[str, Any]:
    """A measurement's series, telemetry and raw text. They are noise, which packs badly."""
    times = list(range(1, seconds + 1))
    qps = [round(rng.gauss(1e4, 500), 2) for _ in times]
    p95 = [round(rng.gauss(2, 0.1), 2) for _ in times]
    telemetry: dict[str, list] = {"second": times}
    for name in QUANTITIES:
        telemetry[name] = [float(f"{rng.gauss(500, 50):.3g}") for _ in times]
    return {
        "series": {"second": times, "qps": qps, "tps": qps, "latency_p95_ms": p95},
        "telemetry": {"server": telemetry},
        "raw": "".join(map(INTERVAL_LINE.format, times, qps, p95)),
    }


def grow(values: int) -> None:
    """Posts the first experiments, and has the database copy them for the rest."""
    from runs.models import Experiment

    if not Experiment.objects.filter(name="experiment 0").exists():
        _post(random.Random(1))
    originals = Experiment.objects.filter(name__regex=r"^experiment [0-9]+$")
    first = originals.earliest("id").pk
    last = originals.latest("id").pk
    while _values_stored() < values:
        copies = max(1, (values - _values_stored()) // (POSTED * PER_EXPERIMENT))
        for n in range(copies):
            _copy(first, last, with_output=values <= 1_000_000 or n % 20 == 0)  # else 20 GB
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


def _values_stored() -> int:
    """The site's number of values. Ids have no gaps here, and a measurement has two metrics."""
    from runs.models import Measurement

    return 2 * Measurement.objects.latest("id").pk


@transaction.atomic
def _post(rng: random.Random) -> None:
    """Stores the first experiments, with a real run's worth of variables and output."""
    from runs.importing.posted import store_posted
    from runs.models import Measurement, Output, Run

    store("output", [Result(*CELLS[0], {"qps": 1}, **realistic(rng, SECONDS))])
    packed = Output.objects.values("packed_raw", "packed_series", "packed_telemetry").get()
    for n in range(6 * POSTED):
        experiment = n // 6
        variant = n % 2
        posted = posted_run(n, rng)
        posted["host"] = f"host {experiment % 5}"
        posted["conditions"] = {"kernel": f"6.{experiment % 3 + variant}"}
        run, _ = store_posted(posted)
        Run.objects.filter(pk=run.pk).update(observed=run.observed | VARIABLES)
        cells = Measurement.objects.filter(run=run)
        Output.objects.bulk_create(Output(measurement=cell, **packed) for cell in cells)


@transaction.atomic
def _copy(first: int, last: int, with_output: bool) -> None:
    """Copies the experiments with ids from `first` to `last`, and all that they hold."""
    from runs.models import Experiment, Measurement, Output, Run, Variant

    way_to_experiment: dict[Any, str] = {
        Experiment: "id",
        Variant: "experiment__id",
        Run: "experiment__id",
        Measurement: "run__experiment__id",
    }
    id_ranges = {}
    offsets = {}  # what a copy adds to a model's ids, to come after all that it has
    for model, way in way_to_experiment.items():
        originals = model.objects.filter(**{f"{way}__range": (first, last)})
        ids = originals.aggregate(lowest=Min("id"), highest=Max("id"))
        id_ranges[model] = (ids["lowest"], ids["highest"])
        offsets[model] = model.objects.latest("id").pk + 1 - ids["lowest"]
    if with_output:
        id_ranges[Output] = id_ranges[Measurement]  # an output's key is its measurement
    for model, id_range in id_ranges.items():
        columns = _columns_of_a_copy(model, offsets)
        if model is Experiment:
            columns['"name"'] += f" || ' copy {offsets[model]}'"
        table = model._meta.db_table
        connection.cursor().execute(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(columns.values())} "
            f"FROM {table} WHERE {model._meta.pk.column} BETWEEN %s AND %s",
            id_range,
        )


def _columns_of_a_copy(model: Any, offsets: dict[Any, int]) -> dict[str, str]:
    """The SQL for each column of a copied row. Ids of rows that are copied too get their offset."""
    columns = {}
    for field in model._meta.fields:
        identifies = field.related_model
        if field.primary_key and not identifies:
            identifies = model
        column = f'"{field.column}"'
        if identifies in offsets:
            columns[column] = f"{column} + {offsets[identifies]}"
        else:
            columns[column] = column
    return columns


def store(name: str, results: list[Result]) -> int:
    """Stores results in the experiment of this name, and returns its id."""
    from runs.importing import storing
    from runs.models import Experiment

    with transaction.atomic():
        storing.define_metrics(results, {})
        return storing.store(Experiment.locked(name), results)[0].experiment_id


def big() -> None:
    """Stores a large experiment and a day-long one. Prints their ids, and a measurement's bytes."""
    from runs.models import Output

    rng = random.Random(1)
    results = []
    for variant, repetition in product(range(10), range(10)):
        source = Source(variant=f"variant {variant}", repetition=repetition)
        for test, power in product(range(50), range(10)):
            qps = rng.gauss(1e3 * (1 + power) + 20 * variant, 10)
            metrics = {"qps": qps, "latency_p95_ms": 2}
            results.append(Result(f"test-{test}", 2**power, metrics, source=source))
    large = store("big", results)
    day = store("a day", [Result("t", 1, {"qps": 1}, **realistic(rng, 86_400))])
    store("ten minutes", [Result("t", 1, {"qps": 1}, **realistic(rng, 600))])
    last = Output.objects.latest("pk")
    size = len(last.packed_raw) + len(last.packed_series) + len(last.packed_telemetry)
    print(large, day, size)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "benchsite.settings"
    django.setup()
    if sys.argv[1] == "big":
        big()
    else:
        grow(int(sys.argv[1]))
