"""Loads the edges that a walk from some tables may need, in one query.

The query follows every name that could be the same table, by looser rules than those of `matching.py`. So it finds
all the edges that count, and perhaps a few that the walk then never reaches.
"""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import orjson
from django.db import connection, transaction

from tenants.assets.models import Datasource
from tenants.lineage.edges import Source, StoredName


class Direction(StrEnum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"


class Step(NamedTuple):
    """An edge, as the walk takes it."""

    level: int  # It is 1 for an edge at one of the starts.
    near: StoredName
    far: StoredName
    source: Source


def _is_named_like(row: str) -> str:
    """Return the SQL that compares a row's name with `known`'s. A rewrite may make any two prefixes the same."""
    return f"""{row}.folded_table = known.folded_table AND {row}.env = known.env
        AND ({row}.datasource_id = known.datasource_id OR known.catalog_id <> '')
        AND ({row}.datasource_id = ANY(%(rewriting)s::uuid[])
            OR starts_with(reverse('.' || {row}.folded_name), reverse('.' || known.folded_name))
            OR starts_with(reverse('.' || known.folded_name), reverse('.' || {row}.folded_name)))"""


def _columns(
    row: str, names: Iterable[str] = ("datasource_id", "env", "folded_name", "folded_table", "catalog_id")
) -> str:
    return ", ".join(f"{row}.{name}" for name in names)


def _query(near: str, far: str) -> str:
    """Return the SQL. Each row of `level` has the edges of one more step, and all the edges found so far.

    `OFFSET 0` makes PostgreSQL look each name up in an index, where it might otherwise scan a table for each level.
    """
    edges = "lineage_edge AS edge JOIN lineage_target AS target ON target.id = edge.target_id"
    return f"""
    WITH RECURSIVE level (number, ids, seen) AS (
        SELECT 0, ARRAY[]::uuid[], ARRAY[]::uuid[]
        UNION ALL
        SELECT number + 1, next.ids, seen || next.ids FROM level, LATERAL (
            WITH reached AS (
                SELECT {_columns("start")} FROM jsonb_populate_recordset(NULL::lineage_edge, %(starts)s) AS start
                WHERE number = 0
                UNION SELECT found.* FROM unnest(level.ids) AS taken (id),
                    LATERAL (SELECT {_columns(far)} FROM {edges} WHERE edge.id = taken.id OFFSET 0) AS found
            ), asset_ids AS (
                SELECT DISTINCT found.id FROM reached AS known, LATERAL (
                    SELECT asset.id FROM assets_dataasset AS asset WHERE {_is_named_like("asset")}
                    UNION ALL SELECT asset_id FROM assets_formername AS former
                    WHERE former.folded_name = known.folded_name AND former.datasource_id = known.datasource_id
                    UNION ALL SELECT asset_id FROM assets_assetlink WHERE external_id = nullif(known.catalog_id, '')
                ) AS found
            ), aliases AS (
                SELECT * FROM reached
                UNION SELECT found.* FROM asset_ids, LATERAL (
                    SELECT {_columns("asset", ("datasource_id", "env", "folded_name", "folded_table"))},
                        coalesce(link.external_id, '')
                    FROM assets_dataasset AS asset LEFT JOIN assets_assetlink AS link ON link.asset_id = asset.id
                    WHERE asset.id = asset_ids.id
                    UNION ALL SELECT former.datasource_id, asset.env, former.folded_name,
                        substring(former.folded_name FROM '[^.]*$'), ''
                    FROM assets_formername AS former JOIN assets_dataasset AS asset ON asset.id = former.asset_id
                    WHERE former.asset_id = asset_ids.id
                ) AS found
            )
            SELECT ARRAY(
                SELECT found.id FROM aliases AS known, LATERAL (
                    SELECT edge.id FROM {edges} WHERE {_is_named_like(near)}
                    UNION ALL SELECT edge.id FROM {edges} WHERE {near}.catalog_id = nullif(known.catalog_id, '')
                ) AS found
                EXCEPT SELECT unnest(seen) LIMIT %(limit)s - cardinality(seen)
            ) AS ids OFFSET 0
        ) AS next
        WHERE number < %(levels)s AND (number = 0 OR cardinality(level.ids) > 0) AND cardinality(seen) < %(limit)s
    )
    SELECT number, found.* FROM level, unnest(ids) AS taken (id), LATERAL (
        SELECT target.source_kind, target.source_name,
            {_columns(near, StoredName._fields)}, {_columns(far, StoredName._fields)}
        FROM {edges} WHERE edge.id = taken.id OFFSET 0
    ) AS found"""


_QUERIES = {Direction.UPSTREAM: _query("target", "edge"), Direction.DOWNSTREAM: _query("edge", "target")}


def load_steps(
    starts: Collection[StoredName], direction: Direction, datasources: Iterable[Datasource], levels: int, limit: int
) -> list[Step]:
    """Return at most `limit` edges within so many levels of the starts. Only the last level can be incomplete."""
    if not starts:
        return []
    values: dict[str, Any] = {
        "starts": orjson.dumps([each._asdict() for each in starts]).decode(),
        "rewriting": [each.id for each in datasources if each.name_rewrites],
        "levels": levels,
        "limit": limit,
    }
    with transaction.atomic(), connection.cursor() as cursor:
        # Where most catalog ids are empty, PostgreSQL would scan a table for each name.
        cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(_QUERIES[direction], values)
        rows = cursor.fetchall()
        transaction.set_rollback(True)  # This undoes the settings, also within a caller's transaction.
    width = len(StoredName._fields)
    return [
        Step(level, StoredName(*ends[:width]), StoredName(*ends[width:]), Source(kind, name))
        for level, kind, name, *ends in rows
    ]
