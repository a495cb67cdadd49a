"""A new endpoint keeps the links that still hold there, and no others."""

import math

import pytest

from tests.standins.datahub import DataHubStandIn
from tests.standins.datahub.reads import dataset_urn

KEPT, LOST = "shop.public.orders", "shop.public.carts"


@pytest.fixture
def other(api, warehouse, datahub, datahub_integration, worker):
    """Another DataHub with one of two discovered datasets, whose asset is renamed so that only its id finds it."""
    for name in (KEPT, LOST):
        datahub.add_dataset(name)
    worker.sync(api, datahub_integration)
    api.change(f"assets/{api.asset(KEPT)['id']}", name="shop.public.sales")
    with DataHubStandIn(token=datahub.token) as standin:
        standin.add_dataset(KEPT)
        yield standin


def states(api):
    return {each["name"]: each["catalogs"]["datahub"]["state"] for each in api.list("assets")}


def test_only_the_links_that_the_new_catalog_has_are_kept(api, datahub_integration, other, worker):
    api.change(f"catalog-integrations/{datahub_integration['id']}", endpoint=other.url)
    assert set(states(api).values()) == {"unconfirmed"}

    worker.drain()

    assert states(api) == {"shop.public.sales": "confirmed", LOST: "unconfirmed"}


def test_neither_a_sync_nor_a_result_overtakes_the_links(api, datahub_integration, other, worker):
    other.fail(503, times=math.inf)
    api.change(f"catalog-integrations/{datahub_integration['id']}", endpoint=other.url)
    api.record("shop.public.sales", checks={"id": "failed"})
    worker.settle(rounds=2)
    assert api.integration(datahub_integration)["state"] == "retrying"

    other.recover()
    run = worker.sync(api, datahub_integration)
    worker.settle()

    assert (run["counts"]["created"], other.health(dataset_urn(KEPT))) == (0, "FAIL")
