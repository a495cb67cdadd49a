"""Reads the hub's Data Health values back from Alation, and tells whether a table's id means the same elsewhere."""

from collections.abc import Iterable, Iterator, Sequence

from integrations.connectors.alation import lookup
from integrations.connectors.alation.client import Client, Row
from integrations.connectors.alation.health import FIELD_KEY, STATUSES, VALUES, is_on_a_table, table_values
from integrations.connectors.base import Location, Reading, Table, Taken, Unmatched, Unreadable, Update
from integrations.connectors.base.readings import (
    Answer,
    fingerprint,
    hub_page,
    links_to_another_organization,
    links_to_asset,
    parts,
    percentage,
)
from integrations.connectors.base.survey import MarkPage, Survey

# A query has room for the keys of about this many tables. For more, listing all values by the thousand is cheaper.
MAX_TABLES_BY_KEY = 50


class AlationVerifier:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.survey = Survey(client.context.memory.store, "values", self._list_marks)

    def read_badges(self, updates: Sequence[Update]) -> list[Answer]:
        # The tables are read too, since a deleted one may keep its value, and a renamed one has another key.
        tables = lookup.tables_by_id(self.client, (update.table.catalog_id for update in updates))
        marks = self.survey.marks(tables.keys()) if len(tables) > MAX_TABLES_BY_KEY else {}
        unproven = {each.table.catalog_id for each in updates if marks.get(each.table.catalog_id) != _marks_of(each)}
        values = self._values_on(table for id, table in tables.items() if id in unproven)

        def read(update: Update) -> Answer:
            if (table_id := update.table.catalog_id) in unproven:
                return _read(update, values.get(table_id))
            return Reading(wanted=_wanted(update), shown=_wanted(update))

        return [read(update) for update in updates]

    def confirm(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        """Keep each link whose table has the asset's name, or else a value that the hub wrote for this very asset.

        The id alone proves nothing, since every Alation counts its tables from 1.
        """
        rows = lookup.tables_by_id(self.client, (table.catalog_id for table in tables))
        found = [(table, rows.get(table.catalog_id)) for table in tables]
        values = self._values_on(row for table, row in found if row and not lookup.has_name_of(row, table))

        def confirm(table: Table, row: Row | None) -> Location | Unmatched:
            if row is None:
                return lookup.gone(table.catalog_id)
            link = values.get(table.catalog_id, {}).get("value_external_url")
            if lookup.has_name_of(row, table) or links_to_asset(link, table):
                return Location(table.catalog_id, self.client.table_url(row))
            return Unmatched(f"In this Alation, the id {table.catalog_id} is that of another table, {row['key']}.")

        return [confirm(table, row) for table, row in found]

    def _values_on(self, tables: Iterable[Row]) -> dict[str, Row]:
        rows = table_values(self.client, (table["key"] for table in tables), field_key=FIELD_KEY)
        return {str(row["oid"]): row for row in rows}

    def _list_marks(self) -> Iterator[MarkPage]:
        for page in self.client.pages(VALUES, field_key=FIELD_KEY, hide_related="true"):
            marks = [(str(row["oid"]), fingerprint(_shown(row))) for row in page.rows if is_on_a_table(row)]
            yield MarkPage(marks, is_last=not page.next_query)


def _read(update: Update, value: Row | None) -> Answer:
    wanted = _wanted(update)
    if value is None:
        return Reading(wanted=wanted, shown={})
    if not value.keys() >= {"value_quality", "value_value"}:
        return Unreadable(f"Alation listed the value of {value.get('object_key')} without its status or its number.")
    link = value.get("value_external_url")
    if not update.standing:
        return Reading(wanted=wanted, shown=_shown(value) if links_to_asset(link, update.table) else {})
    if links_to_another_organization(link, update.table):
        return Taken("Another organization has written its own value to this table since.")
    return Reading(wanted=wanted, shown=_shown(value))


def _marks_of(update: Update) -> list[str]:
    """Return the marks that the listing has for a sound badge."""
    return [fingerprint(_wanted(update))] if update.standing else []


def _wanted(update: Update) -> dict[str, str]:
    standing = update.standing
    return _parts(STATUSES[standing.verdict], standing.pass_rate, standing.url) if standing else {}


def _shown(value: Row) -> dict[str, str]:
    status = str(value.get("value_quality") or "").upper()
    return _parts(status, value.get("value_value"), value.get("value_external_url"))


def _parts(status: str, pass_rate: object, link: object) -> dict[str, str]:
    return parts({"status": status, "pass rate": percentage(pass_rate), "link": hub_page(link)})
