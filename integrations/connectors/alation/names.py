"""Where in a data source a table of some name may be, and how Alation spells keys."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from integrations.connectors.base import Source, Table

PART = re.compile(r'"([^"]+)"(?=\.|$)|([^.]+)')
# Alation takes no column without a type, so export gives it this one.
UNKNOWN_TYPE = "UNKNOWN"


@dataclass(frozen=True, slots=True)
class Place:
    # A source with several databases names its schemas `db.schema`, which is two parts. No parts means any schema.
    schema_parts: tuple[str, ...]
    table: str

    @property
    def schema(self) -> str:
        return ".".join(self.schema_parts)

    def __str__(self) -> str:
        return ".".join((*self.schema_parts, self.table))


def ds_id_of(source: Source) -> int | None:
    return source.config.get("alation_ds_id")


def parts_of(name: str) -> tuple[str, ...]:
    """A part in double quotes may hold dots."""
    return tuple(quoted or plain for quoted, plain in PART.findall(name))


def places_of(table: Table) -> list[Place]:
    """The likeliest first: `db.schema.table` is under the schema `db.schema`, else under `schema`."""
    *schema, name = parts_of(table.name) or (table.name,)
    config = table.source.config
    if not schema and config.get("default_schema"):
        schema = [config["default_schema"]]
    if len(schema) == 1 and config.get("database") not in (None, *schema):
        schema.insert(0, config["database"])
    return _with_and_without_database(tuple(schema), name)


def dotted_places_of(table: Table) -> list[Place]:
    """The readings in which the table's own name has dots."""
    parts = parts_of(table.name)
    cuts = range(len(parts) - 2, 0, -1)[:3]
    return [place for cut in cuts for place in _with_and_without_database(parts[:cut], ".".join(parts[cut:]))]


def places_listed_as(name: str) -> list[Place]:
    """Discovery joins a schema's name and a table's with a dot, and either may have dots of its own."""
    parts = parts_of(name)
    return [Place(parts[:cut], ".".join(parts[cut:])) for cut in range(len(parts) - 1, 0, -1)]


def _with_and_without_database(schema: tuple[str, ...], table: str) -> list[Place]:
    return [Place(schema, table), Place(schema[1:], table)] if len(schema) > 1 else [Place(schema, table)]


def fits_a_key(name: str) -> bool:
    """Alation documents no way to escape a quote."""
    return '"' not in name


def key_under(parent_key: object, parts: Iterable[str]) -> str:
    """Only for creating. What exists is addressed by the key that Alation gave it."""
    return ".".join([str(parent_key), *(f'"{part}"' if "." in part else part for part in parts)])
