"""Times, numbers and messages as tools write them, and what of them may be kept."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator

MESSAGE_LENGTH = 300
MAX_LISTED = 10
# Where a message goes on to a stack, a statement's parameters or the offending row.
_PRIVATE_PART = re.compile(
    r'Traceback \(most recent|^[ \t]+(File "|at [\w.$]+\()|\[SQL:|\[parameters:|DETAIL:|Failing row contains',
    re.MULTILINE,
)


def _time(text: object) -> datetime | None:
    """None for the year 1, which stands for never."""
    try:
        moment = datetime.fromisoformat(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("Must be an ISO 8601 time") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) if 1970 < moment.year < 9999 else None


Time = Annotated[datetime | None, BeforeValidator(_time)]


def number(value: object) -> float | None:
    """An observed value that is not a number may be a cell's."""
    return value if isinstance(value, int | float) else None


def short_message(text: object) -> str:
    if not isinstance(text, str):
        return ""
    kept = " ".join(_PRIVATE_PART.split(text[: MESSAGE_LENGTH * 10], maxsplit=1)[0].split())
    return kept if len(kept) <= MESSAGE_LENGTH else f"{kept[: MESSAGE_LENGTH - 1]}…"


def unquoted(name: str) -> str:
    return ".".join(part.strip("\"'`[]") for part in name.split("."))


def listing(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(name[:MESSAGE_LENGTH] for name in names[:MAX_LISTED]) + more
