"""The tables in scope, with their columns, tags and descriptions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs

from django.utils.functional import cached_property

from integrations.connectors.alation import finding
from integrations.connectors.alation.client import TABLES, Client, NoSuchObject, Row, packed
from integrations.connectors.alation.fields import Tagger
from integrations.connectors.alation.names import UNKNOWN_TYPE
from integrations.connectors.alation.scope import Area, Scope
from integrations.connectors.alation.settings import AlationSettings
from integrations.connectors.base import Column, Dataset, Discoverer, Page, Table
from integrations.connectors.base.html_text import html_to_text

TABLES_IN_A_PAGE = 200
LISTINGS_IN_A_PAGE = 20


@dataclass(frozen=True)
class Listing:
    """One filter on tables. Together, a scope's listings ask for all of it and nothing else."""

    ds_id: int | None
    query: str

    @property
    def names(self) -> list[str]:
        """The schemas, or the `schema.table`s, that it asks for."""
        filters = parse_qs(self.query)
        schemas, tables = filters["schema_name__iexact"], filters.get("name__iexact")
        return [f"{schemas[0]}.{table}" for table in tables] if tables else schemas


class Reading(Discoverer):
    """A cursor has the `listing` to go on with, the query for its next `page`, and its names that are still `unmet`."""

    client: Client
    scope: Scope
    settings: AlationSettings
    uses_catalog_obj_id = True

    @property
    def tag_namespaces(self) -> frozenset[str]:
        return frozenset(each.namespace for each in self.settings.mapped_fields)

    def read_page(self, cursor: Any) -> Page:
        listings = [Listing(id, query) for id, area in self.scope.areas.items() for query in _queries(id, area)]
        queries = [listing.query for listing in listings]
        if cursor and cursor["listing"] in queries:
            at, following, unmet, warnings = queries.index(cursor["listing"]), cursor["page"], cursor["unmet"], []
        else:  # also if the scope was changed under a walk
            at, following, unmet = 0, None, []
            warnings = self.scope.warnings + (self._tagger.warnings() if listings else [])
        tables: dict[int, Row] = {}
        errors = []
        for listing in listings[at : at + LISTINGS_IN_A_PAGE]:
            unmet = unmet if following else listing.names
            try:
                rows, following = self.client.page(TABLES, following or listing.query)
            except NoSuchObject as error:
                rows, following, unmet = [], None, []
                errors.append(f"Data source {listing.ds_id} was not read: {error}")
            tables |= {row["id"]: row for row in rows if self.scope.holds(row)}
            met = {name.lower() for row in rows for name in (row["schema_name"], _full_name(row))}
            unmet = [name for name in unmet if name.lower() not in met]
            if not following:
                at += 1
                warnings += [f"Alation lists nothing under {name} in data source {listing.ds_id}." for name in unmet]
            if following or len(tables) >= TABLES_IN_A_PAGE:
                break
        next_cursor = {"listing": queries[at], "page": following, "unmet": unmet} if at < len(listings) else None
        return replace(self._page_of(list(tables.values())), next_cursor=next_cursor, errors=errors, warnings=warnings)

    def looks_up(self, table: Table) -> bool:
        """The listing had every table that is in scope by its own name, so only the asset's name is left to count."""
        return self.scope.home_of(table) is not None

    def read_datasets(self, ids: Sequence[str]) -> Page:
        tables = finding.tables_by_id(self.client, ids)
        kept = {id: table for id, table in tables.items() if self.scope.keeps(table)}
        return replace(self._page_of(list(kept.values())), out_of_scope=list(tables.keys() - kept.keys()))

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self.client, self.settings.mapped_fields)

    def _page_of(self, tables: Sequence[Row]) -> Page:
        columns = finding.columns_of(self.client, tables)
        self._tagger.learn_names([*tables, *(column for each in columns.values() for column in each)])
        return Page(datasets=[self._dataset(table, columns[table["id"]]) for table in tables])

    def _dataset(self, table: Row, columns: Iterable[Row]) -> Dataset:
        return Dataset(
            id=str(table["id"]),
            name=_full_name(table),
            url=self.client.table_url(table),
            datasource=self.scope.sources[table["ds_id"]].name,
            description=self._description(table),
            tags=self._tagger.tags_of(table),
            columns=tuple(
                Column(each["name"], _type_of(each), self._description(each), self._tagger.tags_of(each))
                for each in columns
            ),
        )

    def _description(self, row: Row) -> str:
        return html_to_text(row.get("description") or "") if self.settings.sync_descriptions else ""


def _queries(ds_id: int | None, area: Area) -> Iterator[str]:
    common = {"ds_id": ds_id, "order_by": "id", "limit": TABLES_IN_A_PAGE}
    yield from packed(([("schema_name__iexact", ".".join(parts))] for parts in area.schemas.values()), common)
    singles: dict[str, list[str]] = defaultdict(list)
    for place in area.tables.values():
        if place.schema.lower() not in area.schemas:
            singles[place.schema].append(place.table)
    for schema, names in singles.items():
        yield from packed(([("name__iexact", name)] for name in names), common | {"schema_name__iexact": schema})


def _full_name(table: Row) -> str:
    return f"{table['schema_name']}.{table['name']}"


def _type_of(column: Row) -> str:
    spelled = column.get("column_type") or ""
    return "" if spelled.upper() == UNKNOWN_TYPE else spelled
