"""The pages of integrations, runs and deliveries say what is so."""

import math
from datetime import timedelta
from importlib import import_module

from django.db import connection
from django.utils import timezone

from integrations.admin import work
from integrations.models import Delivery, Lane, SyncRun
from tests.standins.atlan import AtlanStandIn
from tests.standins.datahub import DataHubStandIn
from tests.standins.knowledge_catalog.access import key_file

PAGES = "integrations/catalogintegration/"


def test_the_add_page_tests_what_is_typed_and_saves_nothing(api, admin, admin_as, datahub, settings):
    page, typed = f"{PAGES}add/?kind=datahub", {"endpoint": datahub.url, "auth_token": datahub.token, "_test": "1"}
    assert 'success">Connected to DataHub' in admin.save(page, **typed)
    datahub.is_editor = True
    assert 'warning">Connected to DataHub' in admin.save(page, **typed)
    assert admin_as("reporter").client.post(admin.base + page, typed).status_code == 403

    settings.DATASOURCE_NETWORK_ALLOWLIST = []
    asked, refused = datahub.count(), admin.save(page, **typed)

    assert ("Nothing was tested. Endpoint:" in refused, "Type it again" in refused) == (True, False)
    assert (datahub.count(), api.list("catalog-integrations")) == (asked, [])


def test_only_an_untouched_form_is_a_test_of_the_stored_settings(api, admin, datahub, datahub_integration):
    page = f"{PAGES}{datahub_integration['id']}/change/"
    assert "HTTP 401" in admin.save(page, auth_token="mistyped", _test="1")
    assert api.integration(datahub_integration) == datahub_integration

    datahub.fail(401, times=math.inf)
    admin.save(page, _test="1")

    assert api.integration(datahub_integration)["state"] == "needs_attention"
    assert "Results are kept" in admin.page(page)


def test_a_test_sends_no_stored_secret_to_a_typed_address(admin, datahub_integration):
    page = f"{PAGES}{datahub_integration['id']}/change/"
    with DataHubStandIn(token="its-own") as other:
        assert "no stored secret to a new address" in admin.save(page, endpoint=other.url, _test="1")
        assert other.count() == 0
        assert "Connected" in admin.save(page, endpoint=other.url, auth_token="its-own", _test="1")


def test_waiting_work_says_why_it_waits(api, admin, warehouse, datahub, datahub_integration, worker):
    def run_page(**options):
        return f"integrations/syncrun/{api.read(api.start_sync(datahub_integration, **options))['id']}/change/"

    datahub.fail(503, times=math.inf)
    api.record()
    worker.drain()
    first, second = run_page(), run_page(dry_run=True)
    assert "The next try is" in admin.page("integrations/delivery/")
    assert "It is waiting for a worker" in admin.page(first)
    assert "started before it" in admin.page(second)

    long_ago = timezone.now() - timedelta(minutes=6)
    SyncRun.objects.update(created_at=long_ago)
    Lane.objects.update(not_before=long_ago, lease_until=long_ago)
    assert "Are the workers running?" in admin.page(first)

    admin.post(f"{PAGES}{datahub_integration['id']}/pause/")
    assert all("DataHub is paused. This goes on" in admin.page(page) for page in (first, "integrations/delivery/"))


def test_a_run_says_that_it_waits_for_publishing_or_for_the_links(api, admin, warehouse, datahub, datahub_integration):
    def run_page(direction):
        run = api.read(api.start_sync(datahub_integration, direction=direction))
        return admin.page(f"integrations/syncrun/{run['id']}/change/")

    api.record()
    Delivery.objects.update(due_at=timezone.now() - timedelta(seconds=10))
    assert "It gives way to the results that are being published" in run_page("verify")
    assert "It is waiting for a worker" in run_page("inbound")

    with DataHubStandIn(token=datahub.token) as other:
        api.change(f"catalog-integrations/{datahub_integration['id']}", endpoint=other.url)
        assert "until the links have been confirmed at the new endpoint" in run_page("inbound")


def test_a_badge_that_an_outage_holds_up_names_the_next_try(api, warehouse, datahub, datahub_integration, worker):
    def reason():
        return api.asset()["catalogs"]["datahub"]["reason"].replace("\N{NO-BREAK SPACE}", " ")

    datahub.fail(503, times=math.inf)
    api.record()
    assert reason() == "Waiting to be sent."

    worker.drain()
    Lane.objects.filter(direction="outbound").update(not_before=timezone.now() + timedelta(minutes=10, seconds=50))
    assert reason().endswith(". The next try is 10 minutes from now.")

    api.change(f"catalog-integrations/{datahub_integration['id']}", enabled=False)
    assert "next try" not in reason()


def test_a_failed_run_says_why_among_the_recent_runs(api, admin, warehouse, datahub, datahub_integration, worker):
    datahub.fail(503, times=math.inf)
    assert worker.sync(api, datahub_integration)["status"] == "failed"

    page = admin.page(f"{PAGES}{datahub_integration['id']}/change/")

    assert "HTTP 503" in page.partition("Recent runs")[2]


def test_a_dry_run_shows_its_changes_in_pages(api, admin, warehouse, datahub, datahub_integration, worker, monkeypatch):
    monkeypatch.setattr(work, "CHANGES_ON_A_PAGE", 2)
    names = [f"shop.public.table_{number}" for number in range(3)]
    for name in names:
        datahub.add_dataset(name)
    run = worker.sync(api, datahub_integration, dry_run=True)

    pages = [admin.page(f"integrations/syncrun/{run['id']}/change/?changes={number}") for number in (1, 2)]

    assert [[name for name in names if name in page] for page in pages] == [names[:2], names[2:]]


def test_resuming_and_replaying_pile_up_no_rows_and_count_right(api, admin, warehouse, worker):
    with AtlanStandIn() as atlan:
        integration = api.create("catalog-integrations", kind="atlan", endpoint=atlan.url, auth_token=atlan.token)
        assert "nothing to send again" in admin.post(f"{PAGES}{integration['id']}/replay/", scope="all")
        api.record()
        worker.drain()
        for button in ("pause", "resume") * 2:
            admin.post(f"{PAGES}{integration['id']}/{button}/")
            worker.drain()
            assert len(api.deliveries(integration, status="unmatched")) == 1
        api.record(name="shop.public.new")
        worker.drain()

    replayed = admin.post(f"{PAGES}{integration['id']}/replay/", scope="all")

    assert ("3 deliveries are queued" in replayed, len(api.deliveries(integration, status="pending"))) == (True, 3)


def test_knowledge_catalog_says_what_it_turns_on_and_when_it_last_synced(api, admin, datahub_integration, worker):
    typed = {"config__project_id": "acme-governance", "secrets__service_account_key": key_file()}
    assert "turns on follow_changes in the DataHub" in admin.save(f"{PAGES}add/?kind=knowledge_catalog", **typed)
    [integration] = api.list("catalog-integrations", kind="knowledge_catalog")
    api.change(f"catalog-integrations/{datahub_integration['id']}", enabled=False)

    run = worker.sync(api, integration)  # It has no table to export, so it sends nothing.

    assert api.integration(integration)["last_synced_at"] == run["finished_at"]
    assert "The hub has no table that this integration" in admin.page(f"integrations/syncrun/{run['id']}/change/")


def test_the_upgrade_dates_knowledge_catalogs_last_sync_by_its_last_real_export(api, datahub_integration):
    settings = {"config": {"project_id": "acme-governance"}, "secrets": {"service_account_key": key_file()}}
    google = api.create("catalog-integrations", kind="knowledge_catalog", **settings)
    for day, integration, status, dry_run in (
        (1, google, "succeeded", False),
        (2, google, "succeeded", False),
        (3, google, "succeeded", True),
        (4, google, "failed", False),
        (5, datahub_integration, "succeeded", False),
    ):
        ended = {"status": status, "finished_at": f"2026-01-0{day}T00:00:00Z"}
        SyncRun.objects.create(integration_id=integration["id"], direction="outbound", dry_run=dry_run, **ended)
    migration = import_module("integrations.migrations.0003_verifying_and_probes").Migration
    [backfill] = (each.sql for each in migration.operations if "last_synced_at" in getattr(each, "sql", ""))

    with connection.cursor() as cursor:
        cursor.execute(backfill)

    dates = [api.integration(each)["last_synced_at"] for each in (google, datahub_integration)]
    assert dates == ["2026-01-02T00:00:00Z", None]
