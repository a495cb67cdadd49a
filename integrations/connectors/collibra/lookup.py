"""Looks the hub's tables up in Collibra: by id, else by name, and never outside the scope."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from integrations.connectors.base import Table, Unmatched
from integrations.connectors.collibra.assets import Asset, NoSuchDomain
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.names import Place, suffixes

OUT_OF_SCOPE = "It lies outside the Collibra integration's scope. Add its database or table there."


def find_tables(collibra: Instance, tables: Sequence[Table]) -> list[Asset | Place | Unmatched]:
    """Return for each table its asset in Collibra, else the place where it would be, else why neither is known."""
    by_id = collibra.assets.by_id(
        {table.catalog_id for table in tables if table.catalog_id}, collibra.types.table, collibra.scope.domain_ids
    )
    by_name = _NameIndex(collibra, [table for table in tables if not table.catalog_id])
    return [
        _check_linked(collibra, table, by_id.get(table.catalog_id)) if table.catalog_id else by_name.find(table)
        for table in tables
    ]


def no_such_asset(id: str) -> Unmatched:
    return Unmatched(f"Collibra has no asset {id}; it may have been deleted.", gone=True)


def _check_linked(collibra: Instance, table: Table, asset: Asset | None) -> Asset | Unmatched:
    scope = collibra.scope
    if asset is None:
        return no_such_asset(table.catalog_id)
    if not collibra.assets.is_a(asset, collibra.types.table):
        return Unmatched(f"Collibra's asset {asset.id} is not a table. Correct the link or catalog_obj_id.")
    if asset.domain_id in scope.domain_ids and (
        scope.has_place_for(table) or scope.source_of(asset.domain_id, asset.name)
    ):
        return asset
    return Unmatched(OUT_OF_SCOPE)


class _NameIndex:
    """Indexes the scope's tables in Collibra that have one of these tables' names, or a suffix of one."""

    def __init__(self, collibra: Instance, tables: Sequence[Table]) -> None:
        self.collibra, self.scope, self.names = collibra, collibra.scope, collibra.names
        self._assets: dict[tuple[UUID, str], list[Asset]] = defaultdict(list)
        by_domain: dict[str, set[str]] = defaultdict(set)
        for table in tables:
            for name in suffixes(table.name) if self.scope.places(table.source, table.name) else ():
                for place in self.scope.places(table.source, name):
                    by_domain[place.domain_id].add(name.lower())
        for domain_id, names in by_domain.items():
            if collibra.assets.has_domain(domain_id):
                self._search(domain_id, names)

    def _search(self, domain_id: str, names: set[str]) -> None:
        assets, table_type = self.collibra.assets, self.collibra.types.table
        last_parts = {name.rpartition(".")[2] for name in names}
        for asset in assets.search(domain_id, last_parts, lambda each: self._key(each) in names, [table_type]):
            if (source := self.scope.source_of(domain_id, asset.name)) and assets.is_a(asset, table_type):
                self._assets[source.id, self._key(asset)].append(asset)

    def _key(self, asset: Asset) -> str:
        return self.names.in_hub(asset.name).lower()

    def find(self, table: Table) -> Asset | Place | Unmatched:
        places = self.scope.places(table.source, table.name)
        if not places:
            return Unmatched(OUT_OF_SCOPE)
        alike, *shorter = (self._assets[table.source.id, name.lower()] for name in suffixes(table.name))
        fits = [asset for asset in alike if self.names.in_hub(asset.name) == table.name] or alike
        if len(fits) == 1:
            return fits[0]
        if fits:
            listed = ", ".join(sorted(f"{asset.name} ({asset.id})" for asset in fits))
            return Unmatched(f"Several tables in Collibra fit it: {listed}. Choose one with catalog_obj_id.")
        # Only an inbound run can tell whether a shorter name fits this asset alone.
        if likely := next((asset for found in shorter for asset in found), None):
            return Unmatched(f"Collibra's {likely.name} may be this table. Sync inbound, or set catalog_obj_id.")
        if not self.collibra.assets.has_domain(places[0].domain_id):
            return Unmatched(str(NoSuchDomain(places[0].domain_id)))
        return places[0]
