"""The publisher writes badges and profiles to DataHub, over any transport."""

from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import Done, Outcome, ProfileUpdate, ServerFault, Table, Unmatched, Update
from integrations.connectors.datahub import aspects
from integrations.connectors.datahub.assertions import Plan, layout_for
from integrations.connectors.datahub.locator import DataHubLocator
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.connectors.datahub.sink import Sink


class DataHubPublisher:
    """The publisher lists the `assertions` it may have made in each table's memory, and deletes the unwanted ones."""

    def __init__(self, settings: DataHubSettings, sink: Sink, locator: DataHubLocator) -> None:
        self.settings, self.sink, self.locator = settings, sink, locator

    def intend(self, update: Update) -> Mapping[str, Any]:
        made = update.memory.get("assertions", [])
        wanted = (
            layout_for(self.settings, update.standing).urns(update.table, update.standing) if update.standing else []
        )
        if set(wanted) <= set(made):
            return update.memory
        return {"assertions": list(dict.fromkeys(made + wanted)), "newest": update.memory.get("newest", {})}

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        plans = [
            layout_for(self.settings, each.standing).plan(each, each.standing) if each.standing else Plan([], {})
            for each in updates
        ]
        self.sink.write([proposal for plan in plans for proposal in plan.proposals])
        # Deleting comes after writing, so that a failing dataset is never without a failing assertion.
        made = {urn for update in updates for urn in update.memory.get("assertions", ())}
        if unwanted := made.difference(*(plan.memory.get("assertions", ()) for plan in plans)):
            self.sink.delete(sorted(unwanted))
        return [Done(memory=plan.memory, queued=self.sink.queues_writes()) for plan in plans]

    def publish_profiles(self, updates: Sequence[ProfileUpdate]) -> Sequence[Outcome]:
        """Send the profiles of the datasets that DataHub has.

        A profile creates the dataset that it names, so even a confirmed link is looked up again.
        """
        found = self.locator.look_up([update.table.catalog_id for update in updates])
        if found.problem and any(update.table.confirmed for update in updates):
            raise ServerFault(f"DataHub could not say which datasets it has: {found.problem}")
        self.sink.write(
            [
                aspects.dataset_profile(update.table.catalog_id, profile)
                for update in updates
                if update.table.catalog_id in found.pages
                for profile in update.profiles
            ]
        )
        return [Done() if each.table.catalog_id in found.pages else _not_there(each.table) for each in updates]


def _not_there(table: Table) -> Unmatched:
    return Unmatched(
        f"DataHub was not seen to have {table.catalog_id}, and a profile would create it. "
        "The profile is sent once the dataset is found.",
        gone=table.confirmed,
    )
