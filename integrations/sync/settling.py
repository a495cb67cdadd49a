"""Writing down what came of a round of deliveries."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from integrations.connectors.base import (
    CatalogError,
    Done,
    Forbidden,
    Location,
    Outcome,
    Rejected,
    Unmatched,
    Waiting,
)
from integrations.models import Delivery, DeliveryKind, DeliveryStatus, Placement, Purpose
from integrations.sync import backoff, linking, queueing, runs
from integrations.sync.dispatch import REFUSALS_TO_HOLD, STRIKES_TO_SPLIT, Dispatch
from integrations.sync.parcels import Parcel
from integrations.sync.turns import Turn
from tenants import bulk
from tenants.assets.models import DataAsset

DELIVERY_FIELDS = (
    "status", "due_at", "strikes", "suspect_since", "handle", "give_up_at", "may_land_until", "catalog_id", "error",
    "finished_at",
)  # fmt: skip
PLACEMENT_FIELDS = ("catalog_id", "memory", "delivered_at", "not_found", "refusal", "may_land_until")
# A batch that keeps breaking the catalog waits by itself, and the lane soon tries other work.
PAUSE_BEFORE_OTHER_WORK = timedelta(seconds=3)
WARNINGS_KEPT = 10
LATEST_LANDING = timedelta(minutes=5)  # after we stopped waiting for the reply


class Settlement:
    """Collects outcomes in memory; `commit` stores them in one transaction, with the lane's health."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.began_at = timezone.now()
        self.moves: dict[UUID, int] = {}
        self._deliveries: dict[UUID, Delivery] = {}
        self._placements: dict[UUID, Placement] = {}
        self._repeats: list[Delivery] = []
        self._retracted: list[Placement] = []
        self._found_at_last: list[UUID] = []
        self._exported: list[UUID] = []
        self._locations: dict[UUID, Location] = {}
        self._gone: set[UUID] = set()
        self._answered = self._accepted = False
        self._trouble: tuple[CatalogError, timedelta] | None = None

    @property
    def in_trouble(self) -> bool:
        return self._trouble is not None

    def note_moves(self, assets: Iterable[DataAsset]) -> None:
        """As they were read. One that moves during the round is not linked to the table that is found for it."""
        self.moves.update((asset.id, asset.moves) for asset in assets)

    def drop(self, parcel: Parcel) -> None:
        """There is nothing to send any more."""
        self._finish(parcel, parcel.deliveries, DeliveryStatus.SUPERSEDED)
        self._tally_skipped(parcel)
        self._forget_if_retracted(parcel)

    def postpone(self, parcel: Parcel, until: datetime) -> None:
        for delivery in self._touch(parcel.deliveries):
            delivery.due_at = until

    def may_land_late(self, parcels: Iterable[Parcel]) -> None:
        for parcel in parcels:
            if parcel.handle is None:  # asking after a job writes nothing
                parcel.placement.may_land_until = timezone.now() + LATEST_LANDING
                self._placements[parcel.placement.id] = parcel.placement
                for delivery in self._touch(parcel.deliveries):
                    delivery.may_land_until = parcel.placement.may_land_until

    def unplace(self, parcel: Parcel) -> None:
        """Nothing of its asset is in the catalog any more. It stays pending."""
        parcel.placement.catalog_id, parcel.placement.memory = "", {}
        self._placements[parcel.placement.id] = parcel.placement
        for delivery in self._touch(parcel.deliveries):
            delivery.handle = None

    def add(self, parcel: Parcel, outcome: Outcome, *, was_linked: bool = False) -> None:
        """`was_linked`: it went to an id from an earlier round, so if that is gone a search may find another."""
        self._placements[parcel.placement.id] = parcel.placement
        if outcome.memory is not None:
            parcel.placement.memory = outcome.memory
        match outcome:
            case Done():
                self._done(parcel, outcome)
            case Waiting():
                self._waiting(parcel, outcome)
            case Rejected():
                parcel.placement.refusal = self._undelivered(parcel, DeliveryStatus.FAILED, outcome.reason)
            case Unmatched():
                self._unmatched(parcel, outcome, was_linked)

    def add_failures(self, dispatch: Dispatch[Any]) -> bool:
        """Call this after adding its answers. Returns whether the round may go on."""
        self._answered |= bool(dispatch.answers)
        lane, stop = self.turn.lane, dispatch.stop
        for parcel, refusal in dispatch.refused:
            its_own_fault = self._accepted or parcel.suspect_before(lane.succeeded_at)
            if not its_own_fault and (stop or isinstance(refusal, Forbidden)):
                self._suspect(parcel, refusal, timedelta(0))
                stop = stop or refusal
            else:
                self.add(parcel, Rejected(str(refusal)))
                lane.refusals += not its_own_fault
        for parcel, fault in dispatch.faulted:
            strikes = 1 + max(delivery.strikes for delivery in parcel.deliveries)
            isolated = strikes >= STRIKES_TO_SPLIT
            self._suspect(parcel, fault, backoff.delay(strikes) if isolated else backoff.delay(1) * self._accepted)
            for delivery in parcel.deliveries:
                delivery.strikes = strikes
            if not (self._accepted or parcel.suspect_before(lane.succeeded_at)):
                self._trouble = fault, PAUSE_BEFORE_OTHER_WORK if isolated else timedelta.max
        if stop:
            self._trouble = stop, timedelta.max
        return self._trouble is None

    def store_so_far(self) -> None:
        """For a later step of the round that reads deliveries or placements."""
        with self.turn.writing():
            self._store_rows()

    def commit(self) -> bool:
        """Returns whether the lane may go on at once."""
        turn = self.turn
        with turn.writing():
            linking.store_locations(turn.integration, self._locations, self.moves, self._gone)
            self._store_rows()
            bulk.insert(self._repeats)
            if self._retracted:
                self._forget_retracted()
            if self._found_at_last:
                turn.integration.deliveries.filter(
                    asset_id__in=self._found_at_last,
                    status=DeliveryStatus.UNMATCHED,
                    kind__in=[DeliveryKind.RESULT, DeliveryKind.STANDING],
                ).update(status=DeliveryStatus.SUPERSEDED)
            if self._exported:
                turn.integration.deliveries.filter(
                    asset_id__in=self._exported,
                    status__in=[DeliveryStatus.UNMATCHED, DeliveryStatus.FAILED],
                    kind=DeliveryKind.METADATA,
                ).update(status=DeliveryStatus.SUPERSEDED)
                # The export may have made, or found, the table that a badge was waiting for.
                queueing.retry_unmatched(turn.integration, [id for id in self._exported if id in self._locations])
            self._record_health()
        return self._trouble is None

    def _forget_retracted(self) -> None:
        """An asset that took over a deleted one's `legacy_suite_id` writes to the very object that was removed."""
        integration = self.turn.integration
        Placement.objects.filter(id__in=[each.id for each in self._retracted]).delete()
        beside = integration.placements.filter(catalog_id__in={each.catalog_id for each in self._retracted} - {""})
        heirs = DataAsset.objects.filter(id__in=beside.values("asset_id")).exclude(legacy_suite_id="")
        if ids := list(heirs.values_list("id", flat=True)):
            queueing.queue_standings(integration, ids)

    def _store_rows(self) -> None:
        bulk.update(list(self._deliveries.values()), DELIVERY_FIELDS)
        store_placements(self._placements.values())

    def _record_health(self) -> None:
        lane, deliveries = self.turn.lane, self.turn.integration.deliveries
        since_success = Q(suspect_since__gt=lane.succeeded_at) if lane.succeeded_at else Q(suspect_since__isnull=False)
        if self._accepted:
            if lane.failures:  # the outage is over, and what waited by itself may have been its victim
                waiting = deliveries.filter(since_success, status=DeliveryStatus.PENDING, handle__isnull=True)
                waiting.exclude(id__in=self._deliveries).update(due_at=timezone.now())
            lane.succeeded_at, lane.refusals = timezone.now(), 0
            self.turn.recover()
        elif self._answered and not self._trouble:
            self.turn.recover()
        if self._trouble:
            self.turn.back_off(*self._trouble)
        if lane.held and lane.refusals:  # those refused on the way here were not to blame either
            queueing.send_again(self.turn.integration, deliveries.filter(since_success, status=DeliveryStatus.FAILED))
            lane.refusals = max(lane.refusals, REFUSALS_TO_HOLD)

    def _done(self, parcel: Parcel, done: Done) -> None:
        placement = parcel.placement
        self._accepted = True
        if not parcel.itemized:
            (self._exported if placement.purpose == Purpose.METADATA else self._found_at_last).append(parcel.asset_id)
            self._finish(parcel, parcel.deliveries[:-1], DeliveryStatus.SUPERSEDED)
            self._repeat_after_late_writes(parcel)
            placement.not_found = ""
        if done.location:
            self._locations[parcel.asset_id] = done.location
            placement.catalog_id, placement.not_found = done.location.id, done.location.note
        self._finish(parcel, parcel.deliveries if parcel.itemized else parcel.deliveries[-1:], DeliveryStatus.DELIVERED)
        placement.delivered_at, placement.refusal = timezone.now(), ""
        self._forget_if_retracted(parcel)
        if self._in_run(parcel):
            runs.tally_done(self.turn.journal, parcel.deliveries[-1].asset_name, done)
        else:
            for warning in done.warnings:
                self.turn.journal.warning(warning)
            # With no run to list them, they would be in the hub's own log alone.
            parcel.deliveries[-1].error = self.turn.journal.redact(" ".join(done.warnings[:WARNINGS_KEPT]))

    def _repeat_after_late_writes(self, parcel: Parcel) -> None:
        """The catalog cannot refuse an older status that lands on top of this one, so this one is sent again."""
        *older, newest = parcel.deliveries
        until = parcel.placement.may_land_until
        is_news = older or not newest.may_land_until  # else it is the very write that timed out, or the repeat
        if until and until > timezone.now() and is_news and newest.kind != DeliveryKind.RETRACT:
            of_asset = {"asset_id": newest.asset_id, "asset_name": newest.asset_name, "kind": DeliveryKind.STANDING}
            self._repeats.append(
                Delivery(integration=self.turn.integration, due_at=until, may_land_until=until, **of_asset)
            )

    def _waiting(self, parcel: Parcel, waiting: Waiting) -> None:
        now = timezone.now()
        self._accepted = True
        for delivery in self._touch(parcel.deliveries):
            if delivery.handle != waiting.handle or not delivery.give_up_at:
                delivery.give_up_at = now + waiting.give_up_after
            delivery.handle, delivery.due_at, delivery.error = waiting.handle, self.began_at + waiting.ask_again_in, ""
            if now > delivery.give_up_at:
                delivery.handle, delivery.error = None, "The catalog did not finish in time, so it is sent again."

    def _unmatched(self, parcel: Parcel, unmatched: Unmatched, was_linked: bool) -> None:
        if any(delivery.kind == DeliveryKind.RETRACT for delivery in parcel.deliveries):
            self.drop(parcel)
            return
        if unmatched.gone:
            self._gone.add(parcel.asset_id)
        if unmatched.gone and was_linked:
            for delivery in self._touch(parcel.deliveries):
                delivery.handle = None
        elif was_linked:  # a confirmed link would be taken to have overtaken `not_found`
            parcel.placement.refusal = self._undelivered(parcel, DeliveryStatus.UNMATCHED, unmatched.reason)
        else:
            parcel.placement.not_found = self._undelivered(parcel, DeliveryStatus.UNMATCHED, unmatched.reason)

    def _undelivered(self, parcel: Parcel, status: DeliveryStatus, reason: str) -> str:
        reason = self.turn.journal.redact(reason)
        self._finish(parcel, parcel.deliveries, status, reason)
        for delivery in parcel.deliveries:
            delivery.suspect_since = delivery.suspect_since or self.began_at
        message = f"{parcel.deliveries[-1].asset_name}: {reason}"
        self._tally_skipped(parcel)
        if not self._in_run(parcel):
            self.turn.journal.debug(message)
        elif status == DeliveryStatus.FAILED:
            runs.note_error(self.turn.journal, message)
        else:
            self.turn.journal.warning(message)
        return reason

    def _suspect(self, parcel: Parcel, error: CatalogError, wait: timedelta) -> None:
        """It stays pending, behind whatever else is due."""
        for delivery in self._touch(parcel.deliveries):
            delivery.due_at, delivery.error = timezone.now() + wait, self.turn.journal.redact(str(error))
            delivery.suspect_since = delivery.suspect_since or self.began_at

    def _finish(self, parcel: Parcel, deliveries: list[Delivery], status: DeliveryStatus, error: str = "") -> None:
        now = timezone.now()
        self.turn.journal.count(f"deliveries_{status}", len(deliveries))
        for delivery in self._touch(deliveries):
            delivery.status, delivery.error, delivery.finished_at = status, error, now
            delivery.handle, delivery.give_up_at, delivery.catalog_id = None, None, parcel.placement.catalog_id
            if not error:
                delivery.suspect_since = None

    def _in_run(self, parcel: Parcel) -> bool:
        run = self.turn.run
        return run is not None and any(delivery.run_id == run.id for delivery in parcel.deliveries)

    def _tally_skipped(self, parcel: Parcel) -> None:
        if self.turn.run and self._in_run(parcel):
            runs.tally(self.turn.run, skipped=1)

    def _forget_if_retracted(self, parcel: Parcel) -> None:
        if parcel.deliveries[-1].kind == DeliveryKind.RETRACT:
            self._retracted.append(parcel.placement)

    def _touch(self, deliveries: list[Delivery]) -> list[Delivery]:
        self._deliveries.update((delivery.id, delivery) for delivery in deliveries)
        return deliveries


def store_placements(placements: Iterable[Placement]) -> None:
    bulk.upsert(list(placements), PLACEMENT_FIELDS)
