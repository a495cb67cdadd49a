"""Finds an asset's table in OpenMetadata.

A look-up by name needs the exact case, and the search index can lag. So the locator lists the databases, schemas and
tables that the name could lie in, each once in a turn.
"""

from collections.abc import Iterable, Iterator, Sequence
from threading import Lock

from integrations.connectors.base import Location, Table, Unmatched
from integrations.connectors.openmetadata import names
from integrations.connectors.openmetadata.client import OpenMetadataClient, read_each
from integrations.connectors.openmetadata.services import Service, Services

LISTING_OF = {"service": "/databases", "database": "/databaseSchemas", "databaseSchema": "/tables"}
MAX_CANDIDATES_LISTED = 5


class OpenMetadataLocator:
    def __init__(self, client: OpenMetadataClient, services: Services) -> None:
        self.client, self.services = client, services
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._listing = Lock()

    def locate(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        return read_each(lambda table: self._by_id(table) if table.catalog_id else self._by_name(table), tables)

    def tables_named(self, name: str, services: Iterable[Service]) -> list[str]:
        """Return the FQNs of the tables that have this name in any case. The name may lack its database."""
        return [fqn for service in services for fqn in self._tables_in(service, name.lower())]

    def _by_id(self, table: Table) -> Location | Unmatched:
        found = self.client.table(table.catalog_id, fields="")
        return self._location(found["fullyQualifiedName"]) if found else no_such_table(table.catalog_id)

    def _by_name(self, table: Table) -> Location | Unmatched:
        if not (services := self.services.of(table.source)):
            named = self.services.named.get(table.source.name)
            service = f"service called {named}" if named else f"{table.source.platform} service for it"
            return Unmatched(f"OpenMetadata has no {service}. Name the service of {table.source.name} in `services`.")
        if "." not in (name := _with_defaults(table)):
            return Unmatched(f"{name} lacks its schema. Sync, or give {table.source.name} a default_schema.")

        fits = self.tables_named(name, services)
        # Case tells tables apart only within one schema. Between services it is just a crawler's habit.
        if len({fqn.lower() for fqn in fits}) == 1:
            fits = [fqn for fqn in fits if ".".join(names.parts_of(fqn)).endswith(f".{name}")] or fits
        if len(fits) == 1:
            return self._location(fits[0])
        if fits:
            return Unmatched(
                f"{name} is ambiguous: it could be {' or '.join(fits[:MAX_CANDIDATES_LISTED])}. "
                "Link the asset to one by hand, or name its datasource's service in `services`."
            )
        where = " or ".join(service.name for service in services[:MAX_CANDIDATES_LISTED])
        return Unmatched(f"OpenMetadata has no table named {name} in {where}. Ingest it, or link the asset by hand.")

    def _tables_in(self, service: Service, name: str) -> Iterator[str]:
        """Yield the FQNs that fit a name in lower case. A part may hold dots, so each level takes what it can."""
        databases = self._children("service", names.fqn_of_part(service.name))
        if names.has_databases(service.type) and name.count(".") > 1:
            places = list(_split(name, databases))
        else:
            places = [(database, name) for same_name in databases.values() for database in same_name]
        for database, in_database in places:
            for schema, in_schema in _split(in_database, self._children("database", database)):
                yield from self._children("databaseSchema", schema).get(in_schema, ())

    def _children(self, kind: str, fqn: str) -> dict[str, list[str]]:
        """Return the FQNs one level below a service, database or schema, by their names in lower case."""
        with self._listing:
            if fqn not in self._listed:
                children: dict[str, list[str]] = {}
                for child in self.client.listing(LISTING_OF[kind], **{kind: fqn}):
                    children.setdefault(names.unmarked(child["name"]).lower(), []).append(child["fullyQualifiedName"])
                self._listed[fqn] = children
            return self._listed[fqn]

    def _location(self, fqn: str) -> Location:
        return Location(fqn, self.client.table_url(fqn))


def no_such_table(fqn: str, *, gone: bool = False) -> Unmatched:
    return Unmatched(f"OpenMetadata has no table {fqn}, or has deleted it.", gone=gone)


def _split(name: str, children: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Yield the FQN of each child with which the name starts, and the rest of the name."""
    for child, fqns in children.items():
        if name.startswith(f"{child}."):
            yield from ((fqn, name.removeprefix(f"{child}.")) for fqn in fqns)


def _with_defaults(table: Table) -> str:
    """Complete a short name from its datasource's settings, which may be newer than the asset."""
    name, database, schema = table.name, table.source.config.get("database"), table.source.config.get("default_schema")
    if not names.has_databases(table.source.platform):
        database, schema = None, schema or database
    if schema and "." not in name:
        name = f"{schema}.{name}"
    return f"{database}.{name}" if database and name.count(".") == 1 else name
