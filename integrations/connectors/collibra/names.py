"""Between Collibra's full names and the hub's, and which of them lie in the scope."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from integrations.connectors.base import Source, Table
from integrations.connectors.collibra.settings import CollibraSettings, ScopeEntry

EDGE_SEPARATOR = ">"
EDGE_COLUMN_SUFFIX = "(column)"
MOST_PARTS = 3  # database, schema, table


class Names:
    def __init__(self, settings: CollibraSettings) -> None:
        self.separator = settings.name_separator
        prefixes = (prefix.removesuffix(self.separator) + self.separator for prefix in settings.full_name_prefixes)
        self._prefixes = sorted(prefixes, key=len, reverse=True)

    def prefix_of(self, full_name: str) -> str:
        """With its separator, and spelled as in this name."""
        starts = (full_name[: len(prefix)] for prefix in self._prefixes)
        return next((start for start, each in zip(starts, self._prefixes, strict=True) if _same(start, each)), "")

    def in_hub(self, full_name: str) -> str:
        return full_name.removeprefix(self.prefix_of(full_name)).replace(self.separator, ".")

    def is_table_name(self, full_name: str, label: str) -> bool:
        """A database, perhaps a schema, and the table. Only its label can show that the last part has separators."""
        rest = full_name.removeprefix(self.prefix_of(full_name))
        if label and rest.endswith(self.separator + label) and rest.count(self.separator) >= MOST_PARTS:
            rest = rest.removesuffix(label) + "table"
        parts = rest.split(self.separator)
        return 1 < len(parts) <= MOST_PARTS and all(part.strip() for part in parts)

    def head(self, full_name: str) -> str:
        """The name of what it lies in."""
        return full_name.rpartition(self.separator)[0]

    def heads(self, full_name: str) -> Iterator[str]:
        """The names of all that it could lie in, the longest first."""
        while full_name := self.head(full_name):
            yield full_name

    def last_part(self, full_name: str) -> str:
        return full_name.rpartition(self.separator)[2]

    def column_of(self, full_name: str, label: str, table: str) -> str:
        """A table's renaming leaves its columns' full names as they were, so they need not start with its own."""
        name, start = full_name.removesuffix(EDGE_COLUMN_SUFFIX), table + self.separator
        if _same(name[: len(start)], start):
            return name[len(start) :]
        return label if label and name.endswith(self.separator + label) else self.last_part(name)

    def for_column(self, table: str, column: str) -> str:
        return table + self.separator + column + (EDGE_COLUMN_SUFFIX if self.separator == EDGE_SEPARATOR else "")


@dataclass(frozen=True)
class Place:
    """Where a table of the hub belongs in Collibra."""

    domain_id: str
    prefix: str
    parts: tuple[str, ...]  # database, perhaps schema, table

    def name(self, separator: str, length: int | None = None) -> str:
        """The table's full name, or with a `length` that of what it lies in."""
        return self.prefix + separator.join(self.parts[:length])

    def key(self, separator: str, length: int | None = None) -> tuple[str, str]:
        """What identifies that: its domain, and its full name in lower case."""
        return self.domain_id, self.name(separator, length).lower()


class Scope:
    """Names in it are compared ignoring case."""

    def __init__(self, settings: CollibraSettings, sources: Sequence[Source]) -> None:
        self.names = Names(settings)
        known = {key: source for source in sources for key in (str(source.id), source.name)}
        self.unknown_datasources = sorted({entry.datasource for entry in settings.scope} - known.keys())
        self._entries = [
            _Entry(entry, known[entry.datasource], self.names)
            for entry in settings.scope
            if entry.datasource in known and (entry.databases or entry.tables)
        ]
        self.domain_ids = list(dict.fromkeys(entry.domain_id for entry in self._entries))

    def source_of(self, domain_id: str, full_name: str) -> Source | None:
        """The datasource of a table in Collibra, or None if its name lies outside the scope."""
        return next((each.source for each in self._in(domain_id) if each.has(full_name)), None)

    def sources_in(self, domain_id: str) -> list[Source]:
        return [entry.source for entry in self._in(domain_id)]

    def lists(self, domain_id: str, full_name: str) -> bool:
        return any(full_name.lower() in entry.tables for entry in self._in(domain_id))

    def has_databases(self, domain_id: str) -> bool:
        return any(entry.databases for entry in self._in(domain_id))

    def places(self, source: Source, name: str) -> list[Place]:
        """For a name in the hub: one for each entry that has it, in their order."""
        return [place for each in self._entries if each.source.id == source.id and (place := each.place_of(name))]

    def has_source(self, source: Source) -> bool:
        return any(entry.source.id == source.id for entry in self._entries)

    def has_place_for(self, table: Table) -> bool:
        """By any name that it can have been matched under, so a renaming in Collibra does not take it out."""
        names = [*endings(table.name), table.catalog_name] if table.catalog_id else [table.name]
        return any(self.places(table.source, name) for name in names if name)

    def _in(self, domain_id: str) -> list["_Entry"]:
        return [entry for entry in self._entries if entry.domain_id == domain_id]


class _Entry:
    def __init__(self, entry: ScopeEntry, source: Source, names: Names) -> None:
        self.domain_id, self.source, self.names = entry.domain_id, source, names
        databases = [name.removesuffix(names.separator) for name in entry.databases]
        self.databases, self.tables = {name.lower() for name in databases}, {name.lower() for name in entry.tables}
        self._databases_in_hub = {names.in_hub(name).lower(): name for name in reversed(databases)}
        self._tables_in_hub = {names.in_hub(name).lower(): name for name in reversed(entry.tables)}

    def has(self, full_name: str) -> bool:
        return full_name.lower() in self.tables or not self.databases.isdisjoint(self.names.heads(full_name.lower()))

    def place_of(self, name: str) -> Place | None:
        if table := self._tables_in_hub.get(name.lower()):
            return self._place(table, [])
        parts = name.split(".")
        for length in range(len(parts) - 1, 0, -1):
            if database := self._databases_in_hub.get(".".join(parts[:length]).lower()):
                return self._place(database, parts[length:])
        return None

    def _place(self, listed: str, rest: list[str]) -> Place:
        prefix = self.names.prefix_of(listed)
        parts = [*listed.removeprefix(prefix).split(self.names.separator), *rest]
        if len(parts) > MOST_PARTS:
            parts[MOST_PARTS - 1 :] = [".".join(parts[MOST_PARTS - 1 :])]
        return Place(self.domain_id, prefix, tuple(parts))


def endings(name: str) -> list[str]:
    """Of a name in the hub, the longest first."""
    parts = name.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def idle_entries(scope: Sequence[ScopeEntry]) -> list[str]:
    """A warning for each that covers nothing."""
    if not scope:
        return ["The scope is empty, so it covers nothing. Add a domain to it."]
    return [
        f"The scope's entry for domain {entry.domain_id} lists no databases or tables, so it covers nothing."
        for entry in scope
        if not (entry.databases or entry.tables)
    ]
