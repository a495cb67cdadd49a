import re
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from catalog_hub.demo import building
from integrations.connection.factory import organization_folder
from tenants.models import Organization
from tenants.tokens import find_token
from tests.support.api import Api, fresh_organization


def run_demo():
    call_command("demo", stdout=(output := StringIO()))
    printed = output.getvalue()
    return printed, re.search(r"Password: +(.+)", printed)[1], re.search(r"TOKEN=(.+)", printed)[1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:datahub")
def test_the_demo_shows_what_it_says_and_a_second_run_only_renews_the_way_in(worker):
    from datahub.lite.lite_util import get_datahub_lite

    _, _, first_token = run_demo()
    printed, password, token = run_demo()

    api = Api(organization := Organization.objects.get())
    assert (find_token(first_token), find_token(token).organization) == (None, organization)
    [integration] = api.list("catalog-integrations")
    verify_run, run = api.list(f"catalog-integrations/{integration['id']}/runs")
    assert (run["status"], run["counts"]["created"], run["warnings"]) == ("succeeded", 12, [])
    assert (verify_run["status"], verify_run["counts"]["unchanged"]) == ("succeeded", 11)
    assert {each["status"] for each in api.deliveries(integration)} == {"delivered"}
    assert [each["passed"] for each in api.list("catalog-checks")] == [False, True]

    orders = api.asset("shop.sales.orders")
    history = api.list("validation-results", asset=orders["id"])
    assert (orders["status"], history[0]["status"], len(history)) == ("failed", "passed", 28)
    assert (orders["owner_email"], orders["domain"], orders["tags"]) == ("sales-data@example.com", "Sales", ["Tier 1"])
    assert api.asset("shop.finance.gift_cards")["catalogs"]["datahub"]["reason"].startswith("Not found")

    browser, pages = Client(), re.findall(r"http://testserver(/o/\S+)", printed)
    browser.post(browser.get(pages[0]).url, {"username": building.ADMIN, "password": password})
    assert [browser.get(page).status_code for page in pages] == [200] * 4
    assert "11 of 11 badges verified" in browser.get(pages[0]).text

    trend = [day["counts"] for day in browser.get(f"{pages[0]}report/").context["chart"] if day["bars"]]
    assert (len(trend) >= 14, max(day["failed"] for day in trend)) == (True, 2)

    file = organization_folder(organization) / "datahub-lite.db"
    lite = get_datahub_lite({"type": "sqlite", "config": {"file": str(file), "read_only": True}})
    entities = [lite.get(urn, aspects=None, typed=True) for urn in lite.list_ids()]
    lite.close()
    assert all(aspect.validate() for each in entities for name, aspect in each.items() if name != "urn")
    events = [each["assertionRunEvent"] for each in entities if "assertionRunEvent" in each]
    red = {each.asserteeUrn.split(",")[1]: each.result.type for each in events if each.result.type != "SUCCESS"}
    assert red == {"shop.sales.orders": "FAILURE", "shop.finance.refunds": "ERROR"}
    assert [
        api.asset(f"shop.finance.{name}")[flag] for name, flag in (("refunds", "overdue"), ("daily_revenue", "waived"))
    ] == [True, True]

    def gate_passes(table):
        return api.post("catalog-checks", {"datasets": [f"warehouse:{table}"]}).json()["passed"]

    api.record("shop.sales.orders", "Reconciliation")
    worker.drain()
    assert (gate_passes("shop.sales.orders"), gate_passes("shop.sales.orders_v1")) == (True, False)


def test_it_begins_again_if_it_was_cut_short_and_spares_an_organization_of_the_same_name(database, monkeypatch):
    same_name = Api(fresh_organization("demo"))
    user = User.objects.create_user(building.ADMIN, building.ADMIN, "their own")
    same_name.create("members", email=user.email, role="viewer")
    with monkeypatch.context() as patch:
        patch.setattr(building, "run_check", lambda *_, **__: pytest.exit("killed"))
        with pytest.raises(pytest.exit.Exception):
            run_demo()
    _, password, token = run_demo()

    assert sorted(Organization.objects.values_list("slug", flat=True)) == ["demo", "demo-2"]
    assert len(Api(find_token(token).organization).list("catalog-checks")) == 2
    assert same_name.list("assets") == []
    assert "keeps the one it has" in password
    assert User.objects.get(id=user.id).check_password("their own")
