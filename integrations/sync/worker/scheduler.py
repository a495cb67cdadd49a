"""Finds the lanes that have work, and queues the hourly and daily runs."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import DateTimeField, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.expressions import Case
from django.db.models.functions import Coalesce, Greatest, Least, Now
from django.utils import timezone

from integrations.connectors.base import Capability
from integrations.models import (
    CatalogIntegration,
    Delivery,
    DeliveryStatus,
    Direction,
    Lane,
    Placement,
    RunStatus,
    SyncRun,
)
from integrations.sync.worker import runs
from integrations.sync.worker.wakeup import wake, wake_follower

# Work that is due within this time is woken on the dot. Later work is left to a later sweep.
HORIZON = timedelta(seconds=5)


class DueLane(NamedTuple):
    id: UUID
    integration_id: UUID
    direction: str
    due_at: datetime
    only_polls: bool


def lanes_with_work(only: UUID | None = None) -> list[DueLane]:
    """Return the free lanes that have work or need a probe, or `only` one if it does, in one statement for the hub."""
    sql, parameters = _statement()
    with connection.cursor() as cursor:
        if only:
            cursor.execute(f"SELECT * FROM ({sql}) AS lanes WHERE id = %s", [*parameters, only])
        else:
            cursor.execute(sql, parameters)
        return [DueLane(*row) for row in cursor]


@cache  # Compiling the query takes longer than running it, and every turn ends with it.
def _statement() -> tuple[str, tuple[Any, ...]]:
    return _query().values_list(*DueLane._fields).query.sql_with_params()


def _query() -> QuerySet[Lane]:
    pending = Delivery.objects.filter(status=DeliveryStatus.PENDING)
    next_delivery = pending.filter(integration=OuterRef("integration")).order_by("due_at").values("due_at")[:1]
    to_verify = Placement.objects.filter(integration=OuterRef("integration"), verify_at__isnull=False)
    runs_to_advance = SyncRun.objects.filter(
        ~Q(phase=runs.AWAITING_DELIVERIES) | ~Exists(pending.filter(run_id=OuterRef("id"))),
        integration=OuterRef("integration"),
        direction=OuterRef("direction"),
        finished_at=None,
    )
    next_reading = Subquery(to_verify.order_by("verify_at").values("verify_at")[:1])
    probe_at = Case(When(~Q(error=""), probed=False, then=Now()), output_field=DateTimeField())
    work_at = Case(
        When(Exists(runs_to_advance), then=Now()),
        When(follows=True, then=Least("poll_at", probe_at)),
        When(direction=Direction.VERIFY, then=Least(next_reading, probe_at, "integration__test_at")),
        When(direction=Direction.INBOUND, then=probe_at),
        When(integration__relink_after__isnull=False, then=Now()),
        When(integration__deleting=True, then=Coalesce(Subquery(next_delivery), Now())),
        default=Coalesce(Subquery(next_delivery), probe_at),
        output_field=DateTimeField(),
    )
    return (
        Lane.objects.filter(integration__enabled=True, lease_until__lte=Now())
        .alias(work_at=work_at)
        .filter(work_at__isnull=False)
        .annotate(due_at=Greatest("work_at", "not_before"), only_polls=Q(~Exists(runs_to_advance), follows=True))
    )


def wake_due_lanes(only: UUID | None = None) -> None:
    """Wake a worker for each lane, or for `only` one, whose work is due or soon will be."""
    for _, integration_id, direction, due_at, only_polls in lanes_with_work(only):
        if (wait := due_at - timezone.now()) > HORIZON:
            continue
        if only_polls:
            wake_follower(integration_id, wait.total_seconds())
        else:
            wake(integration_id, Direction(direction), max(wait.total_seconds(), 0))


def start_hourly_runs() -> None:
    for integration in CatalogIntegration.objects.filter(enabled=True):
        capabilities = integration.capabilities
        if Capability.DISCOVER in capabilities:
            runs.queue_run(integration, Direction.INBOUND)
        if Capability.EXPORT_HOURLY in capabilities:
            runs.queue_run(integration, Direction.OUTBOUND)
        if integration.verifies_by_itself and _daily_verify_is_due(integration, timezone.now()):
            runs.queue_run(integration, Direction.VERIFY)


def _daily_verify_is_due(integration: CatalogIntegration, now: datetime) -> bool:
    """Say whether the integration's hour has come since its last verify run. Each has its own, to spread the load."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    due_since = hour - timedelta(hours=(hour.hour - integration.id.int) % 24)
    since = integration.runs.filter(direction=Direction.VERIFY, dry_run=False, created_at__gte=due_since)
    return integration.created_at < due_since and not since.exclude(status=RunStatus.FAILED).exists()
