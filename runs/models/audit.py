"""The audit trail: who did what, and when."""

from collections.abc import Callable
from contextvars import ContextVar

from django.db import models
from django.utils import timezone

# Each door says who came in by it, so what they do is noted once, where it is done.
actor: ContextVar[Callable[[], str]] = ContextVar("actor", default=lambda: "command line")


class Event(models.Model):
    """A line of the audit trail. Plain text, so that it outlives what it is about."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    who = models.CharField(max_length=150)
    what = models.TextField()

    def __str__(self) -> str:
        return f"{self.who} {self.what}"


def audit(what: str) -> None:
    """Adds a line to the audit trail, in the name of whoever is acting."""
    Event.objects.create(who=actor.get()(), what=what)
