"""However results name a table, it is one asset, and two tables are two."""

from itertools import permutations

import pytest

from tests.support.api import ago, report
from tests.support.result_files import Dbt, events_of, soda_check, soda_scan, standing_of, store, upload


def scan(*tables, outcome="pass", hour=0):
    return soda_scan(*(soda_check(outcome=outcome, table=table) for table in tables), hour=hour)


def statuses(api):
    return {asset["name"]: asset["status"] for asset in api.list("assets")}


def source(api, platform, **config):
    api.create("datasources", name="warehouse", type=platform, config=config)


@pytest.mark.parametrize("order", list(permutations(["fees", "raw.fees", "shop.raw.fees"])))
def test_short_and_full_names_make_one_asset_in_any_order(api, order):
    source(api, "postgres")
    for name in order:
        store(api, scan(name, outcome="pass" if name == "shop.raw.fees" else "fail"), validation=name)
    assert statuses(api) == {"shop.raw.fees": "failed"}
    assert len(standing_of(api, "shop.raw.fees")) == 3


def test_a_completed_asset_keeps_its_id_and_its_former_name(api):
    source(api, "postgres")
    first = api.record("fees", checks={"id": "failed"}, finished_at=ago(hours=1))
    reply = api.create("validation-results", **report("shop.raw.fees", "Other"))
    assert reply["asset"] == {"id": first["asset"]["id"], "name": "shop.raw.fees"}
    assert "is now called shop.raw.fees" in reply["warnings"][0]
    assert "It was called fees." in str(events_of(api, "shop.raw.fees"))

    api.record("fees", checks={"id": "passed"})
    assert statuses(api) == {"shop.raw.fees": "passed"}


def test_a_former_name_finds_its_asset_until_one_beside_it_has_that_name(api):
    def found(**filters):
        return [asset["name"] for asset in api.list("assets", name="fees", **filters)]

    source(api, "postgres")
    api.record("fees")
    api.record("shop.raw.fees")
    api.create("datasources", name="lake", type="postgres")
    api.create("assets", datasource="lake", name="fees")
    api.create("assets", datasource="warehouse", name="fees", env="DEV")
    assert found(datasource="warehouse", env="PROD") == ["shop.raw.fees"]

    api.create("assets", datasource="warehouse", name="fees", env="PROD")
    assert found(datasource="warehouse", env="PROD") == ["fees"]


def test_a_posted_name_never_matches_by_its_end_and_the_twin_is_said(api):
    source(api, "postgres")
    api.record("shop.raw.fees")
    [warning] = api.create("validation-results", **report("fees"))["warnings"]
    assert warning.startswith("fees is a new asset beside shop.raw.fees.")
    assert len(api.list("assets", has_twins="true")) == 2


@pytest.mark.parametrize("earlier", [[], ["shop.mart.fees"]])
def test_a_short_name_that_two_fuller_names_fit_is_not_completed(api, earlier):
    source(api, "postgres")
    for name in ("fees", *earlier):
        api.create("assets", datasource="warehouse", name=name)
    store(api, scan(*{"shop.raw.fees", "shop.mart.fees"}.difference(earlier)))
    assert statuses(api).keys() == {"fees", "shop.raw.fees", "shop.mart.fees"}


def test_a_linked_asset_or_one_in_another_env_is_not_completed(api):
    source(api, "postgres")
    urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,other.raw.fees,PROD)"
    api.create("assets", datasource="warehouse", name="fees", external_urn={"datahub": urn})
    api.create("assets", datasource="warehouse", name="raw.fees", env="DEV")
    store(api, scan("shop.raw.fees"))
    assert statuses(api) == {"fees": "unknown", "raw.fees": "unknown", "shop.raw.fees": "passed"}


def test_a_match_by_the_end_is_said_and_refused_where_the_file_names_both(api):
    source(api, "postgres")
    api.record("shop.mart.fees")
    assert "fees as shop.mart.fees" in store(api, scan("fees"))["warnings"][0]

    refused = upload(api, scan("fees", "mart.fees", outcome="fail", hour=1))
    assert (refused.status_code, "--schema" in refused.json()["schema"][0]) == (400, True)
    store(api, scan("fees", "mart.fees", outcome="fail", hour=1), database="shop", schema="public")
    assert statuses(api) == {"shop.mart.fees": "failed", "shop.public.fees": "failed"}


def test_a_file_that_names_a_short_named_asset_and_a_fuller_name_keeps_them_apart(api):
    source(api, "postgres")
    api.record("fees")
    store(api, scan("fees", "mart.fees"))
    assert statuses(api).keys() == {"fees", "mart.fees"}


def test_a_database_that_the_name_drops_is_the_checks_connection(api):
    source(api, "oracle")
    store(api, scan("east.hr.staff", outcome="fail"), validation="hr")
    store(api, scan("west.hr.staff", hour=1), validation="hr")
    api.record("north.hr.staff", "Posted", checks={"id": "failed"}, finished_at=ago(hours=1))
    api.record("south.hr.staff", "Posted", checks={"id": "passed"})
    [asset] = api.list("assets")
    checks = [check for each in api.list(f"assets/{asset['id']}/validations") for check in each["checks"]]
    assert asset["name"] == "hr.staff"
    assert {check["connection"].rpartition("/")[2]: check["status"] for check in checks} == {
        "east": "failed", "west": "passed", "north": "failed", "south": "passed"
    }  # fmt: skip


def test_one_name_in_two_of_athenas_catalogs_is_two_tables_from_then_on(api):
    source(api, "athena")
    dbt = Dbt(adapter="athena")
    here = dbt.model("visits", database="awsdatacatalog", schema="web")
    there = dbt.model("old_visits", alias="visits", database="archive", schema="web")
    store(api, *dbt.build({dbt.test("a", here): "pass", dbt.test("b", there): "fail"}))
    store(api, scan("archive.web.visits", outcome="fail"))
    assert statuses(api) == {"web.visits": "passed", "archive.web.visits": "failed"}


def test_shards_are_one_table_and_a_pass_on_another_shard_is_said(api):
    source(api, "bigquery")
    store(api, scan("p.d.hits_20260101", outcome="fail"), scan("p.d.hits_20260102", hour=1))
    assert statuses(api) == {"p.d.hits": "failed"}
    reply = store(api, scan("p.d.hits_20260103", hour=2))
    assert (statuses(api), "no longer counted" in reply["warnings"][0]) == ({"p.d.hits": "passed"}, True)


def test_an_asset_from_before_the_hub_knew_the_platforms_names_is_renamed_unless_its_table_has_one(api):
    source(api, "oracle")
    ids = {
        name: api.create("assets", datasource="warehouse", name=name)["id"]
        for name in ("None.hr.a", "None.hr.b", "hr.b")
    }
    store(api, scan("None.hr.a", "None.hr.b", outcome="fail"))
    assert statuses(api) == {"hr.a": "failed", "hr.b": "failed", "None.hr.b": "unknown"}
    assert api.asset("hr.a")["id"] == ids["None.hr.a"]
    assert "It was called None.hr.a" in str(events_of(api, "hr.a"))


def test_a_name_that_a_catalog_has_with_its_database_keeps_it(api, datahub, datahub_integration, worker):
    source(api, "oracle", database="pdb")
    datahub.add_dataset("pdb.hr.staff", "oracle")
    worker.sync(api, datahub_integration)
    api.record("hr.staff", checks={"id": "failed"})
    assert statuses(api) == {"pdb.hr.staff": "failed"}


def test_a_table_that_is_built_in_one_place_is_badged_in_the_other(api, datahub, datahub_integration, worker):
    source(api, "postgres")
    urn = datahub.add_dataset("shop.marts.orders")
    worker.sync(api, datahub_integration)
    assert "name_rewrites" in store(api, scan("stage.marts.orders"))["warnings"][0]
    datahub.add_dataset("stage.marts.orders")
    worker.sync(api, datahub_integration)

    [datasource] = api.list("datasources")
    api.change(f"datasources/{datasource['id']}", config={"name_rewrites": {"stage.": "shop."}})
    store(api, scan("stage.marts.orders", outcome="fail", hour=1))
    api.record("STAGE.marts.orders")
    worker.drain()

    assert (datahub.health(urn), len(standing_of(api, "shop.marts.orders"))) == ("FAIL", 2)
    gate = api.post("catalog-checks", {"catalog": "hub", "datasets": ["warehouse:stage.marts.orders"]}).json()
    assert not gate["passed"]
