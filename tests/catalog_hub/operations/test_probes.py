import math

import pytest
from django.db import connection
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

ANY_HOST = {"Host": "hub-7d9f.pods.invalid:8000"}


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/readyz/"])
def test_a_probe_may_send_any_host_in_plain_http(api, settings, path):
    settings.SECURE_SSL_REDIRECT = True
    assert Client().get(path, headers=ANY_HOST).json() == {"ok": True}


def test_an_unknown_host_name_is_told_which_variable_to_set(client):
    reply = client.get("/admin/login/", headers={"Host": "hub.internal"})

    assert reply.status_code == 400
    assert "CATALOG_HUB_PUBLIC_URL" in reply.json()["detail"]


def test_other_pages_still_check_the_host(client):
    assert client.get("/admin/login/", headers=ANY_HOST).status_code == 400


def test_without_its_database_the_hub_is_alive_and_not_ready(database, client, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        connection.close()
        patch.setitem(connection.settings_dict, "HOST", str(tmp_path))
        alive, ready = client.get("/healthz"), client.get("/readyz")

    assert (alive.status_code, ready.status_code) == (200, 503)
    assert ready.json()["reason"] == "The database does not answer."


def test_with_the_wrong_master_key_it_is_not_ready(api, client, settings):
    settings.CATALOG_HUB_MASTER_KEY = "another key"
    assert "master key" in client.get("/readyz").json()["reason"]


def test_with_a_migration_to_do_it_is_not_ready(database, client, monkeypatch):
    monkeypatch.setattr("catalog_hub.operations.migrating._known_migrations", lambda: {("tenants", "0002_later")})
    assert "manage prepare" in client.get("/readyz").json()["reason"]


@pytest.mark.parametrize(("token", "sent"), [("", "Bearer "), ("right", "Bearer wröng"), ("right", "")])
def test_metrics_need_their_token(client, settings, token, sent):
    settings.CATALOG_HUB_METRICS_TOKEN = token
    assert client.get("/metrics", headers={"Authorization": sent}).status_code == 401


def test_metrics_tell_the_backlog_outcomes_and_runs(
    api, warehouse, datahub, datahub_integration, worker, client, settings
):
    settings.CATALOG_HUB_METRICS_TOKEN = "right"
    worker.sync(api, datahub_integration)
    api.record()
    worker.drain()
    datahub.fail(503, times=math.inf)
    api.record()
    api.record()
    worker.drain()

    text = client.get("/metrics", headers={"Authorization": "Bearer right", **ANY_HOST}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def value(name, **labels):
        wanted = {"organization": "acme", "kind": "datahub", **labels}
        [found] = [each.value for each in samples if (each.name, each.labels) == (f"catalog_hub_{name}", wanted)]
        return found

    assert value("pending_deliveries") == 2
    assert value("oldest_pending_delivery_age_seconds") > 0
    assert value("deliveries_total", status="delivered") == 1
    assert (value("integration_state", state="retrying"), value("integration_state", state="ok")) == (1, 0)
    assert value("last_run_status", direction="inbound", status="succeeded") == 1
    assert value("last_run_duration_seconds", direction="inbound") > 0
