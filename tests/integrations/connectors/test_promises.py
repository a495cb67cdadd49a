"""What every connector that publishes must keep to. `tests.support.catalogs` says how one joins."""

import logging
import math

import pytest

from integrations.models import CatalogIntegration, Delivery, Lane, Placement
from tests.standins.server import Fault
from tests.support.api import ago, report
from tests.support.catalogs import KINDS, ORDERS, catalog_of

FAILING = {"id": "passed", "email": "failed"}


@pytest.fixture(params=KINDS)
def catalog(request):
    with catalog_of(request.param) as catalog:
        catalog.add_table()
        yield catalog


@pytest.fixture(autouse=True)
def integration(api, catalog):
    api.create("datasources", name="warehouse", type="postgres", config=catalog.datasource_config)
    return catalog.connect(api)


def statuses(api, integration):
    return [delivery["status"] for delivery in api.deliveries(integration)]


def test_a_resend_changes_nothing(api, catalog, integration, worker):
    api.record(checks=FAILING)
    worker.settle()
    shown = catalog.contents()

    assert api.post(f"catalog-integrations/{integration['id']}/replay", {"scope": "all"}).status_code == 202
    worker.settle()

    assert (catalog.status(), catalog.contents()) == ("failed", shown)
    assert set(statuses(api, integration)) <= {"delivered", "superseded"}


def test_a_write_whose_reply_was_lost_is_shown_once_and_can_be_taken_back(api, catalog, integration, worker):
    catalog.standin.faults.append(Fault("drop", 1, catalog.write_route, catalog.mention_of(ORDERS).encode()))
    asset = api.record(checks=FAILING)["asset"]
    worker.settle()
    assert not any(fault.times for fault in catalog.standin.faults)
    assert (catalog.status(), statuses(api, integration)) == ("failed", ["delivered"])

    api.delete(f"assets/{asset['id']}")
    worker.settle()

    assert catalog.status() is None


def test_a_late_old_result_does_not_win(api, catalog, worker):
    api.record(checks=FAILING, finished_at=ago(hours=1))
    worker.settle()
    api.record(finished_at=ago(hours=2))
    worker.settle()

    assert catalog.status() == "failed"


def test_a_late_retry_does_not_win(api, catalog, worker):
    catalog.standin.fail(503, route=catalog.write_route)
    api.record(finished_at=ago(hours=2))
    worker.drain()
    api.record(checks=FAILING, finished_at=ago(hours=1))
    worker.settle()

    assert catalog.status() == "failed"


def test_a_pass_hides_no_failure_until_that_is_retired(api, catalog, worker):
    asset = api.record(validation="Volume", checks={"rows": "errored"}, finished_at=ago(hours=1))["asset"]
    api.record(validation="Schema")
    worker.settle()
    assert catalog.status() == "failed"

    api.delete(f"assets/{asset['id']}/validations/Volume")
    worker.settle()

    assert catalog.status() == "passed"


@pytest.mark.parametrize(("status", "writes_only"), [(429, True), (500, True), (503, False)])
def test_throttling_and_outages_lose_nothing(api, catalog, integration, worker, status, writes_only):
    catalog.standin.fail(status, times=math.inf, route=catalog.write_route if writes_only else "")
    api.record(checks=FAILING)
    worker.settle(rounds=4)
    assert (api.integration(integration)["state"], statuses(api, integration)) == ("retrying", ["pending"])

    catalog.standin.recover()
    worker.settle()

    assert catalog.status() == "failed"
    assert (api.integration(integration)["state"], statuses(api, integration)) == ("ok", ["delivered"])


def test_a_refused_token_holds_the_queue_until_a_new_one_is_saved(api, catalog, integration, worker):
    path = f"catalog-integrations/{integration['id']}"
    api.record(finished_at=ago(hours=1))
    worker.settle()
    assert api.post(f"{path}/test").json()["ok"]

    catalog.revoke_credentials()
    api.record(checks=FAILING)
    worker.settle(rounds=3)
    assert (api.read(path)["state"], statuses(api, integration)) == ("needs_attention", ["pending", "delivered"])
    assert not api.post(f"{path}/test").json()["ok"]

    api.change(path, **catalog.credentials())
    worker.settle()

    assert (catalog.status(), api.read(path)["state"]) == ("failed", "ok")


def test_one_bad_item_does_not_block_the_rest_and_can_be_replayed(api, catalog, integration, worker):
    names = [f"shop.public.{table}" for table in ("carts", "spoilt", "users")]
    for name in names:
        catalog.add_table(name)
    catalog.refuse_writes_to(names[1])
    api.post("validation-results", [report(name, checks=FAILING) for name in names])
    worker.settle()

    assert [catalog.status(name) for name in names] == ["failed", None, "failed"]
    [refused] = api.deliveries(integration, status="failed")
    assert (refused["asset"]["name"], api.integration(integration)["state"]) == (names[1], "ok")
    assert refused["error"]

    catalog.standin.recover()
    api.post(f"catalog-integrations/{integration['id']}/replay", {"scope": "failed"})
    worker.settle()
    assert catalog.status(names[1]) == "failed"


def test_no_secret_leaks_even_if_the_catalog_quotes_it(api, catalog, integration, worker, caplog):
    caplog.set_level(logging.DEBUG, "integrations")
    path = f"catalog-integrations/{integration['id']}"
    api.change(path, config={"logging_level": "debug"})
    api.record(finished_at=ago(hours=1))
    worker.settle()
    secrets, seen = catalog.secrets(), [catalog.contents()]
    quoting = "Cannot use " + " or ".join(secrets)

    for status in (503, 400):
        catalog.standin.recover()
        catalog.standin.fail(status, times=math.inf, body={"message": quoting, "errorMessage": quoting})
        api.record(checks=FAILING)
        worker.settle(rounds=1)
        seen += [api.read(path), api.deliveries(integration), api.asset(), api.post(f"{path}/test").json()]
        seen += [list(model.objects.values()) for model in (CatalogIntegration, Lane, Delivery, Placement)]

    everything = str([*seen, caplog.text, [request.target for request in catalog.standin.requests]])
    assert "Cannot use [hidden]" in everything
    assert [secret for secret in secrets if secret in everything] == []


def test_a_tools_messages_and_values_stay_in_the_hub(api, catalog, worker):
    check = {"rule_type": "unique", "status": "failed", "message": "Twice: jane@x", "observed": "jane@x"}
    api.create("validation-results", **report() | {"checks": [check]})
    worker.settle()

    assert catalog.status() == "failed"
    assert not any(b"jane@x" in request.body for request in catalog.standin.requests)


@pytest.mark.parametrize("trusting", [{}, {"same_catalog": True}])
def test_links_and_badges_carry_over_to_a_new_address_of_the_same_catalog(
    api, catalog, integration, worker, settings, trusting
):
    settings.DATASOURCE_NETWORK_ALLOWLIST = ["127.0.0.1", "localhost"]
    path, customers, sales = f"catalog-integrations/{integration['id']}", "shop.public.customers", "shop.public.sales"
    catalog.add_table(customers)
    renamed, deleted = (api.record(name)["asset"] for name in (ORDERS, customers))
    worker.settle()
    assert (catalog.status(), catalog.status(customers)) == ("passed", "passed")
    api.change(path, enabled=False)
    api.change(f"assets/{renamed['id']}", name=sales)
    api.delete(f"assets/{deleted['id']}")

    new_address = integration["endpoint"].replace("127.0.0.1", "localhost")
    api.change(path, endpoint=new_address, enabled=True, **trusting)
    api.record(sales, checks=FAILING)
    worker.settle()

    shown_as = sales if catalog.kind == "dataworld" else ORDERS  # an insight is called as its asset is
    assert (catalog.status(shown_as), catalog.status(customers)) == ("failed", None)
    assert "127.0.0.1" not in str(api.read(f"assets/{renamed['id']}")["catalogs"])


def test_a_deleted_integration_can_take_its_badges_back_first(api, catalog, integration, worker):
    path, customers = f"catalog-integrations/{integration['id']}", "shop.public.customers"
    catalog.add_table(customers)
    api.record(checks=FAILING)
    deleted = api.record(customers)["asset"]
    worker.settle()
    assert api.read(path)["badges"]["total"] == 2
    api.change(path, enabled=False)
    api.delete(f"assets/{deleted['id']}")

    reply = api.delete(f"{path}?retract_badges=true")
    api.record()
    assert (reply.status_code, reply.json()["deleting"]) == (202, True)
    worker.settle()

    assert (catalog.status(), catalog.status(customers), api.get(path).status_code) == (None, None, 404)
