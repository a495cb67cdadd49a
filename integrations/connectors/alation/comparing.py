"""Reading what Alation has of a batch of tables, to plan their export."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from integrations.connectors.alation import finding
from integrations.connectors.alation.client import SCHEMAS, Client, NoSuchObject, Row
from integrations.connectors.alation.names import Place, ds_id_of, fits_a_key, places_of
from integrations.connectors.alation.planning import Plan
from integrations.connectors.alation.scope import Scope
from integrations.connectors.base import Export, Table, Unmatched


class Comparison:
    def __init__(self, client: Client, scope: Scope, items: Sequence[Export]) -> None:
        self.client, self.scope, self.items = client, scope, items
        self.found = finding.find(client, [item.table for item in self.items], self._places)
        self.columns = finding.columns_of(client, (row for row in self.found if isinstance(row, dict)))
        self.schema_keys = self._schema_keys(item.table for item, row in self._pairs() if row is None)

    def plans(self) -> list[Plan | Unmatched]:
        self._note_fetched([row for item, row in self._pairs() if isinstance(row, dict) and not item.handle])
        return [
            row if isinstance(row, Unmatched) else self._update(item, row) if row else self._creation(item)
            for item, row in self._pairs()
        ]

    def _pairs(self) -> Iterable[tuple[Export, Row | Unmatched | None]]:
        return zip(self.items, self.found, strict=True)

    def _places(self, table: Table) -> list[Place]:
        """Those outside the scope as well, so that a table that is there is not created again inside it."""
        return [*places_of(table), *filter(None, [self.scope.home_of(table)])]

    def _update(self, item: Export, row: Row) -> Plan | Unmatched:
        may_be_renamed = item.table.catalog_id and self.scope.home_of(item.table)
        if not (self.scope.keeps(row) if may_be_renamed else self.scope.holds(row)):
            return Unmatched(f"Alation has it as {row['key']}, which is outside the scope.")
        plan = Plan(item, row["ds_id"], self.client.context.settings.sync_descriptions)
        plan.update(row, self.columns[row["id"]])
        return plan

    def _creation(self, item: Export) -> Plan | Unmatched:
        home, ds_id = self.scope.home_of(item.table), ds_id_of(item.table.source)
        if not (home and ds_id in self.schema_keys):
            return Unmatched(f"Alation has no data source {ds_id} to hold it, and the hub never creates one.")
        if not fits_a_key(str(home)):
            return Unmatched("Its name has a double quote, which Alation's keys cannot hold.")
        plan = Plan(item, ds_id, self.client.context.settings.sync_descriptions)
        plan.create(home, self.schema_keys[ds_id].get(home.schema.lower()))
        return plan

    def _schema_keys(self, tables: Iterable[Table]) -> dict[int, dict[str, str]]:
        """By each data source that exists, then by name in lower case."""
        wanted: dict[int, set[str]] = defaultdict(set)
        for table in tables:
            if (home := self.scope.home_of(table)) and (ds_id := ds_id_of(table.source)):
                wanted[ds_id].add(home.schema)
        keys = {}
        for ds_id, names in wanted.items():
            with contextlib.suppress(NoSuchObject):
                rows = self.client.rows_with(SCHEMAS, "name", sorted(names), ds_id=ds_id)
                if names - {row["name"] for row in rows}:  # it may be there in another case, which no filter finds
                    rows = self.client.rows(SCHEMAS, ds_id=ds_id)
                keys[ds_id] = {row["name"].lower(): row["key"] for row in rows}
        return keys

    def _note_fetched(self, tables: Sequence[Row]) -> None:
        journal = self.client.context.journal
        journal.fetched("Tables in Alation", [table["key"] for table in tables])
        journal.fetched("Columns in Alation", [each["key"] for table in tables for each in self.columns[table["id"]]])
