"""Finding the table that an asset is. Its qualified name cannot be built: it has its connection's epoch in it."""

from collections.abc import Sequence
from itertools import combinations, islice

from more_itertools import chunked

from integrations.connectors.atlan.search import (
    TABLE_TYPES,
    Entity,
    Query,
    Search,
    alike,
    all_of,
    any_of,
    equal,
    one_of,
)
from integrations.connectors.base import Location, Table, Unmatched

NAME_PARTS = ("databaseName", "schemaName", "name")
IDENTITY = (*NAME_PARTS, "qualifiedName", "connectorName", "connectionQualifiedName")
RULES_FAILED = "assetDQRuleFailedCount"  # of Atlan's own
BEFORE_A_WRITE = (*IDENTITY, RULES_FAILED)
# These platforms have no level above the schema, and Atlan fills it with a constant that nobody types.
FILLER_DATABASES = {"mysql": "def", "mariadb": "def", "athena": "awsdatacatalog", "hive": "default"}
# A search takes about a thousand terms at most.
TABLES_AT_A_TIME, MAX_READINGS = 50, 4
MAX_NAMED = 5


def name_of(entity: Entity) -> str:
    database, *rest = (entity[part] or "" for part in NAME_PARTS)
    is_filler = database.lower() == FILLER_DATABASES.get(entity["connectorName"])
    return ".".join(filter(None, rest if is_filler else [database, *rest]))


class Locator:
    def __init__(self, search: Search) -> None:
        self.search, self.settings = search, search.api.context.settings
        self.seen: dict[str, Entity] = {}  # in this turn, by guid

    def locate(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        guids = (each.catalog_id for each in tables if each.catalog_id)
        linked = self.search.by_guid(TABLE_TYPES, guids, BEFORE_A_WRITE)
        unlinked = [table for table in tables if not table.catalog_id]
        named: dict[str, Entity] = {}
        for some in chunked(unlinked, TABLES_AT_A_TIME):
            query = any_of([self._query(table) for table in some])
            named |= {each.guid: each for each in self.search.everything(TABLE_TYPES, [query], BEFORE_A_WRITE)}
        self.seen |= linked | named

        by_last_part: dict[str, list[Entity]] = {}
        for entity in named.values():
            by_last_part.setdefault(_last_part(entity["name"]), []).append(entity)

        def find(table: Table) -> Location | Unmatched:
            if not table.catalog_id:
                return self._choose(table, by_last_part.get(_last_part(table.name), []))
            return self._location(table.catalog_id) if table.catalog_id in linked else missing(table.catalog_id)

        return [find(table) for table in tables]

    def _query(self, table: Table) -> Query:
        connections = self._connections(table)
        home = one_of("connectionQualifiedName", connections) if connections else None
        names = [
            all_of(alike(f"{part}.keyword", value) for part, value in reading.items()) for reading in _readings(table)
        ]
        return all_of([home or equal("connectorName", table.source.platform), any_of(names)])

    def _connections(self, table: Table) -> list[str]:
        own = (table.source.name, str(table.source.id))
        return [each.qualified_name for each in self.settings.connections if each.datasource in own]

    def _is_home(self, table: Table, entity: Entity) -> bool:
        if connections := self._connections(table):
            return entity.connection in connections
        is_anothers = any(each.qualified_name == entity.connection for each in self.settings.connections)
        return entity["connectorName"] == table.source.platform and not is_anothers

    def _choose(self, table: Table, candidates: list[Entity]) -> Location | Unmatched:
        readings = _readings(table)
        hits = [each for each in candidates if self._is_home(table, each) and _fits(each, readings, ignore_case=True)]
        # Only between twins of one schema does case tell them apart; elsewhere it is a crawler's habit.
        if len({each["qualifiedName"].lower() for each in hits}) == 1:
            hits = [each for each in hits if _fits(each, readings, ignore_case=False)] or hits
        if len(hits) == 1:
            return self._location(hits[0].guid)
        if not hits:
            where = " or ".join(self._connections(table)) or f"any {table.source.platform} connection"
            return Unmatched(
                f"Atlan has no table or view named {table.name} in {where}, as far as the token's persona can see. "
                "Crawl it, or link the asset by hand."
            )
        listed = "; ".join(f"{each['qualifiedName']} ({each.guid})" for each in hits[:MAX_NAMED])
        return Unmatched(
            f"{table.name} is ambiguous: {len(hits):,} tables in Atlan fit it, such as {listed}. "
            "Link the asset to one by hand, or name its datasource's connection under `connections`."
        )

    def _location(self, guid: str) -> Location:
        return Location(guid, self.search.api.page_of(guid))


def missing(guid: str, *, gone: bool = False) -> Unmatched:
    return Unmatched(
        f"Atlan has no table or view with the GUID {guid}: it is archived, deleted, or hidden from the token.",
        gone=gone,
    )


def _readings(table: Table) -> list[dict[str, str]]:
    """The ways to take its name apart, since a part may have dots of its own."""
    words = table.name.split(".")
    database, schema = table.source.config.get("database"), table.source.config.get("default_schema")
    if table.source.platform in FILLER_DATABASES:
        database, schema = None, schema or database
    if len(words) <= len(NAME_PARTS):
        implied = {part: value for part, value in (("databaseName", database), ("schemaName", schema)) if value}
        return [implied | dict(zip(NAME_PARTS[-len(words) :], words, strict=True))]
    return [
        dict(zip(NAME_PARTS, map(".".join, (words[:first], words[first:second], words[second:])), strict=True))
        for first, second in islice(combinations(range(1, len(words)), 2), MAX_READINGS)
    ]


def _fits(entity: Entity, readings: list[dict[str, str]], *, ignore_case: bool) -> bool:
    fold = str.lower if ignore_case else str
    return any(all(fold(entity[part] or "") == fold(value) for part, value in each.items()) for each in readings)


def _last_part(name: str) -> str:
    return name.rpartition(".")[2].lower()
