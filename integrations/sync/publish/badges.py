"""Publishes badges. `publish_badges` is the whole path from claimed deliveries to their recorded outcomes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from integrations.connectors.base import Outcome, Publisher, Update
from integrations.models import DeliveryKind, Placement
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.batches import BatchSender
from integrations.sync.outbox.claim import DeliveryGroup, goes_in_slices
from integrations.sync.outbox.outcomes import OutcomeRecorder
from integrations.sync.publish import in_doubt
from integrations.sync.publish.batch import PublishBatch, record_outcomes
from integrations.sync.publish.payloads import BadgePayloads
from integrations.sync.publish.repairs import record_repairs
from integrations.sync.publish.strategies import strategy_for
from integrations.sync.worker.turn import Turn
from tenants.assets.models import DataAsset
from tenants.sizes import batches_by_size

BATCHES_IN_A_SLICE = 5


def publish_badges(turn: Turn, groups: list[DeliveryGroup]) -> bool:
    """Send each asset's standing to the catalog, and return whether the lane may go on at once.

    A backlog goes in slices, so that the catalog works on one while the next is being loaded.
    """
    recorder = OutcomeRecorder(turn)
    strategy = strategy_for(turn)
    batches: list[PublishBatch] = []

    with BatchSender[Outcome](turn) as sender:
        for some in _slices(turn, groups):
            # 1. Load the assets, and what their badges must show now.
            batches.append(batch := PublishBatch(turn, some, recorder))
            payloads = BadgePayloads(batch, strategy.load_runs(batch))

            # 2. Locate each asset's table in the catalog.
            payloads.aim_removals()
            batch.locate()
            strategy.clear_previous_tables(batch)
            batch.record_unmatched()
            if not batch.may_go_on:
                break

            # 3. Record the intent, so that a crash cannot leave a write that nobody remembers.
            batch.record_intent(payloads.memory_for, link_now=strategy.links_before_sending)

            # 4. Send, with no transaction open.
            update_for = strategy.choose_updates(batch, payloads)
            sender.send_pipelined(batch.groups, partial(_publish, batch.publisher, update_for))
            if sender.stop:
                break

    # 5. Record what came of it, in one transaction.
    in_doubt.mark(sender.timed_out, recorder)
    record_outcomes(sender, batches, recorder)
    recorder.commit(strategy.follow_up, record_repairs, _forget_retracted)
    return recorder.lane_may_go_on


def _slices(turn: Turn, groups: list[DeliveryGroup]) -> Iterable[list[DeliveryGroup]]:
    if not goes_in_slices(turn.connector):
        return [groups]
    most = turn.connector.batch_size * BATCHES_IN_A_SLICE
    return batches_by_size(groups, lambda some: [group.size for group in some], max_count=most)


def _publish(
    publisher: Publisher, update_for: Callable[[DeliveryGroup], Update], groups: Sequence[DeliveryGroup]
) -> Sequence[Outcome]:
    return publisher.publish([update_for(group) for group in groups])


def _forget_retracted(recorder: OutcomeRecorder) -> None:
    """Delete the placements of deleted assets whose badges have been taken back.

    An asset that took over a deleted one's `legacy_suite_id` writes to the very object that was just removed, so
    its standing is queued again.
    """
    integration, finished = recorder.turn.integration, [*recorder.delivered, *recorder.dropped]
    if not (retracted := [group.placement for group in finished if group.newest.kind == DeliveryKind.RETRACT]):
        return
    Placement.objects.filter(id__in=[each.id for each in retracted]).delete()
    on_same_table = integration.placements.filter(catalog_id__in={each.catalog_id for each in retracted} - {""})
    successors = DataAsset.objects.filter(id__in=on_same_table.values("asset_id")).exclude(legacy_suite_id="")
    if ids := list(successors.values_list("id", flat=True)):
        enqueue.queue_standings(integration, ids)
