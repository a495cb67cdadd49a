"""Which schemas and tables metadata sync may read and write."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from integrations.connectors.alation.client import Row
from integrations.connectors.alation.names import Place, ds_id_of, parts_of, places_listed_as, places_of
from integrations.connectors.alation.settings import ScopeEntry
from integrations.connectors.base import Source, Table


def covers_nothing(ds_id: int) -> str:
    return f"Data source {ds_id} lists no schemas or tables, so it covers nothing."


@dataclass
class Area:
    """The scope within one data source. Both dicts are by name in lower case."""

    schemas: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tables: dict[str, Place] = field(default_factory=dict)

    def home(self, place: Place) -> Place | None:
        """The same place, with its schema as the scope spells it. None if it is outside."""
        if schema := self.schemas.get(place.schema.lower()):
            return Place(schema, place.table)
        listed = self.tables.get(str(place).lower())
        return listed and (
            replace(listed, table=place.table) if listed.table.lower() == place.table.lower() else listed
        )

    def has_namesake_of(self, schema: str) -> bool:
        """Whether it names `shop` or `sales` where this is `shop.sales`, or the reverse."""
        own = {*self.schemas, *(place.schema.lower() for place in self.tables.values())}
        return schema not in own and any(f".{each}." in f".{schema}." or f".{schema}." in f".{each}." for each in own)


class Scope:
    def __init__(self, entries: Sequence[ScopeEntry], sources: Sequence[Source]) -> None:
        self.areas: dict[int | None, Area] = {}
        self.sources = {ds_id_of(each): each for each in reversed(sources)}  # the oldest, if several have one id
        self.warnings: list[str] = []
        for entry in entries:
            if not (entry.schemas or entry.tables):
                self.warnings.append(covers_nothing(entry.ds_id))
            elif entry.ds_id not in self.sources:
                self.warnings.append(
                    f"Data source {entry.ds_id} is left out: no datasource has it as its alation_ds_id. "
                    "Set that in the config of the datasource that it stands for."
                )
            else:
                self._add(entry, self.areas.setdefault(entry.ds_id, Area()))
        for ds_id in self.areas:
            if len(names := [each.name for each in sources if ds_id_of(each) == ds_id]) > 1:
                self.warnings.append(
                    f"The datasources {', '.join(names)} all have the alation_ds_id {ds_id}. "
                    f"Its tables that are not linked yet come into {names[0]}."
                )

    def _add(self, entry: ScopeEntry, area: Area) -> None:
        for parts in filter(None, map(parts_of, entry.schemas)):
            area.schemas[".".join(parts).lower()] = parts
        for name in entry.tables:
            if len(parts := parts_of(name)) > 1:
                area.tables[".".join(parts).lower()] = Place(parts[:-1], parts[-1])
            else:
                self.warnings.append(f"{name} in data source {entry.ds_id} is left out: write it as schema.table.")

    def home_of(self, table: Table) -> Place | None:
        """Where an asset belongs, by its own name or the one that it was listed under. None if it is outside."""
        if not (area := self.areas.get(ds_id_of(table.source))):
            return None
        places = [*places_of(table), *places_listed_as(table.catalog_name)]
        return next(filter(None, map(area.home, places)), None)

    def holds(self, table: Row) -> bool:
        area = self.areas.get(table["ds_id"])
        return bool(area and area.home(Place((table["schema_name"],), table["name"])))

    def keeps(self, table: Row) -> bool:
        """For the linked table of an asset in scope. A rename does not take it out; but publishing, which needs no
        scope, may have linked a table of the same name that was never in it.
        """
        area = self.areas.get(table["ds_id"])
        return self.holds(table) or bool(area and not area.has_namesake_of(table["schema_name"].lower()))
