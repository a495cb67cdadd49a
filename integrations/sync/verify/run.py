"""Advances a verify run, which reads every badge of an integration back."""

from collections import Counter
from datetime import datetime, timedelta

from django.utils import timezone

from integrations.models import DeliveryStatus, Finding, SyncRun
from integrations.sync.verify.reading import BadgePage
from integrations.sync.worker import runs
from integrations.sync.worker.turn import Turn
from tenants import keyset

READING, REPAIRING = "reading", "repairing"
# The repairs stay queued after this, but an outage must not keep the next run from starting.
LONGEST_WAIT_FOR_REPAIRS = timedelta(minutes=2)
LOOK_AGAIN_IN = timedelta(seconds=0.5)
LEFT_ALONE = {
    Finding.UNREADABLE: "could not be read",
    Finding.TAKEN: "is not the hub's to repair",
    Finding.CONTESTED: "keeps being changed, so it is not repaired again",
}


def advance_run(turn: Turn, run: SyncRun) -> None:
    """Take the run's next step: read a page, or see how its repairs are going."""
    if run.phase == REPAIRING:
        with turn.writing():
            _finish_once_repaired(turn, run)
        return
    badges = turn.integration.placements.written().order_by("catalog_id", "id")
    page = BadgePage(turn, keyset.after(badges, run.cursor) if run.cursor else badges)
    with turn.writing():
        runs.begin(run, turn.log, READING)
        if not page.placements:
            run.phase, run.cursor = REPAIRING, (timezone.now() + LONGEST_WAIT_FOR_REPAIRS).isoformat()
            _finish_once_repaired(turn, run)
            return
        page.judge()
        if not run.dry_run:
            page.store(run.id)
        _report(turn, run, page)
        run.cursor = [page.placements[-1].catalog_id, str(page.placements[-1].id)]
        if page.readings:
            turn.recover()


def _report(turn: Turn, run: SyncRun, page: BadgePage) -> None:
    """Count the page's badges, and name those that are not sound. One that is gone, as it should be, is no badge."""
    counts = Counter(skipped=sum(not (each.taken_back or each.asset_id in page.judgements) for each in page.placements))
    for asset_id, (finding, note) in page.judgements.items():
        update = page.updates[asset_id]
        if finding == Finding.REPAIRING:
            counts.update(seen=1, updated=1)
            turn.report.changed("updated", update.table.name, [turn.redact(note)])
        elif finding in LEFT_ALONE:
            counts.update(seen=finding != Finding.UNREADABLE, skipped=1)
            runs.note_error(run, turn.log, f"The badge of {update.table.name} {LEFT_ALONE[finding]}. {note}")
        elif update.standing:
            counts.update(seen=1, unchanged=1)
    turn.report.count(**counts)


def _finish_once_repaired(turn: Turn, run: SyncRun) -> None:
    repairs = turn.integration.deliveries.filter(run_id=run.id)
    waiting = repairs.filter(status=DeliveryStatus.PENDING).count()
    if waiting and timezone.now() < datetime.fromisoformat(run.cursor):
        turn.rest(LOOK_AGAIN_IN)
        return
    if waiting:
        runs.note_error(run, turn.log, f"Not all repairs have been sent yet. {waiting:,} stay in the queue.")
    undelivered = repairs.filter(status__in=[DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED])
    for name, error in undelivered.values_list("asset_name", "error").iterator() if run.counts["updated"] else ():
        runs.note_error(run, turn.log, f"The badge of {name} could not be repaired. {error}")
    runs.finish(run, turn.log)
