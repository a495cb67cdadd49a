"""Puts deliveries in the outbox, in the transaction that gave rise to them, so that a crash loses neither."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from more_itertools import chunked

from integrations.connectors.base import Capability, Publisher
from integrations.models import CatalogIntegration, Delivery, DeliveryKind, DeliveryStatus, Direction, Purpose
from integrations.sync.worker.wakeup import wake
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset, LinkState
from tenants.ids import first_id_at
from tenants.inputs import Input, Moment, parse
from tenants.models import Organization
from tenants.quality.models import ProfileRun, ValidationResult

ROWS_IN_AN_INSERT = 5000
# A result gets its id some time before its transaction asks which integrations are enabled.
LONGEST_INTAKE = timedelta(hours=1)
# An asset's id and name, and the id of the result or profile if the delivery is about one.
Subject = tuple[UUID, str, UUID | None]


def lock_integrations(organization: Organization, *, to_change: bool) -> None:
    """Lock the organization's set of integrations until the transaction ends. Take it after any other lock.

    Without it, a result stored while an integration is created or resumed could be missed by both sides.
    """
    with connection.cursor() as cursor:
        mode = "" if to_change else "_shared"
        cursor.execute(f"SELECT pg_advisory_xact_lock{mode}(%s)", [organization.id.int % 2**63])


def able_to(
    capability: Capability, organization: Organization, *, include_disabled: bool = False
) -> list[CatalogIntegration]:
    return [
        integration
        for integration in organization.integrations.defer("sealed_memory")
        if (integration.enabled or include_disabled) and capability in integration.capabilities
    ]


def queue(
    integration: CatalogIntegration, kind: DeliveryKind, subjects: Iterable[Subject], run_id: UUID | None = None
) -> None:
    """Add a delivery for each subject, and wake a worker once the transaction commits."""
    now = timezone.now()
    for chunk in chunked(subjects, ROWS_IN_AN_INSERT):
        if kind in (DeliveryKind.STANDING, DeliveryKind.METADATA):
            _supersede_earlier(integration, kind, [asset_id for asset_id, _, _ in chunk], now)
        common = {"integration_id": integration.id, "kind": kind, "run_id": run_id, "due_at": now, "created_at": now}
        bulk.insert(
            [bulk.new(Delivery, asset_id=id, asset_name=name, subject_id=of, **common) for id, name, of in chunk]
        )
        wake(integration.id, Direction.OUTBOUND)


def _supersede_earlier(
    integration: CatalogIntegration, kind: DeliveryKind, asset_ids: list[UUID], now: datetime
) -> None:
    """Supersede the deliveries that a new one stands for. One that was tried waits on: it may have been applied."""
    connector = integration.connector_class
    covers_results = kind == DeliveryKind.STANDING and issubclass(connector, Publisher) and not connector.keeps_history
    untried = Q(status=DeliveryStatus.PENDING, kind=kind, attempts=0, run_id=None)
    unmatched = Q(status=DeliveryStatus.UNMATCHED, kind__in=[kind, DeliveryKind.RESULT] if covers_results else [kind])
    earlier = integration.deliveries.filter(untried | unmatched, asset_id__in=asset_ids)
    unlocked = earlier.select_for_update(skip_locked=True, of=["self"]).values("id")
    Delivery.objects.filter(id__in=unlocked).update(status=DeliveryStatus.SUPERSEDED, finished_at=now)


def queue_standings(integration: CatalogIntegration, asset_ids: Iterable[UUID] | None = None) -> None:
    """Queue the standing of these assets, or of all. Those that have never had a result are left out."""
    assets = DataAsset.objects.exclude(standing_at=None)
    if asset_ids is not None:
        assets = assets.filter(id__in=asset_ids)
    queue(integration, DeliveryKind.STANDING, ((id, name, None) for id, name in assets.values_list("id", "name")))


def queue_withdrawals(integration: CatalogIntegration) -> None:
    """Queue every asset that may have a badge, for an integration that has stopped publishing and so removes them."""
    placed = integration.placements.filter(purpose=Purpose.BADGE, taken_back=False).exclude(catalog_id="")
    queue_standings(integration, placed.values_list("asset_id", flat=True))


def drop_all_but_retractions(integration: CatalogIntegration) -> None:
    """Supersede all undelivered work, except what takes a badge back and the jobs that this must wait for."""
    undelivered = integration.deliveries.exclude(status__in=[DeliveryStatus.DELIVERED, DeliveryStatus.SUPERSEDED])
    send_again(integration, undelivered.filter(kind=DeliveryKind.RETRACT, status=DeliveryStatus.FAILED))
    undelivered.exclude(kind=DeliveryKind.RETRACT).exclude(
        handle__isnull=False, kind__in=[DeliveryKind.RESULT, DeliveryKind.STANDING]
    ).update(status=DeliveryStatus.SUPERSEDED, finished_at=timezone.now())


def queue_missed_history(integration: CatalogIntegration) -> None:
    """Queue the results and profiles that were stored while the integration was paused, if its catalog keeps them.

    They are the ones with no delivery. Retention removes old deliveries, so the search starts at the last successful
    send, when the integration was certainly not paused yet.
    """
    succeeded_at = integration.lanes.get(direction=Direction.OUTBOUND).succeeded_at
    since = max(succeeded_at - LONGEST_INTAKE, integration.created_at) if succeeded_at else integration.created_at
    queued = integration.deliveries.filter(asset_id=OuterRef("asset_id"), subject_id=OuterRef("id"))

    def missed(model: type[ValidationResult | ProfileRun]) -> Iterable[Subject]:
        rows = model.objects.filter(~Exists(queued), id__gte=first_id_at(since)).order_by("id")
        return rows.values_list("asset_id", "asset__name", "id").iterator(ROWS_IN_AN_INSERT)

    if issubclass(integration.connector_class, Publisher) and integration.connector_class.keeps_history:
        queue(integration, DeliveryKind.RESULT, missed(ValidationResult))
    if Capability.PROFILE in integration.capabilities:
        queue(integration, DeliveryKind.PROFILE, missed(ProfileRun))


def requeue_same_name_assets(integration: CatalogIntegration, folded_names: Collection[str]) -> None:
    """Queue the standing of the unlinked assets that have these names, for which a table has just been found.

    An asset that found no table before, or one that is gone now, may belong on that table too.
    """
    same_name = (
        DataAsset.objects.filter(folded_name__in=bulk.among_texts(folded_names)).exclude(standing_at=None).values("id")
    )
    linked = AssetLink.objects.filter(asset_id=OuterRef("asset_id"), kind=integration.kind, state=LinkState.CONFIRMED)
    queued = integration.deliveries.filter(
        asset_id=OuterRef("asset_id"),
        status=DeliveryStatus.PENDING,
        kind__in=[DeliveryKind.RESULT, DeliveryKind.STANDING],
        handle__isnull=True,
    )
    placed = integration.placements.filter(purpose=Purpose.BADGE, asset_id__in=same_name)
    if ids := list(placed.filter(~Exists(linked), ~Exists(queued)).values_list("asset_id", flat=True)):
        queue_standings(integration, ids)


def send_again(integration: CatalogIntegration, deliveries: QuerySet[Delivery]) -> int:
    """Make finished deliveries pending again, and return how many there were."""
    count = deliveries.update(
        status=DeliveryStatus.PENDING, due_at=timezone.now(), finished_at=None, error="", server_errors=0, run_id=None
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
    """Send deliveries again at a person's request, and return how many.

    Replaying all of them, for all time, also queues each asset's standing, since old deliveries are not kept.
    """
    given = parse(ReplayInput, options)
    statuses = [DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED]
    if given.scope == "all":
        statuses.append(DeliveryStatus.DELIVERED)
    deliveries = integration.deliveries.filter(status__in=statuses)
    count = send_again(integration, deliveries.filter(created_at__gte=given.since) if given.since else deliveries)
    if given.scope == "all" and not given.since and Capability.PUBLISH in integration.capabilities:
        waiting = integration.deliveries.filter(
            asset_id=OuterRef("id"), kind=DeliveryKind.STANDING, status=DeliveryStatus.PENDING, handle__isnull=True
        )
        lacking = DataAsset.objects.filter(~Exists(waiting)).exclude(standing_at=None)
        subjects = [(id, name, None) for id, name in lacking.values_list("id", "name")]
        queue(integration, DeliveryKind.STANDING, subjects)
        count += len(subjects)
    return count
