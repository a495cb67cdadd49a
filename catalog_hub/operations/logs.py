"""Log lines that say which organization they are about, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime

from django.apps import apps

from tenants.schemas import active_organization


class NameOrganization(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if not hasattr(record, "organization"):
            record.organization = _slug_for(record) if apps.ready else None
        return True


def _slug_for(record: logging.LogRecord) -> str | None:
    """Django logs a refused request after it has left its schema, so then the request has to tell."""
    organization = active_organization()
    if organization is None:
        request = getattr(getattr(record, "request", None), "__dict__", {})
        organization = getattr(request.get("membership") or request.get("auth"), "organization", None)
    return organization.slug if organization else None


def _time_of(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        organization = getattr(record, "organization", None) or "-"
        message = "\n    ".join(record.message.splitlines())  # so that quoted text cannot pass for a line of its own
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
        return json.dumps(line)
