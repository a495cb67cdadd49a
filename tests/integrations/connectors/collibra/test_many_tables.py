"""Tests that requests grow with pages, not with objects."""

import pytest

from tenants import bulk
from tenants.assets.models import DataAsset, Datasource
from tenants.schemas import inside

COLUMNS_PER_TABLE = 10


@pytest.mark.parametrize(("tables", "graphql", "most_requests"), [(1_100, "works", 220), (200, "missing", 40)])
def test_five_tables_with_their_columns_cost_less_than_a_request(api, collibra, sync, tables, graphql, most_requests):
    collibra.graphql = graphql
    columns = [{"name": f"c{number}", "type": "int"} for number in range(COLUMNS_PER_TABLE)]
    with inside(api.organization):
        warehouse = Datasource.objects.get()
        assets = [DataAsset.named(warehouse, "PROD", f"sales.s{number % 20}.t{number}") for number in range(tables)]
        for asset in assets:
            asset.hub_metadata = {"columns": columns}
            asset.show([])
        bulk.insert_missing(assets)
    sync.configure(sync_descriptions=True, mapped_attributes=[{"name": "Sensitivity", "namespace": "sensitivity"}])

    def counts_of(run):
        collibra.requests.clear()
        counts = run()["counts"]
        assert len(collibra.requests) < most_requests
        return counts

    assert counts_of(sync.outbound)["created"] == tables
    assert len(collibra.assets) == 1 + 20 + tables * (1 + COLUMNS_PER_TABLE)
    for asset in collibra.assets.values():
        asset.set(Sensitivity="Low")
    assert counts_of(sync.inbound)["updated"] == tables
    if graphql == "missing":  # Comparing costs the most by REST.
        assert counts_of(sync.outbound)["unchanged"] == tables
