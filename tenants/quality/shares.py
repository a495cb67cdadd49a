"""Sums up each validation's judged checks in a small record, so that a result need not load the asset's others.

A share says under which terms and until when it holds. So nothing has to remember to discard it: one that no longer
holds is noticed, and made again from the validation's history. Everything here is pure.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from tenants.quality import verdict
from tenants.quality.check_history import from_micros, id_of, to_micros
from tenants.quality.judging import JudgedCheck
from tenants.quality.past_runs import streak_of
from tenants.quality.readers.values import MAX_LISTED, MESSAGE_LENGTH
from tenants.quality.reports import digest

RULES_VERSION = 2  # Raise it with any change to what a stored check counts as, or to a share's fields.
DIGEST_LENGTH = 24


class Share(NamedTuple):
    """It is stored as a JSON list. Its times are in microseconds."""

    terms: str
    valid_for: str
    holds_until: int | None  # A check expires then.
    size: int  # The estimated memory of its validation's history, in bytes.
    sole_run: str  # See `name_of_run`. It is empty if its checks come from several runs.
    status: str
    # The rest is about the checks that have that status.
    since: int | None
    recovered_at: int | None  # The last of them to have had another status began to pass then.

    # These are empty if nothing is in trouble.
    trouble_digest: str = ""
    overdue: bool = False
    waived: bool = False
    really_fails: bool = False  # Something fails that is not merely overdue.
    first_causes: Sequence[str] = ()  # The names of the first few checks that have the status.
    causes: int = 0
    first_key: str = ""
    note: str = ""

    @classmethod
    def of(cls, checks: Sequence[JudgedCheck], terms: str, valid_for: str, size: int) -> Self:
        status = verdict.worst(each.status for each in checks)
        worst = [each for each in checks if each.status == status]
        recovered = (each for each in worst if status == "passed" and streak_of(each.past).follows_another)
        runs = {(each.check["run_id"], each.check["at"]) for each in checks}
        share = cls(
            terms,
            valid_for,
            _micros(min((each.expires_at for each in checks if each.expires_at and not each.overdue), default=None)),
            size,
            name_of_run(*runs.pop(), len(checks)) if len(runs) == 1 else "",
            status,
            _micros(min((each.since for each in worst), default=None)),
            _micros(max((each.since for each in recovered), default=None)),
        )
        if not (trouble := [each for each in checks if each.status in verdict.TROUBLE]):
            return share
        names = list(dict.fromkeys(each.check["name"] for each in worst))
        return share._replace(
            trouble_digest=trouble_digest(
                (each.validation, *id_of(each.check), each.status, each.note) for each in trouble
            ),
            overdue=any(each.overdue and not each.waiver for each in trouble),
            waived=any(each.waiver for each in trouble),
            really_fails=any(each.status in verdict.FAILING and not each.has_lapsed for each in trouble),
            first_causes=[name[:MESSAGE_LENGTH] for name in names[:MAX_LISTED]],
            causes=len(names),
            first_key=worst[0].check["key"] if len(worst) == 1 else "",
            note=next((each.note for each in worst if each.note), ""),
        )

    def to_json(self) -> list[object]:
        return list(self if self.trouble_digest else self[: -len(self._field_defaults)])

    @classmethod
    def if_it_holds(cls, stored: Sequence[Any] | None, terms: str, valid_for: str, now: int) -> Self | None:
        if not stored or stored[0] != terms:  # Under another version of the rules it may have other fields.
            return None
        share = cls(*stored)
        is_current = share.holds_until is None or now < share.holds_until
        return share if is_current and share.valid_for == valid_for else None


def name_of_terms(terms: verdict.Terms) -> str:
    """Return a short text that changes whenever an asset's terms do."""
    waivers = digest(sorted(map(repr, terms.waivers))) if terms.waivers else ""
    return f"{RULES_VERSION},{terms.learns:d},{terms.default_valid_for},{waivers}"


def name_of_run(run_id: str, at: int, checks: int) -> str:
    """Return a text that a run and a validation have in common if the validation's checks are exactly the run's."""
    return f"{at},{checks},{run_id}"


def trouble_digest(trouble: Iterable[object]) -> str:
    return digest(ordered)[:DIGEST_LENGTH] if (ordered := sorted(trouble)) else ""  # type: ignore[type-var]


def status_since(shares: Collection[Share], status: str) -> datetime | None:
    """Return since when an asset's validations have added up to this status."""
    having_it = [each for each in shares if each.status == status]
    # A table passes once its last failure has ended, and a check that was added later changes nothing.
    recovered = [each.recovered_at for each in having_it if each.recovered_at]
    since = max(recovered) if recovered else min((each.since for each in having_it if each.since), default=None)
    return from_micros(since) if since else None


def next_change(shares: Collection[Share], terms: verdict.Terms) -> datetime | None:
    """Return when the asset's next check expires or its next waiver ends, if no result comes first."""
    expiry = min((each.holds_until for each in shares if each.holds_until), default=None)
    return min([*([from_micros(expiry)] if expiry else []), *(each.until for each in terms.waivers)], default=None)


def _micros(moment: datetime | None) -> int | None:
    return to_micros(moment) if moment else None
