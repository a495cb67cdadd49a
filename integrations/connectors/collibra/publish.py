"""Publishes a table's standing as one Data Quality Metric, related to the table and kept in the quality domain.

A table's memory has up to three keys. `shown` maps the external id of each metric that may show a result to its name,
its domain and the `values` that it is known to have, and marks it `unsent` before the first attempt. `obsolete` lists
the metrics whose status the hub set and so must set back. `unmatched` holds the reason while a job empties the metric
of a table that cannot be written to.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from integrations.connectors.base import Done, Location, Outcome, Table, Unmatched, Update
from integrations.connectors.collibra.assets import Asset
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.jobs import Command, ImportPlan, Jobs
from integrations.connectors.collibra.lookup import find_tables, no_such_asset
from integrations.connectors.collibra.metrics import PASS_RATE, RESULT, MetricNames, values_for
from integrations.connectors.collibra.names import Place

EXTERNAL_SYSTEM = "catalog-hub"
NO_TABLE = "Collibra has no table of this name in the scope. Export it with an outbound sync, or set catalog_obj_id."
NO_DOMAIN = "The Collibra integration has no quality_domain_id."


class CollibraPublisher:
    def __init__(self, collibra: Instance, jobs: Jobs) -> None:
        self.collibra, self.jobs = collibra, jobs
        self.names = MetricNames(collibra.settings.quality_domain_id, collibra.client.context.organization_id)

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return [
            self.collibra.location(each.id) if isinstance(each, Asset) else _unmatched(each)
            for each in find_tables(self.collibra, tables)
        ]

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        """Keep each link whose UUID exists. One outside the scope stays too, so that its metric can be emptied."""
        collibra, ids = self.collibra, [table.catalog_id for table in tables]
        found = collibra.assets.by_id(set(ids), collibra.types.table, collibra.scope.domain_ids)
        if not found:
            collibra.client.check_endpoint()
        return [collibra.location(id) if id in found else no_such_asset(id) for id in ids]

    def intend(self, update: Update) -> Mapping[str, Any]:
        """Remember the metric with its values unknown, as they are until a job has succeeded."""
        key, shown = self.names.key(update.table), update.memory.get("shown", {})
        if not self._has_result(update) or shown.get(key, {}).get("values") == values_for(update):
            return update.memory
        unsent = key not in shown or (shown[key].get("unsent") and not update.tried_before)
        return {**update.memory, "shown": shown | {key: self._metric(update) | ({"unsent": True} if unsent else {})}}

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return list(map(_unmatched_if_only_emptied, self.jobs.write(updates, self._plan_metrics)))

    def _plan_metrics(self, updates: Sequence[Update]) -> list[ImportPlan | Outcome]:
        tables = {update.table.asset_id: update.table for update in updates if self._has_result(update)}
        found = dict(zip(tables, find_tables(self.collibra, list(tables.values())), strict=True))
        return [
            self._plan_metric(each, found[each.table.asset_id] if self._has_result(each) else None) for each in updates
        ]

    def _plan_metric(self, update: Update, table: Asset | Place | Unmatched | None) -> ImportPlan | Outcome:
        """Plan the table's metric, and empty any other that the asset has, so that no outdated result stays."""
        key = self.names.key(update.table) if isinstance(table, Asset) else None
        shown, obsolete = update.memory.get("shown", {}), set(update.memory.get("obsolete", ()))
        stale = {other: metric for other, metric in shown.items() if other != key}
        unmatched = _unmatched(table) if isinstance(table, Place | Unmatched) else None
        if unmatched and unmatched.gone:  # The engine drops the link, and then has the metric emptied.
            return unmatched
        if unmatched and all(metric.get("unsent") for metric in stale.values()):
            return replace(unmatched, memory={**update.memory, "shown": {}})
        if update.standing and table is None and not stale:
            return Unmatched(NO_DOMAIN)

        commands = [self._emptying_command(other, metric) for other, metric in stale.items()]
        obsolete |= stale.keys()
        unsure = {other: metric | {"values": None} for other, metric in stale.items()}
        while_running = {"shown": shown | unsure, "obsolete": sorted(obsolete)}
        when_done: dict[str, Any] = {"shown": {}, "obsolete": sorted(obsolete - {key})}
        if unmatched:
            when_done["unmatched"] = unmatched.reason
        if key:
            when_done["shown"] = {key: self._metric(update) | {"values": values_for(update)}}
            if update.resend or when_done["shown"][key] != shown.get(key):
                commands.append(self._result_command(key, update, revive=key in obsolete))
        return ImportPlan(
            commands, Done(change="updated" if commands else "unchanged", memory=when_done), while_running
        )

    def _has_result(self, update: Update) -> bool:
        return bool(update.standing and self.collibra.settings.quality_domain_id)

    def _metric(self, update: Update) -> dict[str, Any]:
        """Return the metric's entry in memory."""
        return {"name": self.names.name(update.table), "domain": self.names.domain_id, "values": None}

    def _result_command(self, key: str, update: Update, *, revive: bool) -> Command:
        types = self.collibra.types
        return self._command(key, self._metric(update)) | {
            "displayName": f"{update.table.name} quality",
            "attributes": {name: [{"value": value}] for name, value in values_for(update).items()},
            "relations": {f"{types.complies_to_metric}:SOURCE": [{"id": update.table.catalog_id}]},
            **({"status": {"id": types.new_status}} if revive else {}),
        }

    def _emptying_command(self, key: str, metric: Mapping[str, Any]) -> Command:
        """Return a command that empties a metric. It is not deleted, since stewards may have added to it."""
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


def _unmatched_if_only_emptied(outcome: Outcome) -> Outcome:
    """Turn Done into Unmatched if the job only emptied a metric, since that does not deliver the result."""
    if not (isinstance(outcome, Done) and outcome.memory and "unmatched" in outcome.memory):
        return outcome
    memory = dict(outcome.memory)
    return Unmatched(memory.pop("unmatched"), memory=memory)


def _unmatched(found: Place | Unmatched) -> Unmatched:
    return found if isinstance(found, Unmatched) else Unmatched(NO_TABLE)
