"""The steps that badges and profiles share on their way out: finding each table, and recording the intent."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from uuid import UUID

from integrations.connection.tables import tables_of, tables_of_deleted_assets
from integrations.connectors.base import Done, Location, Outcome, Publisher, Table, Unmatched
from integrations.models import DeliveryStatus, Placement
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.batches import BatchSender
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.outcomes import OutcomeRecorder, store_placements
from integrations.sync.worker.turn import Turn
from tenants import bulk
from tenants.assets.models import DataAsset

ASSET_FIELDS = (
    "datasource_id", "env", "name", "folded_name", "config", "legacy_suite_id", "moves",
    "checked_at", "standing_at", "newest_result_id",
)  # fmt: skip


class PublishBatch:
    """Some delivery groups with their assets and tables. Each step leaves in `groups` those that go on."""

    def __init__(self, turn: Turn, groups: list[DeliveryGroup], recorder: OutcomeRecorder) -> None:
        self.turn, self.groups, self.recorder = turn, groups, recorder
        self.publisher = turn.connector.as_a(Publisher)
        asset_ids = bulk.among(group.asset_id for group in groups)
        self.assets = DataAsset.objects.only(*ASSET_FIELDS).filter(id__in=asset_ids).in_bulk()
        recorder.links.watch(self.assets.values())
        self.tables = tables_of(turn.integration, self.assets.values())
        self.linked_before = {id for id, table in self.tables.items() if table.confirmed}
        deleted = [group.asset_id for group in groups if group.asset_id not in self.assets]
        self.tables |= tables_of_deleted_assets(turn.integration, deleted, DeliveryStatus.PENDING)
        self.drop_unless(lambda group: group.asset_id in self.tables)

        self.locator: BatchSender[Location | Unmatched] = BatchSender(turn)
        self.unmatched: dict[DeliveryGroup, Unmatched] = {}
        self.locations: dict[UUID, Location] = {}  # The tables that were found, until their links are stored.

    @property
    def may_go_on(self) -> bool:
        return not self.locator.stop and self.recorder.lane_may_go_on

    def drop_unless(self, is_wanted: Callable[[DeliveryGroup], bool]) -> None:
        for group in self.groups:
            if not is_wanted(group):
                self.recorder.drop(group)
        self.groups = [group for group in self.groups if is_wanted(group)]

    def leave_pending(self, groups: Collection[DeliveryGroup]) -> None:
        """Take these groups out of the batch, for a later claim."""
        self.groups = [group for group in self.groups if group not in groups]
        self.unmatched = {group: outcome for group, outcome in self.unmatched.items() if group not in groups}

    def locate(self) -> None:
        """Ask the catalog for the tables that have no confirmed link, and give every table its `catalog_id`.

        A group whose table the catalog lacks moves to `unmatched`.
        """
        unsure = [each for each in self.groups if each.handle is None and not self.tables[each.asset_id].confirmed]
        self.locator.send(unsure, lambda some: self.publisher.locate([self.tables[each.asset_id] for each in some]))
        for group, found in self.locator.answers:
            placement = group.placement
            if isinstance(found, Unmatched):
                self.unmatched[group] = found
            elif placement.catalog_id in found.could_be:  # A failed search is no reason to move a badge.
                self.locations[group.asset_id] = Location(
                    placement.catalog_id, confirmed=False, note=placement.not_found
                )
            else:
                self.locations[group.asset_id] = found
        not_found = {group.asset_id for group in unsure} - self.locations.keys()
        self.groups = [group for group in self.groups if group.asset_id not in not_found]
        for group in self.groups:
            self.tables[group.asset_id] = self._located_table(group)

    def record_unmatched(self) -> None:
        for group, outcome in self.unmatched.items():
            self.recorder.record(group, outcome)

    def record_intent(self, memory_for: Callable[[DeliveryGroup], object], *, link_now: bool = False) -> None:
        """Store in each placement where the write is going, so that even after a crash it can be taken back.

        With `link_now`, the links are stored too. Otherwise they wait for the catalog to take the write.
        """
        moved = [each for each in self.groups if self.tables[each.asset_id].catalog_id != each.placement.catalog_id]
        changed = [group.placement for group in self.groups if self._aim(group, memory_for(group))]
        links = self.locations if link_now else {}
        if not (changed or links):
            self.turn.renew_lease()  # This notices a pause, which need not wait for the rest of a backlog.
            return
        with self.turn.writing():
            # An asset that was deleted before this lock saw no placement, and so queued no retraction.
            asset_ids = {placement.asset_id for placement in changed} | links.keys()
            deleted = (asset_ids & self.assets.keys()) - DataAsset.objects.lock_ids(asset_ids)
            self.recorder.links.store_now(links)
            store_placements(placement for placement in changed if placement.asset_id not in deleted)
            if link_now and moved:
                names = {self.assets[group.asset_id].folded_name for group in moved}
                enqueue.requeue_same_name_assets(self.turn.integration, names)
        if link_now:
            self.locations = {}
        self.drop_unless(lambda group: group.asset_id not in deleted)

    def _aim(self, group: DeliveryGroup, memory: object) -> bool:
        """Point the group's placement at its table, in memory, and return whether that changed it."""
        placement: Placement = group.placement
        location = self.locations.get(group.asset_id)
        before = placement.catalog_id, placement.not_found, placement.memory
        after = self.tables[group.asset_id].catalog_id, location.note if location else "", memory
        placement.catalog_id, placement.not_found, placement.memory = after
        return after != before

    def _located_table(self, group: DeliveryGroup) -> Table:
        table = self.tables[group.asset_id]
        if group.handle is not None:
            return replace(table, catalog_id=group.placement.catalog_id)
        location = self.locations.get(group.asset_id)
        return replace(table, catalog_id=location.id, confirmed=location.confirmed) if location else table


def record_outcomes(sender: BatchSender[Outcome], batches: Sequence[PublishBatch], recorder: OutcomeRecorder) -> None:
    """Record the catalog's answers to these batches, and then the errors of sending and of locating."""
    linked_before = set().union(*(batch.linked_before for batch in batches))
    locations = {id: location for batch in batches for id, location in batch.locations.items()}
    for group, outcome in sender.answers:
        if isinstance(outcome, Done) and not outcome.location and group.asset_id in locations:
            outcome = replace(outcome, location=locations[group.asset_id])
        recorder.record(group, outcome, was_linked=group.asset_id in linked_before)
    recorder.record_failures(sender)
    for batch in batches:
        recorder.record_failures(batch.locator)
