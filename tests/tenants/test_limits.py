"""What exceeds a limit is refused early, with a message that names the limit."""

import gzip
import json
from base64 import urlsafe_b64encode
from io import BytesIO

import pydantic
import pytest
from django.test import Client

from integrations.api.asset_bulk import BulkAction
from integrations.connectors.collibra.settings import CollibraSettings
from integrations.gate.inputs import CatalogCheck
from tenants.admission import admitted
from tenants.assets.editing import AssetInput
from tenants.quality.profiles import ProfileReport
from tenants.quality.reports import Report
from tests.support.api import report
from tests.support.result_files import as_bytes, expectation, gx_validation, upload, uploads

ORDERS = {"datasource": "warehouse", "name": "orders"}
MEGABYTE = 1024 * 1024


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (AssetInput, ORDERS | {"tags": [0] * 500}),
        (AssetInput, ORDERS | {"columns": [{"name": "id", "tags": [0] * 500}] * 500}),
        (AssetInput, ORDERS | {"external_urn": dict.fromkeys(map(str, range(1001)))}),
        (AssetInput, dict.fromkeys(map(str, range(1001)))),
        (Report, report() | {"checks": [0] * 500}),
        (Report, report(retired=[0] * 500)),
        (ProfileReport, {"asset": ORDERS, "columns": [0] * 500}),
        (BulkAction, {"action": "delete", "ids": [0] * 500}),
        (CatalogCheck, {"datasets": [0] * 500}),
        (CollibraSettings, {"scope": [0] * 500}),
    ],
)
def test_many_bad_items_make_one_error(model, data):
    with pytest.raises(pydantic.ValidationError) as raised:
        model.model_validate(data)
    assert raised.value.error_count() == 1


@pytest.mark.usefixtures("warehouse")
def test_each_list_and_text_has_a_limit(api):
    for field, value, limit in [
        ("tags", ["gold"] * 1001, "1000 items"),
        ("columns", [{"name": "id"}] * 20_001, "20000 items"),
        ("columns", [{"name": f"c{number}", "tags": ["key"] * 1000} for number in range(51)], "50,000 tags"),
        ("description", "x" * 1_000_001, "1000000 characters"),
        ("config", {"notes": "x" * 100_000}, "100,000 characters"),
    ]:
        assert limit in api.post("assets", ORDERS | {field: value}).json()[field][0]
    integration = {"kind": "atlan", "config": {"connections": [0] * 200_000}}
    assert "200,000 values" in api.post("catalog-integrations", integration).json()["config"][0]

    talkative = report()
    talkative["checks"][0]["message"] = "x" * 1_000_001
    assert api.create("validation-results", **talkative)["checks"][0]["message"] == "x" * 1000


@pytest.mark.usefixtures("warehouse")
def test_a_body_has_a_limit_on_its_nodes_that_the_length_of_a_text_does_not_count_towards(api, settings):
    settings.CATALOG_HUB_MAX_JSON_NODES = 10

    assert api.post("assets", ORDERS | {"description": '\\"{[:' * 20}).status_code == 201
    assert "limit of 10 objects" in api.post("assets", ORDERS | {"tags": [[]] * 7}).json()["detail"]
    assert api.post("assets", ORDERS | {"name": "a.b.c", "tags": [*"abcdefgh"]}).status_code == 201
    assert "two texts counted as one" in api.post("assets", ORDERS | {"tags": [*"abcdefghi"]}).json()["detail"]


@pytest.mark.usefixtures("warehouse")
def test_lists_and_uploads_keep_to_the_limits_on_checks(api, settings):
    settings.CATALOG_HUB_MAX_CHECKS, settings.CATALOG_HUB_MAX_REQUEST_CHECKS = 2, 3
    two, three = ([expectation(column) for column in columns] for columns in ("ab", "abc"))

    assert "limit of 2 checks" in upload(api, gx_validation(*three)).json()["files"][0]
    assert "limit of 3 checks" in upload(api, gx_validation(*two), gx_validation(*two, table="x")).json()["detail"]
    assert "limit of 3 checks" in api.post("validation-results", [report()] * 4).json()["detail"]
    assert api.list("assets") == []
    assert upload(api, gx_validation(*two)).status_code == 201


@pytest.mark.usefixtures("warehouse")
@pytest.mark.parametrize("value_set", [[{}] * 1000, [0] * 3000, ["x" * 100_000]], ids=["objects", "numbers", "text"])
def test_a_small_gzip_cannot_fill_the_memory(api, settings, value_set):
    settings.CATALOG_HUB_MAX_UPLOAD_MEMORY = 100_000
    check = expectation()
    check["expectation_config"]["kwargs"]["value_set"] = value_set

    reply = upload(api, gzip.compress(as_bytes(gx_validation(check))))

    assert reply.status_code == 413
    assert "100,000 bytes of memory" in reply.json()["files"][0]


def test_too_large_a_form_is_refused_unread(api):
    def post(client, path, megabytes):
        body = BytesIO(b"--x--")
        form = {"CONTENT_TYPE": "multipart/form-data; boundary=x", "CONTENT_LENGTH": str(megabytes * MEGABYTE)}
        reply = client.generic("POST", path, **form, **{"wsgi.input": body})
        return reply.status_code, body.tell(), "larger than the limit of" in reply.text

    admin, pages = api.signed_in(), api.organization.admin_path
    for client, path, limit in [
        (Client(), "/admin/login/", 3),
        (admin, f"{pages}assets/dataasset/add/", 3),
        (admin, f"{pages}import-config/", 22),
        (admin, f"{pages}upload/", 500),
        (api.client, f"{api.base}catalog-integrations/import", 22),
        (api.client, f"{api.base}validation-results/import", 500),
    ]:
        assert post(client, path, limit + 1) == (413, 0, True), path
    for page in ("import-config/", "upload/"):
        assert post(admin, pages + page, 20)[0] == 200


def test_too_many_fields_files_or_parameters_name_the_limit(api):
    many, admin, pages = dict.fromkeys(map(str, range(1001)), ""), api.signed_in(), api.organization.admin_path

    for reply, limit in [
        (api.get("assets", **many), "1,000 fields"),
        (api.client.post(f"{api.base}validation-results/import", many), "1,000 fields"),
        (api.client.post(f"{api.base}catalog-integrations/import", {"files": uploads([b""] * 101)}), "100 files"),
        (admin.post(f"{pages}upload/", {"files": uploads([b""] * 101)}), "100 files"),
        (admin.post(f"{pages}upload/", {"asset": "x" * 3 * MEGABYTE}), "2,621,440 bytes"),
        (admin.get(f"{pages}assets/dataasset/", many), "1,000 fields"),
        (Client().post("/admin/login/", many), "1,000 fields"),
    ]:
        assert reply.status_code == 400
        assert f"limit of {limit}" in reply.text
        assert reply.headers["Content-Type"].startswith("application/json") == ("/api/" in reply.request["PATH_INFO"])


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2026-01-01T00:00+23:00"])
def test_a_cursor_with_an_impossible_time_is_no_server_error(api, time):
    cursor = urlsafe_b64encode(json.dumps([time, str(api.organization.id)]).encode()).decode()

    reply = api.get("validation-results", cursor=cursor)

    assert (reply.status_code, "cursor" in reply.json()) == ((200, False) if time.startswith("2026") else (400, True))


def test_tests_of_connections_leave_threads_for_intake(api, datahub_integration, settings):
    settings.CATALOG_HUB_MAX_GATE_CALLERS = 1
    admin, pages, id = api.signed_in(), api.organization.admin_path, datahub_integration["id"]
    api.change("alerts", webhook_url=datahub_integration["endpoint"])

    with admitted(api.organization.id):
        for path in (f"catalog-integrations/{id}/test", "alerts/test"):
            reply = api.post(path)
            assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        for path in (f"integrations/catalogintegration/{id}/test/", "alerts/test/"):
            assert "Try again in a moment" in admin.post(pages + path, follow=True).text
    assert api.post(f"catalog-integrations/{id}/test").json()["ok"]
