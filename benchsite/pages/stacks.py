"""Uploading folded stacks that were taken by hand."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.forms import cleaned
from runs import profiles
from runs.importing.reading import decode
from runs.models import Measurement


class StacksForm(forms.Form):
    measurement = forms.ModelChoiceField(
        Measurement.objects.all(),
        label="Run",
        error_messages={"invalid_choice": "It may have been deleted. Choose another."},
    )
    kind = forms.CharField()
    file = forms.FileField(error_messages={"required": "Choose a file of folded stacks."})


@needs(Role.OPERATOR)
@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    form = cleaned(StacksForm(request.POST, request.FILES))
    text = decode(form["file"].read())
    return redirect(profiles.upload(form["measurement"], form["kind"], text))
