"""Edges for tests, stored as a source would store them."""

from itertools import pairwise

from more_itertools import map_reduce

from tenants.schemas import inside


def full(name):
    return name if "." in name else f"shop.public.{name}"


def connect(api, *chains, datasource="warehouse", by="shop", env=None):
    """Each chain is like "source > staging > mart". A name with no dot lies in `shop.public`."""
    from tenants.assets.datasources import Datasources
    from tenants.assets.resolve import TableName
    from tenants.lineage.edges import Report, Source, replace_edges

    with inside(api.organization):
        found = Datasources().get(datasource)
        tables = [[TableName.parse(found, full(name), env) for name in chain.split(" > ")] for chain in chains]
        pairs = [pair for chain in tables for pair in pairwise(chain)]
        upstreams = map_reduce(pairs, lambda pair: pair[1], lambda pair: pair[0])
        replace_edges(Report(Source("dbt", by), table, its) for table, its in upstreams.items())


def lineage_of(api, name, **query):
    return api.read(f"assets/{api.asset(full(name))['id']}/lineage", **query)


def upstream_of(api, name, depth=100):
    """{table: status}, with None for a table that is no asset."""
    tables = lineage_of(api, name, depth=depth)["assets"]
    return {each["name"].removeprefix("shop.public."): each["id"] and each["status"] for each in tables}
