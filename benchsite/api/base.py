"""What all routes share: JSON in and out, tokens, roles, paging and the one error format."""

from collections.abc import Callable
from functools import wraps
from typing import IO, Any

import orjson
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import QuerySet
from django.http import Http404, UnreadablePostError
from rest_framework import authentication, exceptions, negotiation, parsers, permissions, renderers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from benchsite.access import role_for, role_of
from benchsite.models import Token
from runs import jsontext
from runs.errors import BadInput, Conflict
from runs.validation import choose_from

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000


class TooLarge(exceptions.APIException):
    status_code = 413


class JsonParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], *_: Any, **__: Any) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(f"The body is over the limit of {limit // 2**20} MiB.")
        try:
            if rb"\u0000" in body.replace(rb"\\", b""):  # PostgreSQL cannot even look for one
                raise BadInput("the body holds a NUL character")
            return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError as error:
            raise BadInput(f"the body is not valid JSON: {error}") from None


class JsonRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        return b"" if data is None else jsontext.dumps(data, default=str)


class AlwaysJson(negotiation.DefaultContentNegotiation):
    """`Accept: text/csv` on export.csv is no reason to refuse, nor to word an error otherwise."""

    def select_renderer(self, request: Request, renderers: Any, *_: Any, **__: Any) -> Any:
        return renderers[0], renderers[0].media_type


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        if not (user := Token.owner(key)):
            raise exceptions.AuthenticationFailed("The token is not known, or was revoked.")
        return user, None


class HasRole(permissions.BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        method = str(request.method).lower()
        handler = getattr(view, "get" if method in ("head", "options") else method, None)
        if not handler:
            raise exceptions.MethodNotAllowed(method.upper())
        self.message = f"This takes the {role_for(handler).name.lower()} role."
        return role_of(request.user) >= role_for(handler)


def error_response(error: Exception, context: Any) -> Response | None:
    if isinstance(error, UnreadablePostError):
        error = BadInput("the body did not arrive whole")
    if isinstance(error, BadInput):
        status = 409 if isinstance(error, Conflict) else 400
        return Response({"detail": str(error), "fields": error.fields}, status)
    if isinstance(error, Http404 | ObjectDoesNotExist):
        error = exceptions.NotFound(str(error))
    if not isinstance(error, exceptions.APIException):
        return None
    headers = {"WWW-Authenticate": "Token"} if error.status_code == 401 else {}
    return Response({"detail": str(error.detail), "fields": {}}, error.status_code, headers=headers)


def only(known: list[str], handler: Callable[..., Any]) -> Callable[..., Any]:
    """Refuses other parameters: a mistyped filter, if ignored, would give the wrong numbers."""

    @wraps(handler)
    def guarded(view: Any, request: Request, **kwargs: Any) -> Any:
        for name in request.query_params:
            if name not in (*known, "format"):  # clients of REST framework add format=json by habit
                hint = choose_from(name[:100], known) if known else "this route takes none"
                raise BadInput(fields={name[:100]: f"is not a parameter; {hint}"})
        return handler(view, request, **kwargs)

    return guarded


def whole(request: Request, name: str) -> int | None:
    text = request.query_params.get(name, "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise BadInput(fields={name: "must be a whole number"})
    return int(text) if text else None


def page(request: Request, rows: QuerySet, shape: Any) -> Response:
    """By id, so that rows added or deleted meanwhile shift nothing."""
    size = min(whole(request, "limit") or PAGE_SIZE, MAX_PAGE_SIZE)
    found = list(rows.filter(id__gt=whole(request, "cursor") or 0).order_by("id")[: size + 1])
    following = None
    if len(found) > size:
        following = replace_query_param(request.build_absolute_uri(), "cursor", found[size - 1].pk)
    return Response({"next": following, "results": [shape(row) for row in found[:size]]})
