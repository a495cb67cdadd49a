"""Putting work in the outbox. It runs in the transaction that gave rise to the work, so a crash loses neither."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import chunked

from integrations.connectors.base import Capability
from integrations.models import CatalogIntegration, Delivery, DeliveryKind, DeliveryStatus, Direction
from integrations.sync.waking import wake
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.inputs import Input, Moment, parse
from tenants.models import Organization

CHUNK = 5000

# An asset's id and name, and the id of the result or profile, if it is about one.
Subject = tuple[UUID, str, UUID | None]


def lock_integrations(organization: Organization, *, to_change: bool) -> None:
    """Without this, a result stored while an integration is created or resumed could be missed by both sides.

    Take it after any other lock.
    """
    with connection.cursor() as cursor:
        mode = "" if to_change else "_shared"
        cursor.execute(f"SELECT pg_advisory_xact_lock{mode}(%s)", [organization.id.int % 2**63])


def able_to(
    capability: Capability, organization: Organization, *, paused_too: bool = False
) -> list[CatalogIntegration]:
    return [
        integration
        for integration in organization.integrations.defer("sealed_memory")
        if (integration.enabled or paused_too) and capability in integration.capabilities
    ]


def queue(
    integration: CatalogIntegration, kind: DeliveryKind, subjects: Iterable[Subject], run_id: UUID | None = None
) -> None:
    now = timezone.now()
    for chunk in chunked(subjects, CHUNK):
        if kind in (DeliveryKind.STANDING, DeliveryKind.METADATA):
            _supersede(integration, kind, [asset_id for asset_id, _, _ in chunk], now)
        common = {"integration_id": integration.id, "kind": kind, "run_id": run_id, "due_at": now, "created_at": now}
        bulk.insert([Delivery(asset_id=id, asset_name=name, subject_id=of, **common) for id, name, of in chunk])
        wake(integration.id, Direction.OUTBOUND)


def _supersede(integration: CatalogIntegration, kind: DeliveryKind, asset_ids: list[UUID], now: datetime) -> None:
    """One that was tried stays, since it alone remembers that the catalog may have applied it."""
    waiting = integration.deliveries.filter(
        asset_id__in=asset_ids, kind=kind, status=DeliveryStatus.PENDING, attempts=0, run_id=None, may_land_until=None
    )
    Delivery.objects.filter(id__in=_unlocked(waiting)).update(status=DeliveryStatus.SUPERSEDED, finished_at=now)


def _unlocked(deliveries: QuerySet[Delivery]) -> QuerySet[Delivery, dict[str, UUID]]:
    return deliveries.select_for_update(skip_locked=True, of=["self"]).values("id")  # type: ignore[return-value]


def queue_standings(integration: CatalogIntegration, asset_ids: Sequence[UUID] | None = None) -> None:
    """For these assets or all, as far as they have ever had a result."""
    assets = DataAsset.objects.exclude(standing_at=None)
    if asset_ids is not None:
        assets = assets.filter(id__in=asset_ids)
    queue(integration, DeliveryKind.STANDING, ((id, name, None) for id, name in assets.values_list("id", "name")))


def send_again(integration: CatalogIntegration, deliveries: QuerySet[Delivery]) -> int:
    count = deliveries.update(
        status=DeliveryStatus.PENDING, due_at=timezone.now(), finished_at=None, error="", strikes=0, run_id=None
    )
    if count:
        wake(integration.id, Direction.OUTBOUND)
    return count


def retry_unmatched(integration: CatalogIntegration, asset_ids: Sequence[UUID]) -> None:
    send_again(integration, integration.deliveries.filter(asset_id__in=asset_ids, status=DeliveryStatus.UNMATCHED))


class ReplayInput(Input):
    scope: Literal["failed", "all"] = "failed"
    since: Moment | None = None


@transaction.atomic
def replay(integration: CatalogIntegration, options: object) -> int:
    """Return how many deliveries went back in the queue. Replaying all, for all time, adds each asset's standing."""
    given = parse(ReplayInput, options)
    statuses = [DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED]
    if given.scope == "all":
        statuses.append(DeliveryStatus.DELIVERED)
    deliveries = integration.deliveries.filter(status__in=statuses)
    count = send_again(integration, deliveries.filter(created_at__gte=given.since) if given.since else deliveries)
    if given.scope == "all" and not given.since and Capability.PUBLISH in integration.capabilities:
        queue_standings(integration)
    return count
