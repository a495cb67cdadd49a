"""Nothing old may have the last word, and no missing badge may go without a reason."""

import math

import pytest
from django.utils import timezone

from integrations import tasks
from integrations.connectors import connectors
from integrations.models import Lane
from tenants.schemas import enter_organization
from tests.support.api import report
from tests.support.catalogs import ORDERS, catalog_of

FAILING = {"id": "failed"}


@pytest.fixture
def connected(api, request):
    with catalog_of(request.param) as catalog:
        for name in ("warehouse", "replica"):
            api.create("datasources", name=name, type="postgres", config=catalog.datasource_config)
        catalog.add_table()
        yield catalog, catalog.connect(api)


def on(kind):
    return pytest.mark.parametrize("connected", [kind], indirect=True)


@on("atlan")
@pytest.mark.parametrize("had_a_table", [True, False])
def test_a_table_that_appears_gets_the_failures_of_all_its_assets(api, connected, worker, had_a_table):
    catalog, _ = connected
    if not had_a_table:
        catalog.standin.archive(catalog.guids[ORDERS])
    api.record()
    worker.settle()
    api.record(datasource="replica", checks=FAILING)
    worker.settle()

    del catalog.standin.entities[catalog.guids[ORDERS]]
    catalog.add_table()
    api.record()
    worker.settle()

    assert catalog.status() == "failed"


@on("atlan")
def test_a_table_that_is_made_again_keeps_an_asset_that_differs_in_case(api, connected, worker):
    catalog, integration = connected
    api.record(checks=FAILING)
    worker.sync(api, integration)

    del catalog.standin.entities[catalog.guids[ORDERS]]
    catalog.add_table()
    worker.sync(api, integration)

    assert ([each["name"] for each in api.list("assets")], catalog.status()) == ([ORDERS], "failed")


@on("atlan")
def test_a_worker_that_lost_its_lease_does_not_have_the_last_word(api, connected, worker, monkeypatch):
    catalog, integration = connected
    api.record()
    worker.settle()
    connector_class = connectors()[catalog.kind]

    def stall_then_publish(connector, updates):
        monkeypatch.undo()
        Lane.objects.update(lease_until=timezone.now(), lease_token=None)
        api.record(checks=FAILING)
        tasks.emit_to_catalog(integration["id"])
        assert catalog.status() == "failed"
        enter_organization(api.organization)
        outcomes = connector.publish(updates)
        shown.append(catalog.status())
        return outcomes

    shown = []
    monkeypatch.setattr(connector_class, "publish", stall_then_publish)
    api.record()
    worker.settle()

    assert [*shown, catalog.status()] == ["passed", "failed"]


@on("atlan")
@pytest.mark.parametrize(("retried_first", "lands_after_a_reading"), [(False, False), (False, True), (True, False)])
def test_a_pass_that_timed_out_and_lands_late_does_not_have_the_last_word(
    api, connected, worker, monkeypatch, retried_first, lands_after_a_reading
):
    catalog, integration = connected
    api.record(checks=FAILING)
    worker.settle()
    respond, held = catalog.standin.respond, []

    def keep_the_write_for_later(request):
        held.extend([request] if "entity/bulk" in request.target else [])
        return respond(request)

    with monkeypatch.context() as patch:
        patch.setattr(catalog.standin, "respond", keep_the_write_for_later)
        catalog.standin.fail(504, route="entity/bulk")
        api.record()
        worker.drain()
    Lane.objects.update(not_before=timezone.now())
    if retried_first:
        worker.drain()
        assert (catalog.status(), api.integration(integration)["pending_deliveries"]) == ("passed", 0)
    api.record(checks=FAILING)
    worker.drain()
    assert (catalog.status(), api.asset()["catalogs"]["atlan"]["reason"]) == ("failed", None)
    if lands_after_a_reading:
        worker.let_the_index_catch_up()
        worker.settle()
        assert api.asset()["catalogs"]["atlan"]["verified_at"]
    respond(held[0])
    assert catalog.status() == "passed"

    worker.let_the_index_catch_up(minutes=5 if lands_after_a_reading else 1)
    worker.settle()
    assert (catalog.status(), api.integration(integration)["pending_deliveries"]) == ("failed", 0)


@on("alation")
def test_a_retraction_waits_for_the_job_that_is_under_way(api, connected, worker):
    catalog, _ = connected
    asset = api.record()["asset"]
    worker.drain()
    assert catalog.status() is None  # its job has not ended

    api.delete(f"assets/{asset['id']}")
    worker.settle()
    catalog.standin.finish_jobs()

    assert catalog.status() is None


@on("atlan")
def test_one_table_that_may_not_be_looked_up_holds_back_no_other(api, connected, worker):
    catalog, integration = connected
    catalog.standin.fail(403, times=math.inf, route="indexsearch", containing="closed")
    api.post("validation-results", [report("shop.public.closed"), report(checks=FAILING)])
    worker.settle(rounds=3)

    assert (catalog.status(), api.integration(integration)["state"]) == ("failed", "ok")
    assert [each["asset"]["name"] for each in api.deliveries(integration, status="failed")] == ["shop.public.closed"]


@on("alation")
def test_a_value_that_missed_its_linked_table_has_a_reason(api, connected, worker, monkeypatch):
    catalog, integration = connected
    api.record()
    worker.settle()
    missed = {"created_object_attribution": {"failure_count": 1, "failure_sample": [f"7.{ORDERS}"]}}
    monkeypatch.setattr(catalog.standin, "_write_health", lambda *_: missed)
    api.record(checks=FAILING)
    worker.settle()

    assert (catalog.status(), api.deliveries(integration)[0]["status"]) == ("passed", "unmatched")
    assert "found no table" in (api.asset()["catalogs"]["alation"]["reason"] or "")


@on("alation")
def test_correcting_the_data_sources_id_takes_the_badge_off_the_wrong_table(api, connected, worker):
    catalog, _ = connected
    api.record()
    worker.settle()
    [warehouse] = (each for each in api.list("datasources") if each["name"] == "warehouse")

    api.change(f"datasources/{warehouse['id']}", config={"alation_ds_id": 8})
    worker.settle()

    assert catalog.status() is None
