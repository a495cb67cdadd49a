"""A round of badges or profiles: find each table, remember the intent, send."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from uuid import UUID

from more_itertools import chunked

from integrations.connectors.base import (
    Done,
    Location,
    Outcome,
    Profile,
    ProfileUpdate,
    Publisher,
    Table,
    Unmatched,
    Update,
)
from integrations.models import DeliveryKind, DeliveryStatus, Purpose
from integrations.sync import linking
from integrations.sync.dispatch import Call, Dispatch
from integrations.sync.leaving import leave_old_tables
from integrations.sync.parcels import Parcel
from integrations.sync.settling import Settlement, store_placements
from integrations.sync.sharing import Sharers, call_namesakes
from integrations.sync.standings import load_runs, load_standings
from integrations.sync.tables import from_snapshot, tables_of
from integrations.sync.turns import Turn
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.quality.models import ProfileRun

BATCHES_IN_A_SLICE = 5
ASSET_FIELDS = (
    "datasource_id", "env", "name", "folded_name", "config", "legacy_suite_id", "moves",
    "checked_at", "standing_at", "newest_result_id",
)  # fmt: skip

UpdateMaker = Callable[[Parcel], Update]


class Round:
    def __init__(self, turn: Turn, parcels: list[Parcel], settlement: Settlement) -> None:
        assert isinstance(turn.connector, Publisher)
        self.turn, self.publisher, self.settlement = turn, turn.connector, settlement
        asset_ids = bulk.among(each.asset_id for each in parcels)
        self.assets = DataAsset.objects.only(*ASSET_FIELDS).filter(id__in=asset_ids).in_bulk()
        settlement.note_moves(self.assets.values())
        self.tables = tables_of(turn.integration, self.assets.values())
        self.linked_before = {id for id, table in self.tables.items() if table.confirmed}
        self.locations: dict[UUID, Location] = {}
        self.locating: Dispatch[Location | Unmatched] | None = None
        if deleted := [parcel.asset_id for parcel in parcels if parcel.asset_id not in self.tables]:
            retractions = turn.integration.deliveries.filter(asset_id__in=deleted, kind=DeliveryKind.RETRACT)
            snapshots = retractions.filter(status=DeliveryStatus.PENDING).values_list("asset_id", "snapshot")
            self.tables |= {id: from_snapshot(snapshot) for id, snapshot in snapshots if snapshot}
        self.parcels = []
        for parcel in parcels:
            if parcel.asset_id in self.tables:
                self.parcels.append(parcel)
            else:
                settlement.drop(parcel)

    def keep(self, wanted: Callable[[Parcel], bool]) -> None:
        for parcel in self.parcels:
            if not wanted(parcel):
                self.settlement.drop(parcel)
        self.parcels = [parcel for parcel in self.parcels if wanted(parcel)]

    def locate(self) -> bool:
        """Give every table its `catalog_id`, or settle its parcel. Returns whether the round may go on."""
        unsure = [each for each in self.parcels if each.handle is None and not self.tables[each.asset_id].confirmed]
        dispatch: Dispatch[Location | Unmatched] = Dispatch(self.turn)
        dispatch.send(unsure, lambda batch: self.publisher.locate([self.tables[each.asset_id] for each in batch]))
        unmatched = {}
        for parcel, found in dispatch.answers:
            if isinstance(found, Unmatched):
                unmatched[parcel] = found
            elif parcel.placement.catalog_id in found.could_be:  # a failed search is no reason to move
                stays = parcel.placement
                self.locations[parcel.asset_id] = Location(stays.catalog_id, confirmed=False, note=stays.not_found)
            else:
                self.locations[parcel.asset_id] = found
        lost = {parcel.asset_id for parcel in unsure} - self.locations.keys()
        self.parcels = [parcel for parcel in self.parcels if parcel.asset_id not in lost]
        for parcel in self.parcels:
            self.tables[parcel.asset_id] = self._located(parcel)
        bound_for = {each: self.tables[each.asset_id].catalog_id for each in self.parcels}
        held = leave_old_tables(self.turn, self.settlement, bound_for | dict.fromkeys(unmatched, ""), self.tables)
        self.parcels = [parcel for parcel in self.parcels if parcel not in held]
        for parcel, outcome in unmatched.items():
            if parcel not in held:
                self.settlement.add(parcel, outcome)
        if dispatch.stop or self.settlement.in_trouble:
            return self.settlement.add_failures(dispatch)
        self.locating = dispatch  # whose fault its failures are shows once the others have been sent
        return True

    def _located(self, parcel: Parcel) -> Table:
        table = self.tables[parcel.asset_id]
        if parcel.handle is not None:
            return replace(table, catalog_id=parcel.placement.catalog_id)
        found = self.locations.get(parcel.asset_id)
        return replace(table, catalog_id=found.id, confirmed=found.confirmed) if found else table

    def remember(self, intend: Callable[[Parcel], object]) -> None:
        """Store where each write is going before it goes, so that even after a crash it can be taken back."""
        changed, arrived = [], set()
        for parcel in self.parcels:
            placement, found = parcel.placement, self.locations.get(parcel.asset_id)
            now = self.tables[parcel.asset_id].catalog_id, found.note if found else "", intend(parcel)
            if now != (placement.catalog_id, placement.not_found, placement.memory):
                if placement.purpose == Purpose.BADGE and now[0] != placement.catalog_id:
                    arrived.add(self.assets[parcel.asset_id].folded_name)
                placement.catalog_id, placement.not_found, placement.memory = now
                changed.append(placement)
        # Sharing a table goes by links, so there they cannot wait for the first successful send.
        links = self.locations if self.publisher.one_status_per_table else {}
        if not (changed or links):
            self.turn.renew()  # so that pausing need not wait for the rest of a backlog
            return
        with self.turn.writing():
            asked_for = {placement.asset_id for placement in changed} | links.keys()
            # An asset that was deleted before this lock saw no placement, and so queued no retraction.
            deleted = (asked_for & self.assets.keys()) - DataAsset.objects.lock_ids(asked_for)
            linking.store_locations(self.turn.integration, links, self.settlement.moves)
            store_placements(placement for placement in changed if placement.asset_id not in deleted)
            if arrived and self.publisher.one_status_per_table:
                call_namesakes(self.turn.integration, arrived)
        self.keep(lambda parcel: parcel.asset_id not in deleted)


def _settle(dispatch: Dispatch[Outcome], rounds: Sequence[Round], settlement: Settlement) -> None:
    linked_before = set().union(*(each.linked_before for each in rounds))
    unlinked = (each for each in rounds if not each.publisher.one_status_per_table)  # `remember` linked the others
    found = {id: location for each in unlinked for id, location in each.locations.items()}
    for parcel, outcome in dispatch.answers:
        if isinstance(outcome, Done) and not outcome.location and parcel.asset_id in found:
            outcome = replace(outcome, location=found[parcel.asset_id])
        settlement.add(parcel, outcome, was_linked=parcel.asset_id in linked_before)
    settlement.add_failures(dispatch)
    for each in rounds:
        if each.locating:
            settlement.add_failures(each.locating)


def send_badges(turn: Turn, parcels: list[Parcel], settlement: Settlement) -> None:
    """A backlog is read in slices, so that the catalog works on one while the next is read."""
    publisher = turn.connector
    assert isinstance(publisher, Publisher)
    rounds: list[Round] = []

    def sender(update_for: UpdateMaker) -> Call[Outcome]:
        return lambda batch: publisher.publish([update_for(each) for each in batch])

    def slices() -> Iterator[tuple[list[Parcel], Call[Outcome]]]:
        # Assets that share a table must be seen together.
        size = None if publisher.one_status_per_table else publisher.batch_size * BATCHES_IN_A_SLICE
        for some in chunked(parcels, size):
            if not (update_for := _prepare_badges(this := Round(turn, some, settlement))):
                return
            rounds.append(this)
            yield this.parcels, sender(update_for)

    dispatch = Dispatch[Outcome](turn).send_as_they_come(slices())
    if not publisher.keeps_history:
        settlement.may_land_late(dispatch.timed_out)
    _settle(dispatch, rounds, settlement)


def _prepare_badges(this: Round) -> UpdateMaker | None:
    """Leaves in the round the parcels to send. None if nothing more may be sent now."""
    turn, parcels = this.turn, this.parcels
    runs = {}
    if this.publisher.keeps_history:
        waiting = {each.subject_id for parcel in parcels for each in parcel.deliveries}
        newest = {asset.newest_result_id for asset in this.assets.values()}
        runs = load_runs(turn.integration, filter(None, waiting | newest))
    standings = load_standings(turn.integration, this.assets, this.tables, runs)

    def update_for(parcel: Parcel) -> Update:
        own_runs = (runs[each.subject_id] for each in parcel.deliveries if each.subject_id in runs)
        return Update(
            table=this.tables[parcel.asset_id],
            standing=standings.get(parcel.asset_id),
            runs=tuple(sorted(own_runs, key=lambda run: run.at)),
            resend=parcel.tried_before or any(each.kind == DeliveryKind.STANDING for each in parcel.deliveries),
            **parcel.item_fields,
        )

    # With no standing there is only something to take away, and that from where it was put.
    this.keep(lambda parcel: parcel.asset_id in standings or bool(parcel.placement.catalog_id))
    for parcel in this.parcels:
        if parcel.asset_id not in standings:
            table = this.tables[parcel.asset_id]
            this.tables[parcel.asset_id] = replace(table, catalog_id=parcel.placement.catalog_id, confirmed=True)
    if not this.locate():
        return None
    this.remember(lambda parcel: this.publisher.intend(update_for(parcel)))
    if not this.publisher.one_status_per_table:
        return update_for
    sharers = Sharers(turn.integration, [parcel.placement.catalog_id for parcel in this.parcels], loaded=standings)
    this.parcels = sharers.one_for_each_table(this.parcels, this.settlement)
    return lambda parcel: sharers.joined(update_for(parcel))


def send_profiles(turn: Turn, parcels: list[Parcel], settlement: Settlement) -> None:
    this = Round(turn, parcels, settlement)
    stored = ProfileRun.objects.in_bulk([each.subject_id for parcel in parcels for each in parcel.deliveries])

    def update_for(parcel: Parcel) -> ProfileUpdate:
        own = (stored[each.subject_id] for each in parcel.deliveries if each.subject_id in stored)
        profiles = tuple(Profile(each.id, each.finished_at, each.row_count, each.columns) for each in own)
        return ProfileUpdate(table=this.tables[parcel.asset_id], profiles=profiles, **parcel.item_fields)

    this.keep(lambda parcel: parcel.asset_id in this.assets)
    if this.locate():
        this.remember(lambda parcel: parcel.placement.memory)
        dispatch: Dispatch[Outcome] = Dispatch(turn)
        dispatch.send(this.parcels, lambda batch: this.publisher.publish_profiles([update_for(each) for each in batch]))
        _settle(dispatch, [this], settlement)
