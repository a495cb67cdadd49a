"""One assertion for each asset. Its runs are the results as they were, and its newest event is the standing."""

from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import Done, Location, Outcome, Publisher, Run, Standing, Table, Unmatched, Update
from integrations.connectors.datahub import aspects, locating, urns
from integrations.connectors.datahub.aspects import Proposal
from integrations.connectors.datahub.gms import Gms
from integrations.connectors.datahub.settings import DataHubSettings


class Publishing(Publisher):
    """A table's memory has the `assertions` that we may have made for it, and the event last `shown` on the newest."""

    keeps_history = True
    gms: Gms
    settings: DataHubSettings

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return locating.locate(self.gms, tables)

    def intend(self, update: Update) -> Mapping[str, Any]:
        made, urn = update.memory.get("assertions", []), self._assertion(update.table)
        return {"assertions": [*made, urn]} if update.standing and made[-1:] != [urn] else update.memory

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        proposals: list[Proposal] = []
        memories: list[dict[str, Any]] = []
        for update in updates:
            memory = {}
            if update.standing:
                urn, present = self._assertion(update.table), self._present(update.standing)
                proposals += self._proposals(update, urn, present)
                memory = {"assertions": [urn], "shown": aspects.event_id(present)}
            memories.append(memory)
        self.gms.ingest(proposals)
        # Only now, so that a failing dataset is never without a failing assertion.
        for update, memory in zip(updates, memories, strict=True):
            for old in set(update.memory.get("assertions", ())) - set(memory.get("assertions", ())):
                self.gms.delete(old)
        return [Done(memory=memory) for memory in memories]

    def _assertion(self, table: Table) -> str:
        literal = self.settings.assertion_urn == "literal"
        return urns.assertion(table.catalog_id, urns.assertion_key(table), literal=literal)

    def _present(self, standing: Standing) -> Run | Standing:
        """What the assertion's newest event must be."""
        run_suffices = standing.told_by_newest_run or self.settings.badge == "last_run"
        return standing.newest_run if standing.newest_run and run_suffices else standing

    def _proposals(self, update: Update, urn: str, present: Run | Standing) -> list[Proposal]:
        assert update.standing
        table, shown = update.table, update.memory.get("shown")
        checks = present.checks if self.settings.badge == "last_run" else update.standing.checks
        proposals = [aspects.assertion_info(urn, table.catalog_id, urns.assertion_key(table), checks, table.hub_url)]
        if update.resend or shown is None:
            proposals.append(aspects.made_by_the_hub(urn))
        # The present goes first, so that an older pass in a backlog is never the newest event.
        events = {aspects.event_id(each): each for each in (present, *update.runs)}
        return proposals + [
            aspects.run_event(urn, table.catalog_id, each)
            for id, each in events.items()
            if update.resend or id != shown
        ]
