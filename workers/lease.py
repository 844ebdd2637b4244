"""A worker's hold on a run. The database is the truth: every write checks the epoch."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from runs.models import Reservation, Run
from workers.errors import Cancelled, LeaseLost
from workers.queue import abandoned, next_in_line

CHECK_EVERY = 0.5  # seconds

# Set when the worker is told to stop. Its runs go on, detached, until another worker claims them.
stopping = threading.Event()


def _expiry() -> Any:
    """By the database's clock, which all workers share."""
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._checked = self._renewed = time.monotonic()

    @classmethod
    def claim(cls, run_id: int) -> "Lease | None":
        """None unless it is this run's turn and nobody holds it, so a stray message is harmless."""
        mine = {"epoch": F("epoch") + 1, "lease_until": _expiry()}
        this = Run.objects.filter(pk=run_id)
        expired = this.filter(lease_until__lte=Now())
        try:
            with transaction.atomic():
                if run_id in next_in_line():
                    starting = {"status": Run.Status.RUNNING, "started_at": timezone.now()}
                    if not this.filter(status=Run.Status.QUEUED).update(**mine, **starting):
                        return None
                    for host in sorted(filter(None, this.values_list("host", "client").get())):
                        Reservation.objects.create(run_id=run_id, host_id=host)
                elif run_id not in abandoned() or not expired.update(**mine):
                    return None
                return cls(this.select_related("host", "client", "variant", "plan").get())
        except IntegrityError:
            return None  # another run got the host first

    @property
    def _mine(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.run.pk, epoch=self.run.epoch)

    @contextmanager
    def writing(self, **fields: Any) -> Iterator[None]:
        """A transaction that happens only while the run is ours, and renews the lease."""
        with transaction.atomic():
            if not self._mine.update(**({"lease_until": _expiry()} | fields)):
                raise LeaseLost
            yield
        for name, value in fields.items():
            setattr(self.run, name, value)
        self._renewed = time.monotonic()

    def write(self, log: str = "", **fields: Any) -> None:
        with self.writing(**fields):
            if log:
                self.run.log.create(text=log.replace("\0", ""))

    def tick(self) -> None:
        """Call often: renews the lease, and raises if the run should not go on."""
        if stopping.is_set():
            self._mine.update(lease_until=Now())
            raise LeaseLost
        now = time.monotonic()
        if now - self._checked < CHECK_EVERY:
            return
        self._checked = now
        if now - self._renewed > settings.LEASE_SECONDS / 6:
            self.write()
        cancelled = self._mine.values_list("cancel_requested", flat=True).first()
        if cancelled is None:
            raise LeaseLost
        if cancelled and not self.run.outcome:
            raise Cancelled
