"""Serves `/api/v1/docs`: a list of the API's routes, and a page for each, written from the OpenAPI document.

The pages are plain HTML, since Swagger UI's cannot be read well with a screen reader or poor sight.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from http import HTTPStatus
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

from tenants.api.schema import COMPONENTS

Schema = dict[str, Any]

ORGANIZATION = "/api/v1/organizations/{organization_id}/"
REFERENCE = re.compile(rf'"{COMPONENTS}(\w+)"')
CONSTRAINTS = {
    "default": "Default",
    "minimum": "At least",
    "exclusiveMinimum": "More than",
    "maximum": "At most",
    "exclusiveMaximum": "Less than",
    "minLength": "Fewest characters",
    "maxLength": "Most characters",
    "minItems": "Fewest items",
    "maxItems": "Most items",
    "maxProperties": "Most keys",
    "pattern": "Pattern",
    "examples": "Examples",
}


class Field(NamedTuple):
    name: str
    type: SafeString
    remark: str
    description: SafeString


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    if "route" not in request.GET:
        introduction = _prose(_document()["info"]["description"])
        routes = sorted(_routes().values(), key=lambda route: route["tags"])
        return render(request, "api_reference/index.html", {"introduction": introduction, "routes": routes})
    if not (route := _routes().get(request.GET["route"])):
        raise Http404
    body = route.get("requestBody", {}).get("content", {})
    context = {
        "route": route,
        "description": _prose(route.get("description", "")),
        "parameters": [_parameter(each) for each in route.get("parameters", ())],
        "bodies": [_shape(media_type, each["schema"]) for media_type, each in body.items()],
        "replies": [_reply(HTTPStatus(int(status)), each) for status, each in route["responses"].items()],
        "shapes": [_shape(name, schema) for name, schema in _schemas_used_by(route).items()],
    }
    return render(request, "api_reference/route.html", context)


@cache
def _document() -> Schema:
    return SchemaGenerator().get_schema(public=True)


@cache
def _routes() -> dict[str, Schema]:
    return {
        operation["operationId"]: operation
        | {
            "method": method.upper(),
            "path": path,
            "short_path": path.removeprefix(ORGANIZATION),
            "gist": _prose(_gist(operation)),
        }
        for path, operations in _document()["paths"].items()
        for method, operation in operations.items()
    }


def _gist(operation: Schema) -> str:
    """Return the first sentence of the route's description, unless that only lists the roles."""
    first = re.split(r"(?<=\.)\s", operation.get("description", ""))[0]
    return "" if first.startswith("Roles:") else first


def _schemas_used_by(route: Schema) -> dict[str, Schema]:
    """Return every named schema that the route refers to, however indirectly, with the nearest first."""
    found: dict[str, Schema] = {}
    names = REFERENCE.findall(json.dumps([route.get(part) for part in ("parameters", "requestBody", "responses")]))
    for name in names:  # The list grows as it is read.
        if name not in found:
            found[name] = _document()["components"]["schemas"][name]
            names += REFERENCE.findall(json.dumps(found[name]))
    return found


def _parameter(parameter: Schema) -> Field:
    remark = f"in the {parameter['in']}{', required' if parameter.get('required') else ''}"
    return Field(parameter["name"], _type(parameter["schema"]), remark, _notes(parameter["schema"] | parameter))


def _reply(status: HTTPStatus, reply: Schema) -> Field:
    content = reply.get("content", {})
    types = _joined(" or ", (_type(each["schema"]) for each in content.values()))
    remark = ", ".join(content) if content.keys() != {"application/json"} else ""
    return Field(f"{status.value} {status.phrase}", types, remark, _notes(reply))


def _shape(name: str, schema: Schema) -> dict[str, Any]:
    fields = [
        Field(key, _type(each), "required" if key in schema.get("required", ()) else "", _notes(each))
        for key, each in schema.get("properties", {}).items()
    ]
    return {"id": name, "name": _title(name), "type": _type(schema), "description": _notes(schema), "fields": fields}


def _title(name: str) -> str:
    """Drop the module's path, which pydantic puts before a name that two models share."""
    return name.rpartition("__")[2]


def _type(schema: Schema) -> SafeString:
    """Say in words which values the schema allows, with a link to each named schema."""
    if name := schema.get("$ref", "").removeprefix(COMPONENTS):
        return format_html('<a href="#{}">{}</a>', name, _title(name))
    if "const" in schema or "enum" in schema:
        return _joined(" or ", map(_literal, schema.get("enum") or [schema["const"]]))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _joined(" or ", map(_type, choices))
    if "allOf" in schema:
        return _joined(" with ", map(_type, schema["allOf"]))
    if "properties" in schema and "type" not in schema:  # It adds fields to a named schema.
        return _joined(" and ", (format_html("<code>{}</code>", field) for field in schema["properties"]))
    types = schema.get("type", "any value")
    return _joined(" or ", (_plain_type(each, schema) for each in (types if isinstance(types, list) else [types])))


def _plain_type(name: str, schema: Schema) -> SafeString:
    values = schema.get("additionalProperties")
    if name == "array" and schema.get("items"):
        return format_html("list of ({})", _type(schema["items"]))
    if name == "object" and values and isinstance(values, dict):
        return format_html("object of ({})", _type(values))
    return escape(f"{name} ({schema['format']})" if "format" in schema and name != "null" else name)


def _notes(schema: Schema) -> SafeString:
    return _joined(" ", [_prose(schema.get("description", "")), *_constraints(schema)])


def _constraints(schema: Schema) -> Iterator[SafeString]:
    """Yield the schema's default and limits. A field that may be null has its limits in one of its choices."""
    for each in (schema, *schema.get("anyOf", ())):
        for keyword, label in CONSTRAINTS.items():
            if keyword in each:
                yield format_html("{}: {}.", label, _literal(each[keyword]))


def _literal(value: object) -> SafeString:
    return format_html("<code>{}</code>", json.dumps(value, ensure_ascii=False))


def _prose(text: str) -> SafeString:
    """Show what is in backticks as code, which is all the Markdown that the descriptions use."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def _joined(separator: str, parts: Iterable[SafeString]) -> SafeString:
    return mark_safe(separator.join(filter(None, parts)))
