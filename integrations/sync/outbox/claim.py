"""Takes due deliveries out of the outbox, in one group for each asset and purpose."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from integrations.connectors.base import Exporter, Publisher
from integrations.models import Delivery, DeliveryStatus, Placement, Purpose
from integrations.sync import retry_policy
from integrations.sync.outbox.load import first_that_fit
from integrations.sync.worker.turn import Turn
from tenants import bulk


@dataclass(eq=False)
class DeliveryGroup:
    """The deliveries of one asset and purpose, which go to the connector as one item."""

    deliveries: list[Delivery]  # The oldest is first.
    placement: Placement
    # Each delivery is an event of its own. Otherwise the newest stands for them all.
    itemized: bool
    tried_before: bool
    size: int = 0  # The stored bytes of what is loaded to send it.
    takes_back: bool = False  # The asset has no standing, so the write removes its badge.

    @property
    def asset_id(self) -> UUID:
        return self.placement.asset_id

    @property
    def newest(self) -> Delivery:
        return self.deliveries[-1]

    @property
    def handle(self) -> Any:
        """The handle of the catalog's job that the group waits for, or None if it has yet to be sent."""
        return self.newest.handle

    @property
    def item_fields(self) -> dict[str, Any]:
        """The fields that every kind of `Item` has, but for its table."""
        return {"memory": self.placement.memory, "tried_before": self.tried_before, "handle": self.handle}

    @property
    def server_errors(self) -> int:
        return max(delivery.server_errors for delivery in self.deliveries)

    @property
    def unattributed_since(self) -> datetime | None:
        return min(filter(None, (delivery.unattributed_since for delivery in self.deliveries)), default=None)

    def halves(self) -> list["DeliveryGroup"]:
        """Return the group as two, or none if its deliveries cannot be sent apart."""
        middle = len(self.deliveries) // 2
        parts = (self.deliveries[:middle], self.deliveries[middle:]) if self.itemized and middle else ()
        return [replace(self, deliveries=part) for part in parts]


def claim(turn: Turn) -> dict[Purpose, list[DeliveryGroup]] | None:
    """Return the next groups to send, by purpose, or None if nothing is due.

    The attempt is counted before it is made, so that a crash cannot hide that the catalog may have applied it.
    """
    now, connector = timezone.now(), turn.connector
    pending = turn.integration.deliveries.filter(status=DeliveryStatus.PENDING).defer("created_at", "snapshot")
    if not (due := _next_due(turn, pending, now)):
        return None
    keeps_history = isinstance(connector, Publisher) and connector.keeps_history
    sizes = first_that_fit(due, with_results=keeps_history, badges_in_slices=goes_in_slices(connector))
    due = list(sizes)
    exports_may_overtake = isinstance(connector, Exporter) and not connector.waits_for_jobs

    asset_ids = bulk.among({delivery.asset_id for delivery in due})
    # Where only the newest delivery counts, it must be in the group even if it is not due yet.
    related = pending.filter(asset_id__in=asset_ids, **({"handle__isnull": False} if keeps_history else {}))
    placements = {
        (each.asset_id, each.purpose): each for each in turn.integration.placements.filter(asset_id__in=asset_ids)
    }
    groups: dict[Purpose, list[DeliveryGroup]] = defaultdict(list)
    postponed: list[Delivery] = []
    for (asset_id, purpose), deliveries in _by_asset_and_purpose(due, related).items():
        if not (exports_may_overtake and purpose == Purpose.METADATA):
            deliveries = _not_behind_a_job(deliveries, now, postponed)
        if deliveries:
            placement = placements.get((asset_id, purpose)) or bulk.new(
                Placement, integration_id=turn.integration.id, asset_id=asset_id, purpose=purpose
            )
            itemized = purpose == Purpose.PROFILE or (purpose == Purpose.BADGE and keeps_history)
            tried_before = any(each.attempts for each in deliveries)
            size = sum(sizes.get(each, 0) for each in deliveries)
            groups[purpose].append(DeliveryGroup(deliveries, placement, itemized, tried_before, size))

    claimed = (each for some in groups.values() for group in some for each in group.deliveries)
    attempted = bulk.among(each.id for each in claimed if each.handle is None)
    with turn.writing():
        bulk.update(postponed, ["due_at"])
        Delivery.objects.filter(id__in=attempted).update(attempts=F("attempts") + 1)
    return groups


def goes_in_slices(connector: object) -> bool:
    """Say whether a claim's badges are loaded and sent a part at a time. Assets that share a table cannot be."""
    return isinstance(connector, Publisher) and not connector.one_status_per_table


def _next_due(turn: Turn, pending: QuerySet[Delivery], now: datetime) -> list[Delivery]:
    """Return the deliveries that have been due longest. A fresh result goes before a run's thousands of tables."""
    size = retry_policy.claim_size(turn.connector.batch_size, turn.connector.batches_in_flight, turn.lane.failures)
    due = pending.filter(due_at__lte=now).order_by("due_at", "id")
    return (list(due.filter(run_id=None)[:size]) if turn.run else []) or list(due[:size])


def _by_asset_and_purpose(
    due: list[Delivery], related: QuerySet[Delivery]
) -> dict[tuple[UUID, Purpose], list[Delivery]]:
    """Group the due deliveries, oldest first, each with those of `related` that have its asset and purpose."""
    groups: dict[tuple[UUID, Purpose], dict[UUID, Delivery]] = defaultdict(dict)
    for delivery in due:
        groups[delivery.asset_id, delivery.purpose][delivery.id] = delivery
    for delivery in related:
        groups.get((delivery.asset_id, delivery.purpose), {}).setdefault(delivery.id, delivery)
    return {key: [by_id[id] for id in sorted(by_id)] for key, by_id in groups.items()}


def _not_behind_a_job(deliveries: list[Delivery], now: datetime, postponed: list[Delivery]) -> list[Delivery]:
    """Return the deliveries that may go now. While the catalog works on one write, newer ones wait behind it.

    If it is too soon to ask after that job, all of them are added to `postponed`.
    """
    waiting = [delivery for delivery in deliveries if delivery.handle is not None]
    if not waiting:
        return deliveries
    if waiting[0].due_at <= now:
        return waiting
    for delivery in deliveries:
        delivery.due_at = waiting[0].due_at
    postponed += deliveries
    return []
