"""The edges that a sync reads from DataHub."""

import pytest
from django.db import connection

from tenants.schemas import inside
from tests.support import datahub_metadata as say
from tests.support.lineage import full, lineage_of, upstream_of


def urn(gms, platform, name):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{gms.platform}.{name},PROD)"


def row_versions(api):
    with inside(api.organization), connection.cursor() as cursor:
        cursor.execute("SELECT id, xmin::text FROM lineage_edge UNION ALL SELECT id, xmin::text FROM lineage_target")
        return sorted(cursor.fetchall())


@pytest.fixture
def add(gms):
    return lambda name, *upstreams: gms.add_dataset(full(name), say.upstreams(*upstreams))


def test_a_sync_stores_edges_once_a_dry_run_never_and_they_go_with_the_integration(api, worker, gms, add):
    add("mart", add("staging", add("raw"), gms.urn(full("never_ingested"))))
    integration = gms.connect(api)
    worker.sync(api, integration, dry_run=True)
    assert row_versions(api) == []

    worker.sync(api, integration)
    assert upstream_of(api, "mart") == {"staging": "unknown", "never_ingested": None, "raw": "unknown"}
    assert lineage_of(api, "mart")["edges"] == [
        {"upstream": full("staging"), "downstream": full("mart"), "source": "datahub"}
    ]
    before = row_versions(api)
    worker.sync(api, integration)
    assert row_versions(api) == before

    assert api.delete(f"catalog-integrations/{integration['id']}").status_code == 204
    assert row_versions(api) == []


def test_dbt_siblings_are_one_table_and_ephemeral_models_are_passed_through(api, worker, gms, add):
    raw, mart = add("raw"), add("mart")
    ephemeral = gms.emit(urn(gms, "dbt", "ephemeral"), say.upstreams(say.add_dbt_sibling(gms, raw, say.upstreams(raw))))
    gms.emit(mart, say.upstreams(say.add_dbt_sibling(gms, mart, say.upstreams(ephemeral))))
    worker.sync(api, gms.connect(api, follow_changes=True))
    assert upstream_of(api, "mart") == {"raw": "unknown"}
    assert [each["name"] for each in lineage_of(api, "raw", direction="downstream")["assets"]] == [full("mart")]

    gms.emit(ephemeral, say.upstreams(add("other", raw)))
    worker.settle(rounds=3)
    assert [each["upstream"] for each in lineage_of(api, "mart", depth=2)["edges"]] == [full("other"), full("raw")]


def test_a_dataset_of_no_datasource_joins_its_neighbours_until_it_is_deleted(api, worker, gms, add):
    export = gms.emit(urn(gms, "s3", "export"), say.upstreams(add("raw")))
    add("mart", export)
    integration = gms.connect(api)
    worker.sync(api, integration)
    assert upstream_of(api, "mart") == {f"{gms.platform}.export": None, "raw": "unknown"}

    gms.emit(export, say.removed())
    worker.sync(api, integration)
    assert upstream_of(api, "mart") == {f"{gms.platform}.export": None}


def test_edges_hold_when_an_asset_is_renamed_or_follows_a_new_id(api, worker, gms, add):
    raw = add("raw")
    staging = add("staging", raw)
    add("mart", staging)
    integration = gms.connect(api)
    worker.sync(api, integration)
    api.change(f"assets/{api.asset(full('raw'))['id']}", name=full("renamed"))
    assert list(upstream_of(api, "mart")) == ["staging", "renamed"]

    gms.emit(staging, say.removed())
    add("STAGING", raw)
    worker.sync(api, integration)
    assert list(upstream_of(api, "mart")) == ["staging", "renamed"]


def test_a_dataset_whose_dbt_upstream_cannot_be_read_keeps_its_edges(api, worker, datahub, gms, add):
    if gms.url != datahub.url:
        pytest.skip("Only the mock server can fail to load one dataset.")
    model = say.add_dbt_sibling(gms, add("raw"))
    add("mart", model)
    integration = gms.connect(api)
    worker.sync(api, integration)

    datahub.unloadable.add(model)
    assert worker.sync(api, integration)["status"] == "partial"
    assert upstream_of(api, "mart") == {"raw": "unknown"}
