"""The edges of dbt's manifests."""

import pytest

from tests.support.lineage import lineage_of
from tests.support.result_files import Dbt, store, upload


def reads(*nodes):
    return {"depends_on": {"nodes": list(nodes)}}


def upstream(api, name="shop.analytics.mart"):
    return {each["name"]: each["depth"] for each in lineage_of(api, name, depth=10)["assets"]}


@pytest.fixture
def dbt(warehouse):
    return Dbt()


def test_edges_run_through_ephemeral_models_to_sources_seeds_and_snapshots(api, dbt):
    dbt.nodes["seed.shop.rates"] = {"name": "rates", "database": "shop", "schema": "seeds"}
    dbt.nodes["snapshot.shop.past"] = {
        "name": "past",
        "database": "shop",
        "schema": "old",
        **reads(dbt.source("users")),
    }
    inner = dbt.model("inner", "ephemeral", **reads(dbt.source("orders"), "model.shop.outer"))
    outer = dbt.model("outer", "ephemeral", **reads(inner, "seed.shop.rates"))
    mart = dbt.model("mart", **reads(outer, "snapshot.shop.past", "metric.shop.unknown"))

    store(api, *dbt.build({mart: "success"}))

    assert upstream(api) == {"shop.raw.orders": 1, "shop.seeds.rates": 1, "shop.old.past": 1, "shop.raw.users": 2}
    assert {each["source"] for each in lineage_of(api, "shop.analytics.mart")["edges"]} == {"dbt:shop"}


def test_only_a_newer_manifest_that_is_really_stored_replaces_them(api, dbt):
    def built_from(source, hour):
        return dbt.build({dbt.model("mart", **reads(dbt.source(source))): "success"}, hour)

    store(api, *built_from("first", 1))
    store(api, *built_from("third", 3))
    assert upload(api, *built_from("second", 2)).status_code == 200
    assert upload(api, *built_from("dry", 4), dry_run="true").json()["dry_run"]
    assert upstream(api) == {"shop.raw.third": 1}


def test_a_pull_requests_edges_stay_in_its_env_and_reach_the_deferred_tables(api, dbt):
    dbt.schema = "pr_7"
    production = {"database": "shop", "schema": "analytics"}
    old_style = dbt.model("users", deferred=True, **production, **reads(dbt.source("users")))
    unbuilt = dbt.model("orders", defer_relation={**production, "alias": "orders"})
    built = dbt.model("items", defer_relation={**production, "alias": "items"})
    mart = dbt.model("mart", **reads(old_style, unbuilt, built))

    store(api, *dbt.build({built: "success", mart: "success"}), env="DEV")

    found = lineage_of(api, "shop.pr_7.mart", depth=10)["assets"]
    assert {each["env"] for each in found} == {"DEV"}
    names = [each["name"].removeprefix("shop.") for each in found]
    assert names == ["analytics.orders", "analytics.users", "pr_7.items", "pr_7.orders"]


def test_an_abandoned_table_is_no_longer_downstream(api, dbt):
    base = dbt.model("base")
    built = dict.fromkeys([base, dbt.model("kept", **reads(base)), dbt.model("gone", **reads(base))], "success")
    store(api, *dbt.build(built))
    del dbt.nodes["model.shop.gone"]
    store(api, *dbt.build({base: "success"}, 1))

    below = lineage_of(api, "shop.analytics.base", direction="downstream")["assets"]
    assert [each["name"] for each in below] == ["shop.analytics.kept"]


def test_what_it_said_under_a_merged_name_goes_with_its_next_manifest(api, dbt):
    store(api, *dbt.build({dbt.model("old", **reads(dbt.source("first"))): "success"}))
    dbt.nodes.clear()
    dbt.schema, new = "marts", api.create("assets", datasource="warehouse", name="shop.marts.mart")
    assert api.post(f"assets/{api.asset('shop.analytics.old')['id']}/merge", {"into": new["id"]}).status_code == 200
    assert upstream(api, new["name"]) == {"shop.raw.first": 1}

    store(api, *dbt.build({dbt.model("mart", **reads(dbt.source("second"))): "success"}, 1), env="PROD")
    assert upstream(api, new["name"]) == {"shop.raw.second": 1}


def test_a_limited_token_leaves_other_tables_edges_alone(api, dbt):
    theirs = dbt.model("theirs", schema="finance", **reads(dbt.source("ledger")))
    mart = dbt.model("mart", **reads(theirs))
    store(api, *dbt.build({mart: "success"}))
    limited = api.as_role("reporter")
    [token] = [each for each in api.list("api-tokens") if each["role"] == "reporter"]
    api.change(f"api-tokens/{token['id']}", name_prefixes=["shop.analytics."])

    dbt.nodes[theirs] |= reads()
    store(limited, *dbt.build({mart: "success"}, 1))
    assert upstream(api) == {"shop.finance.theirs": 1, "shop.raw.ledger": 2}
