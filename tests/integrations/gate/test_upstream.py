"""The gate always names a red table upstream, and fails on it when asked to."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from integrations.gate import upstream
from tenants.lineage import graph
from tenants.schemas import inside
from tests.support.api import ago, report
from tests.support.lineage import connect, full

MART = "warehouse:shop.public.mart"
PATH = "shop.public.raw (failed) -> shop.public.staging -> shop.public.joined -> shop.public.mart"


@pytest.fixture
def chain(api, warehouse):
    connect(api, "raw > staging > joined > mart")
    api.record(full("mart"))


@pytest.fixture
def ask(findings):
    return lambda **options: findings(MART, catalog="hub", **options)


def test_a_red_source_is_always_named_with_its_path_and_fails_only_on_request(api, chain, check, ask):
    assert ask(upstream=True)["upstream"] == "passed: No table is failing upstream."
    api.record(full("raw"), checks={"id": "failed"})

    assert ask(upstream=True)["upstream"] == ask(upstream=3)["upstream"] == f"failed: Red upstream: {PATH}."
    assert ask(upstream=2)["upstream"] == f"passed: No table is failing within 2 steps upstream. Red upstream: {PATH}."
    assert ask()["assertion"] == f"passed: No assertion is failing. Red upstream: {PATH}."
    assert "upstream" not in ask()
    [unasked] = check(MART, catalog="hub", fail_on_assertion=False)["datasets"]
    assert (unasked["passed"], unasked["remarks"]) == (True, [f"Red upstream: {PATH}."])


def test_it_takes_the_verdict_of_now(api, chain, ask, monkeypatch):
    raw = api.record(full("raw"), valid_for="1h")["asset"]
    api.create("waivers", asset=raw["id"], reason="A backfill", until=ago(hours=-3))
    start = timezone.now()

    def after(hours):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=hours))
        return ask(upstream=True)["upstream"]

    assert after(2).startswith("passed")
    assert after(4).startswith("failed: Red upstream: shop.public.raw (overdue) ->")


def test_a_catalogs_table_that_is_no_asset_is_walked_under_that_catalogs_policy(
    api, warehouse, datahub, datahub_integration, findings
):
    connect(api, "raw > staging > joined > mart")
    urn = datahub.add_dataset(full("mart"))
    api.record(full("raw"), checks={"id": "warned"})
    assert findings(MART, upstream=True)["upstream"].startswith("passed")

    api.change(f"catalog-integrations/{datahub_integration['id']}", config={"warnings_fail": True})
    for name in (MART, urn):
        assert findings(name, upstream=True)["upstream"] == f"failed: Red upstream: {PATH}."


def test_a_walk_that_is_cut_short_is_unanswered_if_asked_for_and_otherwise_only_named(chain, ask, monkeypatch):
    monkeypatch.setattr(graph, "MAX_EDGES", 2)
    monkeypatch.setattr(upstream, "MAX_EDGES_TO_SHOW", 2)
    assert ask(upstream=True)["upstream"].startswith("failed: There is too much lineage")
    assert ask(upstream=3, when_unanswered="skip")["upstream"].startswith("skipped: There is too much lineage")
    assert ask(upstream=2)["upstream"].startswith("passed")
    assert ask(when_unanswered="skip")["assertion"].startswith("passed: No assertion is failing. There is too much")


@pytest.mark.parametrize("wrong", [0, -1, 1.5, "yes", 10**30])
def test_the_option_is_a_switch_or_a_depth(api, wrong):
    reply = api.post("catalog-checks", {"catalog": "hub", "datasets": [MART], "upstream": wrong})
    assert reply.json() == {"upstream": ["Must be true, false, or a depth of 1 or more."]}


def test_a_hundred_datasets_in_a_graph_of_100_000_edges_take_as_many_queries_as_two(api, warehouse, check):
    """There are 5,000 chains of 20 edges, each from `tN_20` down to `tN_0`. The first has a red source."""
    with inside(api.organization), connection.cursor() as cursor:
        # A plan made for an empty table would check each foreign key by reading the whole table.
        cursor.execute("DISCARD PLANS")
        cursor.execute(
            """
            WITH step AS (
                SELECT gen_random_uuid() AS id, format('t%%s_%%s', n, k) AS down, format('t%%s_%%s', n, k + 1) AS up
                FROM generate_series(0, 4999) AS n, generate_series(0, 19) AS k
            ), targets AS (
                INSERT INTO lineage_target
                    (id, source_kind, source_name, datasource_id, env, name, folded_name, folded_table, catalog_id)
                SELECT id, 'dbt', 'shop', %(id)s, 'PROD', 'a.b.' || down, 'a.b.' || down, down, '' FROM step
            )
            INSERT INTO lineage_edge (id, target_id, datasource_id, env, name, folded_name, folded_table, catalog_id)
            SELECT id, id, %(id)s, 'PROD', 'a.b.' || up, 'a.b.' || up, up, '' FROM step
            """,
            {"id": warehouse["id"]},
        )
    results = [report("a.b.t0_20", checks={"id": "failed"}), *(report(f"a.b.t{n}_0") for n in range(100))]
    assert api.post("validation-results", results).status_code == 201

    def passed_and_queries(count):
        with CaptureQueriesContext(connection) as queries:
            reply = check(*(f"warehouse:a.b.t{n}_0" for n in range(count)), catalog="hub", upstream=True)
        return [each["passed"] for each in reply["datasets"]], len(queries)

    passed_and_queries(1)  # A token's first use is recorded.
    _, for_two = passed_and_queries(2)
    assert passed_and_queries(100) == ([False, *[True] * 99], for_two)


def test_the_admins_form_asks_for_a_depth_and_offers_it_again(api, chain):
    api.record(full("raw"), checks={"id": "failed"})
    page, admin = f"{api.organization.admin_path}check/", api.signed_in()
    units = {"max_age_unit": "hours", "checked_within_unit": "hours", "when_unanswered": "fail"}
    for options in ({}, {"upstream": "on"}, {"upstream_depth": 2}):
        admin.post(page, {"datasets": MART, "catalog": "hub", **units, **options})

    logs = api.list("catalog-checks")
    assert [(each["options"]["upstream"], each["passed"]) for each in logs] == [(2, True), (True, False), (False, True)]
    assert admin.get(page, {"like": logs[0]["id"]}).context["form"]["upstream_depth"].value() == 2
