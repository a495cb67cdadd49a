import base64
import json
from datetime import UTC, datetime


def expiry_of(token: str) -> datetime | None:
    """What a JWT says of itself. Its signature is DataHub's to check, and other tokens say nothing."""
    try:
        _, claims, _ = token.split(".")
        return datetime.fromtimestamp(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"], UTC)
    except (ValueError, LookupError, TypeError, OverflowError, OSError, RecursionError):
        return None
