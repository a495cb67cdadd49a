"""Says in words why work waits, when it goes on, and what a person can do about it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Min, Q
from django.db.models.functions import Greatest
from django.utils import timezone

from integrations.models import (
    CatalogIntegration,
    Delivery,
    DeliveryKind,
    DeliveryStatus,
    Direction,
    IntegrationState,
    Lane,
    SyncRun,
)
from tenants.models import Organization

# Publishing is behind once a delivery has been due for this long.
BACKLOG_AGE = timedelta(seconds=2)
# Work that has waited this long on a healthy integration suggests that no worker is running.
STALE_AFTER = timedelta(minutes=5)
NO_WORKER = "Work has been due for over five minutes. Are the workers running?"


def advice_on(integration: CatalogIntegration) -> str | None:
    """Return what goes with the integration's state and `last_error`, or None if all is well."""
    if not integration.enabled:
        return "Results are kept while it is paused, and go out when it is resumed."
    if not (trouble := integration.trouble):
        return None
    if not trouble.next_try_at:
        return (
            "Results are kept. The connection test passes, but it does not try what failed. Mend the cause, and start "
            "the run again."
        )
    kept = f"Results are kept. {_next_try(trouble.next_try_at)}"
    if trouble.state == IntegrationState.NEEDS_ATTENTION:
        return f"{kept} Once the cause is mended, save the integration or test the connection to go on at once."
    if trouble.state == IntegrationState.PAUSED:
        return f"{kept} The failed deliveries show what went wrong."
    address = integration.endpoint or "it"
    return f"{kept} If this lasts, check that {integration} is up, and that the hub can reach {address}."


def why_delivery_waits(delivery: Delivery) -> str:
    if delivery.status != DeliveryStatus.PENDING:
        return ""
    lane = _lane(delivery.integration, Direction.OUTBOUND)
    if reason := _why_lane_waits(lane, delivery.due_at):
        return reason
    if delivery.handle is not None:
        return f"It waits for {delivery.integration} to finish with it."
    if delivery.error:
        return f"{delivery.error} {_next_try(max(delivery.due_at, lane.not_before))}"
    if lane.not_before > timezone.now():
        return f"It waits so that the hub keeps to the rate limit of {delivery.integration}."
    if delivery.due_at > timezone.now():
        return f"It waits for {delivery.integration} to finish an earlier write to the table."
    return "It waits for its turn."


def next_tries(organization: Organization, asset_ids: Collection[UUID]) -> dict[tuple[UUID, str], str]:
    """Say when each of these assets' badges that an error holds up is tried again, by asset and kind of catalog."""
    held_up = Delivery.objects.filter(
        Q(error__gt="") | Q(integration__lanes__error__gt=""),
        integration__lanes__direction=Direction.OUTBOUND,
        integration__organization=organization,
        integration__enabled=True,
        asset_id__in=asset_ids,
        status=DeliveryStatus.PENDING,
    ).exclude(kind=DeliveryKind.PROFILE)
    tries = held_up.values_list("asset_id", "integration__kind").annotate(
        at=Min(Greatest("due_at", "integration__lanes__not_before"))
    )
    return {(asset_id, kind): _next_try(at) for asset_id, kind, at in tries}


def why_run_waits(run: SyncRun) -> str:
    """Return what holds an unfinished run up, or nothing if it is going on."""
    if run.finished_at:
        return ""
    integration = run.integration
    if reason := _why_lane_waits(_lane(integration, Direction(run.direction)), run.created_at):
        return reason
    if earlier := integration.runs.filter(direction=run.direction, finished_at=None, id__lt=run.id).first():
        return f"It waits for the {earlier} that was started before it."
    if run.direction == Direction.VERIFY and publishing_is_behind(integration):
        return "It gives way to the results that are being published."
    return "" if run.started_at else "It is waiting for a worker."


def publishing_is_behind(integration: CatalogIntegration) -> bool:
    """Say whether deliveries are queuing up. Those that wait for an outage to end take nothing from the rate limit."""
    late = integration.deliveries.filter(status=DeliveryStatus.PENDING, due_at__lt=timezone.now() - BACKLOG_AGE)
    # An export's thousands of tables are no more urgent than a verify run.
    return (
        late.filter(run_id=None).exists() and integration.lanes.filter(direction=Direction.OUTBOUND, error="").exists()
    )


def _why_lane_waits(lane: Lane, due_at: datetime) -> str:
    """Return what holds up all of the lane's work that is due at this time, if anything does."""
    integration = lane.integration
    if not integration.enabled:
        return f"{integration} is paused. This goes on when it is resumed."
    if timezone.now() - max(due_at, lane.not_before, lane.lease_until) > STALE_AFTER:
        return NO_WORKER
    if lane.error and not lane.probed:
        return f"{lane.error} {_next_try(max(due_at, lane.not_before))}"
    if integration.relink_after is not None and lane.direction != Direction.VERIFY:
        return "It waits until the links have been confirmed at the new endpoint."
    return ""


def _lane(integration: CatalogIntegration, direction: Direction) -> Lane:
    return next(lane for lane in integration.lanes.all() if lane.direction == direction)


def _next_try(at: datetime) -> str:
    return f"The next try is {naturaltime(at) if at > timezone.now() else 'due now'}."
