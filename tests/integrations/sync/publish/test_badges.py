"""Results become badges."""

import hashlib
import json
import threading

import pytest

from integrations.connectors.base import Temporary
from integrations.connectors.datahub.connector import DataHub
from integrations.models import Placement
from integrations.sync.publish import badges
from tests.standins.datahub.reads import dataset_urn
from tests.support.api import ago, report

pytestmark = pytest.mark.usefixtures("warehouse")
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"


@pytest.fixture
def integration(datahub, datahub_integration):
    datahub.add_dataset()
    return datahub_integration


def test_a_failing_result_turns_the_dataset_red(api, datahub, integration, worker):
    result = api.record(
        checks={"id": "passed", "email": "failed"}, run_id="night-1", finished_at="2026-03-01T08:00:00Z"
    )
    worker.drain()

    assert datahub.health(ORDERS) == "FAIL"
    [(urn, info)] = datahub.assertions(ORDERS).items()
    assert urn == "urn:li:assertion:" + hashlib.sha256(f"{ORDERS}::{result['asset']['id']}".encode()).hexdigest()[:32]
    assert info["description"] == "Nightly: not_null(email), not_null(id)"
    assert json.loads(info["customProperties"]["rules"]) == [
        ["not_null", {"column": "email"}],
        ["not_null", {"column": "id"}],
    ]
    [event] = datahub.run_events(ORDERS)
    assert (event["runId"], event["timestampMillis"]) == ("night-1", 1772352000000)
    assert event["result"]["actualAggValue"] == 1
    assert event["result"]["nativeResults"].items() >= {"total": "2", "passed": "1", "failed": "1"}.items()
    assert result["id"] in event["result"]["externalUrl"]
    asset = api.asset()
    assert asset["external_urn"] == {"datahub": ORDERS}
    assert (asset["catalogs"]["datahub"]["state"], asset["catalogs"]["datahub"]["reason"]) == ("confirmed", None)
    [delivery] = api.deliveries(integration)
    assert (delivery["status"], delivery["result"], delivery["catalog_id"]) == ("delivered", result["id"], ORDERS)


@pytest.mark.parametrize(
    ("status", "config", "shown"),
    [
        ("passed", {}, "SUCCESS"),
        ("warned", {}, "SUCCESS"),
        ("warned", {"warnings_fail": True}, "FAILURE"),
        ("errored", {}, "ERROR"),
    ],
)
def test_each_status_has_its_result_type(api, datahub, integration, worker, status, config, shown):
    api.change(f"catalog-integrations/{integration['id']}", config=config)
    api.record(checks={"id": status})
    worker.drain()

    assert [event["result"]["type"] for event in datahub.run_events(ORDERS)] == [shown]


def test_a_result_in_which_nothing_ran_publishes_nothing(api, datahub, integration, worker):
    api.record(checks={"id": "skipped"})
    worker.drain()

    assert datahub.requests == []
    assert api.asset()["catalogs"]["datahub"]["reason"] == "No result yet."


@pytest.mark.parametrize("sent_together", [False, True])
@pytest.mark.parametrize("pass_arrives_first", [False, True])
@pytest.mark.parametrize("passed_at", ["07:00", "08:00", "09:00"])
def test_a_pass_of_one_validation_leaves_anothers_failure_red(
    api, datahub, integration, worker, passed_at, pass_arrives_first, sent_together
):
    reports = [
        report(validation="Volume", checks={"rows": "failed"}, finished_at="2026-03-01T08:00:00Z", run_id="red"),
        report(validation="Schema", finished_at=f"2026-03-01T{passed_at}:00Z", run_id="green"),
    ]
    for each in reversed(reports) if pass_arrives_first else reports:
        api.create("validation-results", **each)
        if not sent_together:
            worker.drain()
    worker.drain()

    events = datahub.run_events(ORDERS)
    assert datahub.health(ORDERS) == "FAIL"
    assert events[-1]["result"]["nativeResults"]["failing"] == "Volume: not_null(rows)"
    assert [event["result"]["type"] for event in events if event["runId"] == "green"] == ["SUCCESS"]
    assert len(datahub.assertions(ORDERS)) == 1


def test_a_late_failure_does_not_replace_a_newer_pass(api, datahub, integration, worker):
    api.record(finished_at=ago(hours=1))
    worker.drain()
    api.record(checks={"id": "failed"}, finished_at=ago(hours=2))
    worker.drain()

    assert [event["result"]["type"] for event in datahub.run_events(ORDERS)] == ["FAILURE", "SUCCESS"]


def test_with_last_run_the_newest_run_alone_decides(api, datahub, integration, worker):
    api.change(f"catalog-integrations/{integration['id']}", config={"badge": "last_run"})
    api.record(validation="Volume", checks={"rows": "failed"}, finished_at=ago(hours=2))
    api.record(validation="Schema", finished_at=ago(hours=1))
    worker.drain()

    assert [event["result"]["type"] for event in datahub.run_events(ORDERS)] == ["FAILURE", "SUCCESS"]


def test_retiring_the_failing_validation_turns_the_badge_green_and_the_last_one_removes_it(
    api, datahub, integration, worker
):
    api.record(validation="Schema")
    asset = api.record(validation="Volume / daily", checks={"rows": "failed"})["asset"]
    worker.drain()

    assert api.delete(f"assets/{asset['id']}/validations/Volume / daily").status_code == 204
    worker.drain()
    assert datahub.health(ORDERS) == "PASS"

    assert api.delete(f"assets/{asset['id']}/validations/Schema").status_code == 204
    worker.drain()
    assert datahub.health(ORDERS) is None


def test_a_legacy_suite_id_replaces_the_assertion_and_leaves_no_red_one_behind(api, datahub, integration, worker):
    asset = api.record(checks={"id": "failed"}, finished_at=ago(hours=1))["asset"]
    worker.drain()
    api.change(f"assets/{asset['id']}", legacy_suite_id=42)
    worker.drain()

    assert list(datahub.assertions(ORDERS)) == ["urn:li:assertion:1fc5977b87400d4a153d22abad469212"]
    assert datahub.health(ORDERS) == "FAIL"
    api.record()
    worker.drain()
    assert datahub.health(ORDERS) == "PASS"


def test_the_literal_urn_is_an_opt_in_that_current_servers_refuse(api, datahub, integration, worker):
    api.change(f"catalog-integrations/{integration['id']}", config={"assertion_urn": "literal"})
    api.create("assets", datasource="warehouse", name="shop.public.orders", legacy_suite_id="42")
    api.record()
    worker.drain()

    assert datahub.requests[-1].json()["proposals"][0]["entityUrn"] == f"urn:li:assertion:{ORDERS}::42"
    assert api.asset()["catalogs"]["datahub"]["reason"].startswith("Refused: DataHub at")


@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_deleting_an_asset_retracts_its_badge(api, datahub, integration, worker, reply_is_lost):
    if reply_is_lost:
        datahub.drop_after_applying(route="ingestProposal")
    asset = api.record(checks={"id": "failed"})["asset"]
    worker.drain()
    assert datahub.health(ORDERS) == "FAIL"

    assert api.delete(f"assets/{asset['id']}").status_code == 204
    worker.settle()

    assert datahub.assertions(ORDERS) == {}
    assert api.list("validation-results") == []


def test_changing_the_env_moves_the_badge(api, datahub, integration, worker):
    asset = api.record(checks={"id": "failed"})["asset"]
    worker.drain()
    api.change(f"assets/{asset['id']}", config={"catalog": {"datahub_env": "staging"}})
    worker.drain()

    assert (datahub.health(ORDERS), datahub.health(dataset_urn(env="STG"))) == (None, "FAIL")


def test_a_dataset_that_differs_in_case_is_found(api, datahub, integration, worker):
    api.record("SHOP.PUBLIC.ORDERS", checks={"id": "failed"})
    worker.drain()

    assert datahub.health(ORDERS) == "FAIL"


def test_a_badge_for_an_unknown_dataset_is_sent_and_moves_when_discovery_finds_the_real_one(
    api, datahub, datahub_integration, worker
):
    api.record(checks={"id": "failed"})
    worker.drain()
    found = api.asset()["catalogs"]["datahub"]
    assert (datahub.health(ORDERS), found["state"]) == ("FAIL", "unconfirmed")
    assert found["reason"].startswith("Not found")
    assert ORDERS in found["reason"]
    assert dataset_urn("SHOP.PUBLIC.ORDERS") in found["reason"]

    real = datahub.add_dataset("Shop.Public.Orders")
    worker.sync(api, datahub_integration)

    assert (datahub.health(ORDERS), datahub.health(real)) == (None, "FAIL")
    assert api.asset()["catalogs"]["datahub"]["reason"] is None


def test_an_asset_that_resolves_to_anothers_id_publishes_there_without_taking_the_link(
    api, datahub, integration, worker
):
    api.create("datasources", name="replica", type="PostgreSQL")
    api.record()
    worker.drain()
    api.record(datasource="replica", checks={"id": "failed"})
    worker.drain()

    assert datahub.health(ORDERS) == "FAIL"
    assert api.asset(datasource="warehouse")["external_urn"] == {"datahub": ORDERS}
    assert api.asset(datasource="replica")["external_urn"] == {}
    assert api.asset(datasource="replica")["catalogs"]["datahub"]["id"] == ORDERS


def test_a_failed_search_leaves_a_badge_where_it_is(api, datahub, integration, worker):
    api.create("datasources", name="replica", type="postgres")
    api.record()
    worker.drain()
    api.record("SHOP.PUBLIC.ORDERS", datasource="replica", checks={"id": "failed"})
    worker.drain()

    datahub.fail(200, route="graphql", body={"data": {"entities": None}, "errors": [{"message": "Search is down"}]})
    api.record("SHOP.PUBLIC.ORDERS", datasource="replica", checks={"id": "failed"})
    worker.drain()

    assert (datahub.health(ORDERS), api.integration(integration)["pending_deliveries"]) == ("FAIL", 0)


def test_only_a_successful_send_stamps_the_urn(api, datahub, integration, worker):
    datahub.fail(500, route="ingestProposal")
    api.record()
    worker.run_due()
    assert api.asset()["external_urn"] == {}

    worker.settle()
    assert api.asset()["external_urn"] == {"datahub": ORDERS}


def test_a_new_integration_gets_each_assets_standing(api, datahub, worker):
    api.record(validation="Volume", checks={"rows": "failed"})
    api.record(validation="Schema")
    api.create("catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token)
    worker.drain()

    assert [event["result"]["type"] for event in datahub.run_events(ORDERS)] == ["FAILURE"]


def test_pausing_keeps_waiting_work_and_resuming_sends_it_with_the_standing(api, datahub, integration, worker):
    path = f"catalog-integrations/{integration['id']}"
    api.record(run_id="before")
    api.change(path, enabled=False)
    api.record(checks={"id": "failed"}, run_id="meanwhile")
    worker.drain()
    assert datahub.requests == []
    assert (api.read(path)["state"], api.read(path)["pending_deliveries"]) == ("paused", 1)
    assert "paused" in api.asset()["catalogs"]["datahub"]["reason"]
    assert api.post(f"{path}/sync").status_code == 409

    api.change(path, enabled=True)
    worker.drain()

    assert [event["runId"] for event in datahub.run_events(ORDERS)] == ["before", "meanwhile"]
    assert datahub.health(ORDERS) == "FAIL"


def test_with_no_token_there_is_no_authorization_header(api, datahub, integration, worker):
    datahub.token = None
    api.change(f"catalog-integrations/{integration['id']}", auth_token=None)
    api.record()
    worker.drain()

    assert datahub.health(ORDERS) == "PASS"
    assert not any("Authorization" in request.headers for request in datahub.requests)


def test_text_arrives_as_it_was_and_a_tools_message_stays_in_the_hub(api, datahub, integration, worker):
    urn = datahub.add_dataset("shop.public.ventes (été, 注文)")
    check = {
        "rule_type": "in_set",
        "kwargs": {"set": ['📦"\\']},
        "status": "failed",
        "message": "row jane@x",
        "observed": "jane@x",
    }
    api.create("validation-results", **report("shop.public.ventes (été, 注文)", "Größe") | {"checks": [check]})
    worker.drain()

    [info] = datahub.assertions(urn).values()
    assert (info["description"], json.loads(info["customProperties"]["rules"])) == (
        "Größe: in_set",
        [["in_set", {"set": ['📦"\\']}]],
    )
    assert not any(b"jane@x" in request.body for request in datahub.requests)


def test_requests_and_queries_grow_with_batches_not_results(
    api, datahub, integration, worker, django_assert_max_num_queries
):
    with django_assert_max_num_queries(29):
        assert api.post("validation-results", [report(f"shop.public.t{n}") for n in range(200)]).status_code == 201
    with django_assert_max_num_queries(120):
        worker.drain()

    assert datahub.count() <= 8
    assert {delivery["status"] for delivery in api.deliveries(integration)} == {"delivered"}


@pytest.mark.parametrize("interruption", ["pause", "outage"])
def test_a_backlog_stops_at_the_slice_under_way_and_loses_nothing(
    api, datahub, integration, worker, monkeypatch, interruption
):
    path, names = f"catalog-integrations/{integration['id']}", [f"shop.public.t{n}" for n in range(24)]
    api.change(path, config={"mode": "ASYNC", "max_threads": 2})  # one round of six batches of four
    monkeypatch.setattr(badges, "BATCHES_IN_A_SLICE", 2)
    api.post("validation-results", [report(name, checks={"id": "failed"}) for name in names])
    publish, one_at_a_time = DataHub.publish, threading.Lock()

    def interrupt_and_publish(connector, updates):
        if interruption == "outage":
            raise Temporary("It is down.")
        with one_at_a_time:
            api.change(path, enabled=False)
        return publish(connector, updates)

    with monkeypatch.context() as patch:
        patch.setattr(DataHub, "publish", interrupt_and_publish)
        worker.run_due()
    assert Placement.objects.count() == 8

    api.change(path, enabled=True)
    worker.settle()
    assert [len(datahub.run_events(dataset_urn(name))) for name in names] == [1] * 24
