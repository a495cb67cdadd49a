"""A standing shows as test cases on its table."""

import math

import pytest

from tests.standins.openmetadata import DEFAULT_RIGHTS, WRITING_RIGHTS
from tests.standins.openmetadata.tables import column
from tests.standins.server import Fault
from tests.support.api import ago, report

pytestmark = pytest.mark.usefixtures("integration")


@pytest.fixture
def orders(server):
    return server.add_table()


@pytest.fixture
def per_check(api, path):
    api.change(path, config={"test_cases": "check"})


def record(api, worker, checks, **fields):
    """Each check is named after its column."""
    listed = [
        {"key": key, "name": key, "column": key, "rule_type": "x", "status": each} for key, each in checks.items()
    ]
    asset = api.create("validation-results", **report(**fields) | {"checks": listed})["asset"]
    worker.settle()
    return asset


def statuses(server, table):
    """Each case's status, by the column or table that it is on, and its title."""
    return {
        f"{case['entityFQN'].rpartition('.')[2]}: {case['displayName']}": case["testCaseResult"]["testCaseStatus"]
        for case in server.shown_on(table)
    }


def reason(api, name="shop.public.orders"):
    return api.asset(name)["catalogs"]["openmetadata"]["reason"]


def test_one_case_shows_the_standing_and_keeps_its_history(api, server, orders, worker):
    asset = record(api, worker, {"id": "passed", "email": "failed", "total": "errored", "note": "warned"})

    [case] = server.shown_on(orders)
    assert (case["displayName"], case["entityLink"]) == ("Catalog Hub checks", f"<#E::table::{orders}>")
    assert case["testCaseResult"]["result"] == (
        "2 of 4 checks passed (50%). Failed: email. Could not be evaluated: total. Warned: note."
    )
    assert f"/{asset['id']}/" in case["description"]

    record(api, worker, {"total": "errored"})
    record(api, worker, {"total": "warned"})
    history = server.results[case["fullyQualifiedName"]]
    assert [history[at]["testCaseStatus"] for at in sorted(history)] == ["Failed", "Aborted", "Success"]


@pytest.mark.usefixtures("per_check")
def test_each_check_has_a_case_on_its_column_as_the_catalog_spells_it(api, server, worker):
    columns = [column(name) for name in ("ID", "a__reserved__arrow__b", "x|y", "Name", "name")]
    table = server.add_table("SHOP.PUBLIC.ORDERS", columns=columns)

    record(api, worker, {"id": "passed", "a>b": "failed", "x|y": "errored", "Name": "warned", "idle": "skipped"})

    assert statuses(server, table) == {
        "ID: id": "Success",
        "a__reserved__arrow__b: a>b": "Failed",
        "ORDERS: x|y": "Aborted",
        "Name: Name": "Success",
    }


@pytest.mark.usefixtures("per_check")
def test_a_case_moves_to_its_column_once_that_is_ingested(api, server, orders, worker):
    record(api, worker, {"total": "failed"})
    assert statuses(server, orders) == {"orders: total": "Failed"}

    server.tables[orders]["columns"].append(column("total"))
    record(api, worker, {"total": "failed"})

    assert statuses(server, orders) == {"total: total": "Failed"}


@pytest.mark.usefixtures("per_check")
def test_a_retired_checks_case_goes_and_no_one_elses(api, other_api, server, orders, worker):
    other_api.create("datasources", name="warehouse", type="postgres")
    other_api.create("catalog-integrations", kind="openmetadata", endpoint=server.url, auth_token=server.token)
    record(other_api, worker, {"id": "failed"})
    server.add_case(orders, "dbt_not_null", "Failed", column="email", displayName="dbt")
    others = server.shown_on(orders)
    asset = record(api, worker, {"id": "passed"})
    record(api, worker, {"email": "failed"}, validation="Weekly")

    api.delete(f"assets/{asset['id']}/validations/Weekly")
    worker.settle()
    assert statuses(server, orders).keys() == {"orders: Catalog Hub checks", "email: dbt", "id: id"}

    api.delete(f"assets/{asset['id']}")
    worker.settle()
    assert server.shown_on(orders) == others


def test_changing_the_layout_replaces_the_cases(api, server, orders, path, worker):
    record(api, worker, {"email": "failed"})

    api.change(path, config={"test_cases": "check"})
    api.post(f"{path}/replay", {"scope": "all"})
    worker.settle()

    assert statuses(server, orders) == {"email: email": "Failed"}


@pytest.mark.usefixtures("per_check")
def test_a_status_that_changes_without_a_new_run_gets_ahead_of_the_old_one(api, server, orders, path, worker):
    record(api, worker, {"id": "warned"})

    api.change(path, config={"warnings_fail": True})
    api.post(f"{path}/replay", {"scope": "all"})
    worker.settle()

    assert statuses(server, orders) == {"id: id": "Failed"}


def test_a_case_that_a_steward_deleted_returns_ahead_of_its_old_results(api, server, orders, worker):
    record(api, worker, {"id": "passed"})
    [(fqn, case)] = server.cases.items()
    case["deleted"] = True
    server.results[fqn][4_000_000_000_000] = {"timestamp": 4_000_000_000_000, "testCaseStatus": "Success"}

    record(api, worker, {"id": "failed"})

    assert statuses(server, orders) == {"orders: Catalog Hub checks": "Failed"}


def test_a_repeat_adds_no_result_and_opens_no_incident(api, server, orders, path, worker):
    server.faults.append(Fault("drop", 1, "testCaseResults"))
    record(api, worker, {"id": "failed"})
    server.incidents.clear()

    api.post(f"{path}/replay", {"scope": "all"})
    worker.settle()

    assert (server.count("testCaseResults"), server.incidents, reason(api)) == (1, [], None)


def test_a_backlog_opens_no_incident_for_trouble_that_is_over(api, server, orders, worker):
    api.record(checks={"id": "failed"}, finished_at=ago(hours=1))
    record(api, worker, {"id": "passed"})

    assert (list(statuses(server, orders).values()), server.incidents) == (["Success"], [])


def test_a_conflict_does_not_count_as_delivered(api, server, orders, worker):
    record(api, worker, {"id": "passed"})
    server.fail(409, route="testCaseResults")

    record(api, worker, {"id": "failed"})

    assert list(statuses(server, orders).values()) == ["Failed"]


@pytest.mark.usefixtures("per_check")
def test_one_refused_case_leaves_no_other_out_of_date(api, server, orders, integration, worker):
    record(api, worker, {"id": "passed"})
    server.fail(400, times=math.inf, containing="::email")

    record(api, worker, {"email": "failed", "id": "failed"})

    assert statuses(server, orders) == {"id: id": "Failed"}
    assert len(api.deliveries(integration, status="failed")) == 1


def test_a_new_bot_holds_the_queue_until_it_has_the_rights(api, server, orders, path, worker):
    server.rights = set(DEFAULT_RIGHTS)
    api.record(checks={"id": "failed"})
    worker.drain()
    assert api.read(path)["state"] == "needs_attention"
    assert "allows CreateTests on table, EditTests on table" in reason(api)

    server.rights |= WRITING_RIGHTS
    worker.settle()

    assert list(statuses(server, orders).values()) == ["Failed"]


def test_linking_an_asset_to_another_table_takes_its_case_along(api, server, orders, worker):
    other = server.add_table(["shop", "v1.2", "orders / 100%"])
    asset = record(api, worker, {"id": "failed"})
    link = f"assets/{asset['id']}"
    assert api.patch(link, {"external_urn": {"openmetadata": "shop.public.orders"}}).status_code == 400

    api.change(link, external_urn={"openmetadata": other})
    worker.settle()

    assert (server.shown_on(orders), list(statuses(server, other).values())) == ([], ["Failed"])


def test_a_deleted_table_gets_no_case_and_its_asset_can_still_be_deleted(api, server, orders, integration, worker):
    record(api, worker, {"id": "passed"})
    server.tables[orders]["deleted"], writes = True, len(server.writes)

    asset = record(api, worker, {"id": "failed"})
    assert (len(server.writes), api.deliveries(integration)[0]["status"]) == (writes, "unmatched")

    del server.tables[orders]
    api.delete(f"assets/{asset['id']}")
    worker.settle()
    assert (api.integration(integration)["state"], api.deliveries(integration, status="pending")) == ("ok", [])


def test_it_guesses_no_table(api, server, worker):
    server.add_table(service="dev")
    server.add_table(service="prod")
    server.add_table("shop.public.a|b")
    said = {
        "shop.public.orders": "it could be dev.shop.public.orders or prod.shop.public.orders",
        "shop.public.nowhere": "has no table named shop.public.nowhere",
        "bare": "lacks its schema",
        "shop.public.a|b": "can have no test case",
    }

    api.post("validation-results", [report(name) for name in said])
    worker.settle()

    assert [name for name in said if said[name] not in reason(api, name)] == []
    assert server.writes == []


def test_names_are_found_in_any_case_with_a_few_listings(api, server, path, worker):
    found = {f"shop.public.t{number}": server.add_table(f"SHOP.PUBLIC.T{number}") for number in range(8)}
    found |= {name: server.add_table(name) for name in ("shop.sales.Leads", "shop.web.visits")}
    found["shop.v1.2.carts"] = server.add_table(["shop", "v1.2", "carts"])
    found["web.visits"] = found.pop("shop.web.visits")
    server.add_table("shop.sales.leads")
    server.add_table("shop.public.t0", service="dev")
    api.change(path, config={"services": {"warehouse": "pg"}})

    api.post("validation-results", [report(name) for name in found])
    worker.settle()

    assert {name: api.asset(name)["external_urn"].get("openmetadata") for name in found} == found
    assert server.count("/tables?") == 4
