"""Reads times, numbers and messages as tools write them, and keeps only what may be stored of them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator

from tenants.quality.readers.errors import Unusable

MESSAGE_LENGTH = 300
MAX_LISTED = 10
# Where a message goes on to a stack, a statement's parameters or the offending row.
_PRIVATE_PART = re.compile(
    r'Traceback \(most recent|^[ \t]+(File "|at [\w.$]+\()|\[SQL:|\[parameters:|DETAIL:|Failing row contains',
    re.MULTILINE,
)


def _stated_time(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("Must be an ISO 8601 time") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _if_it_can_be_true(moment: datetime) -> datetime | None:
    """Return the time in UTC, or None for the years that tools and unset clocks write in place of a time."""
    return moment.astimezone(UTC) if 1970 < moment.year < 9999 else None


# A time as the file states it, true or not. Pass it through `time_of_run`.
StatedTime = Annotated[datetime | None, BeforeValidator(_stated_time)]
# A time that is None unless it can be true.
Time = Annotated[datetime | None, BeforeValidator(lambda text: _if_it_can_be_true(_stated_time(text)))]


def first_true_time(*stated: datetime | None) -> datetime | None:
    return next(filter(None, (moment and _if_it_can_be_true(moment) for moment in stated)), None)


def time_of_run(file: object, *stated: datetime | None) -> datetime | None:
    """Return the first of these times that can be true, or None if the file states none, so that it is dated now.

    A file that states only impossible times is refused. Dated now, an old pass would replace a newer failure.
    """
    if (moment := first_true_time(*stated)) is None and (impossible := next(filter(None, stated), None)):
        raise Unusable(
            f"{file} is dated {impossible.date().isoformat()}, which cannot be true, so nobody can tell whether it is "
            "newer than what the hub has. Check the clock, or the time that the tool was given, and run it again."
        )
    return moment


def number(value: object) -> float | None:
    """Return the value if it is a number. Any other observed value may be a cell's, and is not kept."""
    return value if isinstance(value, int | float) else None


def short_message(text: object) -> str:
    """Return the start of a tool's message, up to any stack, statement or row that it goes on to quote."""
    if not isinstance(text, str):
        return ""
    kept = " ".join(_PRIVATE_PART.split(text[: MESSAGE_LENGTH * 10], maxsplit=1)[0].split())
    return kept if len(kept) <= MESSAGE_LENGTH else f"{kept[: MESSAGE_LENGTH - 1]}…"


def unquoted(name: str) -> str:
    return ".".join(part.strip("\"'`[]") for part in name.split("."))


def listing(names: Iterable[str], total: int = 0) -> str:
    """Join the first few distinct names for a message, and say how many more there are, of these or of a `total`."""
    names = list(dict.fromkeys(names))
    unlisted = max(len(names), total) - MAX_LISTED
    more = f" and {unlisted:,} more" if unlisted > 0 else ""
    return ", ".join(name[:MESSAGE_LENGTH] for name in names[:MAX_LISTED]) + more
