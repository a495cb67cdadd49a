"""A table's standing as one Data Quality Metric, which is tied to it and lies in the quality domain.

Memory has, by the metric's external id: `shown`, for each that may show a result, its name, its domain and the
`values` that it is known to have (or `unsent`, before the first attempt); and `obsolete`, those whose status we set and
so must set back. While a job empties the metric of a table that cannot be written to, `unmatched` has the reason.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from integrations.connectors.base import Done, Location, Outcome, Publisher, Table, Unmatched, Update
from integrations.connectors.collibra.assets import Asset
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.jobs import Command, Jobs, Plan
from integrations.connectors.collibra.locating import find_tables
from integrations.connectors.collibra.names import Place

EXTERNAL_SYSTEM = "catalog-hub"
RESULT, PASS_RATE = "Result", "Passing Fraction"  # which runs from 0 to 100, despite its name
NOT_THERE = "Collibra has no table of this name in the scope. Export it with an outbound sync, or set catalog_obj_id."
NO_DOMAIN = "The Collibra integration has no quality_domain_id."


class Publishing(Publisher):
    one_status_per_table = True
    collibra: Instance
    jobs: Jobs

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return [
            self.collibra.location(each.id) if isinstance(each, Asset) else _unmatched(each)
            for each in find_tables(self.collibra, tables)
        ]

    def intend(self, update: Update) -> Mapping[str, Any]:
        """Until a job has succeeded, nobody knows which values the metric has."""
        key, shown = self._key(update), update.memory.get("shown", {})
        if not self._has_news(update) or shown.get(key, {}).get("values") == _values(update):
            return update.memory
        unsent = key not in shown or (shown[key].get("unsent") and not update.tried_before)
        return {**update.memory, "shown": shown | {key: self._metric(update) | ({"unsent": True} if unsent else {})}}

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return list(map(_as_it_ended, self.jobs.write(updates, self._plan_metrics)))

    def _plan_metrics(self, updates: Sequence[Update]) -> list[Plan | Outcome]:
        tables = {update.table.asset_id: update.table for update in updates if self._has_news(update)}
        found = dict(zip(tables, find_tables(self.collibra, list(tables.values())), strict=True))
        return [
            self._plan_metric(each, found[each.table.asset_id] if self._has_news(each) else None) for each in updates
        ]

    def _plan_metric(self, update: Update, table: Asset | Place | Unmatched | None) -> Plan | Outcome:
        """Any other metric of ours is emptied, so that no result outlives the truth of it."""
        key = self._key(update) if isinstance(table, Asset) else None
        shown, obsolete = update.memory.get("shown", {}), set(update.memory.get("obsolete", ()))
        stale = {other: metric for other, metric in shown.items() if other != key}
        unmatched = _unmatched(table) if isinstance(table, Place | Unmatched) else None
        if unmatched and unmatched.gone:  # the engine drops the link, and then has the metric emptied
            return unmatched
        if unmatched and all(metric.get("unsent") for metric in stale.values()):
            return replace(unmatched, memory={**update.memory, "shown": {}})
        if update.standing and table is None and not stale:
            return Unmatched(NO_DOMAIN)

        commands = [self._retirement(other, metric) for other, metric in stale.items()]
        obsolete |= stale.keys()
        unsure = {other: metric | {"values": None} for other, metric in stale.items()}
        meanwhile = {"shown": shown | unsure, "obsolete": sorted(obsolete)}
        landed: dict[str, Any] = {"shown": {}, "obsolete": sorted(obsolete - {key})}
        if unmatched:
            landed["unmatched"] = unmatched.reason
        if key:
            landed["shown"] = {key: self._metric(update) | {"values": _values(update)}}
            if update.resend or landed["shown"][key] != shown.get(key):
                commands.append(self._result(key, update, revive=key in obsolete))
        return Plan(commands, Done(change="updated" if commands else "unchanged", memory=landed), meanwhile)

    def _has_news(self, update: Update) -> bool:
        return bool(update.standing and self.collibra.settings.quality_domain_id)

    def _key(self, update: Update) -> str:
        return f"{self.collibra.settings.quality_domain_id}/{update.table.catalog_id}"

    def _metric(self, update: Update) -> dict[str, Any]:
        """Its name must be unique in the domain, where tables of several datasources may share theirs."""
        name = f"{update.table.name} quality ({update.table.catalog_id})"
        return {"name": name, "domain": self.collibra.settings.quality_domain_id, "values": None}

    def _result(self, key: str, update: Update, *, revive: bool) -> Command:
        types = self.collibra.types
        return self._command(key, self._metric(update)) | {
            "displayName": f"{update.table.name} quality",
            "attributes": {name: [{"value": value}] for name, value in _values(update).items()},
            "relations": {f"{types.complies_to_metric}:SOURCE": [{"id": update.table.catalog_id}]},
            **({"status": {"id": types.new_status}} if revive else {}),
        }

    def _retirement(self, key: str, metric: Mapping[str, Any]) -> Command:
        """It is not deleted, since stewards may have added to it."""
        status = {"id": self.collibra.types.obsolete_status}
        return self._command(key, metric) | {"attributes": {RESULT: [], PASS_RATE: []}, "status": status}

    def _command(self, key: str, metric: Mapping[str, Any]) -> Command:
        return {
            "resourceType": "Asset",
            "identifier": {"externalSystemId": EXTERNAL_SYSTEM, "externalEntityId": key},
            "name": metric["name"],
            "domain": {"id": metric["domain"]},
            "type": {"id": self.collibra.types.metric},
        }


def _values(update: Update) -> dict[str, str]:
    """`Result` has no third state, so a check that could not run is a failure."""
    assert update.standing
    return {RESULT: "false" if update.standing.failing else "true", PASS_RATE: f"{update.standing.pass_rate:g}"}


def _as_it_ended(outcome: Outcome) -> Outcome:
    """Emptying a metric does not deliver the result."""
    if not (isinstance(outcome, Done) and outcome.memory and "unmatched" in outcome.memory):
        return outcome
    memory = dict(outcome.memory)
    return Unmatched(memory.pop("unmatched"), memory=memory)


def _unmatched(found: Place | Unmatched) -> Unmatched:
    return found if isinstance(found, Unmatched) else Unmatched(NOT_THERE)
