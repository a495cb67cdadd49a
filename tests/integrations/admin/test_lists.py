"""Searching and filtering the lists of assets and results."""

import re

import pytest

from tests.standins.datahub.reads import dataset_urn
from tests.support.api import report

ASSETS, RESULTS = "assets/dataasset/", "quality/validationresult/"


@pytest.fixture(autouse=True)
def tables(api, warehouse):
    api.create("datasources", name="Data lake", type="hive")
    api.create("assets", datasource="warehouse", name="shop.raw.orders", tags=["Tier 1"], owner_email="kim@example.com")
    api.create("assets", datasource="warehouse", name="shop.pr_7.refunds", env="STG", tags=["tier1", "<b>"])
    linked = {"datahub": dataset_urn("elsewhere")}
    api.create("assets", datasource="Data lake", name="raw.clicks", tags=["Tier 2"], external_urn=linked)
    runs = [("shop.raw.orders", "failed", 1), ("shop.pr_7.refunds", "errored", 2), ("raw.clicks", "passed", 3)]
    for name, status, day in runs:
        run = report(checks={"id": status}, finished_at=f"2026-03-0{day}T08:00:00Z")
        api.create("validation-results", **run | {"asset": api.asset(name)["id"]})


def listed(page):
    return " ".join(sorted(set(re.findall(r"\.(orders|refunds|clicks)\s*</a>", page))))


def test_both_lists_and_the_api_search_by_words_datasource_and_urn(api, admin):
    for text, expected in {
        "ORDERS shop": "orders",
        "raw": "clicks orders",
        "data lake:raw": "clicks",
        "warehouse:": "orders refunds",
        "nowhere:raw": "",
        dataset_urn("shop.raw.Orders"): "orders",
        dataset_urn("shop.pr_7.refunds"): "",
        dataset_urn("elsewhere"): "clicks",
    }.items():
        found = [listed(admin.client.get(admin.base + path, {"q": text}).text) for path in (ASSETS, RESULTS)]
        found.append(" ".join(sorted(each["name"].rpartition(".")[2] for each in api.list("assets", search=text))))
        assert found == [expected] * 3, text


def test_filters_forgive_spelling_and_a_repeated_one_means_either(api, admin):
    for query, expected in {
        f"{ASSETS}?tag=TIER 1": "orders refunds",
        f"{ASSETS}?tag=tier 2&tag=<b>&env=": "clicks refunds",
        f"{ASSETS}?tag=tier": "",
        f"{ASSETS}?owner= Kim@Example.com": "orders",
        f"{ASSETS}?status__exact=failed&status__exact=errored&env=staging": "refunds",
        f"{ASSETS}?checked_before=2026-03-02&q=raw": "orders",
        f"{RESULTS}?since=2026-03-02&until=2026-03-03": "refunds",
        f"{RESULTS}?env=prod&status__exact=failed&status__exact=errored": "orders",
        f"{RESULTS}?asset__id__exact={api.asset('raw.clicks')['id']}": "clicks",
    }.items():
        assert listed(admin.page(query)) == expected, query
    assert re.search(r"Data lake\s*</td>\s*<td[^>]*>\s*PROD", admin.page(RESULTS))


def test_a_filter_that_is_unknown_or_wrong_is_named(admin):
    for query, expected in {
        f"{ASSETS}?staus=failed": "&quot;staus&quot; is not known here",
        f"{ASSETS}?datasource__name=x": "&quot;datasource__name&quot; is not known here",
        f"{ASSETS}?overdue=maybe": "&quot;overdue&quot;: Must be true or false",
        f"{RESULTS}?since=yesterday": "&quot;finished on or after&quot;: Enter a valid date",
        "gate/gatelog/?verdikt=failed": "&quot;verdikt&quot; is not known here",
    }.items():
        assert expected in admin.client.get(admin.base + query, follow=True).text, query


def test_values_in_use_are_suggested(admin):
    assert admin.page(f"{ASSETS}suggestions/?tag=R 2") == '<option value="Tier 2">'
    assert admin.page(f"{ASSETS}suggestions/?tag=<") == '<option value="&lt;b&gt;">'
    assert admin.page(f"{ASSETS}suggestions/?owner=") == '<option value="kim@example.com">'
