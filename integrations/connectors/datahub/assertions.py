"""The two layouts plan a table's assertions and their events: one for the asset, or one for each check."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from integrations.connectors.base import Check, Run, Standing, Table, Update
from integrations.connectors.datahub import aspects, urns
from integrations.connectors.datahub.aspects import Proposal
from integrations.connectors.datahub.settings import DataHubSettings

# DataHub's badge reads no more of a dataset's assertions, so one beyond these could fail unseen.
MAX_COUNTED_ASSERTIONS = 500


class Expected(NamedTuple):
    """What an assertion's newest event should be."""

    label: str  # This tells it from the table's other assertions, as the start of a phrase.
    result: str
    at: int  # It may be later, but not earlier.


class Plan(NamedTuple):
    proposals: list[Proposal]
    memory: dict[str, Any]  # This is stored after the write. Its `assertions` are all that the table should have.


class PerAsset:
    """This layout gives an asset one assertion, whose events are its results and whose newest event is its standing.

    Memory keeps the id of that newest event as `shown`. If someone else's event was seen to be later still, `newest`
    has the time and type that the standing must outdate.
    """

    def __init__(self, settings: DataHubSettings) -> None:
        self.settings = settings

    def urns(self, table: Table, standing: Standing) -> list[str]:
        return [asset_assertion(table, self.settings)]

    def expected(self, table: Table, standing: Standing) -> dict[str, Expected]:
        present = self._present(standing)
        expected = Expected("the ", aspects.RESULT_TYPES[present.verdict], aspects.millis(present.at))
        return {asset_assertion(table, self.settings): expected}

    def plan(self, update: Update, standing: Standing) -> Plan:
        table, shown = update.table, update.memory.get("shown")
        [urn], present = self.urns(table, standing), self._present(standing)
        checks = present.checks if self.settings.badge == "last_run" else standing.checks
        proposals = [aspects.assertion_info(urn, table.catalog_id, urns.assertion_key(table), checks, table.hub_url)]
        if update.resend or shown is None:
            proposals += aspects.listed_as_the_hubs(urn)
        if any(map(aspects.wants_sync, update.runs)):
            proposals = [replace(each, marked_sync=True) for each in proposals]
        # The present goes first, so that an older pass in a backlog is never the newest event.
        events = {aspects.event_id(each): each for each in (present, *update.runs)}
        proposals += [
            aspects.run_event(urn, table.catalog_id, each)
            for id, each in events.items()
            if update.resend or id != shown
        ]
        memory = {"assertions": [urn], "shown": aspects.event_id(present)}
        if later := update.memory.get("newest", {}).get(urn):
            at, result = _outdating(aspects.millis(present.at), aspects.RESULT_TYPES[present.verdict], [later])
            if at > aspects.millis(present.at):
                proposals.append(aspects.restated(aspects.run_event(urn, table.catalog_id, present), at))
                return Plan(proposals, memory | {"newest": {urn: [at, result]}})
        return Plan(proposals, memory)

    def _present(self, standing: Standing) -> Run | Standing:
        """Return the run or the standing that the assertion's newest event must show."""
        run_suffices = standing.told_by_newest_run or (self.settings.badge == "last_run" and not standing.notes)
        return standing.newest_run if standing.newest_run and run_suffices else standing


class PerCheck:
    """This layout gives one assertion to each check that counts in the standing.

    Memory keeps the time and type of each assertion's newest event in `newest`.
    """

    def urns(self, table: Table, standing: Standing) -> list[str]:
        return [self._urn(table, check) for check in standing.worst_of_each_key]

    def expected(self, table: Table, standing: Standing) -> dict[str, Expected]:
        return {
            self._urn(table, check): Expected(
                f"{check.validation}: {check.key}'s ", self._type(check), aspects.millis(check.at)
            )
            for check in standing.worst_of_each_key
        }

    def plan(self, update: Update, standing: Standing) -> Plan:
        outcomes: dict[tuple[str, str], list[Check]] = defaultdict(list)
        for run in update.runs:
            for check in run.worst_of_each_key:
                outcomes[check.validation, check.key].append(check)
        marked = {(run.validation, run.run_id) for run in update.runs if aspects.wants_sync(run)}
        proposals, newest = [], {}
        for check in standing.worst_of_each_key:
            urn, news = self._urn(update.table, check), outcomes[check.validation, check.key]
            before = update.memory.get("newest", {}).get(urn)
            newest[urn] = self._newest(check, news, before)
            if news or update.resend or newest[urn] != before:
                planned = self._definition(urn, update.table, check, in_full=update.resend or not before)
                planned += self._events(urn, update.table, check, news, newest[urn][0])
                sync = any((each.validation, each.run_id) in marked for each in news)
                proposals += [replace(each, marked_sync=True) for each in planned] if sync else planned
        return Plan(proposals, {"assertions": list(newest), "newest": newest})

    def _newest(self, present: Check, news: list[Check], before: list[Any] | None) -> list[Any]:
        others: list[list[Any]] = [before] if before else []
        others += [[aspects.millis(each.at), self._type(each)] for each in news]
        return _outdating(aspects.millis(present.at), self._type(present), others)

    def _definition(self, urn: str, table: Table, check: Check, in_full: bool) -> list[Proposal]:
        info = aspects.check_info(urn, table.catalog_id, urns.assertion_key(table), check, table.hub_url)
        return [info, *aspects.listed_as_the_hubs(urn)] if in_full else [info]

    def _events(self, urn: str, table: Table, present: Check, news: list[Check], newest_at: int) -> list[Proposal]:
        events = [(each.run_id, aspects.millis(each.at), each) for each in (present, *news)]
        if newest_at > aspects.millis(present.at):
            events.insert(0, (f"standing-{newest_at}-{urn[-8:]}", newest_at, present))
        return [
            aspects.check_event(urn, table, run_id, at, check)
            for run_id, (at, check) in {run_id: (at, check) for run_id, at, check in events}.items()
        ]

    def _type(self, check: Check) -> str:
        return aspects.RESULT_TYPES[check.status]

    def _urn(self, table: Table, check: Check) -> str:
        return urns.assertion(table.catalog_id, json.dumps([urns.assertion_key(table), check.validation, check.key]))


def layout_for(settings: DataHubSettings, standing: Standing) -> PerAsset | PerCheck:
    """Choose a table's assertions. A table with more checks than the badge counts gets a single one."""
    if settings.assertions == "asset":
        return PerAsset(settings)
    if standing.total <= MAX_COUNTED_ASSERTIONS:
        return PerCheck()
    return PerAsset(settings.model_copy(update={"badge": "standing", "assertion_urn": "hashed"}))


def asset_assertion(table: Table, settings: DataHubSettings) -> str:
    """Return the URN of the one assertion that stands for a whole asset."""
    return urns.assertion(table.catalog_id, urns.assertion_key(table), literal=settings.assertion_urn == "literal")


def _outdating(at: int, result: str, others: list[list[Any]]) -> list[Any]:
    """Return the time and type of the event that makes `result` an assertion's newest, given its other events.

    DataHub has no rule for a tie, so that event is at least 1 ms later than any that differs from it.
    """
    return [max([at, *(other_at + (other != result) for other_at, other in others)]), result]
