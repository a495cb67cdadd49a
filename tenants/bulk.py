"""Selects, makes or writes many rows at once.

The ORM prepares every value in Python, and `bulk_update` builds a CASE for each row. Here the rows are sent as one
JSON document, which PostgreSQL reads into the table's own row type. Many megabytes go in several statements, so
write large rows inside a transaction.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import orjson
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.models import Model
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL
from psycopg.types.json import Jsonb

STATEMENT_BYTES = 2 * 1024 * 1024
MANY_ROWS = 1000

M = TypeVar("M", bound=Model)


def among(ids: Iterable[UUID]) -> RawSQL:
    """Return the ids as one value for an `__in` lookup. The ORM's preparing each id takes longer than the query."""
    return RawSQL("SELECT unnest(%s::uuid[])", [id_array(ids)])


def among_texts(texts: Iterable[str]) -> RawSQL:
    """Return the texts as one value for an `__in` lookup."""
    return RawSQL("SELECT unnest(%s::text[])", [text_array(texts)])


def id_array(ids: Iterable[UUID]) -> str:
    return "{" + ",".join([id.hex for id in ids]) + "}"


def text_array(texts: Iterable[str]) -> str:
    return "{" + ",".join(['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]) + "}"


def new(model: type[M], **values: Any) -> M:
    """Return what `model(**values)` would, in a fifth of the time. It sends no signal and checks no name."""
    row, state, defaults = model.__new__(model), ModelState(), _defaults(model)
    for name in defaults.relations & values.keys():
        related = state.fields_cache[name] = values.pop(name)
        values[f"{name}_id"] = related.pk
    made = {name: make() for name, make in defaults.factories.items() if name not in values}
    row.__dict__ = {"_state": state, **defaults.constants, **made, **values}
    return row


class _Defaults(NamedTuple):
    constants: dict[str, Any]
    factories: dict[str, Callable[[], Any]]
    relations: set[str]


@cache
def _defaults(model: type[Model]) -> _Defaults:
    fields = model._meta.concrete_fields
    factories = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    constants = {field.attname: field.get_default() for field in fields if field.attname not in factories}
    return _Defaults(constants, factories, {field.name for field in fields if field.is_relation})


def insert(rows: Sequence[M], *, on_conflict: str = "") -> set[Any]:
    """Insert the rows in the order given, and return the primary keys of those that went in."""
    if not rows:
        return set()
    meta = rows[0]._meta
    names = [field.attname for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{name}"' for name in names)
    inserted = set()
    with connection.server_binding_cursor() as cursor:  # type: ignore[attr-defined]
        for document in _documents(rows, names):
            cursor.execute(
                f'INSERT INTO "{meta.db_table}" ({columns}) SELECT {columns} '
                f'FROM jsonb_populate_recordset(NULL::"{meta.db_table}", %s) {on_conflict} RETURNING id',
                [document],
            )
            inserted |= {key for (key,) in cursor.fetchall()}
        if len(inserted) >= MANY_ROWS:
            # A plan from when the table was small would check each foreign key into it by reading all of it.
            cursor.execute("DISCARD PLANS")
    for row in rows:
        row._state.adding = False
    return inserted


def insert_missing(rows: Sequence[M]) -> set[Any]:
    """Insert the rows that conflict with no stored row, and return their primary keys."""
    return insert(rows, on_conflict="ON CONFLICT DO NOTHING")


def upsert(rows: Sequence[M], fields: Sequence[str]) -> None:
    """Insert the new rows, and set `fields` on those whose id is stored already."""
    assignments = ", ".join(f'"{name}" = excluded."{name}"' for name in fields)
    insert(rows, on_conflict=f"ON CONFLICT (id) DO UPDATE SET {assignments}")


def update(rows: Sequence[M], fields: Sequence[str]) -> None:
    """Store `fields` of each row."""
    if not rows:
        return
    table = rows[0]._meta.db_table
    assignments = ", ".join(f'"{name}" = new."{name}"' for name in fields)
    with connection.server_binding_cursor() as cursor:  # type: ignore[attr-defined]
        # The ids are sent twice, since the planner cannot see into the document and might scan the whole table.
        for document in _documents(rows, ["id", *fields]):
            cursor.execute(
                f'UPDATE "{table}" AS old SET {assignments} FROM jsonb_populate_recordset(NULL::"{table}", %s) AS new '
                "WHERE old.id = new.id AND old.id = ANY(%s::uuid[])",
                [document, id_array(row.pk for row in rows)],
            )


def repoint(model: type[Model], column: str, new_ids: Mapping[UUID, UUID]) -> None:
    """Replace each of these ids with its new one, in one column of all of a model's rows."""
    with connection.cursor() as cursor:
        cursor.execute(
            f'UPDATE "{model._meta.db_table}" SET "{column}" = moved.new '
            f'FROM unnest(%s::uuid[], %s::uuid[]) AS moved (old, new) WHERE "{column}" = moved.old',
            [id_array(new_ids), id_array(new_ids.values())],
        )


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # orjson refuses an integer wider than 64 bits.
        return json.dumps(value, cls=_PreciseEncoder, ensure_ascii=False, separators=(",", ":")).encode()


def _documents(rows: Sequence[Model], names: Sequence[str]) -> Iterator[Jsonb]:
    """Yield the rows as JSON lists. No other copy of one is kept meanwhile, since a single row can be vast."""
    values_of, document = attrgetter(*names), bytearray(b"[")
    for number, row in enumerate(rows, 1):
        document += to_json(dict(zip(names, values_of(row), strict=True)))
        if len(document) < STATEMENT_BYTES and number < len(rows):
            document += b","
        else:
            document += b"]"
            yield Jsonb(document, dumps=lambda encoded: encoded)
            document = bytearray(b"[")


class _PreciseEncoder(DjangoJSONEncoder):
    """Keeps the microseconds of a time, which Django's encoder cuts to milliseconds."""

    def default(self, value: Any) -> Any:
        return value.isoformat() if hasattr(value, "isoformat") else super().default(value)
