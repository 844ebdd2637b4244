"""Uploading folded stacks that were taken by hand."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from runs import profiles
from runs.errors import BadInput
from runs.importing.reading import decode
from runs.models import Measurement


def _id(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0


@needs(Role.OPERATOR)
@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    measurement = get_object_or_404(Measurement, pk=_id(request.POST.get("measurement", "")))
    if not (files := request.FILES.getlist("file")):
        raise BadInput("choose a file of folded stacks")
    return redirect(
        profiles.upload(measurement, request.POST.get("kind", ""), decode(files[0].read()))
    )
