"""The three ways in which catalogs hold badges, and what each adds to the steps of `publish_badges`."""

from collections.abc import Callable
from uuid import UUID

from integrations.connectors.base import Publisher, Run, Update
from integrations.models import DeliveryKind, DeliveryStatus
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.outcomes import OutcomeRecorder
from integrations.sync.publish import shared_tables
from integrations.sync.publish.batch import PublishBatch
from integrations.sync.publish.payloads import BadgePayloads, load_runs
from integrations.sync.worker.turn import Turn


class Strategy:
    """The steps that differ between catalogs. By default each does nothing more than it must."""

    links_before_sending = False

    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    def load_runs(self, batch: PublishBatch) -> dict[UUID, Run]:
        """Load the results that the catalog gets beside the standings."""
        return {}

    def clear_previous_tables(self, batch: PublishBatch) -> None:
        """Take each badge off the table that its asset no longer resolves to."""

    def choose_updates(self, batch: PublishBatch, payloads: BadgePayloads) -> Callable[[DeliveryGroup], Update]:
        """Leave in the batch the groups that go now, and return the function that builds each one's update."""
        return payloads.update_for

    def follow_up(self, recorder: OutcomeRecorder) -> None:
        """Do what follows from the outcomes, in the transaction that stores them."""


class History(Strategy):
    """The catalog keeps every run as a dated event, so it can tell a late write from a new one by itself."""

    def load_runs(self, batch: PublishBatch) -> dict[UUID, Run]:
        waiting = {delivery.subject_id for group in batch.groups for delivery in group.deliveries}
        newest = {asset.newest_result_id for asset in batch.assets.values()}
        return load_runs(self.turn.integration, filter(None, waiting | newest))


class OneForEachAsset(Strategy):
    """The catalog keeps one badge for each asset, and the last write wins."""

    def follow_up(self, recorder: OutcomeRecorder) -> None:
        if recorder.delivered:  # The badge is current now, so what found no table earlier is out of date.
            self.turn.integration.deliveries.filter(
                asset_id__in=[group.asset_id for group in recorder.delivered],
                status=DeliveryStatus.UNMATCHED,
                kind__in=[DeliveryKind.RESULT, DeliveryKind.STANDING],
            ).update(status=DeliveryStatus.SUPERSEDED)


class SharedTable(OneForEachAsset):
    """The catalog keeps one status for each table, although several assets may resolve to it."""

    # Sharing a table goes by links, so they cannot wait for the first successful send.
    links_before_sending = True

    def clear_previous_tables(self, batch: PublishBatch) -> None:
        shared_tables.clear_previous_tables(batch)

    def choose_updates(self, batch: PublishBatch, payloads: BadgePayloads) -> Callable[[DeliveryGroup], Update]:
        tables = shared_tables.SharedTables(
            self.turn.integration, [each.placement for each in batch.groups], loaded=payloads.standings
        )
        batch.groups = tables.representatives(batch.groups, batch.recorder)
        return lambda group: tables.with_the_others(payloads.update_for(group))


def strategy_for(turn: Turn) -> Strategy:
    publisher = turn.connector.as_a(Publisher)
    if publisher.one_status_per_table:
        return SharedTable(turn)
    return History(turn) if publisher.keeps_history else OneForEachAsset(turn)
