"""Reading back a case for each check. The promises of all connectors cover the single case."""

import pytest

from tests.standins.openmetadata.tables import column, label

FAILING = {"id": "passed", "email": "failed"}


@pytest.fixture(autouse=True)
def orders(api, server, path, worker):
    api.change(path, config={"test_cases": "check"})
    orders = server.add_table(columns=[column("id"), column("email", tags=[label("PII.Sensitive")])])
    api.record(checks=FAILING)
    worker.settle()
    return orders


def case_on(server, column_name):
    [case] = (each for each in server.cases.values() if each["entityFQN"].endswith(f".{column_name}"))
    return case


def test_only_the_deleted_case_is_written_again(api, server, orders, integration, worker):
    server.add_case(orders, "dbt_unique", "Failed", column="total")
    case_on(server, "id")["displayName"] = "A steward's title"
    shown = server.shown_on(orders)
    assert worker.verify(api, integration)["counts"]["updated"] == 0

    case_on(server, "email")["deleted"], writes = True, len(server.writes)
    assert worker.verify(api, integration)["counts"]["updated"] == 1

    assert [each.get("testCaseResult") for each in server.shown_on(orders)] == [
        each["testCaseResult"] for each in shown
    ]
    assert [each.method for each in server.writes[writes:]] == ["PUT"]


def test_a_retired_case_that_someone_restored_goes_again(api, server, orders, integration, worker):
    api.record(checks={"id": "passed"})
    worker.settle()
    case_on(server, "email")["deleted"] = False

    assert worker.verify(api, integration)["counts"]["updated"] == 1
    assert [each["entityFQN"] for each in server.shown_on(orders)] == [f"{orders}.id"]


def test_a_change_of_layout_is_applied(api, server, orders, integration, path, worker):
    api.change(path, config={"test_cases": "asset"})

    worker.verify(api, integration)

    assert [each["displayName"] for each in server.shown_on(orders)] == ["Catalog Hub checks"]


def test_a_masked_result_is_not_taken_for_a_lost_one(api, server, integration, worker):
    server.is_bot = False

    run = worker.verify(api, integration)

    assert (run["status"], run["counts"]["updated"]) == ("partial", 0)
    assert "Save a bot's token" in run["error"]
