"""Loads what applies to assets' checks, and has `verdict` judge each of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models.fields.json import KeyTextTransform

from tenants import bulk
from tenants.assets import naming
from tenants.assets.models import DataAsset
from tenants.quality import capacity, verdict
from tenants.quality.check_history import Check, from_micros, last_outcomes
from tenants.quality.models import Validation, Waiver
from tenants.quality.past_runs import Past, streak_of
from tenants.quality.verdict import Policy, Terms, Validity, WaiverTerms
from tenants.validity import in_words

T = TypeVar("T")

_moment = lru_cache(maxsize=1000)(from_micros)  # The checks of one run share their time.


class JudgedCheck(NamedTuple):
    validation: str
    check: Check
    past: Past
    ran_at: datetime
    # The rest is its `Verdict`.
    status: str
    validity: Validity | None
    expires_at: datetime | None
    overdue: bool
    waiver: WaiverTerms | None

    @property
    def has_lapsed(self) -> bool:
        """Whether it would pass, or only warn, if it were not overdue."""
        return self.overdue and self.check["status"] not in verdict.FAILING

    @property
    def since(self) -> datetime:
        """When it began to have its status."""
        since = self.expires_at if self.expires_at and self.has_lapsed else from_micros(streak_of(self.past).since)
        return max(since, self.waiver.starts_at) if self.waiver else since

    @property
    def outcomes(self) -> list[tuple[datetime, str]]:
        return last_outcomes(self.past)

    @property
    def note(self) -> str:
        """Why it is waived or overdue, in words that stay true. It is empty if it is neither."""
        if self.waiver:
            return f"Waived {self.waiver.in_words}"
        return self.why_overdue(f"at {self.ran_at:%Y-%m-%d %H:%M} UTC")

    def why_overdue(self, last_ran: str) -> str:
        if not (self.overdue and self.validity):
            return ""
        rhythm, length = self.validity.rhythm, in_words(self.validity.length)
        expectation = f"usually runs {rhythm}" if rhythm else f"is valid for {length}"
        return f"{self.validation} {expectation}, and last ran {last_ran}."


def load_terms(asset_ids: Collection[UUID]) -> dict[UUID, Terms]:
    """Return what applies to every check of each asset. Its waivers are those whose end is not yet recorded."""
    waivers: dict[UUID, list[WaiverTerms]] = defaultdict(list)
    for each in Waiver.objects.filter(asset_id__in=bulk.among(asset_ids), is_over=False):
        waivers[each.asset_id].append(each.terms)
    assets = DataAsset.objects.filter(id__in=bulk.among(asset_ids))
    # Written as a lookup, this would leave an exception in a cycle, which keeps every caller's variables in memory.
    default_valid_for = KeyTextTransform("valid_for", "datasource__config")
    return {
        id: Terms(default_valid_for=valid_for or "", learns=env == naming.DEFAULT_ENV, waivers=waivers.get(id, ()))
        for id, env, valid_for in assets.values_list("id", "env", default_valid_for)
    }


def judge_validation(validation: Validation, terms: Terms, policy: Policy, now: datetime) -> list[JudgedCheck]:
    """Judge the checks that count in a validation, given its asset's terms."""
    history, terms = validation.history, replace(terms, validation=validation.name, valid_for=validation.valid_for)
    judged = []
    for check in history.present():
        past, ran_at = history.past_of(check), _moment(check["at"])
        its_verdict = verdict.judge(check, ran_at, past, terms, policy, now)
        judged.append(JudgedCheck(validation.name, check, past, ran_at, *its_verdict))
    return judged


def judge_assets(asset_ids: Iterable[UUID], policy: Policy, now: datetime) -> dict[UUID, list[JudgedCheck]]:
    """Return the judged checks of each asset, by validation and key. The assets must fit in memory together."""
    terms = load_terms(list(asset_ids))
    judged: dict[UUID, list[JudgedCheck]] = defaultdict(list)
    validations = Validation.objects.of_assets(terms)
    # The rows are sorted here, since PostgreSQL would drag every row's checks through its sort.
    for validation in sorted(validations, key=lambda each: each.name):
        judged[validation.asset_id] += judge_validation(validation, terms[validation.asset_id], policy, now)
    return judged


def summarize_each(
    asset_ids: Collection[UUID], summarize: Callable[[UUID, list[JudgedCheck]], T], policy: Policy, now: datetime
) -> Iterator[T]:
    """Yield what `summarize` makes of each asset's judged checks, of which only a batch is in memory at a time."""
    for ids in capacity.batches(asset_ids, lambda id: [id]):
        judged = judge_assets(ids, policy, now)
        yield from (summarize(id, judged.pop(id, [])) for id in ids)
