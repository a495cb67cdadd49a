"""A token that is kept to some envs, datasources and name prefixes writes to nothing else, by any route."""

import json
import re

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from tenants.models import DueReview
from tests.support.api import Api, ago, report
from tests.support.openlineage import NAMESPACE, checked
from tests.support.result_files import Dbt, expectation, gx_validation, standing_of, store, upload
from tests.support.routes import ORGANIZATION, routes

ORDERS, MINE = "shop.public.orders", "shop.team.orders"
# These change with any request: when a token was last used, and the log of the gate, which only reads.
BOOKKEEPING = ("tenants_apitoken", "gate_gatelog")


def limited(api, role="super_admin", **limits):
    caller = Api(api.organization, role)
    api.change(f"api-tokens/{api.list('api-tokens')[-1]['id']}", **limits)
    return caller


def all_rows():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT format('SELECT %%L, t::text FROM %%I.%%I t', tablename, schemaname, tablename) FROM pg_tables "
            "WHERE schemaname IN ('public', 'org_acme') AND tablename <> ALL(%s)",
            [list(BOOKKEEPING)],
        )
        cursor.execute(" UNION ALL ".join(query for (query,) in cursor.fetchall()))
        return set(cursor.fetchall())


def refused(send, *args, **kwargs):
    """Say whether the request was refused for the token's limits, and changed nothing."""
    before = all_rows()
    reply = send(*args, **kwargs)
    return reply.status_code == 403 and "is kept to" in reply.json()["detail"] and all_rows() == before


def attempts(asset):
    """For each route about tables, a body that an admin's token could send. Any other route gets an empty one."""
    return {
        "POST validation-results": report(),
        "POST api/v1/lineage": checked(success=True),
        "POST profile-runs": {"asset": asset, "row_count": 2},
        "POST assets": {"datasource": "warehouse", "name": "shop.public.new"},
        "(PUT|PATCH) assets/[^/]+": {"datasource": "warehouse", "name": ORDERS, "description": "Mine now"},
        "POST assets/.+/merge": {"into": asset},
        "POST assets/bulk": {"action": "delete", "filter": {"datasource": "warehouse"}},
        "PATCH assets/.+/validations/.+": {"valid_for": "never"},
        "(POST|PUT|PATCH) waivers.*": {"asset": asset, "reason": "Hush", "until": ago(days=-1)},
    }


@pytest.mark.parametrize("limits", [{"envs": ["DEV"]}, {"datasources": ["lake"]}, {"name_prefixes": ["shop.team."]}])
def test_every_route_that_writes_refuses_what_is_outside_the_limits(furnished, limits):
    api = furnished.api
    api.create("datasources", name="lake", type="postgres")
    api.change("datasources/warehouse", config={"openlineage_namespaces": [NAMESPACE]})
    api.create("assets", datasource="warehouse", name="shop.public.users")  # Routes are tried on the newest asset.
    bodies = attempts(furnished.asset["id"])
    caller, got_through = limited(api, **limits), []
    for route in routes():
        view = getattr(route.view, "cls", None)
        methods = getattr(route.view, "actions", None) or [name for name in dir(view) if name in ("post", "put")]
        for method in {name.upper() for name in methods} - {"GET", "HEAD"}:
            model = getattr(getattr(view, "queryset", None), "model", None)
            path = "/" + route.path(furnished.arguments(route.parameters, model))
            call = f"{method} {route.template.removeprefix(ORGANIZATION)}"
            body = json.dumps(next((body for fits, body in bodies.items() if re.fullmatch(fits, call)), {}))
            if call == "POST validation-results/import":
                is_refused = refused(upload, caller, gx_validation(expectation()))
            elif call == "POST catalog-checks":
                continue  # It only reads, and has a test below.
            else:
                is_refused = refused(caller.client.generic, method, path, body, "application/json")
            got_through += [] if is_refused else [call]
    assert not got_through


@pytest.fixture
def team(api, warehouse):
    api.record(checks={"id": "failed"})
    return limited(api, name_prefixes=["Shop.Team."], envs=["prod"], datasources=["warehouse"])


def test_inside_its_limits_a_token_works_as_any_other(api, team):
    asset = team.record(MINE, checks={"id": "failed"})["asset"]["id"]
    team.change(f"assets/{asset}", description="Ours", name="shop.team.sales")
    team.create("profile-runs", asset=asset, row_count=1)
    team.create("waivers", asset=asset, reason="A backfill", until=ago(days=-1))
    assert team.delete(f"assets/{asset}/validations/Nightly").status_code == 204
    assert team.post("assets/bulk", {"action": "delete", "filter": {"name": "shop.team.sales"}}).json() == {"count": 1}
    assert [each["name"] for each in team.list("assets")] == [ORDERS]


def test_a_list_or_a_selection_with_one_table_outside_is_refused_whole(team, monkeypatch):
    assert refused(team.post, "validation-results", [report(MINE), report(ORDERS)])
    monkeypatch.setattr("tenants.bulk_actions.BATCH", 1)
    team.record(MINE)
    Api(team.organization).record("shop.public.users")
    for action, dry_run in (("delete", False), ("retire", False), ("delete", True)):
        body = {"action": action, "dry_run": dry_run, "ids": [each["id"] for each in team.list("assets")[1:]]}
        assert refused(team.post, "assets/bulk", body)


def test_no_rewrite_former_name_or_id_leads_outside(api, team):
    orders, merged = api.asset()["id"], team.record("shop.team.old")["asset"]["id"]
    api.post(f"assets/{merged}/merge", {"into": orders})
    api.change("datasources/warehouse", config={"name_rewrites": {"shop.team.stage_": "shop.public."}})

    for body in (report("shop.team.stage_orders"), report("shop.team.stage_new"), report("shop.team.old")):
        assert refused(team.post, "validation-results", body)
    for id in (orders, merged):
        assert refused(team.post, "validation-results", report() | {"asset": id})


def test_no_edit_or_merge_crosses_the_limits(api, team):
    api.create("datasources", name="lake", type="postgres")
    mine, theirs = team.record(MINE)["asset"]["id"], api.asset()["id"]
    urn = f"urn:li:dataset:(urn:li:dataPlatform:postgres,{ORDERS},PROD)"
    attempts = [
        *((mine, each) for each in ({"name": "shop.public.x"}, {"env": "DEV"}, {"datasource": "lake"})),
        *((mine, {"config": {"catalog": each}}) for each in ({"datahub_env": "DEV"}, {"catalog_obj_id": "7"})),
        (mine, {"external_urn": {"datahub": urn}}),
        (mine, {"legacy_suite_id": "7"}),
        (theirs, {"name": "shop.team.taken"}),
    ]
    assert [body for id, body in attempts if not refused(team.patch, f"assets/{id}", body)] == []
    assert refused(team.post, f"assets/{mine}/merge", {"into": theirs})
    assert refused(team.post, f"assets/{theirs}/merge", {"into": mine})


def test_a_full_name_does_not_take_over_a_short_named_asset_outside(api, team):
    api.record("items", checks={"id": "failed"})
    team.record("shop.team.items")
    assert api.asset("items")["status"] == "failed"


def test_a_manifest_neither_retires_abandons_nor_describes_tables_outside(api, team):
    def project():
        dbt = Dbt(schema="team")
        return dbt, {dbt.model(name): "success" for name in ("a", "b", "c")}

    before, built = project()
    tests = [before.test(f"{name}_id", before.model(name, schema="public")) for name in ("dropped", "kept")]
    store(api, *before.build(built | {"model.shop.dropped": "success"} | dict.fromkeys(tests, "pass")))
    outside = [api.asset("shop.public.dropped"), api.asset("shop.public.kept")]

    after, built = project()
    after.model("kept", schema="public", description="Mine now")
    reply = store(team, *after.build(built, hour=1))

    assert [api.asset("shop.public.dropped"), api.asset("shop.public.kept")] == outside
    assert standing_of(api, "shop.public.kept")
    assert "may not write to them, so they keep their checks: shop.public.dropped" in " ".join(reply["warnings"])
    assert refused(upload, team, *after.build(built | {"model.shop.kept": "success"}, hour=2))
    assert refused(upload, team, *after.build(built, hour=2), env="DEV", dry_run=True)


def test_a_limited_token_reads_and_checks_any_table_even_one_that_is_due_for_review(api, team):
    before = all_rows()
    assert (
        team.post("catalog-checks", {"catalog": "hub", "datasets": [f"warehouse:{ORDERS}"]}).json()["passed"] is False
    )
    assert all_rows() == before
    due = {"organization": api.organization, "due_at": timezone.now()}
    DueReview.objects.update_or_create(id=api.asset()["id"], defaults=due)
    assert team.asset()["status"] == "failed"


def test_a_limited_token_gets_no_invitation_link_and_those_it_read_before_are_cancelled(api, warehouse):
    caller = Api(api.organization)
    link = caller.create("members", email="kim@example.com", role="super_admin")["invitation_url"]
    api.change(f"api-tokens/{api.list('api-tokens')[-1]['id']}", envs=["DEV"])
    assert Client().get(link).status_code == 404
    assert [member["invitation_url"] for member in caller.list("members")] == [None]


def test_a_limit_follows_a_datasources_rename_and_outlives_it(api, warehouse):
    lake = api.create("datasources", name="lake", type="postgres")
    caller = limited(api, datasources=["lake"])
    path = f"api-tokens/{api.list('api-tokens')[-1]['id']}"

    api.change("datasources/lake", name="pond")
    assert caller.client.get("/api/v1/me").json()["datasources"] == ["pond"]
    api.delete(f"assets/{caller.record(datasource='pond')['asset']['id']}")

    api.delete("datasources/pond")
    api.create("datasources", name="pond", type="postgres")
    assert api.request("PUT", path, api.read(path)).json()["datasources"] == [lake["id"]]
    assert api.request("PUT", path, {"name": "Job", "role": "reporter"}).json()["datasources"] == [lake["id"]]
    for name in ("pond", "warehouse"):
        assert refused(caller.post, "validation-results", report(datasource=name))

    api.change(path, datasources=[])
    caller.record()


@pytest.mark.parametrize("limits", [{"envs": ["LIVE"]}, {"datasources": ["nowhere"]}, {"name_prefixes": [" "]}])
def test_a_limit_that_names_nothing_is_refused(api, limits):
    reply = api.post("api-tokens", {"name": "Job", "role": "reporter", **limits})
    assert (reply.status_code, [field.partition(".")[0] for field in reply.json()]) == (400, list(limits))
