"""Turns errors into JSON replies.

The body is `{"field.path": ["cause and fix"]}`, or `{"detail": "..."}` if no field is to blame.
"""

import logging
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from rest_framework.exceptions import Throttled
from rest_framework.response import Response
from rest_framework.views import exception_handler

from tenants import outages
from tenants.admission import Busy
from tenants.inputs import Conflict

logger = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if reason := outages.reason_for(error):
        logger.warning("%s %s", reason, str(error).partition("\n")[0])
        return Response({"detail": outages.advice_for(reason)}, status=503, headers=outages.RETRY_AFTER)
    if isinstance(error, Busy):
        error = Throttled(error.retry_after, str(error))
    if not isinstance(error, ValidationError):
        return exception_handler(error, context)
    body: dict[str, Any] = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    if NON_FIELD_ERRORS in body:
        body["detail"] = " ".join(body.pop(NON_FIELD_ERRORS))
    return Response(body, status=409 if isinstance(error, Conflict) else 400)
