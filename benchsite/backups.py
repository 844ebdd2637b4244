"""A whole site as one file: gzipped JSON lines, which any of our databases can load."""

import base64
import gzip
import json
import os
import zlib
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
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
BATCH_SIZE = 500


def _models(registry: Any) -> list[type[models.Model]]:
    """The models of an app registry whose rows a backup holds."""
    kept = []
    for model in registry.get_models(include_auto_created=True):
        if model._meta.app_label in APPS and not model._meta.label_lower.endswith(LEFT_OUT):
            kept.append(model)
    return kept


def _key_mark() -> str:
    """A mark that tells whether two sites have the same secret key, without revealing it."""
    return salted_hmac("backup", "", algorithm="sha256").hexdigest()[:16]


def _as_base64(blob: bytes) -> str:
    return base64.b64encode(blob).decode()


def _head() -> dict[str, Any]:
    """A backup's first line: its format, the migrations that it stands at, and its key's mark."""
    leaves = MigrationExecutor(connection).loader.graph.leaf_nodes()
    migrations = [(app, name) for app, name in leaves if app in APPS]
    return {"format": FORMAT, "migrations": migrations, "key": _key_mark()}


def write(path: Path) -> int:
    """Writes a backup from one snapshot, which holds up nobody. Returns the number of rows."""
    head = _head()
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    count = 0
    # By hand, since atomic() would take SQLite's write lock.
    if connection.vendor == "postgresql":
        connection.cursor().execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    else:
        connection.cursor().execute("BEGIN")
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
    """Reads a backup into an empty site. Returns whether the two have the same secret key."""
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
    """Takes the empty tables back to the backup's version, and fills them from its lines.

    The next command migrates them forward again.
    """
    executor = MigrationExecutor(connection)
    if not all(node in executor.loader.graph for node in migrations):
        raise BadInput("a newer benchsite made this backup")
    if _site_has_data():
        raise BadInput("this site is not empty: restore into a new BENCHSITE_HOME or database")
    executor.migrate(migrations)
    old_registry = executor.loader.project_state(migrations).apps
    tables = {model._meta.label_lower: model for model in _models(old_registry)}
    with transaction.atomic():
        tables["runs.site"]._default_manager.all().delete()
        # Not orjson, which would round a whole number of over 64 bits.
        for label, lines in groupby(map(json.loads, file), key=itemgetter(0)):
            _insert(tables[label], (row for _, row in lines))
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            connection.cursor().execute(statement)


def _site_has_data() -> bool:
    """Whether any table has a row. That of `Site` does not count, since any command may make it."""
    for model in _models(apps):
        if model.__name__ != "Site" and model._default_manager.exists():
            return True
    return False


def _insert(model: type[models.Model], rows: Iterable[dict[str, Any]]) -> None:
    """Stores a table's rows a batch at a time, so that a backup of any size fits in memory."""
    fields = {field.attname: field for field in model._meta.fields}
    batch = []
    for row in rows:
        values = {name: fields[name].to_python(value) for name, value in row.items()}
        batch.append(model(**values))
        if len(batch) == BATCH_SIZE:
            model._default_manager.bulk_create(batch)
            batch = []
    model._default_manager.bulk_create(batch)
