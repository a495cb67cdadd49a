"""What a series of uploads leaves standing."""

from itertools import permutations

import pytest

from tests.support.result_files import Dbt, at, not_evaluated, soda_check, soda_scan, standing_of, store, upload

pytestmark = pytest.mark.usefixtures("warehouse")
ORDERS = "shop.analytics.orders"


@pytest.fixture
def dbt():
    return Dbt()


def test_a_retry_changes_only_what_it_ran(api, dbt):
    orders = dbt.model("orders")
    flaky, broken, sound = (dbt.test(name, orders) for name in ("flaky", "broken", "sound"))
    store(api, *dbt.build({flaky: "error", broken: "fail", sound: "pass"}))

    store(api, *dbt.build({flaky: "pass", broken: "skipped"}, hour=1))

    assert standing_of(api, ORDERS) == {"dbt shop": {"flaky": "passed", "broken": "failed", "sound": "passed"}}


def test_a_test_is_retired_when_it_leaves_the_manifest_in_whatever_order_runs_arrive(api, dbt):
    orders, other = dbt.model("orders"), dbt.model("other")
    kept, removed = dbt.test("kept", orders), dbt.test("removed", orders)
    runs = [dbt.build({kept: "pass", removed: "fail"})]
    del dbt.nodes[removed]
    runs.append(dbt.build({orders: "success", other: "success"}, hour=1, which="run"))

    for number, order in enumerate(permutations(runs)):
        api.create("datasources", name=f"warehouse{number}", type="postgres")
        for files in order:
            store(api, *files, datasource=f"warehouse{number}")

    assert [asset["status"] for asset in api.list("assets", name=ORDERS)] == ["passed", "passed"]


def test_a_table_that_leaves_the_project_loses_its_checks_but_another_target_keeps_its_own(api, dbt):
    elsewhere = Dbt(schema="dev")
    for project in (dbt, elsewhere):
        store(api, *project.build({project.test("id", project.model("orders")): "fail"}))
    dbt.nodes.clear()

    store(api, *dbt.build({dbt.model("sales"): "success"}, hour=1))

    assert (api.asset(ORDERS)["status"], api.asset("shop.dev.orders")["status"]) == ("unknown", "failed")


def test_an_older_manifest_retires_nothing_that_ran_after_it(api, dbt):
    orders = dbt.model("orders")
    first, old_manifest = dbt.test("first", orders), dbt.manifest()
    added = dbt.test("added", orders)
    store(api, *dbt.build({first: "pass", added: "fail"}, hour=1))

    reply = store(api, dbt.run_results({first: "pass", added: "fail"}, hour=2), old_manifest)

    assert added in reply["warnings"][0]
    assert standing_of(api, ORDERS) == {"dbt shop": {"first": "passed", "added": "failed"}}


def test_a_failed_build_stands_until_the_next_good_one_which_dates_the_data(api, dbt):
    orders = dbt.model("orders")
    test = dbt.test("id", orders)
    store(api, *dbt.build({orders: "success", test: "pass"}))

    store(api, *dbt.build({orders: "error", test: "skipped"}, hour=1))
    store(api, *dbt.build({test: "pass"}, hour=2, which="test"))
    assert standing_of(api, ORDERS) == {"dbt shop": {"id": "passed"}, "dbt shop build": {"Build of orders": "errored"}}
    assert api.asset(ORDERS)["data_changed_at"] == at(0, 10)

    store(api, *dbt.build({orders: "success"}, hour=3, which="run"))
    assert standing_of(api, ORDERS) == {"dbt shop": {"id": "passed"}}
    assert api.asset(ORDERS)["data_changed_at"] == at(3, 10)


def test_a_stale_source_stays_failed_when_a_run_leaves_it_out_and_goes_with_its_rule(api, dbt):
    stale, other = dbt.source("orders"), dbt.source("other")
    store(api, *dbt.freshness({stale: "error"}))

    store(api, *dbt.freshness({other: "pass"}, hour=1))
    store(api, *dbt.build({dbt.test("id", stale): "pass"}, hour=2))
    assert api.asset("shop.raw.orders")["status"] == "failed"

    dbt.sources[stale]["freshness"] = None
    store(api, *dbt.freshness({other: "pass"}, hour=3))
    assert standing_of(api, "shop.raw.orders") == {"dbt shop": {"id": "passed"}}


def test_results_left_in_the_target_folder_are_a_repeat_beside_a_newer_manifest(api, dbt):
    test = dbt.test("id", dbt.model("orders"))
    results, manifest = dbt.build({test: "fail"})
    store(api, results, manifest)
    dbt.nodes[test]["config"] = {"where": "paid"}

    assert upload(api, results, dbt.manifest(hour=1)).status_code == 200
    assert api.asset(ORDERS)["status"] == "failed"


def broken_scan(hour):
    summary = not_evaluated("orders", "row_count > 0", "missing_count(teir) = 0")
    return soda_scan(info=summary, errors=["Query execution error in 1.pg.orders"], hour=hour)


def test_soda_checks_that_could_not_run_go_once_they_are_mended(api):
    store(api, broken_scan(hour=0))
    assert api.asset("orders")["status"] == "errored"

    store(api, soda_scan(soda_check(identities={"v4": "mine"}), soda_check("missing_count(tier) = 0"), hour=1))

    assert list(standing_of(api, "orders")) == ["Soda Core CLI checks.yml"]


def test_a_scan_of_another_checks_file_does_not_mend_them(api):
    store(api, soda_scan(soda_check(), soda_check("missing_count(teir) = 0")))
    store(api, broken_scan(hour=1))

    store(api, soda_scan(soda_check(file="other.yml"), hour=2))

    assert standing_of(api, "orders")["Soda Core CLI"] == {"missing_count(teir) = 0": "errored"}
