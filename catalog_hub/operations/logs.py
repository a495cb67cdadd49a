"""Formats log lines as text or as JSON, each with the organization that it is about."""

import json
import logging
import re
from datetime import UTC, datetime

from django.apps import apps

from tenants.schemas import active_organization

# Django logs the path of each request that it refuses, and the path of an invitation or a reset is its credential.
LINK_CODE = re.compile(r"(invitations(?:/|%2F)+|(?<!_)reset(?:/|%2F)+[\w-]+(?:/|%2F)+)[\w:%-]+", re.IGNORECASE)


class NameOrganization(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if not hasattr(record, "organization"):
            record.organization = _slug_for(record) if apps.ready else None
        return True


def _slug_for(record: logging.LogRecord) -> str | None:
    """Return the slug of the active organization, or else of the request's.

    Django logs a refused request only after the request has left its schema.
    """
    organization = active_organization()
    if organization is None:
        request = getattr(getattr(record, "request", None), "__dict__", {})
        organization = getattr(request.get("membership") or request.get("auth"), "organization", None)
    return organization.slug if organization else None


def _time_of(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _without_codes(line: str) -> str:
    return LINK_CODE.sub(r"\1CODE", line)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_codes(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        organization = getattr(record, "organization", None) or "-"
        # Further lines are indented, so that quoted text cannot pass for a log line of its own.
        message = "\n    ".join(record.message.splitlines())
        return f"{_time_of(record)} {record.levelname} org={organization} {record.name}: {message}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time_of(record),
            "level": record.levelname,
            "organization": getattr(record, "organization", None),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _without_codes(json.dumps(line))
