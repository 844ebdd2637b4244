"""The decorator that makes a view's method an endpoint of the API."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema

from benchsite.api.base import only
from benchsite.api.once import once
from runs.validation import Schema

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    str,
    "header",
    description=(
        "Any text. A POST that is sent again with it gets the first answer, and does nothing"
    ),
)


class Error(Schema):
    detail: str
    fields: dict[str, str]


def endpoint(name: str, gives: Any, /, takes: Any = None, asks: Any = None, **query: Any) -> Any:
    """Declares an endpoint, which does three things.

    It describes the endpoint in the OpenAPI schema, refuses query parameters that are not declared,
    and carries out a POST only once for each Idempotency-Key.

    `gives` is the shape of a 200 response, or a dict of shapes by status. `takes` is the shape of
    the body. `asks` is a model of the query, and `query` gives the types of further parameters.
    """
    responses = gives
    if not isinstance(gives, dict):
        responses = {200: gives}
    in_query = _query_parameters(asks, query)
    parameters = list(in_query)
    if takes:
        parameters.append(IDEMPOTENCY_KEY)
    describe = extend_schema(
        operation_id=name,
        request=takes,
        responses=responses | {"4XX": Error},
        parameters=parameters,
    )
    known_names = [parameter.name for parameter in in_query]

    def decorate(handler: Callable[..., Any]) -> Callable[..., Any]:
        if handler.__name__ == "post":
            handler = once(handler)
        return describe(only(known_names, handler))

    return decorate


def _query_parameters(model: Any, types: dict[str, Any]) -> list[OpenApiParameter]:
    parameters = []
    if model:
        for name, schema in model.model_json_schema()["properties"].items():
            required = model.model_fields[name].is_required()
            parameters.append(OpenApiParameter(name, schema, required=required))
    for name, kind in types.items():
        parameters.append(OpenApiParameter(name, kind))
    return parameters
