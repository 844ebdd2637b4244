"""A run's page, its buttons, and the raw output of its measurements."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.live import live_part, live_response
from runs import conditions
from runs.models import Output, Run
from runs.noise import DETAILS
from workers.plans import again, launch


@needs(Role.READER)
def run(request: HttpRequest, pk: int) -> HttpResponse:
    context = live_part(Run.objects.filter(pk=pk), "run", pk)
    shown = get_object_or_404(Run.objects.select_related(), pk=pk)
    context["run"] = shown
    context |= _table_of_measurements(shown)
    context |= _tables_of_conditions(shown)
    return render(request, "run.html", context)


def _table_of_measurements(shown: Run) -> dict[str, Any]:
    """The metrics that a run has, and a row of their values for each measurement."""
    measurements = list(shown.measurements.all())
    measured: set[str] = set()
    for measurement in measurements:
        measured.update(measurement.metrics)
    metrics = [name for name in shown.experiment.metrics if name in measured]
    with_output = set(Output.objects.filter(measurement__run=shown).values_list("pk", flat=True))
    rows = []
    for measurement in measurements:
        values = [measurement.metrics.get(name) for name in metrics]
        rows.append((measurement, values, measurement.pk in with_output))
    return {"metrics": metrics, "rows": rows}


def _tables_of_conditions(shown: Run) -> dict[str, Any]:
    """A run's main conditions, as requested and observed, and the details that are folded away."""
    not_in_force = {line.partition(":")[0] for line in shown.mismatch.splitlines()}
    main = []
    details = []
    for key in conditions.in_order({*shown.requested, *shown.observed}):
        requested = shown.requested.get(key)
        observed = shown.observed.get(key)
        is_a_detail = "." in key or key in DETAILS
        if is_a_detail and not requested:
            details.append((key, observed))
        else:
            main.append((key, requested, observed, key in not_in_force))
    return {"conditions": main, "details": details}


@needs(Role.READER)
def live(request: HttpRequest, pk: int) -> HttpResponse:
    return live_response(request, Run.objects.filter(pk=pk), "run", pk)


@needs(Role.OPERATOR)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    if launch.cancel(Run.objects.filter(pk=pk)):
        messages.success(request, "Cancelled the run.")
    return redirect("run", pk)


@needs(Role.OPERATOR)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    queued = again.retry(Run.objects.filter(pk=pk))
    if queued:
        return redirect("run", queued[0].pk)
    return redirect("run", pk)


@needs(Role.READER)
def raw(request: HttpRequest, pk: int) -> HttpResponse:
    """What the tool printed for one measurement."""
    return HttpResponse(get_object_or_404(Output, pk=pk).raw, "text/plain; charset=utf-8")
