"""Reads when an access token expires."""

import base64
import json
from datetime import UTC, datetime


def expiry_of(token: str) -> datetime | None:
    """Return the expiry that a JWT claims, or None for any other token. Only the catalog checks the signature."""
    try:
        _, claims, _ = token.split(".")
        return datetime.fromtimestamp(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"], UTC)
    except (ValueError, LookupError, TypeError, OverflowError, OSError, RecursionError):
        return None
