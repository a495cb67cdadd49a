"""Deletes an integration, at once or when its badges have been taken back."""

from django.db import transaction

from integrations.connectors.base import NeedsPerson
from integrations.models import CatalogIntegration, DeliveryStatus
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.links import unconfirm_links
from integrations.sync.worker.turn import Turn
from tenants.actors import acting_as_the_hub
from tenants.assets.models import AssetLink
from tenants.lineage.edges import forget_catalog


@transaction.atomic
def delete_now(integration: CatalogIntegration) -> None:
    """Delete the integration and its lineage. What it wrote stays in the catalog, and its metadata on the assets."""
    integration.lock_lanes()
    unconfirm_links(integration)
    forget_catalog(integration.kind)
    # A later integration of this kind must read each dataset anew, or it would never store their edges.
    AssetLink.objects.filter(kind=integration.kind).update(fingerprint="")
    enqueue.lock_integrations(integration.organization, to_change=True)
    integration.delete()


@transaction.atomic
def delete_once_withdrawn(turn: Turn) -> None:
    """Delete the turn's integration if no badge waits to be taken back. One that could not be holds the lane."""
    integration = turn.integration
    integration.lock_lanes()
    turn.renew_lease()
    if integration.deliveries.filter(status=DeliveryStatus.PENDING).exists():
        return
    failed = integration.deliveries.filter(status=DeliveryStatus.FAILED)
    if first := failed.first():
        raise NeedsPerson(
            f"The integration is not deleted yet, since {failed.count():,} of its badges could not be taken back. "
            f"{first.asset_name}: {first.error} Replay the failed deliveries, or delete it and leave those badges."
        )
    with acting_as_the_hub():
        delete_now(CatalogIntegration.objects.get(id=integration.id))
