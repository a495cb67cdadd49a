"""Names the hub's field in Alation's Data Health, and reads the values that tables have there."""

from collections.abc import Iterable

from integrations.connectors.alation.client import Client, Row

HEALTH = "/integration/v1/data_quality/"
VALUES = f"{HEALTH}values/"
STATUSES = {"passed": "GOOD", "warned": "WARNING", "failed": "ALERT", "errored": "ALERT"}
FIELD_KEY = "catalog-hub.pass-rate"
FIELD = {
    "field_key": FIELD_KEY,
    "name": "Pass rate (%)",
    "type": "NUMERIC",
    "description": "Share of this table's data checks that pass, from Catalog Hub.",
}


def table_values(client: Client, keys: Iterable[str], **filters: object) -> list[Row]:
    """Return the values that were written on these tables themselves. A row's `oid` is its table's id."""
    rows = _values(client, "source_object_key", keys, hide_related="true", **filters)
    return [row for row in rows if is_on_a_table(row)]


def is_on_a_table(value: Row) -> bool:
    """Say whether a value was written on the table that it is listed with, and not propagated to it."""
    return value["source_otype"] == value["otype"] == "table" and value["source_oid"] == value["oid"]


def column_values(client: Client, keys: Iterable[str]) -> list[Row]:
    """Return the values that show on these tables because they were written on one of their columns."""
    return [
        row
        for row in _values(client, "object_key", keys)  # This filter finds the values that Alation has propagated.
        if (row["otype"], row["source_otype"]) == ("table", "attribute")
        and row["source_object_key"].lower().startswith(f"{row['object_key'].lower()}.")
    ]


def _values(client: Client, key_filter: str, keys: Iterable[str], **filters: object) -> list[Row]:
    """Ask for each key in lower case too, since Alation may list a value so whatever its table's key is."""
    spellings = ([(key_filter, key), (key_filter, key.lower())] for key in keys)
    return client.rows_for(VALUES, spellings, **filters)
