"""Reads the attributes and relations of many assets: by GraphQL, and by REST for whatever that leaves incomplete."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from more_itertools import chunked

from integrations.connectors.base import CatalogError, ServerFault, Temporary, TimedOut
from integrations.connectors.collibra.assets import Asset
from integrations.connectors.collibra.client import Client, Row

GRAPHQL = "/graphql/knowledgeGraph/v1"
# Collibra refuses a query whose limits would allow more nodes than this, however few it would return.
MAX_NODES = 100_000
VALUE_FIELDS = {
    "stringAttributes": "stringValue",
    "multiValueAttributes": "stringValues",
    "numericAttributes": "numericValue",
    "booleanAttributes": "booleanValue",
    "dateAttributes": "dateValue",
}
RELATION_FIELDS = {"source": "incomingRelations", "target": "outgoingRelations"}
ASSET_FIELDS = "fullName displayName type { id } domain { id } status { id name }"

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    """Says how much a GraphQL query asks of each asset. The less it asks, the more assets fit in it."""

    value_lists: tuple[str, ...] = tuple(VALUE_FIELDS)
    values: int = 50
    relations: int = 250


@dataclass(frozen=True)
class Related:
    """Selects the assets at one end of a type of relation, as seen from the other end."""

    type_id: str
    end: Literal["source", "target"]


@dataclass(frozen=True)
class NestedList:
    """Describes a list that a GraphQL query asks of each asset."""

    name: str
    limit: int
    fields: str  # It asks these of each entry.

    def __str__(self) -> str:
        return f"{self.name}(limit: {self.limit}) {{ {self.fields} }}"

    @property
    def cost(self) -> int:
        """Return its price in nodes. Scalar fields count too, as one edition of Collibra's guide has it."""
        return self.limit * (1 + _count_fields(self.fields))


@dataclass
class Details:
    values: dict[str, list[Any]] = field(
        default_factory=lambda: defaultdict(list)
    )  # The keys are attribute types' ids.
    related: dict[Related, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, type_id: str, value: Any) -> None:
        self.values[type_id] += value if isinstance(value, list) else [] if value is None else [value]


class DetailReader:
    def __init__(self, client: Client, limits: Limits | None = None) -> None:
        self.client, self.limits = client, limits or Limits()
        self._graph_works = True

    def read(self, ids: Sequence[str], type_ids: Collection[str], relations: Collection[Related]) -> dict[str, Details]:
        """Return the complete details of every asset, or raise."""
        lists = _lists_for(type_ids, relations, self.limits)

        def if_complete(node: Row) -> Details | None:
            is_complete = all(len(node[each.name]) < each.limit for each in lists)  # A full list may be cut short.
            return _details_of(node, type_ids, relations, self.limits) if is_complete else None

        fields, cost = " ".join(map(str, lists)), sum(each.cost for each in lists)
        details = self._from_graph(ids, fields, cost, if_complete) if lists else {}
        return details | self._from_rest({id for id in ids if id not in details}, type_ids, relations)

    def assets(self, ids: Sequence[str]) -> dict[str, Asset]:
        """Return those of the assets that GraphQL gives. Look for the others by REST."""
        return self._from_graph(
            ids, ASSET_FIELDS, _count_fields(ASSET_FIELDS), lambda node: Asset.of(node | {"name": node["fullName"]})
        )

    def _from_graph(self, ids: Sequence[str], fields: str, cost: int, parse: Callable[[Row], T | None]) -> dict[str, T]:
        """Ask for these fields of each asset, which `cost` that many nodes, for as long as GraphQL serves."""
        found: dict[str, T] = {}
        for some in chunked(ids, MAX_NODES // (2 + cost)):  # The asset and its id are a node each.
            if self._graph_works:
                found |= self._query(some, fields, parse)
        return found

    def _query(self, ids: Sequence[str], fields: str, parse: Callable[[Row], T | None]) -> dict[str, T]:
        query = f"query($ids: [UUID!]!) {{ assets(where: {{id: {{in: $ids}}}}, limit: {len(ids)}) {{ id {fields} }} }}"
        try:
            reply = self.client.send("POST", GRAPHQL, json={"query": query, "variables": {"ids": ids}})
            body = reply.raise_for_status().json()
            if body.get("errors"):  # The data that comes with errors may have gaps.
                return self._fall_back_to_rest(str(body["errors"][0]["message"])[:300])
            return {node["id"]: parsed for node in body["data"]["assets"] if (parsed := parse(node))}
        except CatalogError as error:
            if isinstance(error, Temporary) and not isinstance(error, ServerFault | TimedOut):
                raise
            return self._fall_back_to_rest("it is missing, closed to this account, or failed")
        except (AttributeError, LookupError, TypeError):
            return self._fall_back_to_rest("its reply has another shape")

    def _fall_back_to_rest(self, reason: str) -> dict[str, Any]:
        self._graph_works = False
        self.client.context.journal.info(f"Reading by REST, since Collibra's GraphQL API did not serve: {reason}")
        return {}

    def _from_rest(
        self, ids: set[str], type_ids: Collection[str], relations: Collection[Related]
    ) -> dict[str, Details]:
        details = {id: Details() for id in ids}
        for row in self._rows_about(ids, "/attributes", "asset", typeIds=sorted(type_ids)) if type_ids else ():
            if row["type"]["id"] in type_ids:
                details[row["asset"]["id"]].add(row["type"]["id"], row.get("value"))
        for related in relations:
            own_end = "target" if related.end == "source" else "source"
            for row in self._rows_about(ids, "/relations", own_end, relationTypeId=related.type_id):
                details[row[own_end]["id"]].related[related].add(row[related.end]["id"])
        return details

    def _rows_about(self, ids: set[str], path: str, role: str, **filters: Any) -> Iterable[Row]:
        rows = self.client.filter_listing(path, filters, lambda row: row[role]["id"] in ids, len(ids))
        if rows is not None:
            return rows
        return (row for id in sorted(ids) for row in self.client.rows(path, **filters, **{f"{role}Id": id}))


def _lists_for(type_ids: Collection[str], relations: Collection[Related], limits: Limits) -> list[NestedList]:
    names = limits.value_lists if type_ids else ()
    values = [NestedList(name, limits.values, f"type {{ id }} {VALUE_FIELDS[name]}") for name in names]
    ends = sorted({each.end for each in relations})
    return values + [
        NestedList(RELATION_FIELDS[end], limits.relations, f"type {{ id }} {end} {{ id }}") for end in ends
    ]


def _count_fields(fields: str) -> int:
    return sum(word.isidentifier() for word in fields.split())


def _details_of(node: Row, type_ids: Collection[str], relations: Collection[Related], limits: Limits) -> Details:
    details = Details()
    for name in limits.value_lists if type_ids else ():
        for row in node[name]:
            if row["type"]["id"] in type_ids:
                details.add(row["type"]["id"], row[VALUE_FIELDS[name]])
    for related in relations:
        rows = node[RELATION_FIELDS[related.end]]
        details.related[related] = {row[related.end]["id"] for row in rows if row["type"]["id"] == related.type_id}
    return details
