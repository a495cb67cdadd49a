"""The gate's log, as the admin shows it."""

import re

import pytest

ORDERS, REFUNDS = "warehouse:shop.public.orders", "warehouse:shop.public.refunds"


@pytest.fixture
def page(api, warehouse):
    browser = api.signed_in("viewer")
    return lambda path, **query: browser.get(api.organization.admin_path + path, query).text


def test_the_tries_of_one_wait_share_a_row_and_each_keeps_its_page(api, check, page):
    asset = api.record(checks={"id": "failed"})["asset"]
    api.record("shop.public.refunds")
    first, second = (check(ORDERS, REFUNDS, catalog="hub") for _ in range(2))
    other = check(ORDERS, catalog="hub")
    assert "1 of 2 failed" in page("gate/gatelog/")
    api.record()
    last, afresh = (check(ORDERS, REFUNDS, catalog="hub") for _ in range(2))

    listed = page("gate/gatelog/")
    assert [each["id"] in listed for each in (first, second, other, last, afresh)] == [False, False, True, True, True]
    assert re.findall(r"asked \d+ times", listed) == ["asked 3 times"]
    assert second["id"] in page(f"gate/gatelog/{last['id']}/change/")
    of_the_first = page(f"gate/gatelog/{first['id']}/change/")
    assert (last["id"] in of_the_first, f"dataasset/{asset['id']}/change/" in of_the_first) == (True, True)
    assert len(api.list("catalog-checks")) == 5


def test_a_refused_request_keeps_its_datasets_and_options_but_no_key(api, page):
    datasets = [{"datasource": "warehouse", "table": "orders"}, "refunds", "s3://AKIA:hunter2@lake/a.csv", 7]
    assert api.post("catalog-checks", {"datasets": datasets, "max_age": {"value": 77}}).status_code == 400
    assert api.post("catalog-checks", {"datasets": [ORDERS], "max_age": "6h"}).status_code == 400
    bad_option, bad_dataset = (each["id"] for each in api.list("catalog-checks"))

    assert bad_dataset in page("gate/gatelog/", q="refunds")
    form = page("check/", like=bad_dataset)
    assert ("warehouse:orders\nrefunds\ns3://lake/a.csv<" in form, 'value="77"' in form) == (True, True)
    assert "these are the defaults" in page("check/", like=bad_option)


def test_checking_again_asks_the_same_catalog_about_the_same_env(api, check, page, datahub_integration):
    log = check({"datasource": "warehouse", "table": "shop.public.orders", "env": "DEV"})
    api.change(f"catalog-integrations/{datahub_integration['id']}", enabled=False)

    form = page("check/", like=log["id"])

    assert re.search(r'value="datahub" selected>\s*datahub \(cannot answer now\)', form)
    assert 'name="env" value="DEV"' in form
