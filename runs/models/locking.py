"""Taking turns. A transaction locks its experiments first, by name, and new shared rows after."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, models, transaction

M = TypeVar("M", bound=models.Model)

_NEW_SHARED_ROWS = 2  # the number of an advisory lock; migrating takes 1


def _do_nothing() -> None:
    pass


# Called just before an experiment is locked. committing_at_the_end() opens its transaction there.
before_locking: ContextVar[Callable[[], None]] = ContextVar("before_locking", default=_do_nothing)


def shared_row(model: type[M], defaults: dict[str, Any] | None = None, **key: Any) -> M:
    """A row that all experiments share, such as a host or a kernel, made if need be.

    One transaction at a time may make such rows. Two that made the same ones in opposite
    order would each wait for the other. SQLite has only one writer anyway.
    """
    rows = model._default_manager
    with suppress(ObjectDoesNotExist):
        return rows.get(**key)
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [_NEW_SHARED_ROWS])
    row, _ = rows.get_or_create(defaults=defaults, **key)
    return row


@contextmanager
def committing_at_the_end() -> Iterator[None]:
    """Keeps a transaction that locks an experiment open until this block ends.

    So what follows it is stored with it, or neither is. atomic() round the whole block would
    also hold SQLite's write lock through what comes before, such as checking hosts over SSH.
    """
    with ExitStack() as held:

        def hold() -> None:
            # Django counts the blocks that are open, and commits when the last has ended.
            held.enter_context(transaction.atomic())
            before_locking.set(_do_nothing)

        token = before_locking.set(hold)
        try:
            yield
        finally:
            before_locking.reset(token)
