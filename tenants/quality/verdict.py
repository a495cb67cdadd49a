"""Decides what counts as green. The asset, every catalog and the gate ask here, and nowhere else.

Everything here is pure. A status that it does not know fails, so that no mistake elsewhere can turn a table green.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from tenants.quality.past_runs import Past, rhythm_of
from tenants.validity import length_of

WORST_FIRST = ("failed", "errored", "warned", "passed", "skipped")
FAILING = frozenset({"failed", "errored"})
TROUBLE = FAILING | {"warned"}


@dataclass(frozen=True)
class Policy:
    """How strict a reader of the checks is. Each integration has its own, and the hub has the default."""

    warnings_fail: bool = False


@dataclass(frozen=True)
class WaiverTerms:
    """A waiver. An empty validation, key or connection means any."""

    id: UUID
    validation: str
    check_key: str
    connection: str
    reason: str
    starts_at: datetime
    until: datetime

    @property
    def in_words(self) -> str:
        return f"until {self.until:%Y-%m-%d %H:%M} UTC: {self.reason}"

    def covers(self, validation: str, check: Mapping[str, Any]) -> bool:
        return (
            self.validation in ("", validation)
            and self.check_key in ("", check["key"])
            and self.connection in ("", check.get("connection"))
        )


@dataclass(frozen=True)
class Terms:
    """What applies to the checks of one validation on one asset."""

    validation: str = ""
    valid_for: str = ""  # The validation's own. It wins over a result's.
    default_valid_for: str = ""  # The datasource's.
    learns: bool = False  # A check that has none learns its own.
    waivers: Sequence[WaiverTerms] = ()


class Validity(NamedTuple):
    length: timedelta
    rhythm: str = ""  # How often the check usually runs, if the length was learned from that.


class Verdict(NamedTuple):
    status: str  # One of `WORST_FIRST`.
    validity: Validity | None
    expires_at: datetime | None
    overdue: bool
    waiver: WaiverTerms | None  # It is set only while it makes a difference.


def judge(
    check: Mapping[str, Any], ran_at: datetime, past: Past, terms: Terms, policy: Policy, now: datetime
) -> Verdict:
    """Return what a stored check counts as at `now`. An overdue pass is an error, and a waived failure a warning."""
    status = as_reported(check, policy)
    validity = None if status == "skipped" else _validity(check, past, terms)
    expires_at = ran_at + validity.length if validity else None
    overdue = expires_at is not None and expires_at <= now
    if overdue and status not in FAILING:
        status = "errored"
    if status in TROUBLE and terms.waivers:
        waivers = (each for each in terms.waivers if each.until > now and each.covers(terms.validation, check))
        if waiver := max(waivers, key=lambda each: each.until, default=None):
            return Verdict("warned", validity, expires_at, overdue, waiver)
    return Verdict(status, validity, expires_at, overdue, None)


def as_reported(check: Mapping[str, Any], policy: Policy) -> str:
    """Return what a check counted as when it ran. It is one of `WORST_FIRST`."""
    status = check["status"]
    return "failed" if status not in WORST_FIRST or (status == "warned" and policy.warnings_fail) else status


def _validity(check: Mapping[str, Any], past: Past, terms: Terms) -> Validity | None:
    if valid_for := terms.valid_for or check.get("valid_for") or terms.default_valid_for:
        return Validity(length) if (length := length_of(valid_for)) else None
    return Validity(*rhythm) if terms.learns and (rhythm := rhythm_of(past.days)) else None


def worst(statuses: Iterable[str]) -> str:
    """Return the status of a group of checks, which is that of its worst. It is "skipped" if none ran."""
    present = set(statuses)
    if not present.issubset(WORST_FIRST):
        return "failed"
    return next((status for status in WORST_FIRST if status in present), "skipped")


def count(statuses: Iterable[str]) -> dict[str, int]:
    counts = dict.fromkeys(("passed", "warned", "failed", "errored", "skipped"), 0)
    for status in statuses:
        counts[status] += 1
    return counts
