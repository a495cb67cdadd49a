"""Judges whether a dataset is fit to read, in pure functions of the catalog's facts and the hub's own record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from integrations.connectors.base.checking import (
    Assertion,
    DataChange,
    DatasetFacts,
    Deprecation,
    RequiredFacts,
    Unanswered,
)
from integrations.gate.evidence import HubValidation, Record, RedTable, SameName, Upstream
from tenants.validity import in_words

# A time further ahead is a mistake of unit or zone, and would pass for ever.
CLOCK_SKEW = timedelta(hours=1)
MAX_NAMED = 10
MAX_QUOTED_LENGTH = 200

Outcome = Literal["passed", "failed", "skipped"]
Judgement = tuple[bool, str] | Unanswered  # Whether it passed, and why.


@dataclass(frozen=True, kw_only=True)
class Rules:
    deprecation: bool = True
    assertions: bool = True
    incidents: bool = False
    max_age: timedelta | None = None
    checked_within: timedelta | None = None
    require_checks: bool = False
    checked_since_build: bool = False
    upstream: bool = False
    upstream_depth: int | None = None  # With None, a failure at any depth counts.
    skip_unanswered: bool = False

    @property
    def asks_about_checking(self) -> bool:
        return bool(self.checked_within or self.require_checks or self.checked_since_build)

    @property
    def required_facts(self) -> RequiredFacts:
        """The facts to fetch. Data that changed after its checks is named even where that fails nothing."""
        assertions = self.assertions or self.asks_about_checking
        return RequiredFacts(
            deprecation=self.deprecation,
            changes=bool(self.max_age) or assertions,
            assertions=assertions,
            incidents=self.incidents,
        )


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    reason: str
    remarks: tuple[str, ...] = ()  # The sentences of the reason that name something without failing it.


def judge(facts: DatasetFacts, record: Record, rules: Rules, now: datetime, catalog: str) -> list[Finding]:
    """Return one finding for each rule that is on. `catalog` is the catalog's name, for the reasons."""
    judgements = {"exists": judge_existence(facts, catalog)}
    remarks: dict[str, list[str]] = {}
    if facts.exists is False:  # Nothing else can be said of it.
        if rules.assertions and (_failing(record.checks) or record.overdue):
            judgements["assertion"] = judge_assertions((), "", record)
    else:
        the_rest, named = _judge_the_rest(facts, record, rules, now)
        judgements |= the_rest
        if about := next((name for name in ("assertion", "checked") if name in judgements), None):
            remarks[about] = named
        # One fresh validation must not vouch for a stale one in silence.
        if rules.checked_within and (stale := _stale(record, now - rules.checked_within, now)):
            remarks["checked"] = [*remarks.get("checked", ()), stale]
        if record.also_spelled:
            remarks["exists"] = [f"The same table is there as {_names(record.also_spelled)}, which counts too."]
        # With the rule on, what lies beyond its depth is still named.
        judged, named = judge_upstream(record.upstream, rules.upstream_depth if rules.upstream else 0)
        if rules.upstream:
            judgements["upstream"] = judged
        under = next(name for name in ("upstream", "assertion", "checked", "exists") if name in judgements)
        remarks[under] = [*remarks.get(under, ()), *named]
    return [_finding(check, each, remarks.get(check, ()), rules.skip_unanswered) for check, each in judgements.items()]


def _judge_the_rest(
    facts: DatasetFacts, record: Record, rules: Rules, now: datetime
) -> tuple[dict[str, Judgement], list[str]]:
    """Return the judgements of a dataset that may exist, and the remarks on its checks."""
    if isinstance(facts.exists, Unanswered):
        silence = facts.exists
        facts = replace(facts, deprecation=silence, assertions=silence, changes=(), changes_unread=silence.reason)
        facts = replace(facts, incidents_unread=silence.reason)
    if isinstance(facts.assertions, Unanswered):
        assertions, unread = [], facts.assertions.reason
    else:
        assertions = [each for each in facts.assertions if not _is_overtaken(each, record)]
        unread = facts.assertions_unread
    judgements = {}
    if rules.deprecation:
        judgements["deprecation"] = judge_deprecation(facts.deprecation, record)
    if rules.max_age:
        judgements["age"] = judge_age(facts, record, rules.max_age, now)
    if rules.assertions:
        judgements["assertion"] = judge_assertions(assertions, unread, record)
    if rules.incidents:
        judgements["incident"] = judge_incidents(facts)

    # The hub's badge is dated when the standing changed, which need not be when a check ran.
    of_others = [each for each in assertions if not _standing_behind(each, record)]
    coverage = judge_coverage(of_others, unread, record)
    since_build = judge_checked_since_build(facts, of_others, unread, record, now)
    asked = [
        *([judge_last_check(of_others, unread, record, rules.checked_within, now)] if rules.checked_within else []),
        *([coverage] if rules.require_checks else []),
        *([since_build] if rules.checked_since_build else []),
    ]
    if asked:
        judgements["checked"] = _all_of(asked)

    # What nobody asked to fail on is still named.
    remarks = [f"Warned: {_names(record.warned)}."] if record.warned else []
    remarks += [f"Waived: {_names(record.waived)}."] if record.waived else []
    remarks += record.overdue[:MAX_NAMED] if not rules.assertions else ()
    if record.failing_twins:
        remarks.append(f"Failing, and likely the same table: {_names(record.failing_twins)}. If so, merge them.")
    if record.never_ran and not rules.require_checks:
        remarks.append(_never_ran(record))
    is_behind = not isinstance(since_build, Unanswered) and not since_build[0] and (of_others or record.checks)
    if is_behind and not rules.checked_since_build:
        remarks.append(_reason(since_build))
    return judgements, remarks + [remark for each in record.same_name if (remark := _if_failing(each, rules))]


def judge_existence(facts: DatasetFacts, catalog: str) -> Judgement:
    if isinstance(facts.exists, Unanswered):
        return facts.exists
    return facts.exists, f"It is in {catalog}." if facts.exists else f"It is not in {catalog}. {facts.note}".strip()


def judge_deprecation(deprecation: Deprecation | Unanswered, record: Record) -> Judgement:
    if record.abandoned:
        return False, f"It is abandoned, which counts as deprecated. {record.abandoned}"
    if isinstance(deprecation, Unanswered):
        return deprecation
    if not deprecation.deprecated:
        return True, "It is not deprecated."
    note = _quoted(deprecation.note).rstrip(".")
    return False, f"It is deprecated: {note}." if note else "It is deprecated."


def judge_age(facts: DatasetFacts, record: Record, max_age: timedelta, now: datetime) -> Judgement:
    """Judge how long ago the data changed. Silence is not freshness, so with no known change there is no answer."""
    known = _known_changes(facts, record)
    newest = _newest_change(known, now)
    age = f"The data last changed {_ago(newest.at, now)}, according to {newest.source}." if newest else ""
    if newest and now - newest.at <= max_age:
        return True, age
    if facts.changes_unread:  # The catalog may well know of a later change.
        return Unanswered(facts.changes_unread)
    if newest:
        return False, f"{age} The limit is {in_words(max_age)}."
    if known:
        return Unanswered(f"Its last change is dated in the future, according to {known[0].source}.")
    if isinstance(facts.changes, Unanswered):
        return facts.changes
    return Unanswered("There is no record of when its data last changed.")


def judge_assertions(assertions: Sequence[Assertion], unread: str, record: Record) -> Judgement:
    """Judge the catalog's assertions and the hub's checks. A known failure counts, whatever could not be read."""
    in_the_hub = _failing(record.checks)
    in_the_catalog = [each for each in _failing(assertions) if not (each.is_ours and (in_the_hub or record.overdue))]
    groups = {
        "Failed": [each for each in in_the_catalog if each.status == "failed"],
        "Could not be evaluated": [each for each in in_the_catalog if each.status != "failed"],
        "Failed in the hub's standing": [each for each in in_the_hub if each.status == "failed"],
        "Could not be evaluated in the hub's standing": [each for each in in_the_hub if each.status != "failed"],
    }
    reasons = [f"{heading}: {_names([each.name for each in group])}." for heading, group in groups.items() if group]
    if reasons := [*reasons, *record.overdue[:MAX_NAMED]]:
        return False, " ".join(reasons)
    if unread:
        return Unanswered(unread)
    return True, "No assertion is failing." if assertions or record.checks else "No assertion has run on it."


def judge_incidents(facts: DatasetFacts) -> Judgement:
    if facts.incidents:
        return False, f"Active incident{'s' if len(facts.incidents) > 1 else ''}: {_names(facts.incidents)}."
    return Unanswered(facts.incidents_unread) if facts.incidents_unread else (True, "It has no active incident.")


def judge_upstream(upstream: Upstream, depth: int | None) -> tuple[Judgement, list[str]]:
    """Judge the tables within so many steps upstream, or with None all. Also return the remarks on those beyond."""
    within = [each for each in upstream.red if depth is None or each.depth <= depth]
    remarks = [_red_upstream(beyond)] if (beyond := upstream.red[len(within) :]) else []
    if (cut_after := upstream.cut_after) is not None:
        cut_short = f"There is too much lineage to follow, so the hub saw all of it only {_steps(cut_after)} upstream."
        if not within and (depth is None or cut_after < depth):
            return Unanswered(f"{cut_short} Check fewer datasets at once, or give --upstream-depth."), remarks
        remarks.append(cut_short)
    if within:
        return (False, _red_upstream(within)), remarks
    if not upstream.is_known:
        return (True, "The hub knows of no table upstream."), remarks
    return (True, f"No table is failing {f'within {_steps(depth)} ' if depth else ''}upstream."), remarks


def judge_coverage(assertions: Sequence[Assertion], unread: str, record: Record) -> Judgement:
    """Judge whether any check has run on it, and whether every check that the hub knows of has."""
    if record.never_ran:
        return False, _never_ran(record)
    if assertions or record.checks:
        return True, "Every check has run."
    return Unanswered(unread) if unread else (False, "Nothing has checked it.")


def judge_checked_since_build(
    facts: DatasetFacts, assertions: Sequence[Assertion], unread: str, record: Record, now: datetime
) -> Judgement:
    """Judge whether each of the hub's validations has run since the data last changed.

    Other tools' assertions count only where the hub has none, since nobody can retire a dead one here.
    """
    change = _newest_change(_known_changes(facts, record), now)
    groups = [each for each in record.validations if each.checks] or [
        HubValidation("Its assertions", tuple(assertions))
    ]
    if change:
        changed = f"Its data changed {_ago(change.at, now)}, according to {change.source}"
        if behind := [each for each in groups if not _ran_since(each.checks, change.at, now)]:
            if unread and not record.checks:
                return Unanswered(unread)
            if not (assertions or record.checks):
                return False, f"{changed}, and nothing has checked it."
            return False, f"{changed}, after its checks last ran: {_names([_last_run(each, now) for each in behind])}."
    if facts.changes_unread:
        return Unanswered(facts.changes_unread)
    if not change:
        return Unanswered("There is no record of when its data last changed.")
    return True, f"It was checked after its data last changed. {_stale(record, change.at, now)}".strip()


def judge_last_check(
    assertions: Sequence[Assertion], unread: str, record: Record, within: timedelta, now: datetime
) -> Judgement:
    """Judge how long ago anything checked it."""
    ran = [each for each in (*assertions, *record.checks) if each.status != "errored"]
    newest = _last_checked_at(ran, now)
    if newest and now - newest <= within:
        return True, f"It was last checked {_ago(newest, now)}."
    if unread:
        return Unanswered(unread)
    if newest:
        return False, f"It was last checked {_ago(newest, now)}. The limit is {in_words(within)}."
    return Unanswered("The catalog does not say when it was checked.") if ran else (False, "Nothing has checked it.")


def _known_changes(facts: DatasetFacts, record: Record) -> list[DataChange]:
    return [*record.changes, *(() if isinstance(facts.changes, Unanswered) else facts.changes)]


def _newest_change(changes: Sequence[DataChange], now: datetime) -> DataChange | None:
    return max((each for each in changes if each.at <= now + CLOCK_SKEW), key=lambda each: each.at, default=None)


def _last_checked_at(checks: Sequence[Assertion], now: datetime) -> datetime | None:
    """Return when the last of these ran. A run that could not be evaluated has checked nothing."""
    times = (each.at for each in checks if each.status != "errored" and each.at and each.at <= now + CLOCK_SKEW)
    return max(times, default=None)


def _ran_since(checks: Sequence[Assertion], moment: datetime, now: datetime) -> bool:
    return (checked_at := _last_checked_at(checks, now)) is not None and checked_at >= moment


def _last_run(validation: HubValidation, now: datetime) -> str:
    checked_at = _last_checked_at(validation.checks, now)
    return f"{_quoted(validation.name)[:100]}, {_ago(checked_at, now) if checked_at else 'never evaluated'}"


def _stale(record: Record, since: datetime, now: datetime) -> str:
    """Name the validations that have not run since this time, or of one that has in part, its other checks."""
    stale: list[HubValidation] = []
    for validation in record.validations:
        older = [check for check in validation.checks if check.at and check.at < since]
        is_whole = older and len(older) == len(validation.checks)
        stale += [validation] if is_whole else [HubValidation(check.name, (check,)) for check in older]
    return f"These ran earlier: {_names([_last_run(each, now) for each in stale])}." if stale else ""


def _if_failing(other: SameName, rules: Rules) -> str:
    """Return a remark on a same-name table if it is known to be failing."""
    listed = () if isinstance(other.facts.assertions, Unanswered) else other.facts.assertions
    assertions = [each for each in listed if not _is_overtaken(each, other.record)]
    judgements = [
        *([judge_assertions(assertions, "", other.record)] if rules.assertions else []),
        *([judge_incidents(other.facts)] if rules.incidents else []),
    ]
    if isinstance(overall := _all_of(judgements), Unanswered) or overall[0]:
        return ""
    return f"{_quoted(other.name)}, whose name differs only in case, is failing. {overall[1]}"


def _red_upstream(tables: Sequence[RedTable]) -> str:
    """Name each table with its status and its path, as far as the paths were kept."""
    paths = [
        " -> ".join([f"{_quoted(each.path[0])} ({each.status})", *map(_quoted, each.path[1:])])
        for each in tables
        if each.path
    ]
    if unnamed := len(tables) - len(paths):
        paths.append(f"{'and ' if paths else ''}{unnamed:,} more")
    return f"Red upstream: {'; '.join(paths)}."


def _steps(count: int) -> str:
    return f"{count:,} step{'' if count == 1 else 's'}"


def _never_ran(record: Record) -> str:
    return f"Never ran: {_names(record.never_ran)}."


def _reason(judgement: Judgement) -> str:
    return judgement.reason if isinstance(judgement, Unanswered) else judgement[1]


def _all_of(judgements: Sequence[Judgement]) -> Judgement:
    """Combine judgements into one. A failure outweighs a missing answer, and that a pass."""
    answered = [each for each in judgements if not isinstance(each, Unanswered)]
    if failed := [reason for passed, reason in answered if not passed]:
        return False, " ".join(dict.fromkeys(failed))
    reasons = " ".join(dict.fromkeys(map(_reason, judgements)))
    return (True, reasons) if len(answered) == len(judgements) else Unanswered(reasons)


def _is_overtaken(assertion: Assertion, record: Record) -> bool:
    """Say whether this is the hub's own badge, which a catalog shows seconds late, and the standing is newer."""
    standing_at = _standing_behind(assertion, record)
    return bool(standing_at and assertion.at and assertion.at < standing_at)


def _standing_behind(assertion: Assertion, record: Record) -> datetime | None:
    """Return the time of the standing whose badge this is, if it is the badge of one of the record's assets."""
    times = (at for id, at in record.standing_at.items() if f"/{id}/" in assertion.hub_url)
    return max(times, default=None) if assertion.is_ours else None


def _finding(check: str, judgement: Judgement, remarks: Sequence[str], skip_unanswered: bool) -> Finding:
    reason = " ".join([_reason(judgement), *remarks])
    if isinstance(judgement, Unanswered):
        return Finding(check, "skipped" if skip_unanswered else "failed", reason, tuple(remarks))
    return Finding(check, "passed" if judgement[0] else "failed", reason, tuple(remarks))


def _failing(assertions: Sequence[Assertion]) -> list[Assertion]:
    return [each for each in assertions if each.status != "passed"]


def _names(names: Sequence[str]) -> str:
    more = f"; and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return "; ".join(_quoted(name).rstrip(".") for name in names[:MAX_NAMED]) + more


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_QUOTED_LENGTH else f"{text[:MAX_QUOTED_LENGTH]}…"


def _ago(moment: datetime, now: datetime) -> str:
    return f"{in_words(max(now - moment, timedelta()))} ago ({moment:%Y-%m-%d %H:%M} UTC)"
