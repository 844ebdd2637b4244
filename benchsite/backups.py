"""A whole site as one file: gzipped JSON lines, which any of our databases can load."""

import base64
import gzip
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from runs import jsontext
from runs.errors import BadInput

APPS = ("auth", "benchsite", "runs")
# Django makes permissions anew, and workers say again that they are alive.
LEFT_OUT = ("permission", "permissions", "runs.worker")
FORMAT = "benchsite backup 1"


def _models(registry: Any) -> list[type[models.Model]]:
    every = registry.get_models(include_auto_created=True)
    return [
        m for m in every if m._meta.app_label in APPS and not m._meta.label_lower.endswith(LEFT_OUT)
    ]


def _key_mark() -> str:
    return salted_hmac("backup", "", algorithm="sha256").hexdigest()[:16]


def _as_base64(blob: bytes) -> str:
    return base64.b64encode(blob).decode()


def write(path: Path) -> int:
    """From one snapshot, which holds up nobody. Returns the number of rows."""
    leaves = MigrationExecutor(connection).loader.graph.leaf_nodes()
    head = {"format": FORMAT, "migrations": [n for n in leaves if n[0] in APPS], "key": _key_mark()}
    draft, count = path.with_name(f"{path.name}.{os.getpid()}.part"), 0
    isolation = "ISOLATION LEVEL REPEATABLE READ" * (connection.vendor == "postgresql")
    connection.cursor().execute(f"BEGIN {isolation}")  # atomic() would take SQLite's write lock
    try:
        draft.touch(0o600)
        with gzip.open(draft, "wb", compresslevel=3) as file:
            file.write(jsontext.dumps(head) + b"\n")
            for model in _models(apps):
                for row in model._default_manager.order_by("pk").values().iterator(200):
                    line = [model._meta.label_lower, row]
                    file.write(jsontext.dumps(line, _as_base64) + b"\n")
                    count += 1
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        connection.cursor().execute("ROLLBACK")
        draft.unlink(missing_ok=True)
    return count


def read(path: Path) -> bool:
    """Into an empty site. Returns whether it has the secret key of the site that was backed up."""
    try:
        with gzip.open(path) as file:
            head = json.loads(file.readline(10_000))
            if head["format"] != FORMAT:
                raise ValueError("its format is unknown")
            _load(file, [tuple(node) for node in head["migrations"]])
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise BadInput(f"{path} is not a whole backup: {error}") from None
    except (IntegrityError, ValidationError) as error:
        raise BadInput(f"{path} does not hold together: {error}") from None
    return head["key"] == _key_mark()


def _load(file: IO[bytes] | gzip.GzipFile, migrations: list[Any]) -> None:
    """The tables go back to the backup's version to take it. The next command migrates them."""
    executor = MigrationExecutor(connection)
    if not all(node in executor.loader.graph for node in migrations):
        raise BadInput("a newer benchsite made this backup")
    if any(m._default_manager.exists() for m in _models(apps) if m.__name__ != "Site"):
        raise BadInput("this site is not empty: restore into a new BENCHSITE_HOME or database")
    executor.migrate(migrations)
    tables = {
        m._meta.label_lower: m for m in _models(executor.loader.project_state(migrations).apps)
    }
    with transaction.atomic():
        tables["runs.site"]._default_manager.all().delete()
        # Not orjson, which would round a whole number of over 64 bits.
        for label, lines in groupby(map(json.loads, file), key=lambda line: line[0]):
            rows = _rows(tables[label], (row for _, row in lines))
            while batch := list(islice(rows, 500)):
                tables[label]._default_manager.bulk_create(batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            connection.cursor().execute(statement)


def _rows(model: type[models.Model], rows: Iterable[dict[str, Any]]) -> Iterator[models.Model]:
    fields = {field.attname: field for field in model._meta.fields}
    return (
        model(**{name: fields[name].to_python(value) for name, value in row.items()})
        for row in rows
    )
