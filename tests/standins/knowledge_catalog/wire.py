"""Google's errors, and its own message types as judges of every body, query and reply."""

import json
import re

from google.protobuf import json_format

CODES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429,
}
PLACE = r"projects/(?P<project>[^/]+)/locations/(?P<location>[^/:]+)"


class GoogleError(Exception):
    def __init__(self, status, message):
        self.code = CODES[status]
        self.body = {"error": {"code": self.code, "status": status, "message": message, "details": []}}


class Violation(GoogleError):
    """What no client that follows the rules would send."""

    def __init__(self, message):
        super().__init__("INVALID_ARGUMENT", message)


def require(condition, message):
    if not condition:
        raise Violation(message)


def require_id(id):
    require(re.fullmatch("[a-z]([a-z0-9-]{0,61}[a-z0-9])?", id), f"Not a valid id: {id!r}")


def body_of(request, message_type):
    try:
        return json_format.MessageToDict(message_type.pb(message_type.from_json(request.body.decode())))
    except json_format.ParseError as error:
        raise Violation(str(error)) from None


def query_of(request, request_type):
    message, given = request_type.pb()(), {}
    fields = message.DESCRIPTOR.fields_by_camelcase_name
    for name, values in request.query.items():
        if name != "$alt":
            require(name in fields, f"Unknown parameter {name}")
            field, value = fields[name], values[0]
            if field.type == field.TYPE_BOOL:
                value = {"true": True, "false": False}.get(value, value)
            given[name] = values if field.is_repeated else value
    try:
        return json_format.ParseDict(given, message)
    except json_format.ParseError as error:
        raise Violation(str(error)) from None


def reply(body, message_type):
    message_type.from_json(json.dumps(body))
    return body


def page_of(items, field, query, default, most):
    start = int(query.page_token or 0)
    end = start + min(query.page_size or default, most)
    return ({field: items[start:end]} if items else {}) | ({"nextPageToken": str(end)} if end < len(items) else {})
