"""`catalog-hub up`, and the main flows in a real browser on it."""

import json
import math
import re

import psutil
import pytest

from tests.standins.datahub import DataHubStandIn
from tests.support.processes import HttpApi, eventually

SUITE = {
    "success": False,
    "statistics": {},
    "suite_name": "Orders suite",
    "meta": {
        "great_expectations_version": "1.5.0",
        "run_id": {"run_time": "2026-03-01T08:00:00+00:00"},
        "batch_spec": {"schema_name": "public", "table_name": "orders"},
    },
    "results": [
        {
            "success": False,
            "expectation_config": {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "email"}},
            "result": {"unexpected_count": 3},
        }
    ],
}


@pytest.fixture(scope="module")
def first_start(running_hub):
    """What the first start printed."""
    names = {"email": "E-mail: +", "password": "Password: +", "organization_id": "_ORG=", "token": "_TOKEN="}
    return {name: re.search(rf"{before}(\S+)", running_hub.output)[1] for name, before in names.items()}


def test_an_admin_gets_from_an_empty_hub_to_a_badge(running_hub, first_start, browser, tmp_path):
    page = browser.sign_in(running_hub.url, first_start["email"], first_start["password"])
    with DataHubStandIn(token="datahub-token") as datahub:
        orders = datahub.add_dataset()

        page.get_by_role("link", name="Add datasource").click()
        page.locator("#id_name").fill("warehouse")
        page.locator("#id_type").fill("PostgreSQL")
        page.get_by_role("button", name="Save", exact=True).click()

        page.get_by_role("link", name="Overview").click()
        page.get_by_role("link", name="Add integration").click()
        page.get_by_role("link", name="Add DataHub").click()
        page.locator("#id_endpoint").fill(datahub.url)
        page.locator("#id_auth_token").fill(datahub.token)
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_role("button", name="Test connection").click()
        page.get_by_text("Connected to DataHub").wait_for()

        page.get_by_role("button", name="Sync now").click()
        page.get_by_text("succeeded").wait_for()
        assert page.locator("#count-created").inner_text() == "1"

        datahub.fail(422, times=math.inf, route="ingestProposal")
        (file := tmp_path / "validation.json").write_text(json.dumps(SUITE))
        page.get_by_role("link", name="Upload results").click()
        page.locator("input[type=file]").set_input_files(file)
        page.locator("#id_datasource").select_option(label="warehouse")
        page.get_by_role("button", name="Upload", exact=True).click()
        page.get_by_role("link", name="shop.public.orders").click()
        assert "failed" in page.locator("#status").inner_text().lower()

        page.get_by_role("link", name="Deliveries").click()
        eventually(lambda: page.reload() and page.get_by_role("button", name="Replay").count(), every=0.5)
        datahub.recover()
        page.get_by_role("button", name="Replay").click()
        eventually(lambda: datahub.health(orders) == "FAIL")
    assert page.problems == []


def test_create_org_works_beside_it_and_an_existing_account_keeps_its_password(running_hub, first_start):
    done = running_hub.command("create-org", "Default", "--admin", first_start["email"].upper(), "--json")

    second = json.loads(done.stdout)
    assert (second["slug"], second["password"]) == ("default-2", None)
    assert HttpApi(running_hub.url, **second).list("assets") == []
    assert HttpApi(running_hub.url, first_start["organization_id"], second["token"]).get("assets").status_code == 404


def test_a_second_hub_on_the_same_folder_is_refused(running_hub):
    done = running_hub.command("up", "--port", "0")

    assert (done.returncode, "is running from" in done.stderr) == (1, True)


def test_it_starts_again_after_kill_9_and_sigterm_stops_everything(running_hub, first_start):
    api = HttpApi(running_hub.url, **first_start)
    api.create("datasources", name="kept", type="mysql")
    running_hub.process.kill()
    running_hub.process.wait()

    running_hub.start()
    assert "Password" not in running_hub.output
    assert HttpApi(running_hub.url, **first_start).read("datasources/kept")["type"] == "mysql"

    children = psutil.Process(running_hub.process.pid).children(recursive=True)
    assert running_hub.stop() == 0
    _, alive = psutil.wait_procs(children, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
