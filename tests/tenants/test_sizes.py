"""Large rows are loaded a few at a time, or not at all. benchmarks/hub/memory.py measures what that saves."""

import re
from contextlib import contextmanager
from itertools import product
from unittest.mock import Mock

import pytest
from django.db import connection
from django.db.models.signals import post_init
from django.test.utils import CaptureQueriesContext

from catalog_hub.operations.deleting import delete_organization
from catalog_hub.operations.retention import remove_expired
from integrations.models import Delivery
from integrations.sync import outbound
from integrations.sync.publish.strategies import History
from tenants import bulk, sizes
from tenants.quality.models import AssetEvent, ValidationResult
from tenants.quality.recording import run_of, stored_runs
from tenants.schemas import inside
from tests.support.api import ago, report
from tests.support.result_files import expectation, gx_validation, store, upload

pytestmark = pytest.mark.usefixtures("warehouse")
# One such result is about 20 kB of JSON, which PostgreSQL compresses to a tenth.
CHECKS = {f"column_{number}": "passed" for number in range(100)}


@contextmanager
def loading_none_of(*models):
    loaded = []

    def note(sender, **_):
        loaded.append(sender)

    post_init.connect(note)
    yield
    post_init.disconnect(note)
    assert not set(loaded) & set(models)


@pytest.mark.usefixtures("datahub_integration")
def test_deleting_loads_no_history(api, settings):
    for days in (500, 400, 0):
        api.record(finished_at=ago(days=days))
    api.record("shop.public.customers")
    asset = api.asset()
    settings.CATALOG_HUB_KEEP_RESULTS_DAYS = 30
    Delivery.objects.update(status="delivered")

    with loading_none_of(ValidationResult):
        assert remove_expired()["results"] == 2
    with loading_none_of(ValidationResult, AssetEvent):
        assert api.delete(f"assets/{asset['id']}").status_code == 204
    assert len(api.list("validation-results")) == 1
    with loading_none_of(Delivery):
        delete_organization(api.organization)
    assert not Delivery.objects.exists()


def test_a_page_of_large_results_ends_early_and_loads_no_columns(api, monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_BYTES", 50_000)
    posted = api.post("validation-results", [report(checks=CHECKS)] * 5).json()
    api.create("profile-runs", asset=posted[0]["asset"]["id"])

    pages, url = [], f"{api.base}validation-results"
    with CaptureQueriesContext(connection) as queries:
        while url:
            page = api.client.get(url).json()
            pages.append([each["id"] for each in page["results"]])
            url = page["next"]
        assert len(api.list("profile-runs")) == 1

    newest_first = [each["id"] for each in reversed(posted)]
    assert pages == [newest_first[:2], newest_first[2:4], newest_first[4:]]
    assert not any('dataasset"."columns"' in query["sql"] for query in queries)


@pytest.mark.parametrize(("limit", "expected"), [(8000, [2, 3]), (1, [1] * 5)])
def test_a_backlog_is_claimed_by_size(api, datahub_integration, worker, monkeypatch, limit, expected):
    claimed, claim = [], outbound.claim

    def counting(turn):
        if groups := claim(turn):
            claimed.append(sum(len(group.deliveries) for some in groups.values() for group in some))
        return groups

    monkeypatch.setattr(sizes, "BATCH_BYTES", limit)
    monkeypatch.setattr(outbound, "claim", counting)
    large = report()
    large["checks"][0] |= {"name": "n" * 1000, "message": "m" * 1000, "observed": "o" * 1000}
    api.post("validation-results", [large] * 4 + [report()])

    worker.drain()

    assert claimed == expected
    assert [each["status"] for each in api.deliveries(datahub_integration)] == ["delivered"] * 5


def test_a_claim_of_many_assets_is_loaded_in_slices(api, datahub_integration, worker, monkeypatch):
    sliced, load_runs = [], History.load_runs
    monkeypatch.setattr(sizes, "BATCH_BYTES", 100_000)
    monkeypatch.setattr(History, "load_runs", lambda *given: sliced.append(len(runs := load_runs(*given))) or runs)
    monkeypatch.setattr(outbound, "claim", claim := Mock(wraps=outbound.claim))
    checks = {f"column_{n}": "passed" for n in range(70)}
    api.post("validation-results", [report(f"shop.public.t{n}", checks=checks) for n in range(5)])

    worker.drain()

    assert (sliced, claim.call_count) == ([2, 2, 1], 2)  # The second claim finds nothing.
    assert [each["status"] for each in api.deliveries(datahub_integration)] == ["delivered"] * 5


def test_an_assets_page_shows_every_failure_first_and_pages_the_rest(api):
    api.record(validation="A", checks=CHECKS | {"late": "failed"})
    result = api.record(validation="B", checks=CHECKS | {"empty": "failed"})
    admin, pages = api.signed_in(), api.organization.admin_path

    def columns_on(path, page):
        return re.findall(
            r"not_null\((\w+)\)</span>\s*<div class=\"hub-code", admin.get(pages + path, {"checks": page}).text
        )

    first, second, third = (columns_on(f"assets/dataasset/{result['asset']['id']}/change/", page) for page in "x23")
    assert (len(first), first[0], first[-1]) == (100, "late", "empty")
    assert sorted(first + second + third) == sorted([*CHECKS, *CHECKS, "late", "empty"])
    assert columns_on(f"quality/validationresult/{result['id']}/change/", 2) == ["column_99"]


def test_a_run_that_is_sent_again_loads_no_other_run_and_shows_no_more_than_was_sent(api):
    checks = [expectation(column) for column in CHECKS]
    [first] = store(api, gx_validation(*checks))["results"]
    [again] = upload(api, gx_validation(checks[0])).json()["results"]
    assert (again["id"], len(again["checks"])) == (first["id"], 1)

    for name, run_id in product("ab", "12"):
        api.record(name, run_id=run_id)
    with inside(api.organization):
        runs = {run_of(result) for result in ValidationResult.objects.filter(validation="Nightly").order_by("id")[::3]}
        assert {run_of(result) for result in stored_runs(runs)} == runs


def test_rows_that_need_several_statements_are_all_stored(api, monkeypatch):
    monkeypatch.setattr(bulk, "STATEMENT_BYTES", 1)
    for status in ("passed", "failed"):
        reports = [report(name, checks={"id": status}, run_id=status) for name in "abc"]

        assert [api.post("validation-results", reports).status_code for _ in range(2)] == [201, 200]
        assert [asset["status"] for asset in api.list("assets")] == [status] * 3
