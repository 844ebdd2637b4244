"""The OpenAPI schema as a page, with no script and nothing from elsewhere."""

from functools import cache
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator

from benchsite.access import Role, needs

Json = dict[str, Any]


class Field(NamedTuple):
    """A row in the table of a route's parameters, or of a shape's fields."""

    name: str
    type: str
    required: bool
    about: str


def _type(schema: Json) -> str:
    """A JSON schema's type, in a few words."""
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    options = schema.get("anyOf") or schema.get("allOf")
    if options:
        return " or ".join(dict.fromkeys(map(_type, options)))
    if "enum" in schema:
        return " | ".join(schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    values = schema.get("additionalProperties")
    if values and isinstance(values, dict):
        return f"map of {_type(values)}"
    return schema.get("type", "any")


def _fields(schema: Json) -> list[Field]:
    """The fields of an object's schema."""
    fields = []
    for name, field in schema.get("properties", {}).items():
        required = name in schema.get("required", ())
        fields.append(Field(name, _type(field), required, field.get("description", "")))
    return fields


def _query_parameters(operation: Json) -> list[Field]:
    fields = []
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "query":
            continue
        schema = parameter["schema"]
        required = parameter.get("required", False)
        about = parameter.get("description") or schema.get("description", "")
        fields.append(Field(parameter["name"], _type(schema), required, about))
    return fields


def _body(part: Json) -> Json:
    """The media type and shape of a request's or a response's body. Without one, no media type."""
    content_by_media = part.get("content", {"": {}})
    media = next(iter(content_by_media))
    schema = content_by_media[media].get("schema", {})
    return {"media": media, "type": _type(schema), "fields": _fields(schema)}


def _route(method: str, path: str, operation: Json) -> Json:
    name_in_words = operation["operationId"].replace("_", " ").capitalize()
    return {
        "name": f"{method.upper()} {path}",
        "about": operation.get("description") or name_in_words,
        "fields": _query_parameters(operation),
        "takes": _body(operation.get("requestBody", {})),
        "gives": {code: _body(response) for code, response in operation["responses"].items()},
    }


@cache
def _described() -> Json:
    """Every route and every shape of the API, as the template takes them."""
    schema = SchemaGenerator().get_schema(public=True)
    routes = []
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            routes.append(_route(method, path, operation))
    shapes = {name: _fields(shape) for name, shape in schema["components"]["schemas"].items()}
    return {"routes": routes, "shapes": shapes}


@needs(Role.ANYONE)
def api_docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api.html", _described())
