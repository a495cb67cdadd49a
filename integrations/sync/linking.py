"""Keeping what publishing learned of where tables are."""

from collections.abc import Collection, Mapping
from uuid import UUID

from integrations.connectors.base import Location
from integrations.models import CatalogIntegration
from integrations.sync.tables import links_of
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset, LinkState


def store_locations(
    integration: CatalogIntegration,
    locations: Mapping[UUID, Location],
    moves: Mapping[UUID, int],
    gone: Collection[UUID] = (),
) -> None:
    """`moves` is each asset's count from before its table was looked for.

    An asset whose id another asset holds publishes there all the same, without taking the link.
    """
    if not (locations or gone):
        return
    locked = DataAsset.objects.lock_moves([*locations, *gone])
    of_kind = AssetLink.objects.filter(kind=integration.kind)
    if gone:
        of_kind.filter(asset_id__in=gone, state=LinkState.CONFIRMED).update(state=LinkState.GONE)
    links = {link.asset_id: link for link in links_of(integration, locked)}
    same_ids = of_kind.filter(external_id__in=[each.id for each in locations.values()]).defer("said", "mentions")
    holders = {link.external_id: link for link in same_ids}

    new, changed, displaced = [], [], []
    for asset_id, location in locations.items():
        link, holder = links.get(asset_id), holders.get(location.id)
        if asset_id not in locked or locked[asset_id] != moves.get(asset_id) or not _is_news(location, link):
            continue
        if holder and holder.asset_id != asset_id:
            if holder.state != LinkState.UNCONFIRMED or holder.by_hand or not location.confirmed:
                continue
            displaced.append(holder.id)
        if link:
            changed.append(link)
        else:
            new.append(link := AssetLink(asset_id=asset_id, kind=integration.kind))
        link.external_id, link.url, link.fingerprint = location.id, location.url, ""
        link.state = LinkState.CONFIRMED if location.confirmed else LinkState.UNCONFIRMED
        holders[location.id] = link
    if displaced:
        of_kind.filter(id__in=displaced).delete()
    bulk.update(changed, ["external_id", "url", "state", "fingerprint"])
    bulk.insert_missing(new)


def _is_news(location: Location, link: AssetLink | None) -> bool:
    if link is None:
        return True
    if link.external_id == location.id:
        return location.confirmed and (link.state != LinkState.CONFIRMED or link.url != location.url)
    # A link that holds was set or found while we were asking, and is the better word.
    return not link.holds and (location.confirmed or link.state != LinkState.GONE)
