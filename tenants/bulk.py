"""Selects or writes many rows at once.

The ORM's bulk methods prepare every value in Python, and `bulk_update` builds a CASE for each row. Here the rows are
sent as one JSON document, which PostgreSQL reads into the table's own row type. Many megabytes go in several
statements, since the driver makes half a dozen copies of each; so write large rows inside a transaction.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar
from uuid import UUID

import orjson
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.models import Model
from django.db.models.expressions import RawSQL
from more_itertools import constrained_batches

STATEMENT_BYTES = 2 * 1024 * 1024

M = TypeVar("M", bound=Model)


def among(ids: Iterable[UUID]) -> RawSQL:
    """Return the ids as one value for an `__in` lookup. The ORM's preparing each id takes longer than the query."""
    return RawSQL("SELECT unnest(%s::uuid[])", [id_array(ids)])


def insert(rows: Sequence[M], *, on_conflict: str = "") -> set[Any]:
    """Insert the rows in the order given, and return the primary keys of those that went in."""
    if not rows:
        return set()
    meta = rows[0]._meta
    names = [field.attname for field in meta.concrete_fields]
    columns = ", ".join(f'"{name}"' for name in names)
    inserted = set()
    with connection.cursor() as cursor:
        for document in _documents(rows, names):
            cursor.execute(
                f'INSERT INTO "{meta.db_table}" ({columns}) SELECT {columns} '
                f'FROM jsonb_populate_recordset(NULL::"{meta.db_table}", %s) {on_conflict} RETURNING id',
                [document],
            )
            inserted |= {key for (key,) in cursor.fetchall()}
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
    with connection.cursor() as cursor:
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


def id_array(ids: Iterable[UUID]) -> str:
    return "{" + ",".join([id.hex for id in ids]) + "}"


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # orjson refuses an integer wider than 64 bits.
        return json.dumps(value, cls=_PreciseEncoder, ensure_ascii=False, separators=(",", ":")).encode()


def _documents(rows: Sequence[Model], names: Sequence[str]) -> Iterator[str]:
    values_of = attrgetter(*names)
    records = (to_json(dict(zip(names, values_of(row), strict=True))) for row in rows)
    for batch in constrained_batches(records, STATEMENT_BYTES, strict=False):
        yield (b"[%b]" % b",".join(batch)).decode()


class _PreciseEncoder(DjangoJSONEncoder):
    """Keeps the microseconds of a time, which Django's encoder cuts to milliseconds."""

    def default(self, value: Any) -> Any:
        return value.isoformat() if hasattr(value, "isoformat") else super().default(value)
