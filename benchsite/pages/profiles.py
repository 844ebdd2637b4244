"""A profile's page: its flame graph, alone or against another profile."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from benchsite.access import Role, needs
from runs import profiles
from runs.models import Profile


def _id(text: str) -> int:
    """The id in a parameter. If it holds none, 0, which no profile has."""
    if text.isdecimal():
        return int(text[:18])
    return 0


@needs(Role.READER)
def profile(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Profile, pk=pk)
    against = None
    if request.GET.get("against"):
        against = get_object_or_404(Profile, pk=_id(request.GET["against"]))
    context = {"profile": shown, "against": against} | profiles.viewed(shown, against)
    return render(request, "profile.html", context)
