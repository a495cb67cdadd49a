"""Searches Atlan. Pages follow the creation time, since Atlan limits how far an offset may reach."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from more_itertools import chunked

from integrations.connectors.atlan.client import SEARCH_TIMED_OUT, AtlanClient, error_code, json_object
from integrations.connectors.base import ServerFault, TimedOut

Query = dict[str, Any]

# A search for a type also finds its subtypes, such as SnowflakeDynamicTable and IcebergTable.
TABLE_TYPES = ("Table", "View", "MaterialisedView")
PAGE_SIZE, SMALLEST_PAGE = 300, 10
GUIDS_AT_A_TIME = 100
SMALLER_PAGES_SEC = 600
WITH_TAGS_AND_TERMS = {"includeClassificationNames": True}
WITHOUT_TAGS_AND_TERMS = {"excludeClassifications": True, "excludeMeanings": True}


@dataclass(frozen=True, slots=True)
class Entity:
    """One hit of a search. Indexing it gives an attribute, or None if that is unset."""

    header: dict[str, Any]

    def __getitem__(self, attribute: str) -> Any:
        return (self.header.get("attributes") or {}).get(attribute)

    @property
    def guid(self) -> str:
        return self.header["guid"]

    @property
    def is_scrubbed(self) -> bool:
        """Whether the token may not read it. Then every attribute but `name` and `qualifiedName` is unknown."""
        return bool(self.header.get("scrubbed"))

    @property
    def connection(self) -> str:
        return self["connectionQualifiedName"] or "/".join(self["qualifiedName"].split("/")[:3])

    @property
    def platform(self) -> str:
        return self["connectorName"] or self.connection.split("/")[1]


class Position(NamedTuple):
    """Marks where a page ended. The time alone would not, since a crawler creates many entities in a millisecond."""

    created_at: int = 0
    read_at_that_time: int = 0
    last_guid: str = ""

    def is_before(self, entity: Entity) -> bool:
        return (self.created_at, self.last_guid) < (entity.header["createTime"], entity.guid)

    def after(self, entities: Sequence[Entity]) -> "Position":
        last = entities[-1].header["createTime"]
        ties = sum(each.header["createTime"] == last for each in entities)
        return Position(last, ties + (self.read_at_that_time if last == self.created_at else 0), entities[-1].guid)


class Hits(NamedTuple):
    entities: list[Entity]
    approximate_count: int  # This counts the matches of all pages.
    is_last: bool


def equal(field: str, value: str) -> Query:
    return {"term": {field: {"value": value}}}


def equal_ignoring_case(field: str, value: str) -> Query:
    return {"term": {field: {"value": value, "case_insensitive": True}}}


def one_of(field: str, values: Iterable[str]) -> Query:
    return {"terms": {field: list(values)}}


def all_of(queries: Iterable[Query]) -> Query:
    return {"bool": {"filter": list(queries)}}


def any_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else {"bool": {"should": queries, "minimum_should_match": 1}}


class Search:
    """Finds active entities. Archived ones are never found."""

    def __init__(self, client: AtlanClient, *, with_tags_and_terms: bool = True) -> None:
        self.client, self.memory = client, client.context.memory
        self._options = WITH_TAGS_AND_TERMS if with_tags_and_terms else WITHOUT_TAGS_AND_TERMS

    def page(
        self, types: Sequence[str], filters: Sequence[Query], attributes: Sequence[str], start: Position, size: int
    ) -> Hits:
        """Return the hits after `start`. A search that times out makes pages smaller for a while."""
        of_types = any_of([one_of("__typeName.keyword", types), one_of("__superTypeNames.keyword", types)])
        query = [equal("__state", "ACTIVE"), of_types, *filters]
        if start.created_at:
            query.append({"range": {"__timestamp": {"gte": start.created_at}}})
        dsl = {
            "from": start.read_at_that_time,
            "size": (asked := min(size, self._largest_page() or size)),
            "sort": [{"__timestamp": {"order": "asc"}}, {"__guid": {"order": "asc"}}],
            "query": all_of(query),
        }
        body = {"dsl": dsl, "attributes": attributes, "suppressLogs": True, **self._options}
        try:
            reply = self.client.request("POST", "/api/meta/search/indexsearch", json=body)
        except TimedOut:
            self._shrink_pages_below(asked)
            raise
        if error_code(reply) == SEARCH_TIMED_OUT and asked > SMALLEST_PAGE:
            self._shrink_pages_below(asked)
            return self.page(types, filters, attributes, start, asked // 2)
        result = json_object(reply, "entities", "approximateCount")
        entities, count = [Entity(each) for each in result.get("entities") or ()], result.get("approximateCount") or 0
        if entities and not start.is_before(entities[-1]):
            raise ServerFault(f"{reply.peer} gave the same page of a search again, so the search would never end.")
        # Neither a short page nor the count proves the end. Together they save a small look-up its empty page.
        is_whole = not start.created_at and count == len(entities) < asked
        return Hits(entities, count, is_last=is_whole or not entities)

    def find_all(
        self, types: Sequence[str], filters: Sequence[Query], attributes: Sequence[str], size: int = PAGE_SIZE
    ) -> list[Entity]:
        found: dict[str, Entity] = {}
        position = Position()
        while True:
            hits = self.page(types, filters, attributes, position, size)
            found |= {each.guid: each for each in hits.entities}
            if hits.is_last:
                return list(found.values())
            position = position.after(hits.entities)

    def by_guid(self, types: Sequence[str], guids: Iterable[str], attributes: Sequence[str]) -> dict[str, Entity]:
        return {
            each.guid: each
            for some in chunked(dict.fromkeys(guids), GUIDS_AT_A_TIME)
            for each in self.find_all(types, [one_of("__guid", some)], attributes)
        }

    def connections(self) -> list[str]:
        """Return the qualified name of every connection."""
        return sorted(each["qualifiedName"] for each in self.find_all(["Connection"], [], ["qualifiedName"]))

    def _largest_page(self) -> int | None:
        limit = self.memory.get("largest_page")
        return limit["size"] if limit and time.time() < limit["until"] else None

    def _shrink_pages_below(self, size: int) -> None:
        self.memory.set(
            "largest_page", {"size": max(size // 2, SMALLEST_PAGE), "until": time.time() + SMALLER_PAGES_SEC}
        )
