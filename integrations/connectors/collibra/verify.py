"""Reads Data Quality Metrics back from Collibra, starting from their tables as a reader would."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.utils.functional import cached_property

from integrations.connectors.base import Reading, Unreadable, Update
from integrations.connectors.base.readings import Answer, parts, percentage
from integrations.connectors.collibra.assets import Asset, NoSuchDomain
from integrations.connectors.collibra.details import DetailReader, Limits, Related
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.metrics import PASS_RATE, RESULT, metric_key, table_id_in, values_for

# With these, a query has room for 1,000 assets. One that has more values or relations is read by REST.
LIMITS = Limits(value_lists=("booleanAttributes", "numericAttributes"), values=12, relations=19)
IN_PLACE = {"relation to the table": "there", "status": "in use"}


class CollibraVerifier:
    """Takes three GraphQL queries for a page: the tables' relations, the assets at their ends, and their values."""

    def __init__(self, collibra: Instance) -> None:
        self.collibra, self.domain_id = collibra, collibra.settings.quality_domain_id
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
        metrics = self._metrics_of(related)
        details = self.details.read([each.id for each in metrics.values()], self._type_ids.values(), ())

        def read(update: Update) -> Reading:
            table_id = update.table.catalog_id
            if not (metric := metrics.get(table_id)):
                return Reading(wanted=_wanted(update), shown={})
            values = {name: details[metric.id].values[id] for name, id in self._type_ids.items()}
            return self._reading(update, metric, values, is_related=metric.id in related[table_id])

        return [read(update) for update in updates]

    def _metrics_of(self, related: Mapping[str, Collection[str]]) -> dict[str, Asset]:
        """Return the hub's metrics by table id. One that its table does not lead to is searched for by name."""
        metrics = self._own(self.details.assets(sorted(set().union(*related.values()))).values())
        if lost := related.keys() - metrics.keys():
            found = self.collibra.assets.search(self.domain_id, lost, lambda each: table_id_in(each.name) in lost)
            metrics |= self._own(found)
        return metrics

    def _own(self, assets: Iterable[Asset]) -> dict[str, Asset]:
        return {id: each for each in assets if each.domain_id == self.domain_id and (id := table_id_in(each.name))}

    def _reading(self, update: Update, metric: Asset, values: Mapping[str, list[Any]], *, is_related: bool) -> Reading:
        is_obsolete = metric.status_id == self.collibra.types.obsolete_status
        wanted, shown = _wanted(update), _parts(values)
        if update.standing:
            shown |= IN_PLACE | ({"status": "obsolete"} if is_obsolete else {})
            if not is_related:
                del shown["relation to the table"]
        if shown == wanted:
            return Reading(wanted=wanted, shown=shown)
        # The next write must know that the metric shows something, and whether it has to set the status back.
        key, memory = metric_key(self.domain_id, update.table), update.memory
        seen = {key: {"name": metric.name, "domain": self.domain_id, "values": None}}
        obsolete = sorted({*memory.get("obsolete", ()), *([key] if is_obsolete else ())})
        return Reading(
            wanted=wanted, shown=shown, memory={**memory, "shown": memory.get("shown", {}) | seen, "obsolete": obsolete}
        )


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
