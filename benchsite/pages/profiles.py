from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from benchsite.access import Role, needs
from runs import profiles
from runs.models import Profile


def _id(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0


@needs(Role.READER)
def profile(request: HttpRequest, pk: int) -> HttpResponse:
    shown, other = get_object_or_404(Profile, pk=pk), request.GET.get("against", "")
    against = get_object_or_404(Profile, pk=_id(other)) if other else None
    context = {"profile": shown, "against": against} | profiles.viewed(shown, against)
    return render(request, "profile.html", context)
