"""Taking due deliveries out of the outbox, one parcel for each asset and purpose."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from integrations.connectors.base import Exporter, Publisher
from integrations.models import Delivery, DeliveryStatus, Placement, Purpose
from integrations.sync.turns import Turn
from tenants import bulk

# A round ends by waiting for its slowest batch, while the other threads stand idle.
BATCHES_FOR_EACH_THREAD = 3


@dataclass(eq=False)
class Parcel:
    deliveries: list[Delivery]  # oldest first
    placement: Placement
    # Each delivery is an event of its own. Otherwise the newest stands for them all.
    itemized: bool
    tried_before: bool

    @property
    def asset_id(self) -> UUID:
        return self.placement.asset_id

    @property
    def handle(self) -> Any:
        return self.deliveries[-1].handle

    @property
    def item_fields(self) -> dict[str, Any]:
        return {"memory": self.placement.memory, "tried_before": self.tried_before, "handle": self.handle}

    def part(self, deliveries: list[Delivery]) -> "Parcel":
        return Parcel(deliveries, self.placement, self.itemized, self.tried_before)

    def suspect_before(self, moment: datetime | None) -> bool:
        """Other work has got through since this first failed, so the fault is its own."""
        return moment is not None and any(
            each.suspect_since and each.suspect_since <= moment for each in self.deliveries
        )


def claim(turn: Turn) -> dict[Purpose, list[Parcel]] | None:
    """None if nothing is due. The attempt is counted before it is made, so that a crash cannot hide it."""
    now, connector = timezone.now(), turn.connector
    pending = turn.integration.deliveries.filter(status=DeliveryStatus.PENDING).defer("created_at", "snapshot")
    queue = pending.filter(due_at__lte=now).order_by("due_at", "id")
    # What has just happened does not wait behind a run's thousands of tables.
    due = list(queue.filter(run_id=None)[: _round_size(turn)]) if turn.run else []
    due = due or list(queue[: _round_size(turn)])
    if not due:
        return None
    keeps_history = isinstance(connector, Publisher) and connector.keeps_history
    may_overtake = isinstance(connector, Exporter) and not connector.waits_for_jobs
    asset_ids = bulk.among({delivery.asset_id for delivery in due})
    others = pending.filter(asset_id__in=asset_ids)
    groups: dict[tuple[UUID, Purpose], dict[UUID, Delivery]] = defaultdict(dict)
    for delivery in due:
        groups[delivery.asset_id, delivery.purpose][delivery.id] = delivery
    for delivery in others.filter(handle__isnull=False) if keeps_history else others:
        groups.get((delivery.asset_id, delivery.purpose), {}).setdefault(delivery.id, delivery)

    placements = {
        (each.asset_id, each.purpose): each for each in turn.integration.placements.filter(asset_id__in=asset_ids)
    }
    parcels: dict[Purpose, list[Parcel]] = defaultdict(list)
    held_back: list[Delivery] = []
    for (asset_id, purpose), group in groups.items():
        deliveries = sorted(group.values(), key=lambda delivery: delivery.id)
        if not (may_overtake and purpose == Purpose.METADATA):
            deliveries = _ready(deliveries, now, held_back)
        if deliveries:
            placement = placements.get((asset_id, purpose)) or Placement(
                integration_id=turn.integration.id, asset_id=asset_id, purpose=purpose
            )
            itemized = purpose == Purpose.PROFILE or (purpose == Purpose.BADGE and keeps_history)
            parcels[purpose].append(Parcel(deliveries, placement, itemized, any(each.attempts for each in deliveries)))

    fresh = [
        each.id for group in parcels.values() for parcel in group for each in parcel.deliveries if each.handle is None
    ]
    with turn.writing():
        bulk.update(held_back, ["due_at"])
        Delivery.objects.filter(id__in=bulk.among(fresh)).update(attempts=F("attempts") + 1)
    return parcels


def _round_size(turn: Turn) -> int:
    """A lane in trouble tries one batch, and ever smaller ones, in case their size is the trouble."""
    if failures := turn.lane.failures:
        return max(turn.connector.batch_size >> max(failures - 3, 0), 1)
    threads = turn.connector.batches_in_flight
    return turn.connector.batch_size * (threads * BATCHES_FOR_EACH_THREAD if threads > 1 else 1)


def _ready(deliveries: list[Delivery], now: datetime, held_back: list[Delivery]) -> list[Delivery]:
    """While the catalog works on one write to a table, newer ones wait behind it."""
    waiting = [delivery for delivery in deliveries if delivery.handle is not None]
    if not waiting:
        return deliveries
    if waiting[0].due_at <= now:
        return waiting
    for delivery in deliveries:
        delivery.due_at = waiting[0].due_at
    held_back += deliveries
    return []
