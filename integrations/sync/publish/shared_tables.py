"""Publishes to catalogs that keep one status for a table, although several assets may resolve to it.

The table shows their standings merged, so that none of them can paint over another's failure.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from integrations.connection.tables import tables_of
from integrations.connectors.base import Outcome, Rejected, Standing, Update, Waiting
from integrations.models import CatalogIntegration, DeliveryKind, DeliveryStatus, Placement, Purpose
from integrations.sync.outbox.batches import BatchSender
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.outcomes import OutcomeRecorder
from integrations.sync.publish.batch import PublishBatch
from integrations.sync.publish.payloads import load_standings, merged
from tenants.assets.models import DataAsset

# Wraps the connector's handle while the catalog clears the previous table. Waiting deliveries have it stored.
CLEARING = "leaving"


class SharedTables:
    """The standings of all assets whose badges are on the tables of these placements."""

    def __init__(
        self,
        integration: CatalogIntegration,
        placements: Sequence[Placement],
        *,
        loaded: Mapping[UUID, Standing] | None = None,
    ) -> None:
        self.integration = integration
        catalog_ids = [placement.catalog_id for placement in placements]
        on_the_tables = integration.placements.filter(purpose=Purpose.BADGE, catalog_id__in=catalog_ids)
        self._table_of = dict(on_the_tables.values_list("asset_id", "catalog_id"))
        known = dict(loaded or {})
        if others := DataAsset.objects.slim().in_bulk(list(self._table_of.keys() - known.keys())):
            known |= load_standings(integration, others, tables_of(integration, others.values()), {})
        self._standings: dict[str, dict[UUID, Standing]] = defaultdict(dict)
        for asset_id in sorted(self._table_of.keys() & known.keys()):
            self._standings[self._table_of[asset_id]][asset_id] = known[asset_id]

    def representatives(self, groups: Sequence[DeliveryGroup], recorder: OutcomeRecorder) -> list[DeliveryGroup]:
        """Return one group for each table, and none for a table that the catalog is still working on.

        The others stay pending, so that no write to a table overtakes another.
        """
        waiting = self.integration.deliveries.filter(
            asset_id__in=self._table_of, status=DeliveryStatus.PENDING, handle__isnull=False
        ).exclude(kind__in=[DeliveryKind.PROFILE, DeliveryKind.METADATA])
        busy_until = {self._table_of[id]: due_at for id, due_at in waiting.values_list("asset_id", "due_at")}
        first: dict[str, DeliveryGroup] = {}
        for group in groups:
            catalog_id = group.placement.catalog_id
            if group.handle is None and catalog_id in busy_until:
                recorder.postpone(group, busy_until[catalog_id])
            else:
                first.setdefault(catalog_id, group)
        return list(first.values())

    def with_the_others(self, update: Update) -> Update:
        """Return the update with the merged standing of every asset on its table."""
        standings = self._standings[update.table.catalog_id]
        if standings.keys() <= {update.table.asset_id}:
            return update
        # Another asset may have written since, so this one's memory does not say what the table shows.
        return replace(update, standing=merged(list(standings.values())), resend=True)

    def with_only_the_others(self, update: Update) -> Update:
        """Return the update with what its table shows once its asset has left: the others' standing, or none."""
        staying = [each for id, each in self._standings[update.table.catalog_id].items() if id != update.table.asset_id]
        return replace(update, standing=merged(staying) if staying else None, resend=True)


def clear_previous_tables(batch: PublishBatch) -> None:
    """Take each moving asset's status off its previous table. It goes to the new one only once that is done."""
    destinations = {group: batch.tables[group.asset_id].catalog_id for group in batch.groups}
    moving = [group for group in (*batch.groups, *batch.unmatched) if _is_moving(group, destinations.get(group, ""))]
    if not moving:
        return
    recorder, tables = batch.recorder, SharedTables(batch.turn.integration, [group.placement for group in moving])

    def update_for(group: DeliveryGroup) -> Update:
        previous = replace(batch.tables[group.asset_id], catalog_id=group.placement.catalog_id, confirmed=True)
        handle = group.handle and group.handle[CLEARING]
        update = Update(table=previous, standing=None, memory=group.placement.memory, handle=handle)
        return tables.with_only_the_others(update)

    sender = BatchSender[Outcome](batch.turn).send(
        tables.representatives(moving, recorder),
        lambda some: batch.publisher.publish([update_for(group) for group in some]),
    )
    cleared = _record_clearing(batch, sender)
    # A group that waited for a job was not located in this batch, so it cannot go on yet.
    batch.leave_pending(set(moving) - {group for group in cleared if group.handle is None})
    for group in cleared:
        group.placement.catalog_id, group.placement.memory = "", {}
        for delivery in group.deliveries:
            delivery.handle = None
        recorder.include(group)
    recorder.store_so_far()  # The rest of the batch may write to the same tables.


def _record_clearing(batch: PublishBatch, sender: BatchSender[Outcome]) -> list[DeliveryGroup]:
    """Record the jobs and errors of clearing, and return the groups that are finished with their previous table."""
    outcomes = sender.answers.copy()
    if not sender.stop:  # A previous table that is closed to us must not keep the status from the new one.
        outcomes += [(group, Rejected(str(refusal))) for group, refusal in sender.refused]
        sender.refused.clear()
    for group, outcome in outcomes:
        if isinstance(outcome, Waiting):
            batch.recorder.record(group, replace(outcome, handle={CLEARING: outcome.handle}))
        elif isinstance(outcome, Rejected):
            name, previous = batch.tables[group.asset_id].name, group.placement.catalog_id
            batch.turn.log.warning(f"{name}: its status stays on its old table, {previous}. {outcome.reason}")
    batch.recorder.record_failures(sender)
    return [group for group, outcome in outcomes if not isinstance(outcome, Waiting)]


def _is_moving(group: DeliveryGroup, destination: str) -> bool:
    if group.handle is not None:
        return isinstance(group.handle, dict) and CLEARING in group.handle
    return group.placement.catalog_id not in ("", destination)
