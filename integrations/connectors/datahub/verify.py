"""The verifier reads the hub's assertions back, and says what each shows beside what it should."""

from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import Reading, Table, Taken, Unreadable, Update
from integrations.connectors.datahub import aspects
from integrations.connectors.datahub.answers import Json, inside
from integrations.connectors.datahub.assertions import Expected, asset_assertion, layout_for
from integrations.connectors.datahub.client import DataHubClient
from integrations.connectors.datahub.settings import DataHubSettings

INFO, STATUS, RUN = "assertionInfo", "status", "assertionRunEvent"
LISTED = "listed"


class DataHubVerifier:
    def __init__(self, client: DataHubClient, settings: DataHubSettings) -> None:
        self.client, self.settings = client, settings

    def read_badges(self, updates: Sequence[Update]) -> list[Reading | Unreadable | Taken]:
        expected = [self._expected(update) for update in updates]
        urns = [urn for each in expected for urn in each]
        urns += [asset_assertion(each.table, self.settings) for each in updates if not each.standing]
        stored, unreadable = self.client.aspects_of(urns, [INFO, STATUS, RUN])
        readings: list[Reading | Unreadable | Taken] = []
        for update, assertions in zip(updates, expected, strict=True):
            own = asset_assertion(update.table, self.settings)
            if reason := next((unreadable[urn] for urn in assertions or [own] if urn in unreadable), None):
                readings.append(Unreadable(reason))
            else:
                readings.append(_read(update, assertions, stored) if assertions else _read_removed(update, own, stored))
        return readings

    def _expected(self, update: Update) -> dict[str, Expected]:
        return (
            layout_for(self.settings, update.standing).expected(update.table, update.standing)
            if update.standing
            else {}
        )


def _read(update: Update, assertions: Mapping[str, Expected], stored: Mapping[str, Json]) -> Reading | Taken:
    wanted: dict[str, str] = {}
    shown: dict[str, str] = {}
    later_runs: dict[str, list[Any]] = {}
    for urn, expected in assertions.items():
        assertion, result = f"{expected.label}assertion", f"{expected.label}result"
        wanted |= {assertion: LISTED, result: expected.result}
        found = stored.get(urn, {})
        if INFO in found:  # A run's event alone brings back a deleted assertion's key, but not its place on the page.
            if _is_another_organizations(found[INFO], update.table):
                return Taken(
                    f"Another organization of this hub wrote the assertion {urn}, by the same legacy_suite_id."
                )
            shown[assertion] = _listing(found, update.table)
        if RUN in found:
            at, type = found[RUN].get("timestampMillis", 0), inside(found[RUN], "result", "type") or "undecided"
            if at > expected.at or (at == expected.at and type != expected.result):
                later_runs[urn] = [at, type]
            if INFO in found:
                shown[result] = f"an older run's {type}" if at < expected.at else type
    newest = update.memory.get("newest", {})
    memory = {**update.memory, "newest": newest | later_runs} if newest | later_runs != newest else None
    return Reading(wanted=wanted, shown=shown, memory=memory)


def _read_removed(update: Update, urn: str, stored: Mapping[str, Json]) -> Reading:
    """Read the asset's own assertion, which a late write or a restored backup may have brought back."""
    if str(update.table.asset_id) not in (inside(stored.get(urn, {}), INFO, "externalUrl") or ""):
        return Reading(wanted={}, shown={})
    return Reading(wanted={}, shown={"assertion": LISTED}, memory={"assertions": [urn]})


def _listing(found: Json, table: Table) -> str:
    if inside(found[INFO], "customAssertion", "entity") != table.catalog_id:
        return "rewritten"
    return "soft-deleted" if inside(found, STATUS, "removed") else LISTED


def _is_another_organizations(info: Json, table: Table) -> bool:
    is_a_hubs = inside(info, "customAssertion", "type") == aspects.TOOL
    return bool(table.legacy_suite_id) and is_a_hubs and not table.is_ours(info.get("externalUrl") or "")
