import pytest
from django.db import connection

from tests.standins.datahub import DataHubStandIn
from tests.standins.datahub.reads import dataset_urn


@pytest.fixture
def path(datahub_integration):
    return f"catalog-integrations/{datahub_integration['id']}"


def test_secrets_are_stored_sealed_and_never_shown(api, path):
    shown = api.change(path, secrets={"extra_headers": {"X-Key": "header-secret"}})

    assert (shown["has_auth_token"], shown["secrets_set"]) == (True, ["extra_headers"])
    with connection.cursor() as cursor:
        cursor.execute("SELECT t::text FROM public.catalog_integrations t")
        everything = f"{cursor.fetchall()} {shown} {api.list('catalog-integrations')}"
    assert "datahub-token" not in everything
    assert "header-secret" not in everything


def test_patch_keeps_what_it_omits_and_clears_on_null(api, path):
    api.change(path, config={"timeout_sec": 5, "warnings_fail": True}, secrets={"extra_headers": {"A": "1"}})

    kept = api.change(path, config={"timeout_sec": None})
    assert (kept["config"], kept["has_auth_token"], kept["secrets_set"]) == (
        {"warnings_fail": True},
        True,
        ["extra_headers"],
    )

    cleared = api.change(path, config=None, secrets=None)
    assert (cleared["config"], cleared["has_auth_token"], cleared["secrets_set"]) == ({}, True, [])
    assert api.change(path, auth_token=None)["has_auth_token"] is False


def test_what_a_get_showed_can_be_put_back(api, path):
    before = api.change(path, config={"timeout_sec": 5})

    assert api.request("PUT", path, before).json() == before


def test_curls_default_content_type_and_a_last_slash_work(api, path):
    reply = api.client.patch(f"{api.base}{path}/", '{"enabled": false}', "application/x-www-form-urlencoded")

    assert (reply.status_code, reply.json()["state"]) == (200, "paused")


def test_there_is_one_of_each_kind(api, datahub, path):
    assert api.post("catalog-integrations", {"kind": "datahub", "endpoint": datahub.url}).status_code == 409


@pytest.mark.parametrize(
    ("changes", "field", "says"),
    [
        ({"kind": "amundsen"}, "kind", "Known: "),
        ({"colour": None}, "colour", "Unknown field"),
        ({"config": {"timeout": 5}}, "config.timeout", "Unknown field"),
        ({"config": {"timeout_sec": 0}}, "config.timeout_sec", "greater than 0"),
        ({"config": []}, "config", "dictionary"),
        ({"config": {"ca_certificate": "hello"}}, "config.ca_certificate", "PEM"),
        ({"secrets": {"password": "x"}}, "secrets.password", "Unknown field"),
        ({"auth_token": "two\nlines"}, "auth_token", "line break"),
        ({"endpoint": None}, "endpoint", "GMS"),
        ({"endpoint": "ftp://127.0.0.1"}, "endpoint", "http"),
        ({"endpoint": "http://user:pw@127.0.0.1"}, "endpoint", "password"),
        ({"endpoint": "http://127.0.0.1:99999"}, "endpoint", "ort"),
        ({"endpoint": "http://127.0.0.2:8080"}, "endpoint", "DATASOURCE_NETWORK_ALLOWLIST"),
    ],
)
def test_bad_input_names_its_field(api, path, changes, field, says):
    reply = api.patch(path, changes)

    assert reply.status_code == 400
    assert says in reply.json()[field][0]


def test_an_address_that_is_no_longer_allowed_holds_the_queue_and_can_still_be_paused(
    api, datahub, path, warehouse, worker, settings
):
    settings.DATASOURCE_NETWORK_ALLOWLIST = ["globex=127.0.0.1"]
    api.record()
    worker.drain()

    assert (api.read(path)["state"], datahub.requests) == ("needs_attention", [])
    assert api.change(path, enabled=False)["state"] == "paused"


def test_a_connection_is_tested_with_the_stored_token_or_an_unsaved_one(api, path):
    assert api.post(f"{path}/test").json() == {"ok": True, "message": "Connected to DataHub v1.6.0 as hub."}

    tried = api.post(f"{path}/test", {"auth_token": "wrong-token"}).json()

    assert (tried["ok"], "rejected the token" in tried["message"]) == (False, True)
    assert api.post(f"{path}/test").json()["ok"]


def test_another_endpoint_is_another_catalog(api, datahub, path, warehouse, worker):
    datahub.add_dataset("SHOP.PUBLIC.ORDERS")
    api.record(checks={"id": "failed"})
    worker.drain()

    with DataHubStandIn() as new:
        new.add_dataset()
        api.change(path, endpoint=new.url)
        worker.drain()

        assert new.health(dataset_urn()) == "FAIL"


def test_only_admins_see_integrations(api, path):
    assert api.as_role("technical_admin").get(path).status_code == 200
    assert api.as_role("reporter").get(path).status_code == 403


def test_another_organization_sees_none_of_it(api, other_api, datahub, datahub_integration, path, warehouse, worker):
    datahub.add_dataset()
    api.record()
    run = worker.sync(api, datahub_integration)

    for listing in ("datasources", "assets", "validation-results", "catalog-integrations", "runs"):
        assert other_api.list(listing) == []
    for theirs in (path, f"{path}/deliveries", f"runs/{run['id']}", f"assets/{api.asset()['id']}"):
        assert other_api.get(theirs).status_code == 404
        assert other_api.client.get(api.base + theirs).status_code == 404
