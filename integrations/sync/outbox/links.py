"""Stores in the assets' links what sending learned of where their tables are."""

from collections.abc import Collection, Iterable, Mapping
from uuid import UUID

from integrations.connection.tables import links_of
from integrations.connectors.base import Location
from integrations.models import CatalogIntegration
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset, LinkState


class LinkChanges:
    """The tables that were found, and those that turned out to be gone, by asset. `store` writes them."""

    def __init__(self, integration: CatalogIntegration) -> None:
        self.integration = integration
        self.found: dict[UUID, Location] = {}
        self.gone: set[UUID] = set()
        self._moves: dict[UUID, int] = {}

    def watch(self, assets: Iterable[DataAsset]) -> None:
        """Note how often each asset has moved. One that moves again is not linked to the table found meanwhile."""
        self._moves.update((asset.id, asset.moves) for asset in assets)

    def store(self) -> None:
        """Write `found` and `gone` to the links. Call it in a transaction."""
        self.store_now(self.found, self.gone)

    def store_now(self, found: Mapping[UUID, Location], gone: Collection[UUID] = ()) -> None:
        """Write these changes without waiting for the others."""
        if not (found or gone):
            return
        moves = DataAsset.objects.lock_moves([*found, *gone])
        if gone:
            links = AssetLink.objects.filter(kind=self.integration.kind, asset_id__in=gone)
            links.filter(state=LinkState.CONFIRMED).update(state=LinkState.GONE)
        unmoved = {id for id, count in moves.items() if count == self._moves.get(id)}
        self._link({id: location for id, location in found.items() if id in unmoved})

    def _link(self, locations: dict[UUID, Location]) -> None:
        """Link each asset to its table. If another asset holds that link, this one publishes there without it."""
        kind = self.integration.kind
        links = {link.asset_id: link for link in links_of(self.integration, locations)}
        same_ids = AssetLink.objects.filter(kind=kind, external_id__in=[each.id for each in locations.values()])
        holders = {link.external_id: link for link in same_ids.defer("catalog_metadata", "mentions")}
        new, changed, displaced = [], [], []
        for asset_id, location in locations.items():
            link, holder = links.get(asset_id), holders.get(location.id)
            if not _changes_the_link(location, link):
                continue
            if holder and holder.asset_id != asset_id:
                if holder.state != LinkState.UNCONFIRMED or holder.by_hand or not location.confirmed:
                    continue
                displaced.append(holder.id)
            if link:
                changed.append(link)
            else:
                new.append(link := AssetLink(asset_id=asset_id, kind=kind))
            link.external_id, link.url, link.fingerprint = location.id, location.url, ""
            link.state = LinkState.CONFIRMED if location.confirmed else LinkState.UNCONFIRMED
            holders[location.id] = link
        if displaced:
            AssetLink.objects.filter(id__in=displaced).delete()
        bulk.update(changed, ["external_id", "url", "state", "fingerprint"])
        bulk.insert_missing(new)


def unconfirm_links(integration: CatalogIntegration) -> None:
    """Mark the links of the integration's kind as guesses, since the catalog that confirmed them is no longer used."""
    AssetLink.objects.filter(kind=integration.kind).update(state=LinkState.UNCONFIRMED, url="")


def _changes_the_link(location: Location, link: AssetLink | None) -> bool:
    if link is None:
        return True
    if link.external_id == location.id:
        return location.confirmed and (link.state != LinkState.CONFIRMED or link.url != location.url)
    # A link that holds was set or found while we were asking, so it is the newer one.
    return not link.holds and (location.confirmed or link.state != LinkState.GONE)
