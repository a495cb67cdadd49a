"""Results and profiles sent as JSON."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import ago, report

pytestmark = pytest.mark.usefixtures("warehouse")
RESULTS = "validation-results"
CHECK = {"rule_type": "not_null", "kwargs": {"column": "id"}, "status": "passed"}


def with_checks(*checks):
    return report() | {"checks": list(checks)}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_a_result_creates_its_asset_and_has_its_worst_status(api):
    checks = {"a": "passed", "b": "warned", "c": "errored", "d": "skipped"}

    result = api.record(checks=checks, run_id="7", finished_at="2026-03-01T09:00:00+01:00")

    assert result["asset"] == {"id": api.asset()["id"], "name": "shop.public.orders"}
    assert result["counts"] == {"passed": 1, "warned": 1, "failed": 0, "errored": 1, "skipped": 1}
    assert (result["status"], result["finished_at"]) == ("errored", "2026-03-01T08:00:00Z")
    assert api.read(f"{RESULTS}/{result['id']}") == result


def test_a_run_is_stored_once_and_cannot_be_changed(api):
    run = report(checks={"a": "failed", "b": "passed"}, run_id="7")
    first = api.post(RESULTS, run)

    again = api.post(RESULTS, run | {"checks": run["checks"][::-1]})
    changed = api.post(RESULTS, report(checks={"a": "passed", "b": "passed"}, run_id="7"))

    assert (first.status_code, again.status_code, changed.status_code) == (201, 200, 409)
    assert again.json() == first.json()
    assert "its own run_id" in changed.json()["run_id"][0]
    assert (len(api.list(RESULTS)), api.asset()["status"]) == (1, "failed")


def test_a_list_is_answered_in_order_and_stored_whole_or_not_at_all(api):
    stored = report("b", run_id="1")
    api.post(RESULTS, stored)

    invalid = api.post(RESULTS, [report("c"), report("d", checks={"id": "green"})])
    clashing = api.post(RESULTS, [report("c"), report("b", run_id="1", checks={"id": "failed"})])
    assert (invalid.status_code, list(invalid.json())) == (400, ["1.checks.0.status"])
    assert (clashing.status_code, list(clashing.json())) == (409, ["1.run_id"])
    assert [asset["name"] for asset in api.list("assets")] == ["b"]

    reply = api.post(RESULTS, [report("c", checks={"id": "failed"}), stored, report("a"), report("c")])
    assert (reply.status_code, [each["asset"]["name"] for each in reply.json()]) == (201, ["c", "b", "a", "c"])
    assert api.asset("c")["status"] == "passed"
    assert api.post(RESULTS, [stored, stored]).status_code == 200


def test_bad_input_is_a_400_that_names_the_field_and_the_cause(api, settings):
    settings.CATALOG_HUB_MAX_RESULTS = settings.CATALOG_HUB_MAX_CHECKS = 3
    cases = [
        (report(validation="a\0b"), "validation", "NUL"),
        (report(validation="\ud800"), "validation", "surrogate"),
        (report(validation="two\nlines"), "validation", "line breaks"),
        (report(validation=" "), "validation", "at least 1"),
        (report(validation="x" * 256), "validation", "at most 255"),
        (with_checks(CHECK | {"kwargs": {"a\0": 1}}), "checks.0.kwargs", "NUL"),
        (with_checks(CHECK | {"observed": float("nan")}), "checks.0.observed", "NaN"),
        (json.dumps(with_checks(CHECK | {"observed": "X"})).replace('"X"', "1e999"), "checks.0.observed", "Infinity"),
        (with_checks(CHECK | {"observed": nested(70)}), "checks.0.observed.0.0.0", "64 levels"),
        ("[" * 100_000, "detail", "64 levels"),
        (with_checks(CHECK | {"stauts": "failed"}), "checks.0.stauts", "Unknown field"),
        (with_checks(CHECK, CHECK | {"status": "failed"}), "checks", "its own `key`"),
        (with_checks(), "checks", "at least one check"),
        (with_checks(*[CHECK] * 4), "checks", "limit of 3"),
        (report(retired=["id"]), "retired", "among this result's checks"),
        (report(finished_at=ago(minutes=-5)), "finished_at", "in the future"),
        (report(finished_at=1772352000), "finished_at", "ISO 8601"),
        (report(finished_at="0001-01-01T00:00:00+01:00"), "finished_at", "year"),
        (report(url="javascript:alert(1)"), "url", "http"),
        (report(datasource="lake"), "asset.datasource", "Known: warehouse"),
        (report() | {"asset": "orders"}, "asset", "Give the asset"),
        (report() | {"asset": "00000000-0000-4000-8000-000000000000"}, "asset", "No asset"),
        (report() | {"asset": {"datasource": "warehouse", "name": "a", "env": "live"}}, "asset.env", "PROD"),
        ([], "detail", "from 1 to 3"),
        ([report()] * 4, "detail", "from 1 to 3"),
        ([None], "0", "JSON object"),
        ('{"asset": ', "detail", "not valid JSON"),
        (b"\xff\xfe\xfd", "detail", "not valid JSON"),
    ]

    for body, field, cause in cases:
        reply = api.post(RESULTS, body)
        assert (reply.status_code, list(reply.json())) == (400, [field]), reply.json()
        assert cause in str(reply.json()[field])
    assert api.list("assets") == []


def test_a_body_over_the_limit_is_a_413(api, settings):
    settings.CATALOG_HUB_MAX_JSON_BYTES = 100

    assert api.post(RESULTS, report()).status_code == 413


def test_unusual_values_are_kept_as_they_came(api):
    check = CHECK | {"name": "Größe 📦", "observed": 10**30, "kwargs": {"deep": nested(55)}, "message": "x" * 5000}

    result = api.create(RESULTS, **with_checks(check), finished_at=ago(seconds=-20))

    [stored] = api.read(f"{RESULTS}/{result['id']}")["checks"]
    assert stored == check | {"key": stored["key"], "column": "", "message": "x" * 1000}


def test_with_no_env_a_name_finds_an_asset_that_was_set_up_in_another_but_none_that_a_result_made(api, warehouse):
    api.create("assets", datasource="warehouse", name="staged", env="STG")
    in_dev = {"asset": {"datasource": "warehouse", "name": "orders", "env": "DEV"}}
    api.create(RESULTS, **report() | in_dev)
    gate = {"catalog": "hub", "datasets": [{"datasource": "warehouse", "table": "orders"}]}
    assert api.post("catalog-checks", gate).json()["passed"] is False

    api.post(RESULTS, [report(name, checks={"id": "failed"}) for name in ("staged", "orders")])
    api.create(RESULTS, **report() | in_dev)

    shown = sorted((each["name"], each["env"], each["status"]) for each in api.list("assets"))
    assert shown == [("orders", "DEV", "passed"), ("orders", "PROD", "failed"), ("staged", "STG", "failed")]


def test_an_asset_is_given_by_id_by_a_short_name_or_with_its_env(api, warehouse):
    api.change(f"datasources/{warehouse['id']}", config={"database": "shop", "default_schema": "public"})
    asset = api.record()["asset"]
    by_name = {"datasource": warehouse["id"], "name": "orders"}

    for reference in (asset["id"], {"id": asset["id"]}, by_name):
        assert api.create(RESULTS, **report() | {"asset": reference})["asset"] == asset
    assert api.create(RESULTS, **report() | {"asset": by_name | {"env": "dev"}})["asset"]["id"] != asset["id"]


def test_results_are_listed_newest_first_and_filtered(api):
    old = api.record("a", finished_at=ago(hours=2), checks={"id": "failed"})
    new = api.record("b", "Hourly")
    late = api.record("a", finished_at=ago(hours=1))

    assert api.list(RESULTS) == [new, late, old]
    assert api.list(RESULTS, asset=old["asset"]["id"]) == [late, old]
    assert (api.list(RESULTS, validation="Hourly"), api.list(RESULTS, status="failed")) == ([new], [old])


def test_a_retired_check_or_validation_counts_again_only_when_it_runs_again(api):
    name = "dbt/shop 1.0"
    asset = api.record(validation=name, checks={"a": "failed", "b": "warned"}, finished_at=ago(seconds=-20))["asset"]
    path = f"assets/{asset['id']}/validations"
    [validation] = api.list(path)

    assert api.as_role("viewer").delete(f"{path}/{name}").status_code == 403
    assert api.request("DELETE", f"{path}/{name}", params={"check": "a"}).status_code == 204
    assert api.asset()["status"] == "warned"

    assert [api.delete(f"{path}/{validation['id']}").status_code for _ in range(2)] == [204, 404]
    api.record(validation=name, checks={"a": "failed"}, finished_at=ago(hours=1))
    assert (api.list(path), api.asset()["status"], len(api.list(RESULTS))) == ([], "unknown", 2)

    api.record(validation=name, checks={"a": "failed"}, finished_at=ago(seconds=-50))
    assert api.asset()["status"] == "failed"


def test_results_that_arrive_together_all_count(api):
    names = [f"table{number}" for number in range(5)]

    def send(number):
        checks = {"id": "failed" if number == 2 else "passed"}
        try:
            reports = [report(name, f"v{number}", checks=checks) for name in names[:: 1 if number % 2 else -1]]
            return senders[number].post(RESULTS, reports).status_code
        finally:
            connection.close()

    senders = [api.as_role("reporter") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, range(4))) == [201] * 4

    assert [asset["status"] for asset in api.list("assets")] == ["failed"] * 5
    assert len(api.list(f"assets/{api.asset('table0')['id']}/validations")) == 4


def test_queries_do_not_grow_with_a_list(api, datahub_integration):
    api.record()
    counts = []
    for size in (2, 60):
        with CaptureQueriesContext(connection) as queries:
            assert api.post(RESULTS, [report(f"s{size}.t{number}") for number in range(size)]).status_code == 201
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_a_profile_is_stored_and_listed(api):
    asset = report()["asset"]
    columns = [{"name": "amount", "null_count": 0, "min": -1.5, "max": 20, "mean": 3.25}, {"name": "day", "min": "Mon"}]

    old = api.create("profile-runs", asset=asset, row_count=0, finished_at=ago(days=1))
    new = api.create("profile-runs", asset=asset, row_count=12, columns=columns)

    assert (new["row_count"], new["columns"], api.asset()["status"]) == (12, columns, "unknown")
    assert api.list("profile-runs", asset=new["asset"]["id"]) == [new, old]


def test_a_bad_profile_is_refused(api):
    cases = {
        "row_count": {"row_count": 2**63},
        "columns.0.null_count": {"columns": [{"name": "a", "null_count": -1}]},
        "columns.0.mean": {"columns": [{"name": "a", "mean": float("inf")}]},
        "columns": {"columns": [{"name": "a"}, {"name": "a"}]},
        "finished_at": {"finished_at": ago(hours=-1)},
    }

    for field, body in cases.items():
        reply = api.post("profile-runs", {"asset": report()["asset"], **body})
        assert (reply.status_code, list(reply.json())) == (400, [field])
    assert api.list("assets") == []
