"""OpenMetadata answers the gate with what it knows."""

import math
import time

import pytest

from tests.standins.openmetadata.tables import column, label
from tests.support.api import ago

pytestmark = pytest.mark.usefixtures("integration")


def check(api, *tables, **rules):
    """Each table's findings, by check."""
    datasets = [each if isinstance(each, dict) else {"datasource": "warehouse", "table": each} for each in tables]
    reply = api.post("catalog-checks", {"catalog": "openmetadata", "datasets": datasets, **rules})
    assert reply.status_code == 200, reply.content
    return [{each["check"]: each for each in dataset["findings"]} for dataset in reply.json()["datasets"]]


def failed(findings):
    return [name for name, each in findings.items() if each["outcome"] == "failed"]


def test_it_knows_existence_and_deprecation_and_changes_nothing(api, server, path):
    api.change(path, config={"deprecated_tag": "Lifecycle.Retired"})
    fit = server.add_table("shop.public.fit", entityStatus="Approved")
    server.add_table("shop.public.old", entityStatus="Deprecated")
    server.add_table("shop.public.tagged", tags=[label("Lifecycle.Retired")])
    gone = server.add_table("shop.public.gone", deleted=True)

    found = check(api, {"id": fit}, {"id": gone}, *(f"shop.public.{name}" for name in ("FIT", "old", "tagged", "gone")))

    assert [failed(each) for each in found] == [[], ["exists"], [], ["deprecation"], ["deprecation"], ["exists"]]
    assert server.writes == []


def test_every_tools_cases_count_on_the_table_and_its_columns(api, server):
    orders = server.add_table()
    server.largest_page = 2
    for number in range(5):
        server.add_case(orders, f"a{number}", "Success")
    server.add_case(orders, "queued", "Queued")
    server.add_case(orders, "never_ran")
    server.cases[server.add_case(orders, "deleted", "Failed")]["deleted"] = True
    assert failed(check(api, "shop.public.orders")[0]) == []

    server.add_case(orders, "z_dbt", "Failed", column="id", displayName="Id is unique")
    server.add_case(orders, "z_soda", "Aborted")

    [found] = check(api, "shop.public.orders")
    assert found["assertion"]["reason"] == "Failed: Id is unique. Could not be evaluated: z_soda."


def test_a_similarly_named_tables_failure_does_not_count(api, server):
    server.add_table("shop.public.a_b")
    server.add_case(server.add_table("shop.public.axb"), "rows", "Failed", column="id")

    assert [failed(each) for each in check(api, "shop.public.a_b", "shop.public.axb")] == [[], ["assertion"]]


def test_a_table_that_can_have_no_case_has_none_failing(api, server):
    server.add_table("shop.public.a|b")

    assert failed(check(api, "shop.public.a|b")[0]) == []


def test_what_cannot_be_read_is_no_pass_and_spoils_no_other_answer(api, server):
    secret = server.add_table("shop.public.secret", columns=[column("ssn", tags=[label("PII.Sensitive")])])
    server.add_case(secret, "valid", "Failed", column="ssn")
    for name in ("closed", "broken", "fit"):
        server.add_table(f"shop.public.{name}")
    server.is_bot = False
    server.fail(403, times=math.inf, route="closed%3E")
    server.fail(500, times=math.inf, route="broken")

    found = check(api, *(f"shop.public.{name}" for name in ("secret", "closed", "broken", "fit")))

    assert [failed(each) for each in found] == [
        ["assertion"],
        ["assertion"],
        ["exists", "deprecation", "assertion"],
        [],
    ]
    assert "Save a bot's token" in found[0]["assertion"]["reason"]


def test_age_is_when_the_rows_changed_and_not_the_record(api, server):
    now, hour = int(time.time() * 1000), 3_600_000
    server.add_table("shop.public.fresh", lifeCycle={"updated": {"timestamp": now - hour}})
    server.add_table("shop.public.stale", lifeCycle={"updated": {"timestamp": now - 9 * hour}}, updatedAt=now)
    server.add_table("shop.public.silent", updatedAt=now)

    names = (f"shop.public.{name}" for name in ("fresh", "stale", "silent"))
    found = check(api, *names, max_age={"value": 6, "unit": "hours"}, when_unanswered="skip")

    assert [each["age"]["outcome"] for each in found] == ["passed", "failed", "skipped"]


@pytest.mark.parametrize("layout", ["asset", "check"])
def test_a_newer_standing_counts_in_place_of_the_hubs_own_case(api, server, path, worker, layout):
    api.change(path, config={"test_cases": layout})
    server.add_table()
    api.record(checks={"id": "failed"}, finished_at=ago(hours=1))
    worker.settle()
    assert failed(check(api, "shop.public.orders")[0]) == ["assertion"]

    api.record(checks={"id": "passed"})

    assert failed(check(api, "shop.public.orders")[0]) == []
