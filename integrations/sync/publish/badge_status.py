"""Says where each asset's badge is in each catalog, or why it is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from integrations.connectors.base import Capability
from integrations.models import (
    CatalogIntegration,
    Delivery,
    DeliveryKind,
    DeliveryStatus,
    Direction,
    Finding,
    Placement,
    Purpose,
)
from tenants.assets.models import AssetLink, AssetStatus, DataAsset, LinkState
from tenants.models import Organization


@dataclass(frozen=True)
class BadgeStatus:
    id: str | None
    url: str | None
    state: str | None  # The state of the link.
    last_delivered_at: datetime | None
    reason: str | None  # None if the badge is there and up to date.
    verified_at: datetime | None = None


def badge_statuses(organization: Organization, assets: Sequence[DataAsset]) -> dict[UUID, dict[str, BadgeStatus]]:
    """Return the status of each asset's badges, by the kind of catalog. The assets' links should be prefetched."""
    ids = [asset.id for asset in assets]
    integrations = list(organization.integrations.prefetch_related("lanes").order_by("kind"))
    publishers = {each.id for each in integrations if Capability.PUBLISH in each.capabilities}
    placements = {
        (each.asset_id, each.integration_id, each.purpose): each
        for each in Placement.objects.filter(asset_id__in=ids, integration__in=integrations).defer("memory")
    }
    pending = Delivery.objects.filter(asset_id__in=ids, integration__in=integrations, status=DeliveryStatus.PENDING)
    waiting = {
        (asset_id, integration_id): error
        for asset_id, integration_id, error in pending.exclude(kind=DeliveryKind.PROFILE)
        .order_by("error")
        .values_list("asset_id", "integration_id", "error")
        .distinct()
    }
    found: dict[UUID, dict[str, BadgeStatus]] = {}
    for asset in assets:
        links = {link.kind: link for link in asset.links.all()}
        found[asset.id] = {
            kind: BadgeStatus(link.external_id, link.url or None, link.state, None, "There is no such integration.")
            for kind, link in links.items()
        }
        for integration in integrations:
            publishes, link = integration.id in publishers, links.get(integration.kind)
            placement = placements.get((asset.id, integration.id, Purpose.BADGE if publishes else Purpose.METADATA))
            if not (publishes or link or placement):
                continue
            reason = _reason(integration, link, placement, waiting.get((asset.id, integration.id)))
            if publishes and asset.status == AssetStatus.UNKNOWN:
                reason = _reason_without_standing(integration, placement, reason)
            found[asset.id][integration.kind] = BadgeStatus(
                id=link.external_id if link else (placement and placement.catalog_id) or None,
                url=link.url or None if link else None,
                state=link.state if link else _state_without_link(placement),
                last_delivered_at=placement.delivered_at if placement else None,
                reason=reason,
                verified_at=placement.verified_at if placement and not placement.taken_back else None,
            )
    return found


def not_found(organization: Organization) -> QuerySet[Placement]:
    """Return the placements of the badges whose table the catalog does not have, or no longer has."""
    link = AssetLink.objects.filter(asset_id=OuterRef("asset_id"), kind=OuterRef("integration__kind"))
    found_since = link.filter(state=LinkState.CONFIRMED, external_id=OuterRef("catalog_id"))
    return Placement.objects.filter(
        (~Q(not_found="") & ~Exists(found_since)) | Exists(link.filter(state=LinkState.GONE)),
        integration__organization=organization,
        purpose=Purpose.BADGE,
    )


def _state_without_link(placement: Placement | None) -> str | None:
    """Return the state for an asset that publishes on a table whose link another asset holds."""
    if not (placement and placement.catalog_id):
        return None
    return LinkState.UNCONFIRMED if placement.not_found else LinkState.CONFIRMED


def _reason_without_standing(integration: CatalogIntegration, placement: Placement | None, delay: str | None) -> str:
    """Say why an asset on which no check counts has no badge, or why it still has its old one."""
    if not (placement and placement.delivered_at):
        return "No result yet."
    if delay and (not placement.taken_back or placement.finding):
        return f"No check counts any more, but {integration} may still show the old badge. {delay}"
    return "No check counts any more, so the badge was taken back."


def _reason(
    integration: CatalogIntegration, link: AssetLink | None, placement: Placement | None, waiting: str | None
) -> str | None:
    """Say why the badge is missing or behind. `waiting` is the last error of what is queued, or None if nothing is."""
    lane = next(lane for lane in integration.lanes.all() if lane.direction == Direction.OUTBOUND)
    if not integration.enabled:
        return f"The integration is paused. {integration} gets the standing when it is resumed."
    if waiting is not None:
        return (
            f"The queue is held: {lane.error}" if lane.held else f"Waiting to be sent. {waiting or lane.error}".strip()
        )
    if placement and placement.refusal:
        return f"Refused: {placement.refusal}"
    if link and link.state == LinkState.GONE:
        since = placement.not_found if placement else ""
        return f"Not found: {integration} no longer has {link.external_id}. {since}".strip()
    found_since = link.external_id if link and link.state == LinkState.CONFIRMED else None
    if placement and placement.not_found and placement.catalog_id != found_since:
        return f"Not found: {placement.not_found}"
    if placement and placement.finding == Finding.CONTESTED:
        return f"Something keeps changing it in {integration}, so it is no longer repaired. {placement.finding_note}"
    if placement and placement.finding == Finding.TAKEN:
        return f"Not shown: {placement.finding_note}"
    return None
