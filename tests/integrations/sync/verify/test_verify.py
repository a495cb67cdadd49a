"""The engine's part in reading badges back, on DataHub. Each catalog's part is in `connectors/test_verifying.py`."""

import math
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from integrations import tasks
from integrations.connectors import connectors
from integrations.models import CatalogIntegration, Delivery, Lane, Placement, SyncRun
from tenants.schemas import enter_organization
from tests.standins.datahub.reads import dataset_urn
from tests.support.api import ago, report
from tests.support.catalogs import ORDERS, catalog_of

FAILING, PASSING = {"id": "passed", "email": "failed"}, {"id": "passed", "email": "passed"}
both_layouts = pytest.mark.parametrize("layout", ["asset", "check"])


@pytest.fixture
def catalog():
    with catalog_of("datahub") as catalog:
        catalog.add_table()
        yield catalog


@pytest.fixture
def integration(api, warehouse, catalog):
    return catalog.connect(api)


@pytest.fixture
def path(integration):
    return f"catalog-integrations/{integration['id']}"


@pytest.fixture
def failing(api, integration, worker):
    """An asset whose failure has been published."""
    asset = api.record(checks=FAILING, finished_at=ago(hours=1))["asset"]
    worker.settle()
    return asset


def badge(api):
    return api.asset()["catalogs"]["datahub"]


def readings(catalog):
    return sum("batchGet" in request.target for request in catalog.standin.requests)


def a_minute_passes(worker):
    worker.let_the_index_catch_up()
    worker.settle()


def test_a_repair_is_an_event_and_is_read_back_in_its_turn(api, catalog, integration, path, failing, worker):
    catalog.forge_pass()
    worker.let_the_index_catch_up()

    reply = api.post(f"{path}/verify")
    worker.settle()

    assert (reply.status_code, reply.json()["direction"]) == (202, "verify")
    said = "The badge had drifted: the result was SUCCESS instead of FAILURE."
    [change] = api.read(f"{path}/runs/{reply.json()['id']}/changes")["changes"]
    assert (change["name"], change["details"]) == (ORDERS, [said])
    event = api.list(f"assets/{failing['id']}/events")[0]
    assert (event["type"], event["status"], event["actor"]) == ("badge_repaired", "failed", "Catalog Hub")
    assert event["message"] == f"Repaired in DataHub. {said}"
    assert (api.read(path)["badges"], badge(api)["verified_at"]) == (
        {"total": 1, "verified": 0, "repaired": 1, "contested": 0},
        None,
    )

    a_minute_passes(worker)
    assert (api.read(path)["badges"]["verified"], bool(badge(api)["verified_at"])) == (1, True)
    overview = api.signed_in().get(api.organization.admin_path)
    assert "1 of 1 badge verified, 1 repaired" in overview.text


def test_a_hundred_badges_take_one_request(api, catalog, integration, worker, django_assert_max_num_queries):
    api.post("validation-results", [report(f"shop.public.t{n}", checks=FAILING) for n in range(150)])
    worker.settle()
    worker.let_the_index_catch_up()
    run = api.start_sync(integration, direction="verify")

    with django_assert_max_num_queries(110):
        worker.drain()

    assert (api.read(run)["counts"]["unchanged"], readings(catalog)) == (150, 2)


def test_a_badge_that_was_just_written_is_judged_a_minute_later(api, catalog, integration, failing, worker):
    catalog.delete_badge()

    run = worker.sync(api, integration, direction="verify")

    assert (run["counts"]["seen"], run["counts"]["skipped"], readings(catalog)) == (0, 1, 0)
    a_minute_passes(worker)
    assert catalog.status() == "failed"


@pytest.mark.parametrize("is_sent", [False, True])
def test_a_result_that_arrives_during_the_reading_is_no_drift(api, integration, failing, worker, monkeypatch, is_sent):
    def read_after_a_result(connector, updates):
        monkeypatch.undo()
        api.record(checks=PASSING)
        if is_sent:
            tasks.emit_to_catalog(integration["id"])
        enter_organization(api.organization)
        return connector.read_badges(updates)

    monkeypatch.setattr(connectors()["datahub"], "read_badges", read_after_a_result)
    run = worker.verify(api, integration)

    assert (run["counts"]["updated"], run["counts"]["skipped"]) == (0, 1)


def test_a_badge_whose_write_was_refused_waits_for_its_replay(api, catalog, integration, failing, worker):
    catalog.refuse_writes_to(ORDERS)
    api.record(checks=PASSING)
    worker.settle()
    assert badge(api)["reason"].startswith("Refused")

    run = worker.verify(api, integration)

    assert (run["counts"]["updated"], run["counts"]["skipped"]) == (0, 1)


@both_layouts
def test_a_forged_run_in_the_future_hides_no_later_result(api, catalog, integration, path, worker, layout):
    api.change(path, config={"assertions": layout})
    api.record(checks=PASSING, finished_at=ago(hours=2))
    worker.settle()
    catalog.forge_pass(ahead_ms=10**9)
    assert worker.verify(api, integration)["counts"]["updated"] == 0

    for checks, status in ((FAILING, "failed"), (PASSING, "passed"), (FAILING, "failed")):
        api.record(checks=checks)
        worker.settle()
        assert catalog.status() == status
    assert worker.verify(api, integration)["counts"]["updated"] == 0


@both_layouts
def test_a_restored_backup_is_brought_up_to_date(api, catalog, integration, path, worker, layout):
    api.change(path, config={"assertions": layout})
    api.record(checks=FAILING, finished_at=ago(hours=2))
    worker.settle()
    _, backup = catalog.contents()
    api.record(checks=FAILING, run_id="newer")
    worker.settle()
    catalog.standin.timeseries.update(backup)

    assert worker.verify(api, integration)["counts"]["updated"] == 1
    assert catalog.standin.run_events(dataset_urn(ORDERS))[-1]["runId"] == "newer"


def test_a_badge_that_comes_back_is_taken_back_again(api, catalog, integration, failing, worker):
    aspects, timeseries = catalog.contents()
    api.delete(f"assets/{failing['id']}/validations/Nightly")
    assert "may still show the old badge" in badge(api)["reason"]
    worker.settle()
    assert badge(api)["reason"] == "No check counts any more, so the badge was taken back."
    catalog.standin.aspects.update(aspects)
    catalog.standin.timeseries.update(timeseries)

    assert worker.verify(api, integration)["counts"]["updated"] == 1
    assert (catalog.status(), api.integration(integration)["badges"]["total"]) == (None, 0)


def test_another_organizations_assertion_is_left_alone(api, other_api, catalog, integration, worker):
    other_api.create("datasources", name="warehouse", type="postgres")
    catalog.connect(other_api)
    for each, checks in ((api, FAILING), (other_api, PASSING)):
        each.create("assets", datasource="warehouse", name=ORDERS, legacy_suite_id="7")
        each.record(checks=checks)
        worker.settle()
    theirs = catalog.contents()

    run = worker.verify(api, integration)

    assert (run["status"], catalog.contents()) == ("partial", theirs)
    assert "Another organization" in badge(api)["reason"]


def test_a_badge_that_keeps_drifting_is_reported_and_not_fought_over(api, catalog, integration, path, failing, worker):
    for _ in range(3):
        catalog.forge_pass()
        assert worker.verify(api, integration)["counts"]["updated"] == 1
        a_minute_passes(worker)
    catalog.forge_pass()

    run = worker.verify(api, integration)

    assert (run["status"], run["counts"]["updated"], catalog.status()) == ("partial", 0, "passed")
    assert badge(api)["reason"].startswith("Something keeps changing it in DataHub")
    assert api.read(path)["badges"]["contested"] == 1
    assert f"keeps changing the badge of {ORDERS}" in api.read(path)["warnings"][0]

    api.change(path, enabled=True)
    worker.settle()
    assert (catalog.status(), api.read(path)["warnings"]) == ("failed", [])


def test_repairs_of_long_ago_do_not_count(api, catalog, integration, failing, worker):
    Placement.objects.update(repairs=3, repaired_at=timezone.now() - timedelta(days=8))
    catalog.forge_pass()

    worker.verify(api, integration)

    assert catalog.status() == "failed"


@pytest.mark.parametrize(
    ("config", "read_back"),
    [({}, False), ({"mode": "ASYNC_BATCH"}, True), ({"mode": "ASYNC_BATCH", "verify_badges": False}, False)],
)
def test_a_write_that_the_catalog_only_queued_is_read_back(api, catalog, integration, path, worker, config, read_back):
    api.change(path, config=config)
    api.record(checks=FAILING)
    worker.settle()
    catalog.delete_badge()  # It is as if DataHub had refused the write after queueing it.

    a_minute_passes(worker)

    assert (catalog.status(), readings(catalog)) == (("failed", 1) if read_back else (None, 0))
    assert not api.list(f"{path}/runs")


def test_reading_gives_way_to_a_backlog_but_not_to_an_outage(api, catalog, integration, failing, worker):
    worker.let_the_index_catch_up()
    api.record("shop.public.carts")
    Delivery.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    run = api.start_sync(integration, direction="verify")

    tasks.verify_badges(integration["id"])
    assert api.read(run)["status"] == "queued"

    catalog.standin.fail(503, times=math.inf, route=catalog.write_route)
    worker.settle(rounds=2)
    assert (api.read(run)["status"], api.read(run)["counts"]["seen"]) == ("succeeded", 1)


def test_a_failure_to_read_holds_up_no_result(api, catalog, integration, failing, worker):
    catalog.standin.fail(503, times=math.inf, route="batchGet")
    assert worker.verify(api, integration)["status"] == "failed"
    Lane.objects.filter(direction="verify").update(not_before=timezone.now() + timedelta(hours=1))

    api.record(checks=PASSING)
    worker.drain()

    assert catalog.status() == "passed"


def test_a_run_does_not_wait_for_ever_for_its_repairs(api, catalog, integration, failing, worker):
    catalog.delete_badge()
    catalog.standin.fail(503, times=math.inf, route=catalog.write_route)
    worker.let_the_index_catch_up()
    run = api.start_sync(integration, direction="verify")
    worker.settle(rounds=2)
    assert api.read(run)["status"] == "running"

    SyncRun.objects.update(cursor=ago(seconds=1))
    worker.settle(rounds=1)

    assert (api.read(run)["status"], api.read(run)["error"]) == (
        "partial",
        "Not all repairs have been sent yet. 1 stay in the queue.",
    )
    assert [event["type"] for event in api.list(f"assets/{failing['id']}/events")] == ["status_changed"]


@pytest.mark.parametrize(("verify_badges", "runs"), [(True, [0, 1, 1, 2]), (False, [0, 0, 0, 0])])
def test_a_run_is_queued_once_a_day(api, integration, path, worker, verify_badges, runs):
    api.change(path, config={"verify_badges": verify_badges})
    counted = []
    for days in (0, 1, 0, 1):
        for model in (CatalogIntegration, SyncRun):
            model.objects.update(created_at=F("created_at") - timedelta(days=days))
        tasks.start_hourly_runs()
        worker.settle()
        counted.append(len(api.list(f"{path}/runs", direction="verify")))

    assert counted == runs


def test_a_badge_that_cannot_be_taken_back_keeps_its_integration(api, catalog, path, failing, worker):
    catalog.standin.fail(413, times=math.inf, route="action=delete", body={"message": "No."})
    api.delete(f"{path}?retract_badges=true")
    worker.settle(rounds=2)

    assert api.read(path)["state"] == "needs_attention"
    assert "1 of its badges could not be taken back" in api.read(path)["last_error"]

    catalog.standin.recover()
    api.post(f"{path}/replay")
    worker.settle()
    assert (catalog.status(), api.get(path).status_code) == (None, 404)
