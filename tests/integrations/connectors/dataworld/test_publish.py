"""Each asset has one insight."""

import math
import re

import pytest

from tests.standins.dataworld import PROJECT
from tests.standins.server import Fault
from tests.support.api import report

FAILING = {"id": "passed", "email": "failed"}


def place(api, **catalog):
    api.change(f"assets/{api.asset()['id']}", config={"catalog": catalog})


def test_an_insight_is_linked_to_its_dataset_and_updated_in_place(api, dataworld, integration, worker):
    asset = api.record(checks=FAILING, finished_at="2026-03-01T08:00:00Z")["asset"]
    place(api, dataworld_dataset="acme/orders")
    worker.drain()

    [insight] = dataworld.insights()
    assert (insight.title, insight.description) == (
        "Data quality: shop.public.orders",
        "FAILED: 1 of 2 checks passed (50%)",
    )
    assert insight.body.markdown_body.startswith("**FAILED** at 2026-03-01 08:00 UTC")
    assert r"- **failed** in Nightly: not_null\(email\)" in insight.body.markdown_body
    assert (insight.data_source_links, asset["id"] in insight.source_link) == (["https://data.world/acme/orders"], True)
    assert api.asset()["catalogs"]["dataworld"]["url"] == f"https://data.world/{PROJECT}/insights/{insight.id}"

    for status, word in (("warned", "WARNED"), ("errored", "FAILED"), ("passed", "PASSED")):
        api.record(checks={"id": status})
        before = dataworld.count()
        worker.drain()
        assert dataworld.count() == before + 1
        assert [(each.id, each.description[:6]) for each in dataworld.insights()] == [(insight.id, word)]


def test_an_insight_that_was_deleted_is_made_again(api, dataworld, integration, worker):
    api.record()
    worker.drain()
    dataworld.projects[PROJECT].clear()
    api.record(checks=FAILING)
    worker.drain()

    [insight] = dataworld.insights()
    assert insight.description.startswith("FAILED")
    assert api.asset()["external_urn"] == {"dataworld": f"{PROJECT}/{insight.id}"}


def test_a_retry_finds_its_own_insight_on_any_page_and_leaves_others_of_its_title(api, dataworld, integration, worker):
    dataworld.largest_page = 2
    for _ in range(3):
        dataworld.add_insight(title="Data quality: shop.public.orders", body={"markdownBody": "Theirs"})
    dataworld.faults.append(Fault("drop", 1, "/insights/", b"title"))
    api.record()
    worker.drain()
    api.record(checks=FAILING)
    worker.settle()

    assert [each.body.markdown_body[:10] for each in dataworld.insights()] == ["Theirs"] * 3 + ["**FAILED**"]


def test_a_create_that_lands_late_is_cleared_away_by_the_next_write(api, dataworld, integration, worker):
    dataworld.fail(504, containing="title")
    api.record()
    worker.settle()
    dataworld.add_insight(**next(each for each in dataworld.requests if each.method == "POST").json())
    api.record(checks=FAILING)
    worker.drain()

    assert [each.description[:6] for each in dataworld.insights()] == ["FAILED"]


def test_deleting_an_asset_removes_an_insight_that_we_never_heard_of(api, dataworld, integration, worker):
    dataworld.faults.append(Fault("drop", 1, "/insights/", b"title"))
    asset = api.record()["asset"]
    worker.drain()
    assert len(dataworld.insights()) == 1
    api.delete(f"assets/{asset['id']}")
    worker.settle()

    assert dataworld.insights() == []


def test_an_integration_that_is_added_again_takes_up_its_insights(api, dataworld, connect, integration, worker):
    api.record()
    worker.drain()
    api.delete(f"catalog-integrations/{integration['id']}")
    api.record(checks=FAILING)
    connect(api)
    worker.drain()

    assert [each.description[:6] for each in dataworld.insights()] == ["FAILED"]


def test_an_insight_follows_its_asset_to_another_project(api, dataworld, integration, worker):
    api.record()
    worker.drain()
    place(api, dataworld_project="acme/finance")
    worker.drain()
    assert "no project acme/finance" in api.asset()["catalogs"]["dataworld"]["reason"]
    assert (api.deliveries(integration)[0]["status"], api.integration(integration)["state"]) == ("unmatched", "ok")
    assert dataworld.insights() == []

    dataworld.projects["acme/finance"] = {}
    api.post(f"catalog-integrations/{integration['id']}/replay")
    worker.drain()
    assert (len(dataworld.insights("acme/finance")), api.asset()["catalogs"]["dataworld"]["reason"]) == (1, None)


def test_an_insight_that_is_linked_by_hand_replaces_ours(api, dataworld, integration, worker):
    asset = api.record(checks=FAILING)["asset"]
    worker.drain()
    chosen = dataworld.add_insight(title="Orders", body={"markdownBody": "Placeholder"})
    assert api.patch(f"assets/{asset['id']}", {"external_urn": {"dataworld": "acme/orders"}}).status_code == 400
    api.change(f"assets/{asset['id']}", external_urn={"dataworld": f"{PROJECT}/{chosen}"})
    worker.drain()

    assert [(each.id, each.description[:6]) for each in dataworld.insights()] == [(chosen, "FAILED")]


@pytest.mark.parametrize("link", [f"{PROJECT}/typo", "acme/finance/typo"])
def test_a_wrong_link_leaves_no_old_pass_behind(api, dataworld, integration, worker, link):
    path = f"assets/{api.record()['asset']['id']}"
    worker.drain()
    api.change(path, external_urn={"dataworld": link})
    api.record(checks=FAILING)
    worker.drain()
    assert (api.deliveries(integration)[0]["status"], dataworld.insights()) == ("unmatched", [])

    api.change(path, external_urn={"dataworld": None})
    worker.drain()
    assert [each.description[:6] for each in dataworld.insights()] == ["FAILED"]


def test_an_old_project_that_is_closed_does_not_keep_the_insight_from_the_new_one(api, dataworld, integration, worker):
    api.record()
    worker.drain()
    dataworld.read_only.add(PROJECT)
    dataworld.projects["acme/finance"] = {}
    api.change(f"catalog-integrations/{integration['id']}", config={"project": "acme/finance"})
    worker.settle()

    assert (len(dataworld.insights("acme/finance")), api.integration(integration)["state"]) == (1, "ok")
    assert "could not be removed" in api.deliveries(integration)[0]["error"]


def test_a_removal_waits_while_the_project_is_hidden_from_the_token(api, dataworld, integration, worker):
    asset = api.record()["asset"]
    worker.drain()
    hidden = dataworld.projects.pop(PROJECT)
    api.delete(f"assets/{asset['id']}")
    worker.drain()
    dataworld.projects[PROJECT] = hidden
    worker.settle()

    assert dataworld.insights() == []


def test_a_missing_or_closed_project_fails_the_test_and_holds_the_queue(api, dataworld, integration, worker):
    path = f"catalog-integrations/{integration['id']}"
    dataworld.read_only.add(PROJECT)
    assert "may not edit" in api.post(f"{path}/test").json()["message"]
    assert "owner/id" in str(api.patch(path, {"config": {"project": "shop.public.orders"}}).json())
    api.change(path, config={"project": "acme/typo"})
    api.record()
    worker.drain()

    assert (api.read(path)["state"], api.read(path)["pending_deliveries"]) == ("needs_attention", 1)
    assert "no project acme/typo" in api.post(f"{path}/test").json()["message"]


def test_long_names_and_long_lists_fit_and_stay_distinct(api, dataworld, integration, worker):
    checks = {f"{n}{'📦' * 100}": "failed" for n in range(150)}
    api.post("validation-results", [report(f"{db}.{'📦' * 130}.orders", checks=checks) for db in ("eu", "us")])
    worker.drain()

    first, second = dataworld.insights()
    assert first.title != second.title
    assert ".orders" in first.title
    assert len(first.title.encode("utf-16-le")) <= 256
    assert re.search(r"- and \d+ more\n", first.body.markdown_body)


@pytest.mark.parametrize("body", [{"error": "login required"}, {"code": 401, "message": "Log in"}, b"<html>Log in"])
def test_a_sign_in_proxy_acknowledges_no_create_update_or_removal(api, dataworld, integration, worker, body):
    for act, shown in (
        (api.record, ["PASSED"]),
        (lambda: api.record(checks=FAILING), ["FAILED"]),
        (lambda: api.delete(f"assets/{api.asset()['id']}"), []),
    ):
        dataworld.fail(200, times=math.inf, route="/insights/", body=body)
        act()
        worker.settle(rounds=4)
        assert api.integration(integration)["pending_deliveries"] == 1

        dataworld.recover()
        worker.settle()
        assert [each.description[:6] for each in dataworld.insights()] == shown


@pytest.mark.parametrize("route", ["/user", "/projects/"])
def test_a_sign_in_proxy_fails_the_connection_test(api, dataworld, integration, route):
    dataworld.fail(200, route=route, body={"error": "login required"})

    tested = api.post(f"catalog-integrations/{integration['id']}/test").json()

    assert (tested["ok"], "sign-in proxy" in tested["message"]) == (False, True)


def test_a_listing_that_goes_round_is_cut_short_and_the_result_waits(api, dataworld, integration, worker):
    for _ in range(3):
        dataworld.add_insight(title="Theirs", body={"markdownBody": "Theirs"})
    dataworld.largest_page, dataworld.pages_go_round = 1, True
    dataworld.fail(503, containing="title")  # The retry looks for an insight that this create may have made.
    dataworld.fail(400, times=math.inf, route="next=", skip=50)  # Without a guard, the test fails and does not hang.
    api.record()
    worker.settle(rounds=3)
    assert api.integration(integration)["pending_deliveries"] == 1
    assert "same page" in api.integration(integration)["last_error"]

    dataworld.pages_go_round = False
    worker.settle()
    assert [each.description for each in dataworld.insights()][3].startswith("PASSED")
