"""What every connector that publishes must keep to when its badges are read back."""

import math

import pytest

from tests.support.api import report
from tests.support.catalogs import KINDS, ORDERS, catalog_of

FAILING = {"id": "passed", "email": "failed"}
DELETED, HIDDEN, FORGED, SOUND = NAMES = [f"shop.public.{table}" for table in ("carts", "users", "sales", "stock")]


@pytest.fixture(params=KINDS)
def catalog(request):
    with catalog_of(request.param) as catalog:
        for name in (ORDERS, *NAMES):
            catalog.add_table(name)
        yield catalog


@pytest.fixture
def integration(api, catalog):
    api.create("datasources", name="warehouse", type="postgres", config=catalog.datasource_config)
    return catalog.connect(api)


def outcome(run):
    return run["status"], run["counts"]["seen"], run["counts"]["updated"]


def test_sound_badges_cost_no_write(api, catalog, integration, worker):
    mixes = [{"id": "passed"}, FAILING, {"id": "warned", "a": "passed", "b": "skipped"}, {"id": "errored"}]
    api.post("validation-results", [report(name, checks=checks) for name, checks in zip(NAMES, mixes, strict=True)])
    retired = api.record(checks=FAILING)["asset"]
    worker.settle()
    api.delete(f"assets/{retired['id']}/validations/Nightly")
    worker.settle()
    shown, deliveries = catalog.contents(), api.deliveries(integration)

    run = worker.verify(api, integration)

    assert outcome(run) == ("succeeded", 4, 0)
    assert (catalog.contents(), len(api.deliveries(integration))) == (shown, len(deliveries))
    assert api.integration(integration)["badges"] == {"total": 4, "verified": 4, "repaired": 0, "contested": 0}


def test_a_deleted_a_hidden_and_a_forged_badge_are_counted_and_repaired(api, catalog, integration, worker):
    api.post("validation-results", [report(name, checks=FAILING) for name in NAMES])
    worker.settle()
    catalog.delete_badge(DELETED)
    catalog.hide_badge(HIDDEN)
    catalog.forge_pass(FORGED)
    drifted = catalog.contents()
    assert (catalog.status(DELETED), catalog.status(FORGED)) == (None, "passed")

    assert outcome(worker.verify(api, integration, dry_run=True)) == ("succeeded", 4, 3)
    assert catalog.contents() == drifted

    assert outcome(worker.verify(api, integration)) == ("succeeded", 4, 3)
    assert [catalog.status(name) for name in NAMES] == ["failed"] * 4
    assert outcome(worker.verify(api, integration)) == ("succeeded", 4, 0)

    api.post("validation-results", [report(name, checks=dict.fromkeys(FAILING, "passed")) for name in NAMES])
    worker.settle()
    assert [catalog.status(name) for name in NAMES] == ["passed"] * 4


def test_a_catalog_that_cannot_be_read_has_lost_no_badge(api, catalog, integration, worker):
    api.record(checks=FAILING)
    worker.settle()
    catalog.standin.fail(403, times=math.inf)

    run = worker.verify(api, integration)

    assert (run["status"] != "succeeded", run["counts"]["updated"]) == (True, 0)
    assert [each["status"] for each in api.deliveries(integration)] == ["delivered"]
    assert api.integration(integration)["badges"]["verified"] == 0
