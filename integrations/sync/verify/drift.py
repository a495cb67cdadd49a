"""Decides what a reading says of a badge, and whether to repair it. Nothing here reads the clock or the database."""

from datetime import datetime, timedelta
from typing import NamedTuple

from integrations.connectors.base import Reading, Taken, Unreadable
from integrations.models import Finding

# A badge that drifts again after this many repairs is left alone, until this long has passed since the last one.
MAX_REPAIRS = 3
REPAIRS_COUNT_FOR = timedelta(days=7)
MAX_NAMED_DIFFERENCES = 5
MAX_QUOTED_LENGTH = 100


class Judgement(NamedTuple):
    finding: Finding
    note: str = ""


def judge(reading: Reading | Unreadable | Taken, recent_repairs: int) -> Judgement:
    match reading:
        case Unreadable():
            return Judgement(Finding.UNREADABLE, reading.reason)
        case Taken():
            return Judgement(Finding.TAKEN, reading.reason)
    if reading.shown == reading.wanted:
        return Judgement(Finding.NONE)
    return Judgement(Finding.CONTESTED if recent_repairs >= MAX_REPAIRS else Finding.REPAIRING, describe(reading))


def recent_repairs(repairs: int, repaired_at: datetime | None, now: datetime) -> int:
    """Return how many repairs still count. A sound reading in between does not end a fight: only time does."""
    return repairs if repaired_at and now - repaired_at < REPAIRS_COUNT_FOR else 0


def describe(reading: Reading) -> str:
    """Say in one sentence how the badge differed from what it should show."""
    wanted, shown = reading.wanted, reading.shown
    if not shown:
        return "The badge was missing."
    if not wanted:
        return "A badge that had been taken back was shown again."
    differences = [
        _difference(name, shown.get(name), wanted.get(name))
        for name in {**wanted, **shown}
        if shown.get(name) != wanted.get(name)
    ]
    more = f", and {more:,} more" if (more := len(differences[MAX_NAMED_DIFFERENCES:])) else ""
    return f"The badge had drifted: {'; '.join(differences[:MAX_NAMED_DIFFERENCES])}{more}."


def _difference(name: str, shown: str | None, wanted: str | None) -> str:
    if shown is None:
        return f"{name} was missing"
    return f"{name} was {shown[:MAX_QUOTED_LENGTH]} instead of {(wanted or 'empty')[:MAX_QUOTED_LENGTH]}"
