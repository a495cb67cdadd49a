"""Tasks only wake a worker. What to do is in tables, so a lost or repeated message costs seconds at most."""

from uuid import UUID

from celery import shared_task

from integrations.sync import inbound, outbound, verification
from integrations.sync.worker import scheduler


@shared_task
def emit_to_catalog(integration_id: str) -> None:
    outbound.take_turn(UUID(integration_id))


@shared_task
def run_inbound_for_integration(integration_id: str) -> None:
    inbound.take_turn(UUID(integration_id))


@shared_task
def follow_changes(integration_id: str) -> None:
    inbound.take_polling_turn(UUID(integration_id))


@shared_task
def verify_badges(integration_id: str) -> None:
    verification.take_turn(UUID(integration_id))


@shared_task
def sweep() -> None:
    scheduler.wake_due_lanes()


@shared_task
def start_hourly_runs() -> None:
    scheduler.start_hourly_runs()
