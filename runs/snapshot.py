"""Reading the database as it stood at one moment, without holding up those who write."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the same data. Inside a transaction, that is left to its owner."""
    if connection.in_atomic_block:
        yield
        return
    begin = "BEGIN"  # by hand, since atomic() would take SQLite's write lock
    if connection.vendor == "postgresql":
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
