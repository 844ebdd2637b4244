"""Saving the notes of an experiment or a run, and excluding a run."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.forms import cleaned
from runs import annotating
from runs.models import Experiment, Run


class NotesForm(forms.Form):
    """Each field comes with a hidden `initial-NAME`: its text when the page was drawn."""

    notes = forms.CharField(required=False, show_hidden_initial=True)


class RunNotesForm(NotesForm):
    excluded = forms.CharField(required=False, show_hidden_initial=True)


@needs(Role.OPERATOR)
@require_POST
def of_experiment(request: HttpRequest, pk: int) -> HttpResponse:
    return _save(request, get_object_or_404(Experiment, pk=pk), NotesForm(request.POST))


@needs(Role.OPERATOR)
@require_POST
def of_run(request: HttpRequest, pk: int) -> HttpResponse:
    return _save(request, get_object_or_404(Run, pk=pk), RunNotesForm(request.POST))


def _save(request: HttpRequest, target: Experiment | Run, form: NotesForm) -> HttpResponse:
    changes = {}
    seen = {}
    for name, text in cleaned(form).items():
        if name in form.data:
            changes[name] = annotating.tidy(text)
        if form[name].html_initial_name in form.data:
            seen[name] = form.data[form[name].html_initial_name]
    annotating.annotate(target, changes, seen)
    messages.success(request, "Saved.")
    return redirect(target)
