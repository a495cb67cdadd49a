"""Every error is JSON: `{"field.path": ["cause and fix"]}`, or `{"detail": "..."}` if no field is to blame."""

from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from tenants.inputs import Conflict


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if not isinstance(error, ValidationError):
        return exception_handler(error, context)
    body: dict[str, Any] = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    if NON_FIELD_ERRORS in body:
        body["detail"] = " ".join(body.pop(NON_FIELD_ERRORS))
    return Response(body, status=409 if isinstance(error, Conflict) else 400)
