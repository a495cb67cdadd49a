"""What a release stored opens whole today: each kept backup is restored, migrated, read back and worked off."""

import io
import json
import re

import psycopg
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from django.core.management import call_command
from django.db import connections
from django.test import Client
from psycopg.conninfo import make_conninfo

from catalog_hub.operations.backups import restore
from tenants.models import Organization
from tests.standins.datahub.reads import dataset_urn
from tests.support.api import Api
from tests.support.result_files import Dbt, soda_check, soda_scan, standing_of, store, upload
from tests.upgrade import scene
from tests.upgrade.scene import CUSTOMERS, EVENTS, ORDERS, RETURNS

DATABASE = "upgraded"


class RestoredApi(Api):
    """An organization's API, called with the token that the release gave out."""

    def __init__(self, slug, token):
        self.organization, self.token = Organization.objects.get(slug=slug), token
        self.base = f"/api/v1/organizations/{self.organization.id}/"
        self.client = Client(headers={"Authorization": f"Bearer {token}"})


def use_database(name):
    connections.close_all()
    connections.settings["default"]["NAME"] = name


@pytest.fixture(params=sorted(folder.name for folder in scene.BACKUPS.iterdir()))
def expected(request, postgres, database, settings, monkeypatch):
    """Restore and migrate one backup, in a database of its own, and return what the release showed."""
    folder, usual = scene.BACKUPS / request.param, connections.settings["default"]["NAME"]
    with psycopg.connect(postgres.url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {DATABASE}")
        try:
            monkeypatch.setenv("DATABASE_URL", make_conninfo(postgres.url, dbname=DATABASE))
            restore(settings.CATALOG_HUB_HOME, folder)
            use_database(DATABASE)
            call_command("prepare", stdout=io.StringIO())
            yield json.loads((folder / "expected.json").read_text())
        finally:
            use_database(usual)
            server.execute(f"DROP DATABASE {DATABASE} WITH (FORCE)")


def restricted_to(expected, shown):
    """Drop from `shown` the fields that were added since `expected` was read."""
    if isinstance(expected, dict) and isinstance(shown, dict):
        return {name: restricted_to(expected[name], shown[name]) for name in expected.keys() & shown.keys()}
    if isinstance(expected, list) and isinstance(shown, list) and len(expected) == len(shown):
        return [restricted_to(*pair) for pair in zip(expected, shown, strict=True)]
    return shown


def timeless(shown):
    """Blank what depends on today's date: a token's expiry warning, an invitation's signed time and the next try."""
    shown = json.loads(re.sub(r" The next try is [^.]+\.", "", json.dumps(shown)))
    dated = {"catalog-integrations": "warnings", "members": "invitation_url"}
    return shown | {path: [each | {field: None} for each in shown[path]] for path, field in dated.items()}


def test_everything_reads_back_and_every_secret_opens(expected):
    assert sorted(expected) == ["acme", "globex"]
    for slug, before in expected.items():
        api = RestoredApi(slug, before["token"])
        shown = restricted_to(before["shown"], scene.everything_shown(api))
        assert timeless(shown) == timeless(before["shown"])
        assert scene.digest(scene.secrets_of(api.organization)) == before["secrets"]

    acme = RestoredApi("acme", expected["acme"]["token"])
    assert [upload(acme, *files).status_code for files in scene.result_files()] == [200] * 4
    globex = RestoredApi("globex", expected["globex"]["token"])
    verdict = globex.post("catalog-checks", {"datasets": [f"warehouse:{ORDERS}"]}).json()
    assert "Nightly" in str(verdict["datasets"][0]["findings"])


def test_stored_checks_follow_todays_rules(expected):
    api = RestoredApi("acme", expected["acme"]["token"])

    store(api, soda_scan(soda_check("duplicate_count(sku) = 0", table="stock"), hour=1))
    assert standing_of(api, "stock") == {
        "Soda Core CLI checks.yml": {"row_count > 0": "failed", "duplicate_count(sku) = 0": "passed"}
    }
    reply = store(api, soda_scan(soda_check(table="stock"), hour=2))
    assert (api.asset("stock")["status"], reply["warnings"]) == ("passed", [])

    api.record(RETURNS, "Volume", checks={"rows": "failed"}, finished_at="2026-01-01T00:00:00Z", connection="eu")
    api.record(RETURNS, checks={"id": "passed"})
    assert api.asset(RETURNS)["status"] == "passed"

    branch, renamed = Dbt(schema="ci_pr_7"), Dbt()
    assert "--env DEV" in str(upload(api, *branch.build({branch.model("payments"): "success"}, hour=1)).json())
    store(api, *renamed.build({renamed.model(name): "success" for name in ("charges", "refunds")}, hour=1))
    payments = api.asset("shop.analytics.payments")
    assert (payments["abandoned"], payments["status"]) == (True, "unknown")


def test_waiting_work_reaches_every_catalog(expected, worker, settings, monkeypatch):
    from tests.standins.knowledge_catalog import access
    from tests.support.google_console import Console

    api = RestoredApi("acme", expected["acme"]["token"])
    key = json.loads(scene.secrets_of(api.organization)["knowledge_catalog"]["service_account_key"])
    monkeypatch.setattr(access, "_private_key", lambda _: load_pem_private_key(key["private_key"].encode(), None))

    with scene.catalogs(monkeypatch, settings) as (catalogs, google):
        datahub = catalogs["datahub"].standin
        datahub.add_dataset(EVENTS, "bigquery", columns={"id": {"tags": ["Platinum"]}}, domain="Sales")
        worker.settle(rounds=30)

        assert {kind: each.status(ORDERS) for kind, each in catalogs.items()} == dict.fromkeys(catalogs, "failed")
        assert {kind: each.status(CUSTOMERS) for kind, each in catalogs.items()} == dict.fromkeys(catalogs)
        assert [profile["rowCount"] for profile in datahub.profiles(dataset_urn(ORDERS))] == [120]
        assert "Platinum" in str(Console(google).tags(EVENTS))

    integrations = api.list("catalog-integrations")
    assert {(each["state"], each["pending_deliveries"]) for each in integrations} == {("ok", 0)}
    retractions = [each for integration in integrations for each in api.deliveries(integration, kind="retract")]
    assert [each["status"] for each in retractions] == ["delivered"] * len(catalogs)
    assert {run["status"] for run in api.list("runs")} == {"succeeded"}
    assert api.asset(RETURNS)["status"] == "warned"
