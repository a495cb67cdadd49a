from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from catalog_hub.operations.retention import remove_expired
from tenants.openlineage import unclaimed
from tenants.openlineage.models import KeptEvent
from tenants.schemas import inside
from tests.support.openlineage import (
    NAMESPACE,
    ORDERS,
    PAYMENTS,
    assertion,
    checked,
    dataset,
    event,
    send,
    task,
    upstream_of,
)

PAGE = "/o/acme/admin/openlineage/"


@pytest.fixture
def rivals(api, warehouse):
    """With two datasources of one platform, neither takes its namespaces."""
    return warehouse, api.create("datasources", name="replica", type="postgres")


def kept(api):
    with inside(api.organization):
        return list(KeptEvent.objects.order_by("at"))


def test_an_admin_claims_a_namespace_and_its_results_and_edges_count(api, rivals):
    flow = event("COMPLETE", [dataset(PAYMENTS)], [dataset(ORDERS)])
    for _ in range(2):
        reply = send(api.as_role("reporter"), [checked(True), checked(False, hour=1), flow])
    assert f"No datasource takes {NAMESPACE}" in reply.json()["warnings"][0]
    assert (len(kept(api)), api.list("assets")) == (3, [])
    admin = api.signed_in()
    assert NAMESPACE in admin.get("/o/acme/admin/").text
    assert NAMESPACE not in api.signed_in("viewer").get("/o/acme/admin/").text

    page = admin.post(PAGE, {"namespace": NAMESPACE, "datasource": "replica"}, follow=True).text

    assert "its results count" in page
    assert api.asset(ORDERS, datasource="replica")["status"] == "failed"
    assert [each["sent_by"] for each in api.list("validation-results")] == ["reporter"] * 2
    assert upstream_of(api, ORDERS) == [PAYMENTS]
    assert kept(api) == []
    send(api, checked(True, hour=2))
    assert api.asset(ORDERS)["status"] == "passed"


@pytest.mark.parametrize("way", ["listing it", "deleting the rival"])
def test_any_change_that_gives_a_namespace_a_taker_stores_its_events(api, rivals, way):
    send(api, checked(False), "?env=DEV")
    if way == "listing it":
        api.change(f"datasources/{rivals[0]['id']}", config={"openlineage_namespaces": [NAMESPACE]})
    else:
        api.delete(f"datasources/{rivals[1]['id']}")
    assert api.asset(ORDERS, datasource="warehouse", env="DEV")["status"] == "failed"


def test_an_edge_from_another_namespace_appears_once_that_is_taken(api, warehouse):
    inputs = [dataset("crm.people", namespace="mysql://crm"), dataset(PAYMENTS)]
    send(api, [checked(True), event("COMPLETE", inputs, [dataset(ORDERS)])])
    api.create("datasources", name="crm", type="mysql")
    assert upstream_of(api, ORDERS) == ["crm.people", PAYMENTS]


def test_an_event_that_a_claim_cannot_store_stays_and_says_why_until_it_is_discarded(api, rivals):
    send(api, [checked(False, table="x" * 600), checked(False)])
    admin = api.signed_in()
    assert "cannot be a table" in admin.post(PAGE, {"namespace": NAMESPACE, "datasource": "replica"}, follow=True).text
    assert api.asset(ORDERS)["status"] == "failed"
    admin.post(PAGE, {"namespace": NAMESPACE, "discard": ""})
    assert kept(api) == []


@pytest.mark.parametrize("scheme", ["postgres", "mysql"], ids=["taken", "unclaimed"])
def test_no_sql_stack_cell_or_credential_is_stored(api, warehouse, scheme):
    params = {"partition_clause": "PRIVATE = 1", "geq_to": 0}
    minimum = assertion(
        "amount.min", False, assertion="accepted_range", actual="-7777777", content="PRIVATE", params=params
    )
    namespace = f"{scheme}://kim:private@db:5432?password=private"
    told = {
        "errorMessage": {"message": "PRIVATE", "stackTrace": "PRIVATE"},
        "job_facets": {"sql": {"query": "PRIVATE"}},
    }
    events = [
        task("FAIL", dataset(ORDERS, minimum, namespace=namespace), **told),
        task("FAIL", dataset(PAYMENTS, namespace=namespace), **told),
        event("COMPLETE", [dataset(PAYMENTS, namespace=namespace)], [dataset(ORDERS, namespace=namespace)], **told),
    ]
    reply = send(api, events)

    with inside(api.organization):
        stored = str(
            [list(model.objects.values()) for model in apps.get_models() if model.__module__.startswith("tenants.")]
        )
    assert "amount.min" in stored
    assert "private" not in (stored + reply.text).lower()
    assert "7777777" not in stored


def test_when_it_is_full_replaced_events_make_room_and_then_new_ones_are_refused(api, monkeypatch):
    monkeypatch.setattr(unclaimed, "MAX_EVENTS", 3)
    send(api, [checked(False, table=PAYMENTS), checked(False, hour=1), checked(True, hour=2)])
    assert send(api, checked(False, table="shop.public.third")).status_code == 200
    refused = send(api, checked(False, table="shop.public.fourth"))
    assert refused.status_code == 400
    assert "claim the namespace" in refused.json()["detail"]

    api.create("datasources", name="warehouse", type="postgres")
    statuses = {asset["name"]: asset["status"] for asset in api.list("assets")}
    assert statuses == {PAYMENTS: "failed", ORDERS: "passed", "shop.public.third": "failed"}


def test_lineage_alone_does_not_crowd_out_results(api, monkeypatch):
    monkeypatch.setattr(unclaimed, "MAX_EVENTS", 2)
    send(api, [event("COMPLETE", [dataset(PAYMENTS)], [dataset(f"shop.tmp.t{number}")]) for number in range(2)])
    assert send(api, checked(False)).status_code == 200
    assert ORDERS in [row.table for row in kept(api)]


def test_kept_events_are_removed_with_old_results(api, settings):
    settings.CATALOG_HUB_KEEP_RESULTS_DAYS = 30
    send(api, [checked(False), checked(False, table=PAYMENTS)])
    with inside(api.organization):
        KeptEvent.objects.filter(table=ORDERS).update(received_at=timezone.now() - timedelta(days=31))
    remove_expired()
    assert [row.table for row in kept(api)] == [PAYMENTS]
