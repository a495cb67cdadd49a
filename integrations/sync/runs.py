"""The life of a run, in either direction."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from integrations.connectors.base import Capability, Done
from integrations.models import CatalogIntegration, Direction, Lane, RunStatus, SyncRun
from integrations.sync.journal import RunJournal
from integrations.sync.waking import wake
from tenants.inputs import Conflict, Input, parse

AWAITING_DELIVERIES = "awaiting_deliveries"
RUNS_WITH_LOGS = 20
# Failures in a row: about 15 seconds' worth before anything was read, and two minutes' worth after.
PATIENCE_AT_THE_START, PATIENCE_UNDER_WAY = 5, 8
CAPABILITY_FOR = {Direction.INBOUND: Capability.DISCOVER, Direction.OUTBOUND: Capability.EXPORT}


class SyncInput(Input):
    direction: Direction | None = Field(None, description="Inbound, unless the kind has only outbound runs.")
    dry_run: bool = False


def directions_of(integration: CatalogIntegration) -> list[Direction]:
    return [direction for direction, needed in CAPABILITY_FOR.items() if needed in integration.capabilities]


@transaction.atomic
def start_run(integration: CatalogIntegration, options: object) -> SyncRun:
    """A person asked, so a lane that is waiting to probe tries at once."""
    given, possible = parse(SyncInput, options), directions_of(integration)
    direction = given.direction or next(iter(possible), Direction.INBOUND)
    if direction not in possible:
        lacks_scope = not getattr(integration.settings, "scope", True)
        advice = "Give it a scope first." if lacks_scope else "Results reach it as they arrive."
        raise ValidationError({"direction": f"{integration} has no {direction} runs. {advice}"})
    if not integration.enabled:
        raise Conflict({"enabled": f"{integration} is paused. Resume it first."})
    lane = integration.lanes.filter(direction=direction)
    if not integration.runs.filter(direction=direction, finished_at=None).exists():
        lane.update(not_before=timezone.now(), failures=0)
    return queue_run(integration, direction, given.dry_run)


def queue_run(integration: CatalogIntegration, direction: Direction, dry_run: bool = False) -> SyncRun:
    run, _ = SyncRun.objects.get_or_create(
        integration=integration, direction=direction, dry_run=dry_run, finished_at=None
    )
    wake(integration.id, direction)
    return run


def under_way(lane: Lane) -> SyncRun | None:
    return lane.integration.runs.filter(direction=lane.direction, finished_at=None).order_by("id").first()


def begin(journal: RunJournal, first_phase: str) -> None:
    run = journal.run
    assert run
    run.status = RunStatus.RUNNING
    if not run.started_at:
        run.started_at, run.phase = timezone.now(), first_phase
        journal.info(f"{run} started.")


def tally(run: SyncRun, **counts: int) -> None:
    for name, amount in counts.items():
        run.counts[name] += amount


def tally_done(journal: RunJournal, name: str, done: Done) -> None:
    assert journal.run
    tally(journal.run, **{done.change: 1})
    for warning in done.warnings:
        journal.warning(warning)
    if done.change in ("created", "updated"):
        journal.list_under("changed", [f"{done.change}: {name}", *(f"  {detail}" for detail in done.details)])


def tally_fetched(run: SyncRun, what: str, amount: int) -> None:
    run.fetched[what] = run.fetched.get(what, 0) + amount


def note_error(journal: RunJournal, message: str) -> None:
    """The run goes on, and ends as partial."""
    journal.warning(message)
    if journal.run and not journal.run.error:
        journal.run.error = journal.redact(message)


def finish(journal: RunJournal, failure: str = "") -> None:
    run = journal.run
    assert run
    run.status = RunStatus.FAILED if failure else RunStatus.PARTIAL if run.error else RunStatus.SUCCEEDED
    run.error, run.finished_at, run.cursor = failure or run.error, timezone.now(), None
    run.started_at = run.started_at or run.finished_at
    counts = ", ".join(f"{amount:,} {name}" for name, amount in run.counts.items())
    journal.info(f"{run} {run.status}: {counts}. {run.error}".strip())
    run.scratch.all().delete()
    for old in run.integration.runs.exclude(finished_at=None).order_by("-id")[RUNS_WITH_LOGS - 1 : RUNS_WITH_LOGS + 4]:
        old.logs.all().delete()


def give_up_if_hopeless(journal: RunJournal, lane: Lane) -> None:
    """An export outlasts an outage, since its work is queued. A walk is simply made again next hour."""
    run = journal.run
    if run is None or run.finished_at:
        return
    patience = PATIENCE_UNDER_WAY if run.counts["seen"] else PATIENCE_AT_THE_START
    if lane.held or (lane.failures >= patience and (run.dry_run or run.direction == Direction.INBOUND)):
        finish(journal, failure=lane.error)
