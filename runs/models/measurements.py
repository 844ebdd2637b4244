import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import orjson
from django.db import connection, models
from django.db.models import Q

from runs import jsontext
from runs.analysis.remarks import remarks
from runs.models.experiments import Import
from runs.models.runs import Run
from runs.progress import with_bar
from runs.results import Cell, Result
from runs.validation import NAME_LENGTH


def pack(value: Any) -> bytes:
    return zlib.compress(jsontext.dumps(value))


class Numbers(models.JSONField):
    """Numbers by name. PostgreSQL spells 1e20 in full, and orjson reads that as a float again."""

    def from_db_value(self, value: Any, *_: Any) -> Any:
        return orjson.loads(value) if isinstance(value, str) else value


class Metric(models.Model):
    name = models.CharField(max_length=100, primary_key=True)
    unit = models.CharField(max_length=NAME_LENGTH)
    higher_is_better = models.BooleanField()

    class Meta:
        ordering = ["name"]
        constraints = [models.CheckConstraint(condition=~Q(name=""), name="metric_has_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def direction(self) -> str:
        return "higher" if self.higher_is_better else "lower"


class Measurement(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="measurements", db_index=False)
    imported = models.ForeignKey(Import, models.SET_NULL, null=True, editable=False)
    test = models.CharField(max_length=NAME_LENGTH)
    threads = models.PositiveIntegerField(null=True, blank=True)
    metrics = Numbers()  # a value for each Metric's name
    errors = Numbers(default=dict, blank=True)  # a published ±, by the same names
    remarks = models.JSONField(default=dict, blank=True)  # reasons for doubt, by kind

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["run", "test", "threads"], name="cell_once_per_run"),
            # NULLs are never equal, so the constraint above would let these repeat.
            models.UniqueConstraint(
                fields=["run", "test"], condition=Q(threads=None), name="test_once_per_run"
            ),
            models.CheckConstraint(condition=~Q(threads=0), name="threads_from_one"),
            models.CheckConstraint(condition=~Q(test=""), name="measurement_has_test"),
        ]
        indexes = [models.Index(fields=["test", "threads", "id"], name="history")]

    def __str__(self) -> str:
        return str(Cell(self.test, self.threads))

    @classmethod
    def store(cls, results: Iterable[tuple[Run, Result]], imported: Import | None = None) -> None:
        results = list(results)
        if not any(r.raw or r.series for _, r in results):
            return _insert(results, imported)
        rows = []
        for run, r in results:
            values = {"metrics": r.metrics, "errors": r.errors, "remarks": remarks(r)}
            rows.append(
                (cls(run=run, test=r.test, threads=r.threads, imported=imported, **values), r)
            )
        Measurement.objects.bulk_create([row for row, _ in rows], batch_size=2000)
        outputs = [
            Output(
                measurement=row,
                packed_raw=zlib.compress(result.raw.encode()),
                packed_series=pack(result.series),
                packed_telemetry=pack(result.telemetry),
            )
            for row, result in rows
            if result.raw or result.series
        ]
        Output.objects.bulk_create(outputs, batch_size=200)


def _insert(results: list[tuple[Run, Result]], imported: Import | None) -> None:
    """Past the ORM, whose objects and SQL took most of the time of a post or an import."""
    into = "runs_measurement (run_id, imported_id, test, threads, metrics, errors, remarks)"
    source = imported.pk if imported else None
    rows = (
        (run.pk, source, r.test, r.threads, _json(r.metrics), _json(r.errors), _json(remarks(r)))
        for run, r in with_bar(results, "Storing")
    )
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(
                f"INSERT INTO {into} VALUES (%s, %s, %s, %s, %s, %s, %s)", list(rows)
            )


def _json(value: dict[str, Any]) -> str:
    return jsontext.dumps(value).decode() if value else "{}"


class Output(models.Model):
    """The bulky part of a measurement, apart so that comparing never reads it."""

    measurement = models.OneToOneField(Measurement, models.CASCADE, primary_key=True)
    packed_raw = models.BinaryField()
    packed_series = models.BinaryField()
    packed_telemetry = models.BinaryField()

    def __str__(self) -> str:
        return f"Output of measurement {self.pk}"

    @property
    def raw(self) -> str:
        return zlib.decompress(self.packed_raw).decode()

    @property
    def series(self) -> dict[str, list[float | None]]:
        return orjson.loads(zlib.decompress(self.packed_series))

    @cached_property
    def telemetry(self) -> dict[str, Any]:
        return orjson.loads(zlib.decompress(self.packed_telemetry))
