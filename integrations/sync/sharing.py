"""Catalogs that hold one status for a table, although several assets may resolve to it.

The table shows their standings as one, so that none of them can paint over another's failure.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Exists, OuterRef

from integrations.connectors.base import Standing, Update
from integrations.models import CatalogIntegration, DeliveryKind, DeliveryStatus, Purpose
from integrations.sync.parcels import Parcel
from integrations.sync.queueing import queue_standings
from integrations.sync.settling import Settlement
from integrations.sync.standings import load_standings
from integrations.sync.tables import tables_of
from tenants.assets.models import AssetLink, DataAsset, LinkState


class Sharers:
    """The assets whose badges are on these tables, by the table's id in the catalog."""

    def __init__(
        self,
        integration: CatalogIntegration,
        catalog_ids: Collection[str],
        *,
        loaded: Mapping[UUID, Standing] | None = None,
    ) -> None:
        self.integration = integration
        placements = integration.placements.filter(purpose=Purpose.BADGE, catalog_id__in=catalog_ids)
        self._table_of = dict(placements.values_list("asset_id", "catalog_id"))
        known = dict(loaded or {})
        if others := DataAsset.objects.slim().in_bulk(list(self._table_of.keys() - known.keys())):
            known |= load_standings(integration, others, tables_of(integration, others.values()), {})
        self._standings: dict[str, dict[UUID, Standing]] = defaultdict(dict)
        for asset_id in sorted(self._table_of.keys() & known.keys()):
            self._standings[self._table_of[asset_id]][asset_id] = known[asset_id]

    def one_for_each_table(self, parcels: Sequence[Parcel], settlement: Settlement) -> list[Parcel]:
        """The others stay pending, also while the catalog works on that table, so that no write overtakes another."""
        waiting = self.integration.deliveries.filter(
            asset_id__in=self._table_of, status=DeliveryStatus.PENDING, handle__isnull=False
        ).exclude(kind__in=[DeliveryKind.PROFILE, DeliveryKind.METADATA])
        busy_until = {self._table_of[id]: due_at for id, due_at in waiting.values_list("asset_id", "due_at")}
        first: dict[str, Parcel] = {}
        for parcel in parcels:
            catalog_id = parcel.placement.catalog_id
            if parcel.handle is None and catalog_id in busy_until:
                settlement.postpone(parcel, busy_until[catalog_id])
            else:
                first.setdefault(catalog_id, parcel)
        return list(first.values())

    def joined(self, update: Update) -> Update:
        standings = self._standings[update.table.catalog_id]
        if standings.keys() <= {update.table.asset_id}:
            return update
        # Another asset may have written since, so this one's memory does not say what the table shows.
        return replace(update, standing=merged(list(standings.values())), resend=True)

    def left_by(self, update: Update) -> Update:
        staying = [each for id, each in self._standings[update.table.catalog_id].items() if id != update.table.asset_id]
        return replace(update, standing=merged(staying) if staying else None, resend=True)


def call_namesakes(integration: CatalogIntegration, names: Collection[str]) -> None:
    """Assets of these names have just found a table. One that found none before, or one now gone, may belong there."""
    namesakes = DataAsset.objects.filter(folded_name__in=names).values("id")
    linked = AssetLink.objects.filter(asset_id=OuterRef("asset_id"), kind=integration.kind, state=LinkState.CONFIRMED)
    under_way = integration.deliveries.filter(
        asset_id=OuterRef("asset_id"),
        status=DeliveryStatus.PENDING,
        kind__in=[DeliveryKind.RESULT, DeliveryKind.STANDING],
        handle__isnull=True,
    )
    placed = integration.placements.filter(purpose=Purpose.BADGE, asset_id__in=namesakes)
    left_out = placed.filter(~Exists(linked), ~Exists(under_way))
    if ids := list(left_out.values_list("asset_id", flat=True)):
        queue_standings(integration, ids)


def merged(standings: Sequence[Standing]) -> Standing:
    """Its link leads to the asset in most trouble."""
    worst = max(standings, key=lambda each: (len(each.failing), each.counts["warned"]))
    return replace(
        worst,
        checks=tuple(check for each in standings for check in each.checks),
        at=max(each.at for each in standings),
        checked_at=max(each.checked_at for each in standings),
    )
