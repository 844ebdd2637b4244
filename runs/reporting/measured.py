"""What has been measured anywhere on the site: the choices of a history."""

from typing import Any

from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery

from runs.models import Host, Measurement, Run

# Hops through the index from one value to the next, where DISTINCT would read every row.
# The last subquery is ordered like that index, since PostgreSQL turns EXISTS into a full join.
_DISTINCT = """
WITH RECURSIVE hop(value) AS (
    SELECT MIN({column}) FROM runs_measurement WHERE {where}
    UNION ALL
    SELECT (SELECT MIN({column}) FROM runs_measurement WHERE {where} AND {column} > hop.value)
    FROM hop WHERE hop.value IS NOT NULL
)
SELECT value FROM hop WHERE 1 = (
    SELECT 1 FROM runs_measurement JOIN runs_run ON runs_run.id = run_id
    WHERE {where} AND {column} = hop.value
    AND status = 'succeeded' AND excluded = '' AND {of_the_run}
    ORDER BY threads, runs_measurement.id LIMIT 1
)
"""


def measurements(test: str, along: str) -> QuerySet[Measurement]:
    """The measurements of a test whose runs count, and have a value of that condition."""
    return Measurement.objects.filter(_counts(along, "run__"), test=test)


def _counts(key: str, run: str = "") -> Q:
    """That a run counts, and has a value of this condition. `run` is the lookups' path to it."""

    def where(lookup: str, value: object) -> Q:
        return Q((run + lookup, value))

    counts = where("status", "succeeded") & where("excluded", "")
    if key == "kernel":
        return counts & where("kernel__isnull", False)
    if key in ("host", "variant"):
        return counts
    if key.startswith("workload."):
        return counts & where("variant__workload__has_key", key.removeprefix("workload."))
    return counts & (where("requested__has_key", key) | where("observed__has_key", key))


def tests(along: str = "kernel") -> list[str]:
    return sorted(_distinct("test", "TRUE", along))


def thread_counts(test: str, along: str) -> list[int]:
    return sorted(_distinct("threads", "test = %(test)s", along, test=test))


def hosts(test: str, along: str) -> list[str]:
    """Looks through each host's runs for the first with this test.

    With EXISTS or a join, the planners read the test's every measurement for each other host.
    """
    of_the_run = Measurement.objects.filter(run=OuterRef("pk"), test=test)
    runs = Run.objects.filter(_counts(along), host=OuterRef("pk"))
    with_the_test = runs.alias(found=_any(of_the_run)).filter(found__isnull=False)
    measuring = Host.objects.alias(found=_any(with_the_test)).filter(found__isnull=False)
    return sorted(measuring.values_list("name", flat=True))


def _any(rows: QuerySet[Any]) -> Subquery:
    """The id of one of the rows, or NULL."""
    return Subquery(rows.order_by().values("pk")[:1])


def _distinct(column: str, where: str, along: str, **parameters: str) -> list[Any]:
    """Only the kernel has an index. Along another condition, some values may have no points."""
    of_the_run = "kernel_id IS NOT NULL" if along == "kernel" else "TRUE"
    query = _DISTINCT.format(column=column, where=where, of_the_run=of_the_run)
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return [value for (value,) in cursor.fetchall()]
