"""Stores the edges of a dbt manifest, under the names and in the envs that the upload's results have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from uuid import UUID

from tenants.assets import naming
from tenants.assets.models import DataAsset
from tenants.assets.resolve import TableName
from tenants.lineage.edges import Report, Source, StoredName, replace_edges
from tenants.quality.importing.matching import TableMatcher
from tenants.quality.readers.parsed import ProjectSnapshot


def store_edges(
    snapshot: ProjectSnapshot,
    matcher: TableMatcher,
    asset_ids: Mapping[str | None, UUID],
    assets: Mapping[UUID, DataAsset],
    abandoned: Iterable[DataAsset],
) -> None:
    """Replace the project's edges into each table that it builds, and remove those into the ones it has abandoned."""
    if not snapshot.at:
        return
    # Whether --defer read a table that this run did not build, or the other target's, only the warehouse knows.
    deferred_to = {table: other for table, other in snapshot.deferred_to.items() if table not in snapshot.rebuilt_at}
    names = {table: TableName.parse(matcher.datasource, table) for table in deferred_to.values()} | matcher.names

    @cache
    def stored(table: str) -> StoredName:
        env = assets[asset_ids[table]].env if table in asset_ids else matcher.env or naming.DEFAULT_ENV
        return StoredName.of(replace(names[table], env=env))

    source, reports = Source("dbt", snapshot.name), []
    for table, read in snapshot.upstreams.items():
        upstreams = [*read, *(deferred_to[each] for each in read if each in deferred_to)]
        reports.append(Report(source, stored(table), [*map(stored, upstreams)], snapshot.at))
    replace_edges([*reports, *(Report(source, StoredName.exactly(*each.key), [], snapshot.at) for each in abandoned)])
