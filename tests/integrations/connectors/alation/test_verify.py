"""Alation's values are read back. What all verifiers promise is in test_verifying.py."""

import pytest

from integrations.connectors.alation.connector import Alation
from tests.standins.alation import AlationStandIn
from tests.standins.alation.health import HUB_FIELD
from tests.support.api import report

FAILING = {"id": "passed", "name": "passed", "email": "failed"}


@pytest.fixture
def integration(connect):
    return connect()


@pytest.fixture
def table(api, alation, integration, worker):
    """A table whose value is red. Alation lists that under its key in lower case."""
    table = alation.add_table("SHOP.PUBLIC.ORDERS", {"id": "int"})
    api.record(checks=FAILING)
    worker.settle()
    return table


def test_spelling_a_rename_other_values_and_a_new_address_of_the_hub_are_no_drift(
    api, alation, integration, table, verify, settings
):
    alation.value_on(table).update(status="Alert", value="66.670000", last_updated="2020-01-01T00:00:00Z")
    alation.add_value(table, "GOOD")
    alation.add_value(alation.column("shop.public.orders.id"), "GOOD", HUB_FIELD)
    alation.rename(table, "ORDERS_V2")
    settings.CATALOG_HUB_PUBLIC_URL = "https://moved.example"

    assert (verify(integration), api.integration(integration)["badges"]["verified"]) == ([], 1)


def test_an_edited_number_or_link_and_a_deleted_field_are_put_back(alation, integration, table, verify):
    sound = dict(alation.value_on(table))
    alation.value_on(table).update(value=100, url="https://elsewhere.example")
    [finding] = verify(integration)
    assert "pass rate was 100% instead of 66.67%; link was https://elsewhere.example" in finding

    alation.health_fields.clear()
    alation.health_values.clear()
    assert (verify(integration), alation.value_on(table)) == (["repaired: The badge was missing."], sound)


def test_a_value_on_a_deleted_table_is_no_badge(api, alation, integration, table, verify):
    alation.soft_deleted.add(table["id"])

    assert verify(integration)[0].endswith("The badge was missing.")
    assert api.deliveries(integration)[0]["status"] == "unmatched"


def test_a_value_that_is_listed_without_its_status_is_unknown(alation, integration, table, verify):
    row = {"otype": "table", "source_otype": "table", "oid": table["id"], "source_oid": table["id"]}
    alation.fail(200, route="/values/", body=[row])

    assert (verify(integration)[0][:11], len(alation.writes())) == ("unreadable:", 1)


def test_another_organizations_value_is_neither_overwritten_nor_removed(
    api, other_api, alation, integration, table, worker, verify
):
    other_api.create("datasources", name="warehouse", type="postgres", config={"alation_ds_id": 7})
    other_api.create("catalog-integrations", kind="alation", endpoint=alation.url, auth_token=alation.token)
    other_api.record()
    worker.settle()
    assert verify(integration)[0].startswith("taken: Another organization")

    api.delete(f"assets/{api.asset()['id']}/validations/Nightly")
    worker.settle()
    assert (verify(integration), alation.value_on(table)["status"]) == ([], "GOOD")


def test_a_value_that_was_taken_back_and_restored_is_removed_again(api, alation, integration, table, worker, verify):
    backup = dict(alation.health_values)
    api.delete(f"assets/{api.asset()['id']}/validations/Nightly")
    worker.settle()
    alation.health_values |= backup

    assert (verify(integration)[0][:9], alation.health_values) == ("repaired:", {})


def test_many_values_are_listed_once_and_only_a_doubtful_one_is_read_by_its_key(
    api, alation, integration, worker, monkeypatch
):
    monkeypatch.setattr(Alation, "badges_at_a_time", 51)
    tables = [alation.add_table(f"shop.public.t{n}") for n in range(102)]
    api.post("validation-results", [report(f"shop.public.t{n}", checks=FAILING) for n in range(102)])
    worker.settle()
    alation.value_on(tables[7])["status"] = "GOOD"
    alation.largest_page, before = 60, len(alation.requests)

    counts = worker.verify(api, integration, dry_run=True)["counts"]

    assert (counts["seen"], counts["updated"]) == (102, 1)
    asked = [each.query.get("source_object_key") for each in alation.requests[before:] if "/values/" in each.path]
    assert sorted(asked, key=bool) == [None, None, ["7.shop.public.t7"]]


def test_a_new_endpoint_keeps_no_link_whose_id_is_another_tables_there(api, alation, integration, worker):
    names = [f"shop.public.{name}" for name in ("orders", "users", "carts", "stock")]
    old_ids = [alation.add_table(name)["id"] for name in names]
    api.post("validation-results", [report(name, checks=FAILING) for name in names])
    worker.settle()
    with AlationStandIn() as other:
        same_ids = [other.add_table(name) for name in ("SHOP.PUBLIC.ORDERS", "shop.public.salaries")]
        same_ids += [other.add_table("shop.public.carts"), other.add_table("shop.public.stock")]
        same_ids[2]["ds_id"] = 9
        same_ids[3]["schema_name"] = "shop.staging"
        assert [each["id"] for each in same_ids] == old_ids
        users = other.add_table("shop.public.users")

        api.change(f"catalog-integrations/{integration['id']}", endpoint=other.url, auth_token=other.token)
        worker.settle()

        assert {id for _, id in other.health_values} == {old_ids[0], users["id"]}


def test_a_new_endpoint_keeps_a_discovered_link_by_the_name_that_alation_listed(
    api, alation, connect, worker, settings
):
    settings.DATASOURCE_NETWORK_ALLOWLIST = ["127.0.0.1", "localhost"]
    table = alation.add_table("sales.orders")
    integration = connect(scope=[{"ds_id": 7, "schemas": ["sales"]}])
    worker.sync(api, integration, direction="inbound")
    api.change(f"assets/{api.asset('sales.orders')['id']}", name="sales.purchases")

    api.change(f"catalog-integrations/{integration['id']}", endpoint=alation.url.replace("127.0.0.1", "localhost"))
    api.record("sales.purchases", checks=FAILING)
    worker.settle()

    assert alation.value_on(table)["status"] == "ALERT"
