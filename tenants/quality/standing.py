"""Changes and stores the standing of a batch of locked assets. `by_hand` has what a person may ask for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import map_reduce

from tenants import bulk
from tenants.actors import current_actor
from tenants.assets.models import DataAsset
from tenants.quality import capacity, due, judging, merging, shares, verdict
from tenants.quality.check_history import (
    Check,
    CheckHistory,
    CheckId,
    badness,
    connection_of,
    id_of,
    to_micros,
)
from tenants.quality.models import EventType, Retirement, Validation, ValidationKey, ValidationResult, Waiver
from tenants.quality.notices import Notices
from tenants.quality.readers.values import listing
from tenants.quality.shares import Share
from tenants.quality.signals import results_recorded, standing_changed
from tenants.quality.summary import Summary
from tenants.quality.validations import Validations

MILLISECOND = timedelta(milliseconds=1)
SUMMARY_FIELDS = (*Summary._fields, "status_since", "checked_at", "standing_at", "newest_result_id")


def _shown(history: CheckHistory) -> list[tuple[str, int, str]]:
    """Return what a reader of the standing could see change."""
    return [(check["key"], check["at"], check["status"]) for check in history.present()]


def lock_for_standing(asset_ids: Iterable[UUID]) -> dict[UUID, DataAsset]:
    return DataAsset.objects.only("name", "datasource_id", "env", *SUMMARY_FIELDS).lock(asset_ids)


def whole_milliseconds(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


class Standings:
    """Makes changes in memory, and stores them all in a fixed number of statements on `save`.

    Every change goes through `_changing`, so no failure can stop counting without a word in `notices`. With `only`,
    which names all the validations that may change, the assets' others are never loaded.
    """

    def __init__(self, locked: Mapping[UUID, DataAsset], only: Collection[ValidationKey] | None = None) -> None:
        self.assets = locked
        self.notices = Notices()
        self.validations = Validations(locked, only)
        self._to_judge: set[UUID] = set()
        self._shown_before: dict[Validation, object] = {}
        self._new_results: dict[UUID, list[ValidationResult]] = defaultdict(list)
        self._with_new_runs: set[UUID] = set()

    @classmethod
    def in_batches(
        cls, locked: Mapping[UUID, DataAsset], only: Iterable[ValidationKey] | None = None
    ) -> Iterator[Self]:
        """Yield the standings of these assets in order, as many at a time as fit in memory. Save each in its turn."""
        keys = map_reduce(only or (), lambda key: key[0])

        def named(ids: Iterable[UUID]) -> list[ValidationKey]:
            return [key for id in ids for key in keys.get(id, ())]

        def rows(ids: list[UUID]) -> QuerySet[Validation]:
            return Validation.objects.of_assets(ids) if only is None else Validation.objects.with_keys(named(ids))

        for ids in capacity.batches(locked, lambda id: [id], rows):
            yield cls({id: locked[id] for id in ids}, None if only is None else named(ids))

    def checks(self, asset_id: UUID, validation: str) -> list[Check]:
        found = self.validations.find(asset_id, validation)
        return found.checks if found else []

    def add(self, results: Sequence[ValidationResult], runs: Sequence[merging.Run]) -> str:
        """Merge the runs of one validation that came together. Return why they do not count, if they do not."""
        asset, validation = self.assets[results[0].asset_id], results[0].validation
        self._new_results[asset.id] += [each for each, run in zip(results, runs, strict=True) if run.is_new and run.ran]
        self._with_new_runs.update(asset.id for run in runs if run.is_new)
        newest = max(runs, key=lambda run: run.at)
        explicit = {key for run in runs for key in run.retired}
        named = any(run.absence == merging.Absence.REMOVES_EVERYTHING for run in runs)

        with self._changing(asset, validation) as (history, removed):
            unproven = merging.merge(history, runs)
        sender = f"The run {newest.id}, sent by {current_actor().name},"
        if listed := [check for check in removed if check["key"] in explicit]:
            self.notices.retired(asset, validation, listed, f"{sender} lists it as retired.")
        # Under a default name, passes come and go as different checks files take turns, and that is no news.
        if left_out := [
            each for each in removed if each["key"] not in explicit and (named or each["status"] in verdict.TROUBLE)
        ]:
            self.notices.retired(asset, validation, left_out, f"{sender} is a full one and leaves it out.")
        kept = [check for check in history.present() if id_of(check) in unproven] if unproven else []
        for why, checks in map_reduce(kept, lambda check: unproven[id_of(check)]).items():
            self.notices.left_standing(asset, validation, checks, why)
        return merging.why_it_does_not_count(history, runs)

    def retire(
        self,
        asset_id: UUID,
        validation: str,
        keys: Collection[str] | None,
        at: datetime,
        cause: str,
        connection: str | None = None,
    ) -> list[Check]:
        """Remove these checks, or all, on one connection or on all, and return those that were counting.

        `cause` says who or what did it. It is empty only for an error whose subject has now run properly.
        """
        asset = self.assets[asset_id]
        with self._changing(asset, validation) as (history, removed):
            if keys is None:
                history.keep_only((), to_micros(at), connection)
            else:
                history.retire(keys, to_micros(at), connection)
        if cause:
            self.notices.retired(asset, validation, removed, cause)
        return removed

    def retire_these(self, asset_id: UUID, validation: str, checks: Sequence[Check], at: datetime, cause: str) -> None:
        """Remove these present checks, each on its own connection alone."""
        for connection, some in map_reduce(checks, connection_of).items():
            self.retire(asset_id, validation, [check["key"] for check in some], at, cause, connection)

    def undo(self, retirement: Retirement) -> list[Check]:
        """Take back a person's retirement, and return the checks that count again."""
        before, at = CheckHistory(retirement.history_before), to_micros(retirement.at)
        with self._changing(self.assets[retirement.asset_id], retirement.validation) as (history, _):
            return history.undo_removal(before, retirement.keys, at, retirement.connection)

    def take_over(self, source_id: UUID, target_id: UUID, cause: str) -> None:
        """Add the standing of an asset that is being merged. Where both have a check, its newer outcome counts."""
        source, target = self.assets[source_id], self.assets[target_id]
        trouble = self._trouble(source_id) | self._trouble(target_id)
        for name, validation in self.validations[source_id].items():
            with self._changing(target, name) as (history, _):
                history.take_over(validation.history)
            kept = self.validations[target_id][name]
            kept.valid_for = kept.valid_for or validation.valid_for
        if source.checked_at and (target.checked_at is None or source.checked_at > target.checked_at):
            target.checked_at, target.newest_result_id = source.checked_at, source.newest_result_id
        if times := [each.standing_at for each in (source, target) if each.standing_at]:
            target.standing_at = max(times) + MILLISECOND  # No run of either tells all that the two add up to.
        self.judge_again([target_id])

        ended = sorted({f"{name}: {key}" for name, (key, _) in trouble - self._trouble(target_id)})
        passed = f" These had failed on one, and passed later on the other: {listing(ended)}." if ended else ""
        self.notices.event(target, EventType.MERGED, f"{source} is now part of this asset. {cause}{passed}")

    def judge_again(self, asset_ids: Iterable[UUID]) -> None:
        """Have `save` judge these assets although their checks are the same, as time has passed or terms changed."""
        self._to_judge.update(asset_ids)

    def save(self) -> bool:
        """Write what differs, with its events, and announce it. Return whether any standing changed."""
        changed = self._store_changes()
        # Those who hear of a change may load the standings again.
        self._shown_before.clear()
        self.validations.release()
        self.notices.save()

        if results := [result for each in self._new_results.values() for result in each]:
            results_recorded.send(ValidationResult, results=results)
        if without_a_result := [id for id in changed if not self._new_results[id] and self.assets[id].standing_at]:
            standing_changed.send(Validation, asset_ids=without_a_result)
        return bool(changed)

    def _store_changes(self) -> set[UUID]:
        """Store the validations and summaries, and return the assets whose standing changed."""
        changed = {id for id, results in self._new_results.items() if results}
        changed |= {each.asset_id for each, shown in self._shown_before.items() if _shown(each.history) != shown}
        rewritten = [each for each in self._shown_before if each.history.is_changed]
        to_judge = changed | self._to_judge | {each.asset_id for each in rewritten}
        return changed | self._update_summaries(to_judge, rewritten)

    @contextmanager
    def _changing(self, asset: DataAsset, name: str) -> Iterator[tuple[CheckHistory, list[Check]]]:
        """Yield a validation's history, and a list that afterwards has the checks that the block removed."""
        validation = self.validations.find_or_add(asset.id, name)
        if validation not in self._shown_before:
            self._shown_before[validation] = _shown(validation.history)
        before, removed = validation.checks, list[Check]()

        yield validation.history, removed

        after = {id_of(check): check for check in validation.checks}
        known_before, replaced = {id_of(check) for check in before}, []
        # A check that had no connection may just have been taken over by one.
        arrived = {key: check for (key, connection), check in after.items() if (key, connection) not in known_before}
        for old in before:
            new = after.get(id_of(old)) or (None if "connection" in old else arrived.get(old["key"]))
            if new is None or (new["status"] == "skipped" != old["status"]):
                removed.append(old)
            elif badness(new) < badness(old) and old.get("slice", new.get("slice")) != new.get("slice"):
                replaced.append(old)
        if replaced:
            self.notices.replaced(asset, name, replaced)

    def _trouble(self, asset_id: UUID) -> set[tuple[str, CheckId]]:
        checks = ((name, check) for name, each in self.validations[asset_id].items() for check in each.checks)
        return {(name, id_of(check)) for name, check in checks if check["status"] in verdict.TROUBLE}

    def _update_summaries(self, asset_ids: set[UUID], rewritten: Sequence[Validation]) -> set[UUID]:
        """Judge these assets, store their summaries and their next reviews, and return those whose summary changed."""
        if not asset_ids:
            return set()
        now, changed, due_at = timezone.now(), set(), {}
        terms = self._without_ended_waivers(judging.load_terms(asset_ids), now)
        for id, its_shares in self.validations.save(terms, rewritten, now).items():
            asset, was_red = self.assets[id], self.assets[id].status in verdict.FAILING
            if self._update_summary(asset, its_shares):
                changed.add(id)
            # To refuse the result that turns a table red would leave it green.
            if id in self._with_new_runs and (was_red or asset.status not in verdict.FAILING):
                capacity.require_room(asset, {name: each.size for name, each in its_shares.items()})
            if at := shares.next_change(its_shares.values(), terms[id]):
                due_at[id] = at
        bulk.update([self.assets[id] for id in asset_ids], SUMMARY_FIELDS)
        due.schedule(due_at)
        return changed

    def _without_ended_waivers(self, terms: dict[UUID, verdict.Terms], now: datetime) -> dict[UUID, verdict.Terms]:
        """Record the end of each waiver whose time has come, and return the terms without those."""
        if ended := [waiver.id for each in terms.values() for waiver in each.waivers if waiver.until <= now]:
            waivers = Waiver.objects.filter(id__in=ended)
            for waiver in waivers:
                self.notices.waiver_ended(self.assets[waiver.asset_id], waiver, "Its time is up.")
                its_terms = terms[waiver.asset_id]
                terms[waiver.asset_id] = replace(its_terms, waivers=[w for w in its_terms.waivers if w.until > now])
            waivers.update(is_over=True)
        return terms

    def _update_summary(self, asset: DataAsset, by_validation: Mapping[str, Share]) -> bool:
        """Set the asset's status and times, note an event if its status changed, and return whether anything did.

        `standing_at` is the time of the one event that shows the standing in a catalog with history. That is the
        newest run if it names all the trouble there is, and otherwise a further event, later than any before it.
        The time is fixed here, under the lock, so that a resend is the same event.
        """
        before, after = Summary.stored_on(asset), Summary.of(by_validation.values())
        after.store_on(asset)
        asset.status_since = shares.status_since(by_validation.values(), after.status)
        runs = sorted(self._new_results[asset.id], key=lambda result: result.finished_at)
        if runs and (asset.checked_at is None or runs[-1].finished_at >= asset.checked_at):
            asset.checked_at, asset.newest_result_id = runs[-1].finished_at, runs[-1].id
        times = [whole_milliseconds(result.finished_at) for result in runs[-2:]]
        if times and (asset.standing_at is None or times[-1] >= asset.standing_at):
            tied = times[-1] == asset.standing_at or times.count(times[-1]) > 1
            tells_all = after.is_told_by(runs[-1].validation, runs[-1].checks)
            asset.standing_at = times[-1] if tells_all and not tied else times[-1] + MILLISECOND
        elif asset.standing_at and after != before:
            asset.standing_at += MILLISECOND
        if (after.status, after.has_lapsed) != (before.status, before.has_lapsed):
            self.notices.status_changed(asset, before, after, by_validation, runs[-1].validation if runs else "")
        return after != before
