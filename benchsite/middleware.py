"""The checks that stand before every view, and what becomes of a view's BadInput."""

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


def _body_limit(request: HttpRequest) -> int:
    """The bytes that a request's body may have. An import may have more than the rest."""
    if request.path in ("/import/", "/api/v1/imports/"):
        return MAX_BYTES
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def _declared_size(request: HttpRequest) -> int:
    """The bytes that a request says its body has. Zero if it does not say."""
    digits = request.META.get("CONTENT_LENGTH", "")
    if digits.isdecimal():
        return int(digits[:30])
    return 0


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
        """Refuses a request that is too large, or whose user lacks the view's role."""
        if "%00" in request.get_full_path():  # PostgreSQL cannot even look for one
            return error_page(request, 400, "The address holds a NUL character.")
        limit = _body_limit(request)
        if _declared_size(request) > limit:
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
        """Shows a BadInput at the form that caused it, or else on a page of its own."""
        if not isinstance(error, BadInput):
            return None
        if going_back.is_from_a_form(request):
            return going_back.refuse(request, str(error))
        return error_page(request, 400, str(error))
