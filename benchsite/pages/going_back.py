"""Ends a POST that was refused on the page that it came from, with what was typed."""

from collections.abc import Iterator
from copy import copy
from http import HTTPStatus
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import resolve
from django.utils.http import url_has_allowed_host_and_scheme

from benchsite.access import Role, role_for, role_of
from benchsite.pages.errors import error_page
from runs.errors import BadInput

Typed = dict[str, list[str] | None]

CSRF_FIELD = "csrfmiddlewaretoken"
# Fields whose values are never written into a page.
SECRET_FIELDS = {
    "key",
    "passphrase",
    "webhook",
    "password",
    "password1",
    "password2",
    "old_password",
    "new_password1",
    "new_password2",
}


def origin_of(request: HttpRequest) -> str:
    """The path and query of the page of this site that sent the request, or nothing."""
    referer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referer, request.get_host()):
        return ""
    address = urlsplit(referer)._replace(scheme="", netloc="", fragment="").geturl()
    if not address.startswith("/") or address.startswith("//"):
        return ""
    return address


def refuse(request: HttpRequest, message: str) -> HttpResponse:
    """The page that the form was on, with the message. forms.js fills the form in again."""
    return _go_back(request, HTTPStatus.BAD_REQUEST, message, _typed(request.POST))


def refuse_unread(request: HttpRequest, message: str) -> HttpResponse:
    """The page that a form was on, when the form is too large to read."""
    return _go_back(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message, None)


def is_from_a_form(request: HttpRequest) -> bool:
    """Whether the answer will replace a page, as it does not for htmx or the API."""
    if request.path.startswith("/api/") or "HX-Request" in request.headers:
        return False
    return request.method == "POST"


def _go_back(request: HttpRequest, status: int, message: str, typed: Typed | None) -> HttpResponse:
    refusal = {"message": message, "action": request.path, "typed": typed}
    for address in _pages_behind(request):
        page_request = _as_get(request, address)
        page_request.refusal = refusal | {"address": address}  # type: ignore[attr-defined]
        page = _page(page_request)
        if page is not None:
            page.status_code = status
            return page
    return error_page(request, status, message)


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Answers a request that needs a sign-in and has none, keeping its form where it can."""
    if "HX-Request" in request.headers:
        return render(request, "parts/signed_out.html", status=HTTPStatus.UNAUTHORIZED)
    if request.method == "GET":
        return redirect_to_login(request.get_full_path())
    if not _can_be_held(request):
        return redirect_to_login(origin_of(request) or "/")
    fields = dict(request.POST.lists())
    fields.pop(CSRF_FIELD, None)
    context = {"fields": fields.items()}
    return render(request, "send_again.html", context, status=HTTPStatus.UNAUTHORIZED)


def _can_be_held(request: HttpRequest) -> bool:
    # Another site's form must not be offered with a good CSRF token.
    if request.method != "POST" or not origin_of(request):
        return False
    if request.content_type != "application/x-www-form-urlencoded":  # a page cannot hold a file
        return False
    return not any(request.POST.get(name) for name in SECRET_FIELDS)


def _typed(form: QueryDict) -> Typed:
    """What to fill in again. None leaves a field as the page now has it."""
    typed: Typed = {}
    for name, values in form.lists():
        untouched = values == form.getlist(f"initial-{name}")
        if untouched or name in SECRET_FIELDS or name == CSRF_FIELD:
            typed[name] = None
        else:
            typed[name] = values
    return typed


def _pages_behind(request: HttpRequest) -> Iterator[str]:
    """Where a form may have been, likeliest first: /runs/1/retry/ belongs to /runs/1/."""
    origin = origin_of(request)
    if origin:
        yield origin
    path = PurePosixPath(request.path)
    for folder in (path, *path.parents):
        yield str(folder).rstrip("/") + "/"


def _as_get(request: HttpRequest, address: str) -> HttpRequest:
    path, _, query = address.partition("?")
    page_request = copy(request)
    page_request.method = "GET"
    page_request.path = page_request.path_info = unquote(path)
    page_request.META = request.META | {"REQUEST_METHOD": "GET", "QUERY_STRING": query}
    page_request.GET = QueryDict(query)
    page_request.POST = QueryDict()
    return page_request


def _page(request: HttpRequest) -> HttpResponse | None:
    """What a GET shows, if it is one of our pages and this user may see it."""
    try:
        match = resolve(request.path)
        needed = role_for(match.func)
        # Those that are open to anyone sign people in and out, and have no place for a message.
        if needed == Role.ANYONE or needed > role_of(request.user):
            return None
        if request.path.startswith(("/api/", "/admin/")):
            return None
        response = match.func(request, *match.args, **match.kwargs)
    except (Http404, BadInput):
        return None
    if response.status_code != HTTPStatus.OK:
        return None
    return response
