"""Catalogs that hold one status for a table, although several assets may resolve to it.

The table shows their standings as one, so that none of them can paint over another's failure.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from integrations.connectors.base import Standing, Update
from integrations.models import CatalogIntegration, DeliveryKind, DeliveryStatus, Purpose
from integrations.sync.standings import load_standings
from integrations.sync.tables import tables_of
from tenants.assets.models import DataAsset


class Sharers:
    """The assets whose badges are on these tables, by the table's id in the catalog."""

    def __init__(
        self,
        integration: CatalogIntegration,
        catalog_ids: Collection[str],
        *,
        loaded: Mapping[UUID, Standing] | None = None,
        without: Collection[UUID] = (),
    ) -> None:
        self.integration = integration
        placements = integration.placements.filter(purpose=Purpose.BADGE, catalog_id__in=catalog_ids)
        self._table_of = dict(placements.exclude(asset_id__in=without).values_list("asset_id", "catalog_id"))
        known = dict(loaded or {})
        if others := DataAsset.objects.slim().in_bulk(list(self._table_of.keys() - known.keys())):
            known |= load_standings(integration, others, tables_of(integration, others.values()), {})
        self._standings: dict[str, dict[UUID, Standing]] = defaultdict(dict)
        for asset_id in sorted(self._table_of.keys() & known.keys()):
            self._standings[self._table_of[asset_id]][asset_id] = known[asset_id]

    def busy_until(self) -> dict[str, datetime]:
        """The tables on which the catalog is still working, each with when it is next asked."""
        waiting = self.integration.deliveries.filter(
            asset_id__in=self._table_of, status=DeliveryStatus.PENDING, handle__isnull=False
        ).exclude(kind__in=[DeliveryKind.PROFILE, DeliveryKind.METADATA])
        return {self._table_of[asset_id]: due_at for asset_id, due_at in waiting.values_list("asset_id", "due_at")}

    def joined(self, update: Update) -> Update:
        standings = self._standings[update.table.catalog_id]
        if standings.keys() <= {update.table.asset_id}:
            return update
        # Another asset may have written since, so this one's memory does not say what the table shows.
        return replace(update, standing=merged(list(standings.values())), resend=True)


def merged(standings: Sequence[Standing]) -> Standing:
    """Its link leads to the asset in most trouble."""
    worst = max(standings, key=lambda each: (len(each.failing), each.counts["warned"]))
    return replace(
        worst,
        checks=tuple(check for each in standings for check in each.checks),
        at=max(each.at for each in standings),
        checked_at=max(each.checked_at for each in standings),
    )
