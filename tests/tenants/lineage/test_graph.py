"""Walks find every table within their bounds, however its name is spelled."""

import pytest

from tenants.lineage import api as lineage_api
from tenants.lineage import graph
from tenants.lineage.models import Edge, Target
from tenants.schemas import inside
from tests.support.api import ago
from tests.support.lineage import connect, full, lineage_of, upstream_of

FAILED = {"id": "failed"}


def test_a_walk_goes_either_way_to_a_depth_through_tables_that_are_no_assets(api, warehouse):
    connect(api, "raw > staging > mart > report", "raw > mart")
    raw, mart = api.record(full("raw"), checks=FAILED)["asset"], api.record(full("mart"))["asset"]

    assert lineage_of(api, "mart", direction="upstream") == {
        "assets": [
            {"id": raw["id"], "name": full("raw"), "env": "PROD", "status": "failed", "depth": 1},
            {"id": None, "name": full("staging"), "env": "PROD", "status": "unknown", "depth": 1},
        ],
        "edges": [
            {"upstream": full("raw"), "downstream": full("mart"), "source": "dbt:shop"},
            {"upstream": full("staging"), "downstream": full("mart"), "source": "dbt:shop"},
        ],
        "truncated": False,
    }
    below = lineage_of(api, "raw", direction="downstream", depth=2)
    assert [(each["id"], each["depth"]) for each in below["assets"]] == [(mart["id"], 1), (None, 1), (None, 2)]
    assert len(below["edges"]) == 4
    assert api.asset(full("mart"))["status"] == "passed"
    for wrong in ({"depth": 0}, {"depth": "x"}, {"direction": "sideways"}):
        assert list(api.get(f"assets/{mart['id']}/lineage", **wrong).json()) == list(wrong)


def test_a_cycle_ends_and_leaves_out_the_asset_itself(api, warehouse):
    connect(api, "mart > a > b > mart")
    api.record(full("mart"))
    assert upstream_of(api, "mart") == {"b": None, "a": None}
    assert not lineage_of(api, "mart", depth=10**9)["truncated"]


@pytest.mark.parametrize(("module", "limit"), [(lineage_api, "MAX_EDGES_TO_SHOW"), (graph, "MAX_DEPTH")])
def test_a_walk_says_when_a_limit_cut_it_short_and_only_then(api, warehouse, monkeypatch, module, limit):
    connect(api, "a > b > c > d > e > mart")
    api.record(full("mart"))
    monkeypatch.setattr(module, limit, 3)
    assert [lineage_of(api, "mart", depth=depth)["truncated"] for depth in (3, 4, 50)] == [False, True, True]
    monkeypatch.setattr(module, limit, 5)
    assert not lineage_of(api, "mart", depth=50)["truncated"]


@pytest.mark.parametrize(
    ("platform", "asset", "as_upstream", "as_target"),
    [
        ("postgres", "shop.raw.orders", "SHOP.RAW.ORDERS", "Shop.Raw.Orders"),
        ("postgres", "shop.raw.orders", "raw.orders", "shop.raw.orders"),
        ("postgres", "raw.orders", "shop.raw.orders", "raw.orders"),
        ("postgres", "shop.raw.a%2Cb", "shop.raw.a,b", "shop.raw.a%2Cb"),
        ("oracle", "raw.orders", "ORCL.RAW.ORDERS", "raw.orders"),
        ("bigquery", "shop.raw.events", "shop.raw.events_*", "shop.raw.events_20260101"),
    ],
)
def test_each_spelling_of_a_table_is_that_table_with_or_without_its_asset(api, platform, asset, as_upstream, as_target):
    api.create("datasources", name="warehouse", type=platform)
    connect(api, f"{as_upstream} > marts.mart")
    connect(api, f"app.source > {as_target}", by="loader")
    api.record("marts.mart")
    assert list(upstream_of(api, "marts.mart"))[1:] == ["app.source"]

    api.record(asset, checks=FAILED)
    assert upstream_of(api, "marts.mart") == {asset: "failed", "app.source": None}


def test_tables_that_only_look_alike_are_kept_apart(api, warehouse):
    api.create("datasources", name="other", type="postgres")
    connect(api, "shop.raw.orders > mart", "wrong > shop.old_raw.orders", "wrong > other.raw.orders")
    connect(api, "wrong > shop.raw.orders", env="DEV")
    connect(api, "wrong > shop.raw.orders", datasource="other")
    api.record(full("mart"))
    api.record("shop.raw.orders")
    api.create("assets", datasource="warehouse", name="raw.orders")
    api.record("SHOP.RAW.ORDERS", checks=FAILED)
    assert upstream_of(api, "mart") == {"shop.raw.orders": "passed"}


def test_both_cases_count_where_the_platform_ignores_case(api):
    api.create("datasources", name="warehouse", type="snowflake")
    connect(api, "raw > mart")
    for name, status in ((full("mart"), "passed"), (full("raw"), "passed"), ("SHOP.PUBLIC.RAW", "failed")):
        api.record(name, checks={"id": status})
    assert upstream_of(api, "mart") == {"raw": "passed", "SHOP.PUBLIC.RAW": "failed"}


def test_edges_follow_a_rewrite_that_came_later(api, warehouse):
    connect(api, "stage.raw.orders > mart")
    connect(api, "source > shop.raw.orders", by="loader")
    api.change("datasources/warehouse", config={"name_rewrites": {"stage.": "shop."}})
    api.record(full("mart"))
    api.record("stage.raw.orders", checks=FAILED)
    assert upstream_of(api, "mart") == {"shop.raw.orders": "failed", "source": None}


def test_edges_of_both_names_hold_after_a_merge(api, warehouse):
    connect(api, "a > old > mart", "b > new")
    old, new, _ = (api.record(full(name), checks=FAILED)["asset"] for name in ("old", "new", "mart"))
    assert api.post(f"assets/{old['id']}/merge", {"into": new["id"]}).status_code == 200
    assert upstream_of(api, "mart") == {"new": "failed", "a": None, "b": None}
    assert [each["name"] for each in lineage_of(api, "new", direction="downstream")["assets"]] == [full("mart")]


def test_edges_hold_after_a_person_renames_or_moves_an_asset(api, warehouse):
    api.create("datasources", name="other", type="postgres")
    connect(api, "a > old > mart")
    old, _ = (api.record(full(name), checks=FAILED)["asset"] for name in ("old", "mart"))
    for change in ({"name": full("new")}, {"datasource": "other"}):
        api.change(f"assets/{old['id']}", **change)
        assert upstream_of(api, "mart") == {"new": "failed", "a": None}


def test_a_status_is_that_of_now_though_no_review_has_run(api, warehouse):
    connect(api, "raw > mart")
    api.record(full("mart"))
    api.record(full("raw"), finished_at=ago(hours=3))
    api.change("datasources/warehouse", config={"valid_for": "1h"})
    assert upstream_of(api, "mart") == {"raw": "errored"}


def test_deleting_a_datasource_deletes_its_edges(api, warehouse):
    connect(api, "raw > mart")
    assert api.delete("datasources/warehouse").status_code == 204
    with inside(api.organization):
        assert (Edge.objects.count(), Target.objects.count()) == (0, 0)


def test_an_assets_page_links_its_neighbours_and_says_what_is_red_upstream(api, warehouse):
    connect(api, "raw > <b>staging</b> > mart > report > board")
    raw, mart, alone = (api.record(full(name))["asset"]["id"] for name in ("raw", "mart", "alone"))
    admin, pages = api.signed_in("viewer"), f"{api.organization.admin_path}assets/dataasset"

    def page(asset_id):
        return admin.get(f"{pages}/{asset_id}/change/").text

    assert 'id="lineage"' not in page(alone)
    assert "Red upstream" not in page(mart)
    api.record(full("raw"), checks=FAILED)
    shown = page(mart)
    assert f'{raw}/change/">shop.public.raw</a> (failed) → <span>shop.public.&lt;b&gt;staging' in shown
    assert ("Red upstream" in shown, "2 tables upstream" in shown, "2 tables downstream" in shown) == (True,) * 3
