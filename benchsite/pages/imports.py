"""The Import page, with its preview, and undoing an import."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.uploads import ImportForm
from runs.analysis.wording import count
from runs.errors import BadInput, NoExperiment
from runs.importing import files
from runs.models import Experiment, Import

SHOWN = 300  # files in a preview
EDITABLE = {"variant": "variants", "test": "tests", "threads": "threads"}


@needs(Role.OPERATOR)
def form(request: HttpRequest) -> HttpResponse:
    """Shows the form, previews what was posted, or stores it.

    The browser keeps the files, and sends them again with each change of the preview.
    """
    if request.method != "POST":
        names = Experiment.objects.order_by("-id").values_list("name", flat=True)[:50]
        return render(request, "import.html", {"experiments": names})
    posted = ImportForm(request.POST, request.FILES)
    context: dict[str, Any] = {}
    readings = []
    try:
        readings = posted.readings()
        storing = posted.cleaned_data["action"] == "store"
        if readings:
            report = files.store_files(readings, dry_run=not storing)
            if storing and report.stored:
                return _go_to_results(request, report)
            context["report"] = report
    except NoExperiment as error:
        context["problem"] = f"{error.problem}: name it above"
    except BadInput as error:
        context["problem"] = str(error)

    shown = readings[:SHOWN]
    if "problem" in context and not readings:  # the mistake may be in one of these rows
        shown = [files.Reading(name) for name in posted.labels_by_file]
    context["rows"] = _rows(posted, shown)
    context["unshown"] = len(readings[SHOWN:])
    return render(request, "parts/import_preview.html", context)


def _go_to_results(request: HttpRequest, report: files.Report) -> HttpResponse:
    """Sends the browser to the experiment, with a message on what was stored."""
    total = sum(stored.measurements for stored in report.stored)
    message = f"Imported {count(total, 'measurement')}."
    completed = sum(len(stored.imported.completed) for stored in report.stored)
    if completed:
        message += f" Added metrics to {count(completed, 'stored measurement')}."
    left_out = sum(len(file.already_stored) for file in report.files)
    if left_out:
        message += f" Left out {count(left_out, 'measurement')} already stored."
    messages.success(request, message)
    url = report.stored[0].imported.experiment.get_absolute_url()
    return HttpResponse(headers={"HX-Redirect": url})


def _rows(posted: ImportForm, readings: list[files.Reading]) -> list[dict[str, Any]]:
    """The rows of the preview: the files to import, and then those that the user skips."""
    skipped = frozenset(posted.cleaned_data["skip"])
    rows = [_row(posted, reading) for reading in readings if reading.name not in skipped]
    for name in posted.cleaned_data["skip"]:
        rows.append(_row(posted, files.Reading(name)) | {"skipped": True})
    return rows


def _row(posted: ImportForm, reading: files.Reading) -> dict[str, Any]:
    """A file's row of the preview, with what was typed in it."""
    row = reading.as_json()
    typed = posted.labels_by_file.get(reading.name, {})
    row["inputs"] = []
    for key, listed in EDITABLE.items():
        row["inputs"].append({"key": key, "typed": typed.get(key, ""), "understood": row[listed]})
    return row


@needs(Role.OPERATOR)
@require_POST
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    imported = get_object_or_404(Import, pk=pk)
    messages.success(request, f"Removed {count(files.undo(imported), 'measurement')}.")
    experiment = Experiment.objects.filter(pk=imported.experiment_id).first()
    return redirect(experiment or "home")  # the undo may have deleted it
