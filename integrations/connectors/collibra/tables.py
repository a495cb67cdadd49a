"""Reading Collibra's tables whole: their attributes, their columns, and whether they lie in anything."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from integrations.connectors.collibra.assets import Asset, Assets
from integrations.connectors.collibra.details import DetailReader, Details, Related
from integrations.connectors.collibra.names import Names


@dataclass(frozen=True, slots=True)
class ColumnThere:
    asset: Asset
    details: Details
    is_related: bool  # to its table; otherwise only its full name says that it belongs there


@dataclass
class TableThere:
    asset: Asset
    details: Details
    has_parent: bool = False
    columns: dict[str, ColumnThere] = field(default_factory=dict)  # by their names in the hub, in order
    warnings: list[str] = field(default_factory=list)


@dataclass
class Reading:
    tables: dict[str, TableThere]
    # By domain and full name: whatever bears a table's name, or one that starts with it.
    namesakes: dict[tuple[str, str], Asset]
    # By a planned table's domain and name in lower case: its columns, which Collibra keeps when a table is deleted.
    leftovers: dict[tuple[str, str], dict[str, ColumnThere]]


class TableReader:
    def __init__(self, assets: Assets, details: DetailReader, names: Names) -> None:
        self.assets, self.details, self.names, self.types = assets, details, names, assets.types
        self._columns = Related(self.types.column_in_table, "source")
        self._table = Related(self.types.column_in_table, "target")
        self._parents = [
            Related(self.types.schema_contains_table, "source"),
            Related(self.types.table_in_database, "target"),
        ]

    def read(
        self,
        tables: Sequence[Asset],
        type_ids: Collection[str],
        *,
        with_parents: bool = False,
        planned: Collection[tuple[str, str]] = (),
    ) -> Reading:
        """`planned` has the domain and full name of each table that may be created, to find what is in its way."""
        parents = self._parents if with_parents else []
        details = self.details.read([table.id for table in tables], (), [self._columns, *parents])
        found = {
            table.id: TableThere(table, details[table.id], any(details[table.id].related[each] for each in parents))
            for table in tables
        }
        related = {id for each in details.values() for id in each.related[self._columns]}
        near = self._near([*((table.domain_id, table.name) for table in tables), *planned], related)
        near |= self.assets.by_id(related - near.keys(), self.types.column, {each.domain_id: 0 for each in tables})
        vacant = {
            (domain_id, name.lower()): TableThere(Asset("", name, "", self.types.table, domain_id, "", ""), Details())
            for domain_id, name in planned
        }
        self._fill(found, vacant, near, related, type_ids)
        namesakes = {(asset.domain_id, asset.name): asset for asset in near.values()}
        return Reading(found, namesakes, {place: table.columns for place, table in vacant.items()})

    def _near(self, places: Collection[tuple[str, str]], ids: Collection[str]) -> dict[str, Asset]:
        by_domain = defaultdict(set)
        for domain_id, name in places:
            by_domain[domain_id].add(name.lower())

        def is_near(asset: Asset) -> bool:
            name, names = asset.name.lower(), by_domain.get(asset.domain_id, set())
            return asset.id in ids or name in names or not names.isdisjoint(self.names.heads(name))

        return {
            asset.id: asset
            for domain_id, names in by_domain.items()
            for asset in self.assets.search(domain_id, names, is_near)
        }

    def _fill(
        self,
        tables: dict[str, TableThere],
        vacant: dict[tuple[str, str], TableThere],
        near: dict[str, Asset],
        related: set[str],
        type_ids: Collection[str],
    ) -> None:
        """A column belongs to the table that it is related to, and by its name only if that is none."""
        owners: dict[str, list[TableThere]] = defaultdict(list)
        for table in tables.values():
            for id in table.details.related[self._columns] & near.keys():
                owners[id].append(table)
        by_name = {(table.asset.domain_id, table.asset.name): table for table in tables.values()}
        strays = [
            each for each in near.values() if each.id not in related and self.assets.is_a(each, self.types.column)
        ]
        named = {
            column.id: owner
            for column in strays
            for head in reversed(list(self.names.heads(column.name)))
            if (owner := by_name.get((column.domain_id, head)) or vacant.get((column.domain_id, head.lower())))
        }
        elsewhere = self.details.read(list(named), (), [self._table])
        owners |= {id: [table] for id, table in named.items() if not elsewhere[id].related[self._table]}
        # Tables and columns together, since without GraphQL each reading is a sweep of the whole instance.
        details = self.details.read([*tables, *owners], type_ids, ())
        for id, table in tables.items():
            table.details.values = details[id].values

        for column in sorted(map(near.__getitem__, owners), key=lambda each: (each.name, each.id)):
            for table in owners[column.id]:
                name = self.names.column_of(column.name, column.label, table.asset.name)
                if not name.strip():
                    table.warnings.append(f"The column {column.name} was skipped: its name cannot be parsed.")
                elif name in table.columns:
                    table.warnings.append(f"{column.name} was skipped: {table.asset.name} has another column {name}.")
                else:
                    table.columns[name] = ColumnThere(column, details[column.id], column.id in related)
