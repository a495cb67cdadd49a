"""Confirms an integration's links at its new endpoint, which may be the same catalog or another one.

A link and a placement are kept if their id still names the same table there. Both lanes do this before any other work,
so that nothing is written to an id, or matched without one, before that is known.
"""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from more_itertools import chunked

from integrations.connection.tables import links_of, tables_of, tables_of_deleted_assets
from integrations.connectors.base import Location, Publisher, Refused, Table, Unmatched
from integrations.models import CatalogIntegration, DeliveryStatus
from integrations.sync.outbox.links import LinkChanges
from integrations.sync.worker.turn import Turn
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset

ASSETS_AT_A_TIME = 200


def confirm_links(turn: Turn) -> bool:
    """Confirm some more links, if the endpoint has changed, and return whether all of them are done."""
    while turn.integration.relink_after is not None and turn.has_time():
        _confirm_page(turn, turn.integration.relink_after)
        turn.integration.refresh_from_db(fields=["relink_after"])  # The other lane may have got further.
    return turn.integration.relink_after is None


def _confirm_page(turn: Turn, after: UUID) -> None:
    integration, publisher, links = turn.integration, turn.connector.as_a(Publisher), LinkChanges(turn.integration)
    asset_ids = _next_assets(integration, after)
    assets = DataAsset.objects.slim().filter(id__in=bulk.among(asset_ids))
    links.watch(assets)
    tables = tables_of_deleted_assets(integration, asset_ids, DeliveryStatus.PENDING, DeliveryStatus.FAILED)
    tables |= tables_of(integration, assets)
    linked = {(link.asset_id, link.external_id): link.name for link in links_of(integration, asset_ids)}
    placements = integration.placements.filter(asset_id__in=asset_ids).values_list("asset_id", "catalog_id", "id")
    placed = {id: (asset_id, catalog_id) for asset_id, catalog_id, id in placements}

    asked = [
        replace(tables[asset_id], catalog_id=id, confirmed=False, catalog_name=linked.get((asset_id, id), ""))
        for asset_id, id in dict.fromkeys([*linked, *placed.values()])
        if id and asset_id in tables
    ]
    kept = {
        (table.asset_id, table.catalog_id): found
        for some in chunked(asked, turn.connector.batch_size)
        for table, found in zip(some, _confirm(publisher, some), strict=True)
        if isinstance(found, Location) and found.id == table.catalog_id
    }
    with turn.writing():
        this_page = CatalogIntegration.objects.filter(id=integration.id, relink_after=after)
        if this_page.update(relink_after=asset_ids[-1] if asset_ids else None):
            links.store_now({key[0]: found for key, found in kept.items() if key in linked and found.confirmed})
            integration.placements.filter(id__in=[id for id, key in placed.items() if key not in kept]).delete()
        if asked:
            turn.recover()


def _next_assets(integration: CatalogIntegration, after: UUID) -> list[UUID]:
    """Return the ids of the next assets that have a link or a placement, deleted ones included."""
    found: set[UUID] = set()
    for rows in (AssetLink.objects.filter(kind=integration.kind), integration.placements.all()):
        following = rows.filter(asset_id__gt=after).order_by("asset_id").values_list("asset_id", flat=True)
        found.update(following.distinct()[:ASSETS_AT_A_TIME])
    return sorted(found)[:ASSETS_AT_A_TIME]


def _confirm(publisher: Publisher, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
    """Ask the catalog, and ask singly if it refuses. If it refuses every table, the fault is the integration's."""
    try:
        return publisher.confirm(tables)
    except Refused:
        singly = [_confirm_unless_refused(publisher, table) for table in tables]
        if len(tables) > 1 and not any(singly):
            raise
        return [found or Unmatched("The catalog refused to say.") for found in singly]


def _confirm_unless_refused(publisher: Publisher, table: Table) -> Location | Unmatched | None:
    try:
        return publisher.confirm([table])[0]
    except Refused:
        return None
