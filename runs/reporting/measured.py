"""What has been measured anywhere on the site: the choices of a history."""

from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.models import Host, Measurement

# Hops through the index from one value to the next, where DISTINCT would read every row.
_DISTINCT = """
WITH RECURSIVE hop(value) AS (
    SELECT MIN({column}) FROM runs_measurement WHERE {where}
    UNION ALL
    SELECT (SELECT MIN({column}) FROM runs_measurement WHERE {where} AND {column} > hop.value)
    FROM hop WHERE hop.value IS NOT NULL
)
SELECT value FROM hop WHERE EXISTS (
    SELECT 1 FROM runs_measurement JOIN runs_run ON runs_run.id = run_id
    WHERE {where} AND {column} = hop.value
    AND status = 'succeeded' AND excluded = '' AND {of_the_run}
)
"""


def measurements(test: str, along: str) -> QuerySet[Measurement]:
    """The measurements of a test whose runs count, and have a value of that condition."""
    counted = Measurement.objects.filter(run__status="succeeded", run__excluded="")
    return counted.filter(_has(along), test=test)


def _has(key: str) -> Q:
    if key == "kernel":
        return Q(run__kernel__isnull=False)
    if key in ("host", "variant"):
        return Q()
    if key.startswith("workload."):
        return Q(run__variant__workload__has_key=key.removeprefix("workload."))
    return Q(run__requested__has_key=key) | Q(run__observed__has_key=key)


def tests(along: str = "kernel") -> list[str]:
    return sorted(_distinct("test", "TRUE", along))


def thread_counts(test: str, along: str) -> list[int]:
    return sorted(_distinct("threads", "test = %(test)s", along, test=test))


def hosts(test: str, along: str) -> list[str]:
    measured_there = measurements(test, along).filter(run__host=OuterRef("pk"))
    return sorted(Host.objects.filter(Exists(measured_there)).values_list("name", flat=True))


def _distinct(column: str, where: str, along: str, **parameters: str) -> list[Any]:
    """Only the kernel has an index. Along another condition, some values may have no points."""
    of_the_run = "kernel_id IS NOT NULL" if along == "kernel" else "TRUE"
    query = _DISTINCT.format(column=column, where=where, of_the_run=of_the_run)
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return [value for (value,) in cursor.fetchall()]
