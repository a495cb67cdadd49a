"""Decides which tables the names in edges mean, at the time of reading, so that no change to an asset can be missed.

A name means the assets that its results would reach, and the one that is linked to its id in a catalog. Where that is
in doubt, it means all that fit, since a missed match would hide a red table.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

from more_itertools import map_reduce

from tenants.assets import intake, naming, resolve, twins
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, DataAsset, Datasource
from tenants.assets.resolve import TableName
from tenants.lineage.edges import StoredName


@dataclass(frozen=True, slots=True)
class Table:
    """A table of the graph, whether it is an asset or not."""

    key: int | tuple[UUID | None, str, str]  # Its asset's id as a number, which is quick to hash, or else its name.
    name: str = field(compare=False)
    env: str = field(compare=False)
    asset: DataAsset | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name if self.env == naming.DEFAULT_ENV else f"{self.name} ({self.env})"

    @classmethod
    def of(cls, asset: DataAsset) -> Self:
        return cls(asset.id.int, asset.name, asset.env, asset)


def match(names: Collection[StoredName], datasources: Datasources) -> dict[StoredName, list[Table]]:
    """Return the one or more tables that each name means, in a fixed number of queries."""
    parsed = {
        each: [TableName.parse(datasource, each.name, each.env) for datasource in _datasources_of(each, datasources)]
        for each in names
    }
    fits, linked = (
        resolve.resolve((name for its in parsed.values() for name in its), resolve.IN_LINEAGE),
        _linked(names),
    )
    assets: dict[StoredName, list[DataAsset]] = {}
    for each, its_names in parsed.items():
        own = linked.get(each.catalog_id, [])
        # A link leaves no room for a guess by the end of the name.
        assets[each] = own + [
            asset for name in its_names for asset in fits[name] if not own or name.is_whole_name_of(asset)
        ]
    assets |= _short_named({each: its[0] for each, its in parsed.items() if its and not assets[each]})
    tables = {each: list(dict.fromkeys(map(Table.of, its))) for each, its in assets.items() if its}
    return tables | _without_assets({each: its for each, its in parsed.items() if each not in tables})


def _datasources_of(name: StoredName, datasources: Datasources) -> list[Datasource]:
    """Return the name's datasource, and for a catalog's table also the others that publish to the same place."""
    if not (name.datasource_id and (own := datasources.by_id.get(name.datasource_id))):
        return []
    place = own.platform, own.platform_instance
    others = (each for each in datasources.all if name.catalog_id and each is not own)
    return [own, *(each for each in others if (each.platform, each.platform_instance) == place)]


def _linked(names: Iterable[StoredName]) -> dict[str, list[DataAsset]]:
    if not (ids := {each.catalog_id for each in names} - {""}):
        return {}
    owners = list(AssetLink.objects.filter(external_id__in=ids).values_list("external_id", "asset_id"))
    assets = DataAsset.objects.only("name", "env", "status").in_bulk({id for _, id in owners})
    return map_reduce(
        (each for each in owners if each[1] in assets), lambda each: each[0], lambda each: assets[each[1]]
    )


def _short_named(names: Mapping[StoredName, TableName]) -> dict[StoredName, list[DataAsset]]:
    """Return the short-named asset that a result would complete, for each of these names that has one."""
    if not names:
        return {}
    wanted = {each: DataAsset.named(name.datasource, each.env, name.full) for each, name in names.items()}
    neighbours = twins.Neighbours(wanted.values())
    found = {each: intake.short_named(asset, neighbours.of(asset), rivals=()) for each, asset in wanted.items()}
    return {each: [asset] for each, asset in found.items() if asset and not asset.in_a_catalog}


def _without_assets(parsed: Mapping[StoredName, Sequence[TableName]]) -> dict[StoredName, list[Table]]:
    """Return the tables of names that fit no asset. Case is ignored, and a name stands for the fuller ones here."""
    tables: dict[StoredName, Table] = {}
    for each, its_names in parsed.items():
        name = its_names[0].full if its_names else each.name
        identity = naming.fold(name) if its_names else each.catalog_id
        tables[each] = Table((each.datasource_id, each.env, identity), name, each.env)
    fuller: dict[object, list[Table]] = defaultdict(list)
    for each, table in tables.items():
        for ending in naming.endings(naming.fold(table.name)) if each.datasource_id else ():
            fuller[each.datasource_id, each.env, ending].append(table)
    return {each: list(dict.fromkeys(fuller.get(table.key, [table]))) for each, table in tables.items()}
