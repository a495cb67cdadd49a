"""Reads one page of badges back, and stores what was found."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from integrations.connection.tables import tables_of
from integrations.connectors.base import Publisher, Reading, Taken, Unreadable, Update, Verifier
from integrations.models import CatalogIntegration, DeliveryKind, DeliveryStatus, Finding, Placement, Purpose
from integrations.sync import retry_policy
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.load import first_standings_that_fit
from integrations.sync.publish.payloads import load_runs, load_standings
from integrations.sync.publish.shared_tables import SharedTables
from integrations.sync.verify import drift
from integrations.sync.worker.turn import Turn
from tenants import bulk
from tenants.assets.models import DataAsset

BADGE_KINDS = (DeliveryKind.RESULT, DeliveryKind.STANDING, DeliveryKind.RETRACT)
STORED_FIELDS = (
    "memory", "taken_back", "in_doubt_until", "verify_at", "verified_at", "finding", "finding_note", "repairs",
    "repaired_at",
)  # fmt: skip


class BadgePage:
    """The first of some placements whose standings fit in memory together, with what the catalog shows for them.

    Making one sends the requests. `judge` and `store` then belong in one transaction.
    """

    def __init__(self, turn: Turn, candidates: QuerySet[Placement]) -> None:
        self.turn, self.integration, self.began_at = turn, turn.integration, timezone.now()
        verifier = turn.connector.as_a(Verifier)
        self.placements = first_standings_that_fit(list(candidates[: verifier.badges_at_a_time]))
        self._busy: set[UUID] = set()
        self.updates = self._updates_for(self._settled(self.placements))
        found = verifier.read_badges(list(self.updates.values())) if self.updates else []
        self.readings: dict[UUID, Reading | Unreadable | Taken] = dict(zip(self.updates, found, strict=True))
        self.judgements: dict[UUID, drift.Judgement] = {}  # Like `updates` and `readings`, these are by asset.

    def judge(self) -> None:
        """Lock the placements, and judge each badge that nothing has been written to or queued for meanwhile."""
        page = Placement.objects.filter(id__in=bulk.among(each.id for each in self.placements))
        self._locked = list(page.order_by("catalog_id").select_for_update(no_key=True, skip_locked=True))
        self.judgements = {
            each.asset_id: drift.judge(self.readings[each.asset_id], self._recent_repairs(each))
            for each in self._settled(self._locked)
            if each.asset_id in self.readings
        }

    def store(self, run_id: UUID | None = None) -> None:
        """Store the findings, and queue a repair for each badge that needs one."""
        for placement in self._locked:
            if placement.asset_id in self.judgements:
                self._note(placement)
            else:  # It is read as soon as it has been left alone for long enough.
                will_settle = placement.asset_id in self._busy
                placement.verify_at = timezone.now() + retry_policy.INDEX_LAG if will_settle else None
        bulk.update(self._locked, STORED_FIELDS)
        drifted = [id for id, judgement in self.judgements.items() if judgement.finding == Finding.REPAIRING]
        repairs = ((id, self.updates[id].table.name, None) for id in drifted)
        enqueue.queue(self.integration, DeliveryKind.STANDING, repairs, run_id)

    def _note(self, placement: Placement) -> None:
        reading, (finding, note) = self.readings[placement.asset_id], self.judgements[placement.asset_id]
        placement.finding, placement.finding_note = finding, self.turn.redact(note)
        placement.taken_back = self.updates[placement.asset_id].standing is None
        if isinstance(reading, Reading) and reading.memory is not None:
            placement.memory = reading.memory
        if finding == Finding.NONE:
            placement.verified_at = self.began_at
        elif finding == Finding.REPAIRING:
            placement.repairs, placement.repaired_at = self._recent_repairs(placement) + 1, timezone.now()
        # A write that timed out may land yet, so the badge is read once more when it no longer can.
        if placement.in_doubt_until and placement.in_doubt_until <= self.began_at:
            placement.in_doubt_until = None
        placement.verify_at = placement.in_doubt_until

    def _recent_repairs(self, placement: Placement) -> int:
        return drift.recent_repairs(placement.repairs, placement.repaired_at, self.began_at)

    def _settled(self, placements: Sequence[Placement]) -> list[Placement]:
        """Return the placements that should show the present standing by now. Those that soon will join `_busy`."""
        on_these_tables = self.integration.placements.filter(
            purpose=Purpose.BADGE, catalog_id__in={each.catalog_id for each in placements}
        )
        states = _with_states(self.integration, on_these_tables, self.began_at)
        rows = list(states.values_list("asset_id", "catalog_id", "is_busy", "is_undelivered"))  # type: ignore[misc]
        # Assets on one table may share its badge, so a write for one of them is a write for all.
        busy_tables = {catalog_id for _, catalog_id, is_busy, _ in rows if is_busy}
        self._busy |= {id for id, catalog_id, _, _ in rows if catalog_id in busy_tables}
        settled = {(id, catalog_id) for id, catalog_id, _, is_undelivered in rows if not is_undelivered}
        return [
            each
            for each in placements
            if (each.asset_id, each.catalog_id) in settled and each.asset_id not in self._busy
        ]

    def _updates_for(self, placements: Sequence[Placement]) -> dict[UUID, Update]:
        """Return the update that publishing would send now, for each placement whose asset still exists."""
        publisher = self.turn.connector.as_a(Publisher)
        assets = DataAsset.objects.slim().filter(id__in=bulk.among(each.asset_id for each in placements)).in_bulk()
        tables = tables_of(self.integration, assets.values())
        newest = (each.newest_result_id for each in assets.values()) if publisher.keeps_history else ()
        runs = load_runs(self.integration, filter(None, newest))
        standings = load_standings(self.integration, assets, tables, runs)
        updates = {
            each.asset_id: Update(
                table=replace(tables[each.asset_id], catalog_id=each.catalog_id, confirmed=True),
                standing=standings.get(each.asset_id),
                memory=each.memory,
            )
            for each in placements
            if each.asset_id in assets
        }
        if not publisher.one_status_per_table:
            return updates
        shared = SharedTables(self.integration, placements, loaded=standings)
        return {id: shared.with_the_others(update) for id, update in updates.items()}


def _with_states(
    integration: CatalogIntegration, placements: QuerySet[Placement], now: datetime
) -> QuerySet[Placement]:
    """Mark the placements that are being written, and those whose last write the hub knows not to have arrived."""
    deliveries = integration.deliveries.filter(asset_id=OuterRef("asset_id"), kind__in=BADGE_KINDS)
    undelivered = deliveries.filter(
        status__in=[DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED], finished_at__gt=OuterRef("delivered_at")
    )
    just_written = Q(delivered_at__isnull=False, delivered_at__gt=now - retry_policy.INDEX_LAG)
    return placements.annotate(
        is_busy=just_written | Q(Exists(deliveries.filter(status=DeliveryStatus.PENDING))),
        is_undelivered=Q(delivered_at=None) | Q(Exists(undelivered)),
    )
