"""What people add to results: notes, and reasons to leave a run out."""

from typing import Annotated, Any

from django.db import transaction
from pydantic import Field

from runs.errors import Conflict
from runs.models import Experiment, Run, Watch, audit
from runs.validation import Schema, Text, validate

Notes = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]
TITLES = {"notes": "the notes", "excluded": "the reason to exclude the run"}


class ExperimentNotes(Schema):
    notes: Notes | None = None


class RunNotes(ExperimentNotes):
    excluded: Text | None = Field(None, description="The reason. Empty brings the run back")


def _title(field: str) -> str:
    return TITLES.get(field, f"the {field}")


def tidy(text: str) -> str:
    """Text without what a trip through a browser changes: its line ends, and space round it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def annotate(target: Experiment | Run, data: Any, seen: dict[str, str] | None = None) -> None:
    """Saves the notes of an experiment or a run, or the reason to exclude the run.

    `seen` has the fields as their editor last saw them, so that no newer text is lost.
    """
    schema = RunNotes if isinstance(target, Run) else ExperimentNotes
    changes = validate(schema, data).model_dump(exclude_none=True)
    with transaction.atomic():
        row = type(target).objects.select_for_update().filter(pk=target.pk)
        stored = row.values(*schema.model_fields).first()
        if stored is None:
            raise Conflict(f"{target} has been deleted")
        changes = edits(changes, seen or {}, stored)
        for name, text in changes.items():
            setattr(target, name, text)
        target.save(update_fields=changes)  # a worker may be writing the other fields
        if isinstance(target, Run) and changes.get("excluded") not in (None, stored["excluded"]):
            Watch.note_a_change(target.experiment_id)
            verb = "excluded" if changes["excluded"] else "brought back"
            audit(f"{verb} run {target.pk}, {target}")


def edits(changes: dict[str, str], seen: dict[str, str], stored: dict[str, Any]) -> dict[str, str]:
    """The changes that their editor made. Refuses one to a field that has changed meanwhile."""
    edited = {}
    for name, text in changes.items():
        if name in seen:
            text_seen = tidy(seen[name])
            text_now = tidy(stored[name])
            if tidy(text) == text_seen:
                continue
            if text_now not in (text_seen, tidy(text)):
                raise Conflict(
                    f"Nothing was saved. Since you opened the page, {_title(name)} changed to "
                    f"“{text_now}”. Save again to store your text instead."
                )
        edited[name] = text
    return edited
