"""Metadata on its way out. An outbound run queues it as deliveries, so it is retried and resumed like any other."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from more_itertools import chunked

from integrations.connectors.base import Discoverer, Done, Export, Outcome, Waiting
from integrations.models import DeliveryKind, DeliveryStatus, SyncRun
from integrations.sync import queueing, runs
from integrations.sync.dispatch import Dispatch
from integrations.sync.exports import Exports
from integrations.sync.parcels import Parcel
from integrations.sync.settling import Settlement
from integrations.sync.turns import Turn
from tenants.assets.models import DataAsset

LISTING = "listing"
PAGE_SIZE = 1000
# A dry run waits by resting its lane, which other deliveries share.
LONGEST_REST = timedelta(seconds=3)


def send_metadata(turn: Turn, parcels: list[Parcel], settlement: Settlement) -> None:
    exports = Exports(turn, [parcel.asset_id for parcel in parcels])
    settlement.note_moves(exports.assets)
    for parcel in parcels:
        if parcel.asset_id not in exports.tables:
            settlement.drop(parcel)

    def item_for(parcel: Parcel) -> Export:
        run_id = next((each.run_id for each in reversed(parcel.deliveries) if each.run_id), None)
        is_urgent = not all(each.run_id for each in parcel.deliveries)
        return exports.item(parcel.asset_id, run_id=run_id, is_urgent=is_urgent, **parcel.item_fields)

    dispatch: Dispatch[Outcome] = Dispatch(turn)
    in_scope = [parcel for parcel in parcels if parcel.asset_id in exports.tables]
    dispatch.send(in_scope, lambda batch: exports.exporter.export([item_for(each) for each in batch], dry_run=False))
    for parcel, outcome in dispatch.answers:
        settlement.add(parcel, outcome, was_linked=exports.tables[parcel.asset_id].confirmed)
    settlement.add_failures(dispatch)


def advance_run(turn: Turn) -> bool:
    """Take the outbound run one step on, if there is one and it has a step to take."""
    run = turn.run
    if run is None or run.finished_at:
        return False
    is_new = not run.started_at
    runs.begin(turn.journal, LISTING)  # also after a pause
    for warning in turn.connector.warnings() if is_new else ():
        turn.journal.warning(warning)
    if run.phase == LISTING:
        return _take_page(turn, run)
    if turn.integration.deliveries.filter(run_id=run.id, status=DeliveryStatus.PENDING).exists():
        return False
    with turn.writing():
        runs.finish(turn.journal)
    turn.journal.run = runs.under_way(turn.lane)
    return True


def _take_page(turn: Turn, run: SyncRun) -> bool:
    assets = DataAsset.objects.order_by("id").values_list("id", flat=True)
    page = list((assets.filter(id__gt=run.cursor) if run.cursor else assets)[:PAGE_SIZE])
    exports = Exports(turn, page)
    taken = _rehearse(turn, run, exports) if run.dry_run else list(exports.tables)
    with turn.writing():
        if not run.dry_run:
            subjects = ((id, exports.tables[id].name, None) for id in taken)
            queueing.queue(turn.integration, DeliveryKind.METADATA, subjects, run.id)
        _note_seen(turn, run, exports, taken)
        if len(taken) < len(exports.tables):
            run.cursor = str(taken[-1]) if taken else run.cursor
            return False
        if len(page) == PAGE_SIZE:
            run.cursor = str(page[-1])
        else:
            run.phase = runs.AWAITING_DELIVERIES
    return True


def _note_seen(turn: Turn, run: SyncRun, exports: Exports, asset_ids: list[UUID]) -> None:
    runs.tally(run, seen=len(asset_ids))
    turn.journal.fetched("Tables in the hub", [exports.tables[id].name for id in asset_ids])
    columns = [f"{exports.tables[id].name}.{name}" for id in asset_ids for name in exports.column_names(id)]
    if isinstance(turn.connector, Discoverer):  # its log sets the two sides beside each other
        turn.journal.fetched("Columns in the hub", columns)
    else:
        runs.tally_fetched(run, "Columns in the hub", len(columns))


def _rehearse(turn: Turn, run: SyncRun, exports: Exports) -> list[UUID]:
    """Return the assets that it got through before its time ran out or the connector asked to wait."""
    memories = exports.memories(exports.tables)
    rehearsed: list[UUID] = []
    for ids in chunked(exports.tables, turn.connector.batch_size):
        batch = [exports.item(id, memory=memories.get(id, {}), run_id=run.id) for id in ids]
        outcomes = exports.exporter.export(batch, dry_run=True)
        turn.recover()
        for item, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Waiting):
                turn.lane.not_before = timezone.now() + min(outcome.ask_again_in, LONGEST_REST)
                return rehearsed
            if isinstance(outcome, Done):
                runs.tally_done(turn.journal, item.table.name, outcome)
            else:
                runs.tally(run, skipped=1)
                turn.journal.warning(f"{item.table.name}: {outcome.reason}")
            rehearsed.append(item.table.asset_id)
        if not turn.has_time():
            break
    return rehearsed
