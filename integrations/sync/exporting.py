"""Metadata on its way out. An outbound run queues it as deliveries, so it is retried and resumed like any other."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from integrations.connectors.base import Column, Done, Export, Exporter, Folder, Rejected, Table, Term, Unmatched
from integrations.models import DeliveryKind, DeliveryStatus, Purpose
from integrations.sync import queueing, runs
from integrations.sync.dispatch import Dispatch
from integrations.sync.parcels import Parcel
from integrations.sync.settling import Settlement
from integrations.sync.tables import tables_of
from integrations.sync.turns import Turn
from tenants.assets.models import DataAsset, GlossaryTerm
from tenants.assets.naming import DEFAULT_ENV

LISTING = "listing"
PAGE_SIZE = 1000


class Exports:
    """Those of some assets that are in the integration's scope, and that no other asset speaks for."""

    def __init__(self, turn: Turn, asset_ids: Collection[UUID]) -> None:
        assert isinstance(turn.connector, Exporter)
        self.exporter = turn.connector
        self.assets = DataAsset.objects.in_bulk(asset_ids)
        names = {asset.folded_name for asset in self.assets.values()}
        namesakes = tables_of(turn.integration, DataAsset.objects.slim().filter(folded_name__in=names))
        speakers: dict[object, Table] = {}
        for table in sorted(namesakes.values(), key=lambda table: (table.env != DEFAULT_ENV, table.asset_id)):
            if turn.connector.covers(table):
                speakers.setdefault((table.name.lower(), turn.connector.identity_of(table)), table)
        self.tables = {table.asset_id: table for table in speakers.values() if table.asset_id in self.assets}
        self.glossary = self._glossary()

    def item(self, asset_id: UUID, **fields: Any) -> Export:
        asset = self.assets[asset_id]
        return Export(
            table=self.tables[asset_id],
            description=asset.description,
            tags=tuple(asset.tags),
            terms=tuple(asset.terms),
            properties=asset.properties,
            columns=tuple(
                Column(each["name"], each["type"], each["description"], tuple(each["tags"]), tuple(each["terms"]))
                for each in asset.columns
            ),
            glossary=self.glossary,
            **fields,
        )

    def _glossary(self) -> dict[str, Term]:
        ids: set[str] = set()
        for asset in map(self.assets.__getitem__, self.tables):
            ids.update(asset.terms, *(column["terms"] for column in asset.columns))
        return {
            term.id: Term(term.id, term.name, term.description, tuple(Folder(**folder) for folder in term.folders))
            for term in GlossaryTerm.objects.filter(id__in=ids)
        }


def send_metadata(turn: Turn, parcels: list[Parcel], settlement: Settlement) -> None:
    exports = Exports(turn, [parcel.asset_id for parcel in parcels])
    for parcel in parcels:
        if parcel.asset_id not in exports.tables:
            settlement.drop(parcel)

    def item_for(parcel: Parcel) -> Export:
        return exports.item(
            parcel.asset_id, in_run=any(each.run_id for each in parcel.deliveries), **parcel.item_fields
        )

    dispatch = Dispatch(turn, lambda batch: exports.exporter.export([item_for(each) for each in batch], dry_run=False))
    for parcel, outcome in dispatch.send([parcel for parcel in parcels if parcel.asset_id in exports.tables]).answers:
        settlement.add(parcel, outcome, was_linked=exports.tables[parcel.asset_id].confirmed)
    settlement.add_failures(dispatch)


def advance_run(turn: Turn) -> bool:
    """Take the outbound run one step on, if there is one and it has a step to take."""
    run = turn.run
    if run is None or run.finished_at:
        return False
    if run.phase == runs.AWAITING_DELIVERIES:
        if turn.integration.deliveries.filter(run_id=run.id, status=DeliveryStatus.PENDING).exists():
            runs.begin(turn.journal, LISTING)  # it may have been paused
            return False
        with turn.writing():
            runs.finish(turn.journal)
        turn.journal.run = runs.under_way(turn.lane)
        return True
    runs.begin(turn.journal, LISTING)
    assets = DataAsset.objects.order_by("id").values_list("id", flat=True)
    page = list((assets.filter(id__gt=run.cursor) if run.cursor else assets)[:PAGE_SIZE])
    exports = Exports(turn, page)
    if run.dry_run:
        _rehearse(turn, exports)
    with turn.writing():
        if not run.dry_run:
            subjects = ((id, exports.tables[id].name, None) for id in page if id in exports.tables)
            queueing.queue(turn.integration, DeliveryKind.METADATA, subjects, run.id)
        runs.tally(run, seen=len(exports.tables))
        runs.tally_fetched(run, "Tables in the hub", len(exports.tables))
        runs.tally_fetched(run, "Columns in the hub", sum(len(exports.assets[id].columns) for id in exports.tables))
        turn.journal.list_under("fetched", (table.name for table in exports.tables.values()))
        if len(page) == PAGE_SIZE:
            run.cursor = str(page[-1])
        else:
            run.phase = runs.AWAITING_DELIVERIES
    return True


def _rehearse(turn: Turn, exports: Exports) -> None:
    assert turn.run
    placements = turn.integration.placements.filter(purpose=Purpose.METADATA, asset_id__in=exports.tables)
    memories = dict(placements.values_list("asset_id", "memory"))
    items = [exports.item(id, memory=memories.get(id, {}), in_run=True) for id in exports.tables]
    for start in range(0, len(items), turn.connector.batch_size):
        batch = items[start : start + turn.connector.batch_size]
        for item, outcome in zip(batch, exports.exporter.export(batch, dry_run=True), strict=True):
            if isinstance(outcome, Done):
                runs.tally_done(turn.journal, item.table.name, outcome)
            elif isinstance(outcome, Rejected | Unmatched):
                runs.tally(turn.run, skipped=1)
                turn.journal.warning(f"{item.table.name}: {outcome.reason}")
        turn.recover()
