"""Makes a POST safe to send again.

An answer is committed together with the runs that its request stored. So a server that dies
leaves both or neither, and of two requests with one key, only one can commit.
"""

import hashlib
import json
from collections.abc import Callable
from functools import wraps
from typing import Any

import orjson
from django.db import IntegrityError
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.models import Answer
from runs import jsontext
from runs.errors import BadInput, Conflict
from runs.models.locking import committing_at_the_end


def _digest(*parts: Any) -> str:
    return hashlib.sha256(orjson.dumps(parts, str, orjson.OPT_SORT_KEYS)).hexdigest()


def once(post: Callable[..., Response]) -> Callable[..., Response]:
    """Makes a POST act once for each Idempotency-Key. Its answer is committed with its work."""

    @wraps(post)
    def guarded(view: Any, request: Request, **kwargs: Any) -> Response:
        key = request.headers.get("Idempotency-Key")
        if not key:
            return post(view, request, **kwargs)
        Answer.objects.filter(at__lt=timezone.now() - Answer.LASTS).delete()
        answer = Answer(
            key=_digest(request.user.pk, key), request=_digest(request.path, request.data)
        )
        earlier = _earlier_response(answer)
        if earlier:
            return earlier
        try:
            with committing_at_the_end():
                response = post(view, request, **kwargs)
                answer.status = response.status_code
                answer.body = jsontext.dumps(response.data, default=str)
                answer.save(force_insert=True)
        except (IntegrityError, BadInput):
            earlier = _earlier_response(answer)  # the same request may have overtaken this one
            if not earlier:
                raise
            return earlier
        return response

    return guarded


def _earlier_response(answer: Answer) -> Response | None:
    """What the first request with this answer's key was told, if there was one."""
    first = Answer.objects.filter(key=answer.key).first()
    if not first:
        return None
    if not first.status:  # left by a server of 0.1.0 that died at work
        first.delete()
        return None
    if first.request != answer.request:
        raise Conflict("this Idempotency-Key was used for another request")
    return Response(json.loads(bytes(first.body)), first.status)
