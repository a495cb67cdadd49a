from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from catalog_hub.operations import retention
from integrations.gate.models import GateLog
from integrations.models import Delivery, RunLog, SyncRun
from tests.support.api import ago

LONG_AGO = timezone.now() - timedelta(days=31)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)


def run_ids(api):
    return {result["run_id"] for result in api.list("validation-results")}


def test_old_finished_deliveries_go_and_waiting_work_stays(api, warehouse, datahub_integration, worker):
    for _ in range(5):
        api.record()
    worker.drain()
    Delivery.objects.update(finished_at=LONG_AGO, created_at=LONG_AGO)
    recent = api.record()
    worker.drain()
    waiting = api.record()
    Delivery.objects.filter(status="pending").update(created_at=LONG_AGO)

    assert retention.remove_expired()["deliveries"] == 5
    assert [each["result"] for each in api.deliveries(datahub_integration)] == [waiting["id"], recent["id"]]
    assert len(api.list("validation-results")) == 7


@pytest.mark.parametrize("status", ["failed", "unmatched"])
def test_an_assets_last_undelivered_result_can_still_be_replayed(api, warehouse, datahub_integration, status):
    api.record()
    last = api.record()
    Delivery.objects.update(status=status, finished_at=LONG_AGO)

    retention.remove_expired()

    assert [each["result"] for each in api.deliveries(datahub_integration)] == [last["id"]]


def test_old_runs_go_but_for_the_last_twenty(datahub_integration):
    of = {"integration_id": datahub_integration["id"], "direction": "inbound"}
    stuck = SyncRun.objects.create(**of, created_at=LONG_AGO)
    runs = SyncRun.objects.bulk_create(SyncRun(**of, finished_at=LONG_AGO) for _ in range(25))
    RunLog.objects.create(run=runs[0], section="activity", text="Gone with its run.")

    assert retention.remove_expired()["runs"] == 5
    assert set(SyncRun.objects.all()) == {stuck, *runs[5:]}


def test_old_checks_go(api, warehouse):
    asked = {"catalog": "hub", "datasets": [{"datasource": "warehouse", "table": "orders"}]}
    old, recent = (api.post("catalog-checks", asked).json()["id"] for _ in range(2))
    GateLog.objects.filter(id=old).update(created_at=LONG_AGO)

    assert retention.remove_expired()["checks"] == 1
    assert [each["id"] for each in api.list("catalog-checks")] == [recent]


def test_expired_sessions_go(api):
    api.signed_in("viewer")
    Session.objects.update(expire_date=LONG_AGO)
    current = api.signed_in()

    assert retention.remove_expired()["sessions"] == 1
    assert current.get("/o/acme/admin/").status_code == 200


def test_old_results_go_only_if_asked_and_never_those_that_the_standing_shows(api, warehouse, settings):
    for day in range(5):
        api.record(run_id=f"replaced-{day}", finished_at=ago(days=200 + day))
    api.record(run_id="still failing", finished_at=ago(days=150), checks={"id": "failed", "sum": "passed"})
    api.record(run_id="overtaken", finished_at=ago(days=140), checks={"sum": "passed"}, partial=True)
    api.record(run_id="partial", finished_at=ago(days=130), checks={"sum": "passed"}, partial=True)
    api.record(run_id="newest, retired", finished_at=ago(days=100), validation="Old")
    api.record("shop.public.items", run_id="recent, replaced", finished_at=ago(days=2))
    api.record("shop.public.items", run_id="recent", finished_at=ago(days=1))
    validations = f"assets/{api.asset()['id']}/validations"
    [old] = [each for each in api.list(validations) if each["name"] == "Old"]
    assert api.delete(f"{validations}/{old['id']}").status_code == 204
    standing = api.list(validations)
    assert retention.remove_expired()["results"] == 0

    settings.CATALOG_HUB_KEEP_RESULTS_DAYS = 90
    retention.remove_expired()

    assert run_ids(api) == {"still failing", "partial", "newest, retired", "recent, replaced", "recent"}
    assert (api.list(validations), api.asset()["status"]) == (standing, "failed")


def test_an_old_result_stays_until_it_is_delivered(api, warehouse, datahub_integration, worker, settings):
    settings.CATALOG_HUB_KEEP_RESULTS_DAYS = 90
    api.record(run_id="backfilled", finished_at=ago(days=200))
    api.record(run_id="today")
    retention.remove_expired()
    assert run_ids(api) == {"backfilled", "today"}

    worker.drain()
    retention.remove_expired()
    assert run_ids(api) == {"today"}
