"""What has been measured on a known kernel, anywhere on the site: the choices of a history."""

from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet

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
    AND status = 'succeeded' AND excluded = '' AND kernel_id IS NOT NULL
)
"""


def on_known_kernels(test: str) -> QuerySet[Measurement]:
    """The measurements of a test whose runs count, and name their kernel."""
    counted = Measurement.objects.filter(run__status="succeeded", run__excluded="")
    return counted.filter(test=test, run__kernel__isnull=False)


def tests() -> list[str]:
    return sorted(_distinct("test", "TRUE"))


def thread_counts(test: str) -> list[int]:
    return sorted(_distinct("threads", "test = %(test)s", test=test))


def hosts(test: str) -> list[str]:
    measured_there = on_known_kernels(test).filter(run__host=OuterRef("pk"))
    return sorted(Host.objects.filter(Exists(measured_there)).values_list("name", flat=True))


def _distinct(column: str, where: str, **parameters: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(_DISTINCT.format(column=column, where=where), parameters)
        return [value for (value,) in cursor.fetchall()]
