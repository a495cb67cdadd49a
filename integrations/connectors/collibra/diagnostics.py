"""Tests the connection to Collibra, and reports what the settings name that it lacks."""

from collections.abc import Iterator
from http import HTTPStatus

from integrations.connectors.base import Forbidden, NeedsPerson
from integrations.connectors.collibra.assets import NoSuchDomain
from integrations.connectors.collibra.attributes import DATA_TYPE
from integrations.connectors.collibra.client import START_BY_OFFSET, Client, Row
from integrations.connectors.collibra.instance import Instance

CHECKED_TYPES = {
    "assetTypes": ("database", "database_schema", "table", "column"),
    "relationTypes": ("column_in_table", "schema_contains_table", "database_has_schema", "table_in_database"),
}
ADD_AGGREGATION = (
    'In Settings, under Operating model, add a quality score aggregation (or "data quality rule") whose path is the '
    'one relation "Asset complies to Governance Asset", and assign it to Table.'
)


def diagnose(collibra: Instance) -> str:
    """Return what a connection test shows. Raise NeedsPerson if a domain or a mapped attribute is missing."""
    settings, user = collibra.settings, collibra.client.current_user()
    for domain_id in filter(None, [*(entry.domain_id for entry in settings.scope), settings.quality_domain_id]):
        if not collibra.assets.has_domain(domain_id):
            raise NeedsPerson(str(NoSuchDomain(domain_id)))
    notes = [f"Connected to Collibra as {user.get('userName') or user['id']}."]
    if mapped := collibra.attributes.mapped:
        notes.append(f"Found {len(mapped)} of {len(settings.mapped_attributes)} mapped attributes.")
    for warning in _warnings(collibra):
        collibra.journal.warning(warning)
    return " ".join(notes)


def _warnings(collibra: Instance) -> Iterator[str]:
    """Yield a warning for each missing thing that stops only some of the work."""
    client, statuses = collibra.client, collibra.settings.mapped_statuses
    missing = [
        name
        for path, names in CHECKED_TYPES.items()
        for name in names
        if not client.find(f"/{path}/{getattr(collibra.types, name)}", has="id")
    ]
    if missing:
        yield f"It lacks some of the built-in types; set {', '.join(missing)} in type_ids."
    if not collibra.attributes.data_type:
        yield f"It has no attribute type {DATA_TYPE}, so data types are left out."
    if statuses and (rows := _rows_if_readable(client, "/statuses")):
        known = {row[field].lower() for row in rows for field in ("id", "name")}
        yield from (f"It has no status {each}." for each in statuses.statuses if each.lower() not in known)
    if collibra.settings.quality_domain_id:
        yield from _aggregation_warnings(collibra)


def _aggregation_warnings(collibra: Instance) -> Iterator[str]:
    """Warn unless an aggregation leads from a table straight to its metric. The built-in ones go through columns."""
    aggregations = _rows_if_readable(collibra.client, "/dataQualityRules")
    if aggregations is None:
        yield (
            "Its quality score aggregations cannot be read, so check that metrics show on a table's Quality tab. "
            f"If they do not: {ADD_AGGREGATION}"
        )
    elif {collibra.types.complies_to_metric} not in map(_relation_types, aggregations):
        yield f"Metrics will not show on a table's Quality tab, since no aggregation leads to them. {ADD_AGGREGATION}"


def _relation_types(aggregation: Row) -> set[str]:
    """Return the ids of the relation types on an aggregation's path."""
    steps = (aggregation.get("relationTrace") or {}).get("relationTraceEntries") or ()
    return {id for step in steps for key in ("relationTypeId", "outBoundRelationTypeId") if (id := step.get(key))}


def _rows_if_readable(client: Client, path: str) -> list[Row] | None:
    """Return a listing's rows, or None if this Collibra lacks the listing or closes it to the account."""
    try:
        return list(client.rows(path, START_BY_OFFSET))
    except (Forbidden, NeedsPerson) as error:
        if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        return None
