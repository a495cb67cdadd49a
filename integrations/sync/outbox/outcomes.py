"""Records what came of sending: each delivery's status, its placement, and the lane's health."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from integrations.connectors.base import CatalogError, Done, Outcome, Rejected, Unmatched, Waiting
from integrations.models import Delivery, DeliveryKind, DeliveryStatus, Placement, SyncRun
from integrations.sync import retry_policy
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.batches import BatchSender
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.links import LinkChanges
from integrations.sync.worker import runs
from integrations.sync.worker.turn import Turn
from tenants import bulk

DELIVERY_FIELDS = (
    "status", "due_at", "server_errors", "unattributed_since", "handle", "give_up_at", "catalog_id", "error",
    "finished_at",
)  # fmt: skip
PLACEMENT_FIELDS = (
    "catalog_id",
    "memory",
    "delivered_at",
    "not_found",
    "refusal",
    "in_doubt_until",
    "taken_back",
    "verify_at",
)
WARNINGS_KEPT = 10


class OutcomeRecorder:
    """Collects outcomes in memory, and stores them all in the one transaction of `commit`."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.links = LinkChanges(turn.integration)
        self.delivered: list[DeliveryGroup] = []
        self.dropped: list[DeliveryGroup] = []
        self._began_at = timezone.now()
        self._deliveries: dict[UUID, Delivery] = {}
        self._placements: dict[UUID, Placement] = {}
        # The catalog answered something, and it even took a write.
        self._answered = self._accepted = False
        # The error after which the lane backs off, and its longest wait.
        self._lane_error: tuple[CatalogError, timedelta] | None = None

    @property
    def lane_may_go_on(self) -> bool:
        return self._lane_error is None

    def record(self, group: DeliveryGroup, outcome: Outcome, *, was_linked: bool = False) -> None:
        """Record the connector's answer for one group.

        `was_linked` says that it went to an id that was known before, so a search may find another if that is gone.
        """
        self._placements[group.placement.id] = group.placement
        if outcome.memory is not None:
            group.placement.memory = outcome.memory
        match outcome:
            case Done():
                self._done(group, outcome)
            case Waiting():
                self._waiting(group, outcome)
            case Rejected():
                group.placement.refusal = self._undelivered(group, DeliveryStatus.FAILED, outcome.reason)
            case Unmatched():
                self._unmatched(group, outcome, was_linked)

    def record_failures(self, sender: BatchSender[Any]) -> None:
        """Record the errors that a sender met. Record its answers first, since they show who is to blame."""
        self._answered |= bool(sender.answers)
        stop = sender.stop
        for group, refusal in sender.refused:
            to_blame = self.is_to_blame(group)
            if retry_policy.refusal_fails_the_item(refusal, to_blame=to_blame, lane_is_stopping=bool(stop)):
                self.record(group, Rejected(str(refusal)))
                self.turn.lane.refusals += not to_blame
            else:
                self._retry_later(group, refusal, timedelta(0))
                stop = stop or refusal
        for group, fault in sender.faulted:
            server_errors = group.server_errors + 1
            waits = retry_policy.waits_after_server_error(
                server_errors, to_blame=self.is_to_blame(group), others_accepted=self._accepted
            )
            self._retry_later(group, fault, waits.item)
            for delivery in group.deliveries:
                delivery.server_errors = server_errors
            if waits.lane_at_most is not None:
                self._lane_error = fault, waits.lane_at_most
        if stop:
            self._lane_error = stop, timedelta.max

    def drop(self, group: DeliveryGroup) -> None:
        """Record that the group has nothing to send any more."""
        self.dropped.append(group)
        self._finish(group, group.deliveries, DeliveryStatus.SUPERSEDED)
        if self._run_of(group):
            self.turn.report.count(skipped=1)

    def is_to_blame(self, group: DeliveryGroup) -> bool:
        return retry_policy.is_to_blame(group.unattributed_since, self.turn.lane.succeeded_at, self._accepted)

    def start_afresh(self, group: DeliveryGroup) -> None:
        """Keep only the group's newest delivery, and have it start again from its first step when it is next due.

        Otherwise each later run would add a delivery, which would wait behind the handle of this one.
        """
        [newest] = self._changing([group.newest])
        newest.unattributed_since, newest.handle, newest.give_up_at = group.unattributed_since, None, None
        self._finish(group, group.deliveries[:-1], DeliveryStatus.SUPERSEDED)

    def postpone(self, group: DeliveryGroup, until: datetime) -> None:
        for delivery in self._changing(group.deliveries):
            delivery.due_at = until

    def include(self, group: DeliveryGroup) -> None:
        """Store the group's deliveries and placement too, which the caller has changed."""
        self._placements[group.placement.id] = group.placement
        self._changing(group.deliveries)

    def store_so_far(self) -> None:
        """Store the deliveries and placements now, for a later step that reads them from the database."""
        with self.turn.writing():
            self._store_rows()

    def commit(self, *follow_ups: Callable[["OutcomeRecorder"], None]) -> None:
        """Store everything, and call each of `follow_ups` with this recorder in the same transaction."""
        with self.turn.writing():
            self.links.store()
            self._store_rows()
            for follow_up in follow_ups:
                follow_up(self)
            self._record_health()

    def _store_rows(self) -> None:
        bulk.update(list(self._deliveries.values()), DELIVERY_FIELDS)
        store_placements(self._placements.values())

    def _record_health(self) -> None:
        turn, lane = self.turn, self.turn.lane
        since = Q(unattributed_since__gt=lane.succeeded_at) if lane.succeeded_at else ~Q(unattributed_since=None)
        unattributed = turn.integration.deliveries.filter(since)
        if self._accepted:
            if lane.failures:  # The outage is over, and what was backing off by itself may have been its victim.
                waiting = unattributed.filter(status=DeliveryStatus.PENDING, handle__isnull=True)
                waiting.exclude(id__in=self._deliveries).update(due_at=timezone.now())
            lane.succeeded_at, lane.refusals = timezone.now(), 0
            turn.recover()
        elif self._answered and not self._lane_error:
            turn.recover()
        if self._lane_error:
            turn.back_off(*self._lane_error)
        if lane.held and lane.refusals:  # The items that were refused before the hold were not to blame either.
            enqueue.send_again(turn.integration, unattributed.filter(status=DeliveryStatus.FAILED))
            lane.refusals = max(lane.refusals, retry_policy.REFUSALS_TO_HOLD)

    def _done(self, group: DeliveryGroup, done: Done) -> None:
        placement = group.placement
        self._accepted = True
        self.delivered.append(group)
        if not group.itemized:
            self._finish(group, group.deliveries[:-1], DeliveryStatus.SUPERSEDED)
            placement.not_found = ""
        if done.location:
            self.links.found[group.asset_id] = done.location
            placement.catalog_id, placement.not_found = done.location.id, done.location.note
        self._finish(group, group.deliveries if group.itemized else [group.newest], DeliveryStatus.DELIVERED)
        placement.delivered_at, placement.refusal, placement.taken_back = timezone.now(), "", group.takes_back
        if done.queued or placement.in_doubt_until or placement.finding or placement.verify_at:
            placement.verify_at = placement.delivered_at + retry_policy.INDEX_LAG

        for warning in done.warnings:
            self.turn.log.warning(warning)
        if self._run_of(group):
            self.turn.report.done(group.newest.asset_name, done)
        else:  # With no run to list the warnings, only the hub's own log would have them.
            group.newest.error = self.turn.redact(" ".join(done.warnings[:WARNINGS_KEPT]))

    def _waiting(self, group: DeliveryGroup, waiting: Waiting) -> None:
        now = timezone.now()
        self._accepted = True
        for delivery in self._changing(group.deliveries):
            if delivery.handle != waiting.handle or not delivery.give_up_at:
                delivery.give_up_at = now + waiting.give_up_after
            delivery.handle, delivery.due_at, delivery.error = waiting.handle, self._began_at + waiting.ask_again_in, ""
            if now > delivery.give_up_at:
                delivery.handle, delivery.error = None, "The catalog did not finish in time, so it is sent again."

    def _unmatched(self, group: DeliveryGroup, unmatched: Unmatched, was_linked: bool) -> None:
        if any(delivery.kind == DeliveryKind.RETRACT for delivery in group.deliveries):
            self.drop(group)
            return
        if unmatched.gone:
            self.links.gone.add(group.asset_id)
        if unmatched.gone and was_linked:  # It stays pending, and the table is looked for again.
            for delivery in self._changing(group.deliveries):
                delivery.handle = None
        elif was_linked:  # A confirmed link would be taken to be newer than `not_found`, and hide it.
            group.placement.refusal = self._undelivered(group, DeliveryStatus.UNMATCHED, unmatched.reason)
        else:
            group.placement.not_found = self._undelivered(group, DeliveryStatus.UNMATCHED, unmatched.reason)

    def _undelivered(self, group: DeliveryGroup, status: DeliveryStatus, reason: str) -> str:
        """End the group's deliveries as failed or unmatched, and return the reason with its secrets masked."""
        log, reason = self.turn.log, self.turn.redact(reason)
        self._finish(group, group.deliveries, status, reason)
        for delivery in group.deliveries:
            delivery.unattributed_since = delivery.unattributed_since or self._began_at

        message = f"{group.newest.asset_name}: {reason}"
        if run := self._run_of(group):
            self.turn.report.count(skipped=1)
            if status == DeliveryStatus.FAILED:
                runs.note_error(run, log, message)
            else:
                log.warning(message)
        else:
            log.debug(message)
        return reason

    def _retry_later(self, group: DeliveryGroup, error: CatalogError, wait: timedelta) -> None:
        """Leave the group pending, behind whatever else is due."""
        for delivery in self._changing(group.deliveries):
            delivery.due_at, delivery.error = timezone.now() + wait, self.turn.redact(str(error))
            delivery.unattributed_since = delivery.unattributed_since or self._began_at

    def _finish(
        self, group: DeliveryGroup, deliveries: list[Delivery], status: DeliveryStatus, error: str = ""
    ) -> None:
        now = timezone.now()
        self.turn.log.count(f"deliveries_{status}", len(deliveries))
        for delivery in self._changing(deliveries):
            delivery.status, delivery.error, delivery.finished_at = status, error, now
            delivery.handle, delivery.give_up_at, delivery.catalog_id = None, None, group.placement.catalog_id
            if not error:
                delivery.unattributed_since = None

    def _run_of(self, group: DeliveryGroup) -> SyncRun | None:
        """Return the turn's run if it queued any of the group's deliveries."""
        run = self.turn.run
        return run if run and any(delivery.run_id == run.id for delivery in group.deliveries) else None

    def _changing(self, deliveries: list[Delivery]) -> list[Delivery]:
        """Mark the deliveries to be stored, and return them."""
        self._deliveries.update((delivery.id, delivery) for delivery in deliveries)
        return deliveries


def store_placements(placements: Iterable[Placement]) -> None:
    bulk.upsert(list(placements), PLACEMENT_FIELDS)
