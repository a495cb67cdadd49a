"""Queues, begins and finishes runs, in any direction."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from integrations.connection.log import IntegrationLog
from integrations.connectors.base import Capability, Discoverer
from integrations.models import CatalogIntegration, Direction, Health, Lane, RunStatus, SyncRun
from integrations.sync import retry_policy
from integrations.sync.worker.wakeup import wake
from tenants.inputs import Conflict, Input, parse

AWAITING_DELIVERIES = "awaiting_deliveries"
RUNS_WITH_LOGS = 20
CAPABILITY_FOR = {Direction.INBOUND: Capability.DISCOVER, Direction.OUTBOUND: Capability.EXPORT}


class VerifyInput(Input):
    dry_run: bool = False


class SyncInput(VerifyInput):
    direction: Direction | None = Field(None, description="Inbound, unless the kind has only outbound runs.")


def directions_of(integration: CatalogIntegration) -> list[Direction]:
    """Return the directions in which the integration can sync."""
    return [direction for direction, needed in CAPABILITY_FOR.items() if needed in integration.capabilities]


@transaction.atomic
def start_run(integration: CatalogIntegration, options: object) -> SyncRun:
    """Queue the run that a person asked for. A lane that is backing off tries at once, since someone is waiting."""
    given, possible = parse(SyncInput, options), directions_of(integration)
    direction = given.direction or next(iter(possible), Direction.INBOUND)
    if integration.deleting:
        raise Conflict(f"{integration} is being deleted.")
    if direction == Direction.VERIFY:
        if Capability.VERIFY not in integration.capabilities:
            raise ValidationError({"direction": f"{integration} shows no badges, so it has none to verify."})
    elif direction not in possible:
        advice = integration.connector_class.advice_without_runs(integration.settings)
        raise ValidationError({"direction": f"{integration} has no {direction} runs. {advice}"})
    if not integration.enabled:
        raise Conflict({"enabled": f"{integration} is paused. Resume it first."})
    if not integration.runs.filter(direction=direction, finished_at=None).exists():
        integration.lanes.filter(direction=direction).update(not_before=timezone.now(), failures=0)
    return queue_run(integration, direction, given.dry_run)


def start_verify_run(integration: CatalogIntegration, options: object) -> SyncRun:
    return start_run(integration, {"direction": Direction.VERIFY, "dry_run": parse(VerifyInput, options).dry_run})


def queue_run(integration: CatalogIntegration, direction: Direction, dry_run: bool = False) -> SyncRun:
    """Queue a run, or return the unfinished one of the same kind."""
    run, _ = SyncRun.objects.get_or_create(
        integration=integration, direction=direction, dry_run=dry_run, finished_at=None
    )
    wake(integration.id, direction)
    return run


def under_way(lane: Lane) -> SyncRun | None:
    return lane.integration.runs.filter(direction=lane.direction, finished_at=None).order_by("id").first()


def begin(run: SyncRun, log: IntegrationLog, first_phase: str) -> None:
    """Mark a new run as running, or one that was queued again while its integration was disabled."""
    run.status = RunStatus.RUNNING
    if not run.started_at:
        run.started_at, run.phase = timezone.now(), first_phase
        log.info(f"{run} started.")


def note_error(run: SyncRun, log: IntegrationLog, message: str) -> None:
    """Log an error after which the run goes on. It then ends as partial."""
    log.warning(message)
    run.error = run.error or log.redactor.redact(message)


def finish(run: SyncRun, log: IntegrationLog, failure: str = "") -> None:
    """End the run, and delete its scratch rows and the logs of the oldest runs that still have them."""
    run.status = RunStatus.FAILED if failure else RunStatus.PARTIAL if run.error else RunStatus.SUCCEEDED
    run.error, run.finished_at, run.cursor = failure or run.error, timezone.now(), None
    run.started_at = run.started_at or run.finished_at
    counts = ", ".join(f"{amount:,} {name}" for name, amount in run.counts.items())
    log.info(f"{run} {run.status}: {counts}. {run.error}".strip())
    # A catalog that is only written to has no full scan, so its exports are its syncs.
    is_sync = run.direction == Direction.OUTBOUND and not issubclass(run.integration.connector_class, Discoverer)
    if is_sync and run.status == RunStatus.SUCCEEDED and not run.dry_run:
        CatalogIntegration.objects.filter(id=run.integration_id).update(last_synced_at=run.finished_at)
    run.scratch.all().delete()
    for old in run.integration.runs.exclude(finished_at=None).order_by("-id")[RUNS_WITH_LOGS - 1 : RUNS_WITH_LOGS + 4]:
        old.logs.all().delete()


def fail_unfinished(integration: CatalogIntegration, reason: str) -> None:
    integration.runs.filter(finished_at=None).update(status=RunStatus.FAILED, finished_at=timezone.now(), error=reason)


def fail_run_if_retries_exhausted(run: SyncRun, log: IntegrationLog, health: Health) -> None:
    is_export = run.direction == Direction.OUTBOUND and not run.dry_run
    has_failed = retry_policy.run_has_failed(
        health, has_read_something=bool(run.counts["seen"]), work_is_queued=is_export
    )
    if has_failed and not run.finished_at:
        finish(run, log, failure=health.error)
