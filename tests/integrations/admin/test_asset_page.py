"""An asset's page, and the pages of its checks."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import ago, report

pytestmark = pytest.mark.usefixtures("warehouse")
MARKUP = "<img src=x onerror=alert(1)>"


def path_of(api, name="shop.public.orders"):
    return f"assets/dataasset/{api.asset(name)['id']}/change/"


def link(page, text):
    """The first link with this text, from the admin's root."""
    address = re.search(rf'href="([^"]*)"[^>]*>(?:<span[^>]*></span>)* ?{text}</a>', page)[1]
    return html.unescape(address).partition("/admin/")[2] or html.unescape(address).partition("#")[0]


def test_the_page_leads_with_what_fails_since_when_and_whose_it_is(api, admin):
    api.create("assets", datasource="warehouse", name="shop.public.orders", owner_email="kim@example.com")
    for day, status in ((1, "passed"), (2, "failed"), (3, "failed")):
        api.record(checks={"id": "passed", "email": status}, finished_at=f"2026-03-0{day}T08:00:00Z")

    lead = admin.page(path_of(api)).partition('id="status"')[2].partition('id="checks"')[0]

    for text in ("not_null(email)", "Failed since 2026-03-02 08:00 UTC; last ran", "kim@example.com"):
        assert text in lead
    assert "not_null(id)" not in lead


def test_the_timeline_has_each_result_and_event_once_however_many_share_a_time(api, admin):
    runs = [
        report(validation=f"V{n}", checks={"id": "failed"}, finished_at=ago(days=1)[:10] + "T00:00:00Z")
        for n in range(20)
    ]
    assert api.post("validation-results", runs).status_code == 201
    api.record(validation="Good")
    path = path_of(api)

    first = admin.page(path)
    timeline = "".join(page.partition('id="timeline"')[2] for page in (first, admin.page(path + link(first, "Older"))))

    assert re.findall(r">(Good|V\d+)</a>|(The status changed)", timeline) == [
        ("Good", ""),
        ("", "The status changed"),
        *((f"V{n}", "") for n in reversed(range(20))),
    ]
    assert timeline.count("not_null(id)</span>") == 20
    assert ">Good</a>" not in admin.page(f"{path}?show=trouble")


def test_a_checks_history_has_its_own_outcomes_and_values_alone(api, admin):
    key = f'"{MARKUP}'
    for hours, on, observed in ((4, "eu", 10**400), (3, "eu", MARKUP), (2, "us", 99), (1, "eu", 2.5)):
        checks = [{"key": each, "rule_type": "rows", "status": "failed", "observed": observed} for each in (key, "z")]
        api.create("validation-results", **report(connection=on, finished_at=ago(hours=hours)) | {"checks": checks})

    page = admin.page(link(admin.page(path_of(api)), "History"))

    assert re.findall(r"Observed <strong>(.{3})", page) == ["2.5", "&lt", "100"]
    assert (re.findall(r"bar-height: (\d+)", page), MARKUP in page) == (["100", "0", "8"], False)


def test_retiring_a_failure_asks_why_offers_a_waiver_and_is_undone(api, admin, admin_as):
    api.record(checks={"id": "passed", "email": "failed"})
    path, reporter = path_of(api), admin_as("reporter")
    retire = link(reporter.page(path), "Retire check")
    assert admin.form(link(admin.page(retire), "Waive instead"))["check"] == "email"
    assert "An admin of this organization can add a waiver" in reporter.page(retire)

    assert "This field is required" in reporter.post(retire, reason=" ")
    page = reporter.post(retire, reason=MARKUP)
    assert (api.asset()["status"], "retired it: &lt;img" in page, MARKUP in page) == ("passed", True, False)
    assert "nothing to retire" in reporter.post(retire, reason="A double click")

    undo = {"path": path.replace("change", "undo"), "retirement": re.search(r'"retirement" value="(.*?)"', page)[1]}
    assert ("Counting again" in reporter.post(**undo), api.asset()["status"]) == (True, "failed")
    assert "undone already" in reporter.post(**undo)


def test_what_passes_is_retired_with_no_reason_and_what_ran_again_offers_no_undo(api, admin):
    api.record()
    page = admin.post(link(admin.page(path_of(api)), "Retire validation"))
    assert ("No check counts" in page, "Lately retired" in page) == (True, True)

    api.record()

    assert "Lately retired" not in admin.page(path_of(api))


def test_a_large_standing_takes_no_more_queries_and_its_page_stays_small(api, admin):
    api.record("small", checks={"id": "failed"})
    checks = {f"column_{n}": "failed" for n in range(100)}
    api.post("validation-results", [report("large", f"V{n % 10}", checks=checks) for n in range(30)])

    def cost(path):
        with CaptureQueriesContext(connection) as queries:
            return len(admin.page(path)), len(queries)

    admin.page(path_of(api, "small"))
    (_, few), (size, many) = cost(path_of(api, "small")), cost(path_of(api, "large"))
    assert (many, size < 400_000) == (few, True)
