"""Saving the notes of an experiment or a run, and excluding a run."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from runs import annotating
from runs.models import Experiment, Run


@needs(Role.OPERATOR)
@require_POST
def of_experiment(request: HttpRequest, pk: int) -> HttpResponse:
    annotating.annotate(get_object_or_404(Experiment, pk=pk), {"notes": request.POST.get("notes")})
    return redirect("experiment", pk)


@needs(Role.OPERATOR)
@require_POST
def of_run(request: HttpRequest, pk: int) -> HttpResponse:
    given = {name: request.POST.get(name) for name in ("notes", "excluded")}
    annotating.annotate(get_object_or_404(Run, pk=pk), given)
    return redirect("run", pk)
