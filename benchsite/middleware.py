from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from benchsite.access import role_for, role_of
from benchsite.pages import going_back
from benchsite.pages.errors import error_page
from runs.errors import BadInput
from runs.importing.unpacking import MAX_BYTES
from runs.models import actor

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


class Guard:
    """What holds for every page: the role that it needs, its policy, and how bad input ends."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        asked_by = actor.set(lambda: request.user.get_username())  # a token is checked later
        try:
            response = self.get_response(request)
        finally:
            actor.reset(asked_by)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    def process_view(self, request: HttpRequest, view: Callable, *_: Any) -> HttpResponse | None:
        if "%00" in request.get_full_path():  # PostgreSQL cannot even look for one
            return error_page(request, 400, "The address holds a NUL character.")
        is_upload = request.path in ("/import/", "/api/v1/imports/")
        limit = MAX_BYTES if is_upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if (size := request.META.get("CONTENT_LENGTH", "")).isdecimal() and int(size[:30]) > limit:
            too_large = f"The body is over the limit of {limit // 2**20} MiB."
            if going_back.is_from_a_form(request):
                return going_back.refuse_unread(request, too_large)
            return error_page(request, 413, too_large)
        if request.path.startswith("/api/"):  # checked there, where tokens are known
            return None
        needed = role_for(view)
        if role_of(request.user) >= needed:
            return None
        if request.user.is_authenticated:
            return error_page(request, 403, f"This takes the {needed.name.lower()} role.")
        return going_back.ask_to_sign_in(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, BadInput):
            return None
        if going_back.is_from_a_form(request):
            return going_back.refuse(request, str(error))
        return error_page(request, 400, str(error))
