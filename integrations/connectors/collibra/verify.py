"""Reads Data Quality Metrics back from Collibra, starting from their tables as a reader would."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.utils.functional import cached_property

from integrations.connectors.base import Reading, Unreadable, Update
from integrations.connectors.base.readings import Answer, parts, percentage
from integrations.connectors.collibra.assets import Asset, NoSuchDomain
from integrations.connectors.collibra.details import DetailReader, Limits, Related
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.metrics import PASS_RATE, RESULT, MetricNames, values_for

# With these, a query has room for 1,000 assets. One that has more values or relations is read by REST.
LIMITS = Limits(value_lists=("booleanAttributes", "numericAttributes"), values=12, relations=19)
IN_PLACE = {"relation to the table": "there", "status": "in use"}


class Metric(NamedTuple):
    key: str
    asset: Asset
    values: Mapping[str, list[Any]]  # By the attribute's name.


class CollibraVerifier:
    """Takes three GraphQL queries for a page: the tables' relations, the assets at their ends, and their values."""

    def __init__(self, collibra: Instance) -> None:
        self.collibra, self.domain_id = collibra, collibra.settings.quality_domain_id
        self.names = MetricNames(self.domain_id, collibra.client.context.organization_id)
        self.details = DetailReader(collibra.client, LIMITS)

    @cached_property
    def _type_ids(self) -> dict[str, str]:
        """The ids of the metric's attribute types, by name."""
        return {name: found.id for name in (RESULT, PASS_RATE) if (found := self.collibra.attributes.named(name))}

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Answer]:
        if not self.collibra.assets.has_domain(self.domain_id):
            return [Unreadable(str(NoSuchDomain(self.domain_id)))] * len(updates)
        if missing := [name for name in (RESULT, PASS_RATE) if name not in self._type_ids]:
            return [Unreadable(f"Collibra shows the account no attribute type {missing[0]}.")] * len(updates)

        complies_to = Related(self.collibra.types.complies_to_metric, "target")
        tables = self.details.read(sorted({update.table.catalog_id for update in updates}), (), [complies_to])
        related = {id: details.related[complies_to] for id, details in tables.items()}
        metrics = self._find_metrics(updates, set().union(*related.values()))
        details = self.details.read([each.id for each in metrics.values()], self._type_ids.values(), ())
        found = {
            key: Metric(key, each, {name: details[each.id].values[id] for name, id in self._type_ids.items()})
            for key, each in metrics.items()
        }
        return [self._read(update, found, related[update.table.catalog_id]) for update in updates]

    def _find_metrics(self, updates: Sequence[Update], related_ids: Collection[str]) -> dict[str, Asset]:
        """Return these tables' metrics by key. One that its table does not lead to is searched for by name."""
        keys = {key for update in updates for key in self._keys(update, "shown", "obsolete")}

        def by_key(assets: Iterable[Asset]) -> dict[str, Asset]:
            named = ((self.names.key_in(each.name), each) for each in assets if each.domain_id == self.domain_id)
            return {key: each for key, each in named if key and key in keys}

        metrics = by_key(self.details.assets(sorted(related_ids)).values())
        if lost := {each.table.catalog_id for each in updates if metrics.keys().isdisjoint(self._keys(each, "shown"))}:
            found = self.collibra.assets.search(self.domain_id, lost, lambda each: self.names.key_in(each.name) in keys)
            metrics = by_key(found) | metrics
        return metrics

    def _keys(self, update: Update, *remembered_as: str) -> list[str]:
        """Return the key of the table's metric, and then its former key if these parts of its memory have that."""
        former = self.names.former_key(update.table)
        is_remembered = any(former in update.memory.get(part, ()) for part in remembered_as)
        return [self.names.key(update.table), *([former] if is_remembered else ())]

    def _read(self, update: Update, found: Mapping[str, Metric], related_ids: Collection[str]) -> Reading:
        """Read the table's metric. The first release's stands in for it until the next write, and is then empty."""
        metric = next((found[key] for key in self._keys(update, "shown") if key in found), None)
        wanted, shown = _wanted(update), self._shown(update, metric, related_ids) if metric else {}
        seen = [metric] if metric else []
        for key in self._keys(update, "shown", "obsolete"):
            if (former := found.get(key)) and former is not metric and _parts(former.values):
                shown["the metric that it replaced"] = "in use"
                seen.append(former)
        return Reading(wanted=wanted, shown=shown, memory=self._memory(update, seen) if shown != wanted else None)

    def _shown(self, update: Update, metric: Metric, related_ids: Collection[str]) -> dict[str, str]:
        shown = _parts(metric.values)
        if update.standing:
            shown |= IN_PLACE | ({"status": "obsolete"} if self._is_obsolete(metric) else {})
            if metric.asset.id not in related_ids:
                del shown["relation to the table"]
        return shown

    def _memory(self, update: Update, seen: Sequence[Metric]) -> dict[str, Any]:
        """Tell the next write that these metrics show something, and whether it has to set their status back."""
        memory = update.memory
        shown = {each.key: {"name": each.asset.name, "domain": self.domain_id, "values": None} for each in seen}
        obsolete = {*memory.get("obsolete", ()), *(each.key for each in seen if self._is_obsolete(each))}
        return {**memory, "shown": memory.get("shown", {}) | shown, "obsolete": sorted(obsolete)}

    def _is_obsolete(self, metric: Metric) -> bool:
        return metric.asset.status_id == self.collibra.types.obsolete_status


def _wanted(update: Update) -> dict[str, str]:
    return _parts({name: [value] for name, value in values_for(update).items()}) | IN_PLACE if update.standing else {}


def _parts(values: Mapping[str, list[Any]]) -> dict[str, str]:
    """Spell a metric's attributes. Each may have several rows, and a second one is drift too."""
    return parts(
        {
            RESULT: " and ".join(str(each).lower() for each in values[RESULT]),
            PASS_RATE: " and ".join(str(percentage(each)) for each in values[PASS_RATE]),
        }
    )
