"""Exports metadata. An outbound run queues it as deliveries, so that it is retried and resumed like any other."""

from collections import Counter
from datetime import timedelta
from functools import cache, partial
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import chunked

from integrations.connection.log import as_catalog_error
from integrations.connectors.base import Discoverer, Done, Export, Outcome, ServerFault, Waiting
from integrations.models import Delivery, DeliveryKind, DeliveryStatus, SyncRun
from integrations.sync import retry_policy
from integrations.sync.export.selection import ExportSelection
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.batches import BatchSender
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.outcomes import OutcomeRecorder
from integrations.sync.worker import runs
from integrations.sync.worker.turn import Turn
from tenants.assets.models import DataAsset

LISTING = "listing"
PAGE_SIZE = 1000
# A dry run waits by delaying its lane, which other deliveries share.
LONGEST_DRY_RUN_WAIT = timedelta(seconds=3)
NOTHING_TO_EXPORT = (
    "The hub has no table that this integration exports. Sync the catalog that the tables come from, or widen this "
    "integration's scope or filters, and start the run again."
)


def export_metadata(turn: Turn, groups: list[DeliveryGroup]) -> bool:
    """Send each asset's metadata as it is now, and return whether the lane may go on at once."""
    recorder = OutcomeRecorder(turn)
    selection = ExportSelection(turn, [group.asset_id for group in groups])
    recorder.links.watch(selection.assets)
    for group in groups:
        if group.asset_id not in selection.tables:
            recorder.drop(group)

    def item_for(group: DeliveryGroup) -> Export:
        run_id = next((each.run_id for each in reversed(group.deliveries) if each.run_id), None)
        is_urgent = not all(each.run_id for each in group.deliveries)
        return selection.item(group.asset_id, run_id=run_id, is_urgent=is_urgent, **group.item_fields)

    sender = BatchSender[Outcome](turn).send(
        [group for group in groups if group.asset_id in selection.tables],
        lambda some: selection.exporter.export([item_for(group) for group in some], dry_run=False),
    )
    for group, outcome in sender.answers:
        recorder.record(group, outcome, was_linked=selection.tables[group.asset_id].confirmed)
    recorder.record_failures(sender)
    poison = _poison_messages(recorder, sender.faulted)
    for group in poison:
        recorder.start_afresh(group)
    recorder.commit(_follow_up, partial(_stop_waiting_for, poison))
    return recorder.lane_may_go_on


def _follow_up(recorder: OutcomeRecorder) -> None:
    """Supersede the exported assets' earlier failures, and retry badges whose table the export made or found."""
    integration = recorder.turn.integration
    if exported := [group.asset_id for group in recorder.delivered]:
        integration.deliveries.filter(
            asset_id__in=exported,
            status__in=[DeliveryStatus.UNMATCHED, DeliveryStatus.FAILED],
            kind=DeliveryKind.METADATA,
        ).update(status=DeliveryStatus.SUPERSEDED)
        enqueue.retry_unmatched(integration, [id for id in exported if id in recorder.links.found])


def _poison_messages(
    recorder: OutcomeRecorder, faulted: list[tuple[DeliveryGroup, ServerFault]]
) -> dict[DeliveryGroup, ServerFault]:
    """Return those of the groups that met a server error which the run under way should not wait for any longer."""
    turn = recorder.turn
    if not (faulted and turn.run) or turn.run.finished_at:
        return {}
    awaited_ids = list(_awaited_by(turn.run).values_list("asset_id", flat=True)[:2])
    batch_sizes = Counter(fault for _, fault in faulted)  # The groups of one batch share its error.
    catalog_is_up = cache(partial(_passes_connection_test, turn))
    return {
        group: fault
        for group, fault in faulted
        if retry_policy.run_stops_waiting(
            group.server_errors,
            sent_alone=batch_sizes[fault] == 1,
            to_blame=recorder.is_to_blame(group),
            is_last=awaited_ids == [group.asset_id],
            catalog_is_up=catalog_is_up,
        )
    }


def _passes_connection_test(turn: Turn) -> bool:
    try:
        turn.connector.test()
    except Exception as error:
        turn.log.debug(f"The connection test fails too: {as_catalog_error(error, turn.log)}")
        return False
    return True


def _stop_waiting_for(poison: dict[DeliveryGroup, ServerFault], recorder: OutcomeRecorder) -> None:
    """Take these assets' deliveries out of the run, which then ends as partial. They stay pending."""
    turn = recorder.turn
    if not (poison and turn.run):
        return
    faults = {group.asset_id: fault for group, fault in poison.items()}
    deliveries = _awaited_by(turn.run).filter(asset_id__in=faults)
    for asset_id, name in deliveries.values_list("asset_id", "asset_name"):
        turn.report.count(skipped=1)
        runs.note_error(turn.run, turn.log, f"{name}: {faults[asset_id]} The hub keeps trying it.")
    deliveries.update(run_id=None)


def _awaited_by(run: SyncRun) -> QuerySet[Delivery]:
    return Delivery.objects.filter(run_id=run.id, status=DeliveryStatus.PENDING)


def advance_run(turn: Turn) -> bool:
    """Take the outbound run one step on, and return whether there was a step to take."""
    run = turn.run
    if run is None or run.finished_at:
        return False
    is_new = not run.started_at
    runs.begin(run, turn.log, LISTING)
    for warning in turn.connector.warnings() if is_new else ():
        turn.log.warning(warning)
    if run.phase == LISTING:
        return _queue_next_page(turn, run)
    if _awaited_by(run).exists():
        return False
    if not run.counts["seen"]:
        turn.log.warning(NOTHING_TO_EXPORT)
    with turn.writing():
        runs.finish(run, turn.log)
    turn.load_run()
    return True


def _queue_next_page(turn: Turn, run: SyncRun) -> bool:
    """Queue the next page of assets, or try them in a dry run. Return whether the whole page was dealt with."""
    assets = DataAsset.objects.order_by("id").values_list("id", flat=True)
    page = list((assets.filter(id__gt=run.cursor) if run.cursor else assets)[:PAGE_SIZE])
    selection = ExportSelection(turn, page)
    taken = _dry_run(turn, run, selection) if run.dry_run else list(selection.tables)
    with turn.writing():
        if not run.dry_run:
            subjects = ((id, selection.tables[id].name, None) for id in taken)
            enqueue.queue(turn.integration, DeliveryKind.METADATA, subjects, run.id)
        _report_seen(turn, selection, taken)
        if len(taken) < len(selection.tables):
            run.cursor = str(taken[-1]) if taken else run.cursor
            return False
        if len(page) == PAGE_SIZE:
            run.cursor = str(page[-1])
        else:
            run.phase = runs.AWAITING_DELIVERIES
    return True


def _report_seen(turn: Turn, selection: ExportSelection, asset_ids: list[UUID]) -> None:
    turn.report.count(seen=len(asset_ids))
    turn.report.fetched("Tables in the hub", [selection.tables[id].name for id in asset_ids])
    columns = [f"{selection.tables[id].name}.{name}" for id in asset_ids for name in selection.column_names(id)]
    if isinstance(turn.connector, Discoverer):  # Its log lists the catalog's columns too, for comparison.
        turn.report.fetched("Columns in the hub", columns)
    else:
        turn.report.count_fetched("Columns in the hub", len(columns))


def _dry_run(turn: Turn, run: SyncRun, selection: ExportSelection) -> list[UUID]:
    """Report what exporting would change. Return the assets done before time ran out or the connector had to wait."""
    memories = selection.memories(selection.tables)
    done: list[UUID] = []
    for ids in chunked(selection.tables, turn.connector.batch_size):
        items = [selection.item(id, memory=memories.get(id, {}), run_id=run.id) for id in ids]
        outcomes = selection.exporter.export(items, dry_run=True)
        turn.recover()
        for item, outcome in zip(items, outcomes, strict=True):
            if isinstance(outcome, Waiting):
                turn.lane.not_before = timezone.now() + min(outcome.ask_again_in, LONGEST_DRY_RUN_WAIT)
                return done
            if isinstance(outcome, Done):
                turn.report.done(item.table.name, outcome)
                for warning in outcome.warnings:
                    turn.log.warning(warning)
            else:
                turn.report.count(skipped=1)
                turn.log.warning(f"{item.table.name}: {outcome.reason}")
            done.append(item.table.asset_id)
        if not turn.has_time():
            break
    return done
