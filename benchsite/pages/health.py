"""The address that a monitor watches."""

from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from benchsite.access import Role, needs
from workers.queue import any_worker


@needs(Role.ANYONE)
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        state = {"database": True, "worker": any_worker()}
    except DatabaseError:
        state = {"database": False, "worker": False}
    if state["worker"]:
        return JsonResponse(state)
    return JsonResponse(state, status=503)
