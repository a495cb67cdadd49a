"""Looks tables up in Alation, many at a time, by id or by name."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from integrations.connectors.alation.client import COLUMNS, TABLES, Client, Filter, NoSuchObject, Row
from integrations.connectors.alation.names import Place, dotted_places_of, ds_id_of, places_of
from integrations.connectors.base import Location, Table, Unmatched

BY_HAND = "Or set the asset's link to the table's id by hand."


class TableLocator:
    """Finds the tables of assets that have no confirmed link, and keeps their rows for the step that follows."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._rows: dict[str, Row] = {}

    def locate(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        matches = find(self.client, tables)
        missed = [table for table, match in zip(tables, matches, strict=True) if not match]
        dotted = iter(find(self.client, missed, dotted_places_of))
        rows = [match or next(dotted) or _not_found(table) for table, match in zip(tables, matches, strict=True)]
        self._rows |= {str(row["id"]): row for row in rows if not isinstance(row, Unmatched)}
        return [
            row if isinstance(row, Unmatched) else Location(str(row["id"]), self.client.table_url(row)) for row in rows
        ]

    def take_rows(self, ids: Iterable[str]) -> dict[str, Row]:
        """Return the rows that `locate` has just read for these ids, and forget them so that none is used stale."""
        return {id: self._rows.pop(id) for id in ids if id in self._rows}


def tables_by_id(client: Client, ids: Iterable[str]) -> dict[str, Row]:
    """Return the tables that exist among these ids."""
    return {str(row["id"]): row for row in client.rows_with(TABLES, "id", sorted(set(ids)))}


def has_name_of(row: Row, table: Table) -> bool:
    """Say whether a table is where discovery last listed the asset's, or else where the hub would look for it."""
    if ds_id_of(table.source) not in (None, row["ds_id"]):
        return False
    schema, name = row["schema_name"].lower(), row["name"].lower()
    if table.catalog_name:
        return table.catalog_name.lower() == f"{schema}.{name}"
    places = [*places_of(table), *dotted_places_of(table)]
    return any(place.table.lower() == name and place.schema.lower() in ("", schema) for place in places)


def columns_of(client: Client, tables: Iterable[Row]) -> dict[int, list[Row]]:
    """Return each table's columns in their order, by table id."""
    columns: dict[int, list[Row]] = {table["id"]: [] for table in tables}
    rows = {row["id"]: row for row in client.rows_with(COLUMNS, "table_id", columns, order_by="id")}
    for row in sorted(rows.values(), key=lambda row: (row.get("position") or 0, row["id"])):
        columns[row["table_id"]].append(row)
    return columns


def gone(table_id: str) -> Unmatched:
    return Unmatched(f"Alation has no table with the id {table_id}; it may have been deleted.", gone=True)


def find(
    client: Client, tables: Sequence[Table], places: Callable[[Table], Sequence[Place]] = places_of
) -> list[Row | Unmatched | None]:
    """Find each table by its id if it has one, else at the first of its places that has a table, else give None."""
    by_id = tables_by_id(client, (table.catalog_id for table in tables if table.catalog_id))
    by_source: dict[int | None, list[Place]] = defaultdict(list)
    for table in tables:
        if not table.catalog_id:
            by_source[ds_id_of(table.source)] += places(table)
    named = {ds_id: _by_name(client, ds_id, each) for ds_id, each in by_source.items() if ds_id}

    def row_of(table: Table) -> Row | Unmatched | None:
        if table.catalog_id:
            return by_id.get(table.catalog_id) or gone(table.catalog_id)
        if not (ds_id := ds_id_of(table.source)):
            return Unmatched(
                f"The datasource {table.source.name} has no alation_ds_id. "
                f"Set it to the id of its data source in Alation. {BY_HAND}"
            )
        for place in places(table):
            rows = list(named[ds_id].get((place.schema.lower(), place.table.lower()), {}).values())
            if len(rows) > 1:  # An exact match does not settle it, since Alation ignores case in keys.
                listed = ", ".join(f"{row['key']} (id {row['id']})" for row in rows[:5])
                return Unmatched(
                    f"The name is ambiguous: several tables in Alation fit it: {listed}. Link one by hand."
                )
            if rows:
                return rows[0]
        return None

    return [row_of(table) for table in tables]


def _by_name(client: Client, ds_id: int, places: Sequence[Place]) -> dict[tuple[str, str], dict[int, Row]]:
    """Read the tables at these places, and index them by lower-case schema and name, and under the schema "" too."""
    rows: list[Row] = []
    # Each query names its schemas as well as its tables, so the tables of one schema are sorted together.
    places = sorted(places, key=lambda place: place.schema_parts[-1:])
    with contextlib.suppress(NoSuchObject):
        for group in ([each for each in places if each.schema], [each for each in places if not each.schema]):
            rows += client.rows_for(TABLES, map(_filters, group), ds_id=ds_id, order_by="id")
    by_name: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
    for row in rows:
        for schema in (row["schema_name"].lower(), ""):
            by_name[schema, row["name"].lower()][row["id"]] = row
    return by_name


def _filters(place: Place) -> list[Filter]:
    name: Filter = ("name__iexact", place.table)
    return [("schema_name__iexact", place.schema), name] if place.schema else [name]


def _not_found(table: Table) -> Unmatched:
    tried = " or ".join(map(str, places_of(table)))
    return Unmatched(
        f"Alation's data source {ds_id_of(table.source)} has no table {tried}. "
        f"Extract it there, and check the datasource's alation_ds_id. {BY_HAND}"
    )
