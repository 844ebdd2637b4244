"""Makes a page's form safe to send twice, as a second click or a reload does.

Django masks the CSRF token anew for every page that it draws. So the same token with the same
fields is the same form sent again, and no template needs a field for the purpose.
"""

import hashlib
import json
import time
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils import timezone

from benchsite.access import Role, role_for
from benchsite.models import SentForm
from benchsite.pages.going_back import CSRF_FIELD, origin_of

WAIT_SECONDS = 30  # for the first of two requests to be answered
ONLY_LOOK = ("/launch/preview/",)  # sent at every keystroke, and must not wait to write


def shown_once(response: HttpResponse, then: str) -> HttpResponse:
    """Marks a page that stored something and does not redirect. A reload of it goes to `then`."""
    response["Content-Location"] = then
    return response


class OnlyOnce:
    """Remembers each form that was carried out, and sends a repeat to where the first one went."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        claim = getattr(request, "sent_form", None)
        if claim is None:
            return response
        claim.destination = _destination(response)
        if claim.destination:
            claim.save()
        else:  # it was refused, or only showed something, so it may be sent again
            claim.delete()
        return response

    def process_view(self, request: HttpRequest, view: Callable, *_: Any) -> HttpResponse | None:
        """Lets a form's first sending through. A later one waits, and goes where the first went."""
        if not _is_drawn_form(request, view):
            return None
        SentForm.objects.filter(at__lt=timezone.now() - SentForm.LASTS).delete()
        digest = _digest(request)
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            sent, is_first = SentForm.objects.get_or_create(digest=digest)
            if is_first:
                request.sent_form = sent  # type: ignore[attr-defined]
                return None
            if sent.destination:
                messages.info(request, "That form had already been sent. Nothing more was done.")
                return _go_to(request, sent.destination)
            time.sleep(0.1)
        messages.warning(request, "That form had already been sent, and has had no answer yet.")
        return _go_to(request, origin_of(request) or "/")


def _is_drawn_form(request: HttpRequest, view: Callable) -> bool:
    if request.method != "POST" or request.path.startswith("/api/") or request.path in ONLY_LOOK:
        return False
    if role_for(view) == Role.ANYONE:  # a second try at signing in must get its cookie too
        return False
    # A script may send the cookie's own, shorter value with every request.
    return len(_drawn_token(request)) == CSRF_TOKEN_LENGTH


def _drawn_token(request: HttpRequest) -> str:
    """The token that the form was drawn with. forms.js adds the current one after it."""
    tokens = request.POST.getlist(CSRF_FIELD)
    return tokens[0] if tokens else ""


def _digest(request: HttpRequest) -> str:
    fields = dict(request.POST.lists())
    fields[CSRF_FIELD] = [_drawn_token(request)]
    digest = hashlib.sha256(json.dumps([request.user.pk, request.path, fields]).encode())
    for field in request.FILES:
        for upload in request.FILES.getlist(field):
            digest.update(json.dumps([field, upload.name, upload.size]).encode())
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return digest.hexdigest()


def _destination(response: HttpResponse) -> str:
    """Where a form that was carried out leads. Any other has no such place."""
    for header in ("Location", "HX-Redirect", "Content-Location"):
        if header in response:
            return response[header]
    return ""


def _go_to(request: HttpRequest, address: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Redirect": address})
    return HttpResponseRedirect(address)
