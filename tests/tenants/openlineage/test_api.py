import gzip
import json
import random

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.api import ago
from tests.support.openlineage import (
    ORDERS,
    PAYMENTS,
    assertion,
    checked,
    dataset,
    dbt,
    event,
    lines,
    send,
    task,
    upstream_of,
)
from tests.support.result_files import standing_of, store, upload

pytestmark = pytest.mark.usefixtures("warehouse")


def test_a_table_turns_red_and_green_and_a_repeat_stores_nothing(api, other_api):
    other_api.create("datasources", name="warehouse", type="postgres")
    reporter = api.as_role("reporter")
    assert send(reporter, checked(False)).status_code == 201
    assert send(reporter, checked(False)).status_code == 200
    assert standing_of(api, ORDERS) == {"nightly.check": {"id": "failed"}}

    packed = gzip.compress(json.dumps(checked(True, hour=1)).encode())
    assert send(reporter, packed, content_encoding="gzip").status_code == 201
    assert api.asset(ORDERS)["status"] == "passed"
    assert len(api.list("validation-results")) == 2
    assert other_api.list("assets") == []


def test_a_viewer_and_a_stranger_cannot_write(api):
    assert send(api.as_role("viewer"), checked(False)).status_code == 403
    assert Client().post("/api/v1/lineage", checked(False), "application/json").status_code == 401
    assert api.list("assets") == []


def test_a_limited_token_writes_only_its_own_tables_and_keeps_nothing_for_later(api):
    token = api.create("api-tokens", name="orders", role="reporter", name_prefixes=[ORDERS])["token"]
    limited = {"authorization": f"Bearer {token}"}
    outside = [
        checked(False, table=PAYMENTS),
        event("COMPLETE", [dataset(ORDERS)], [dataset(PAYMENTS)]),
        checked(False, namespace="mysql://db"),
    ]
    assert [send(api, each, **limited).status_code for each in outside] == [403] * 3

    assert send(api, [*outside, checked(False)], **limited).json()["refused"] == 3
    api.create("datasources", name="later", type="mysql")
    assert [asset["name"] for asset in api.list("assets")] == [ORDERS]


def test_the_env_may_be_given_in_the_address(api):
    send(api, checked(False), "?env=dev")
    assert api.asset(ORDERS)["env"] == "DEV"
    assert send(api, checked(False), "?env=moon").status_code == 400


def test_the_error_of_a_broken_task_leaves_when_it_next_reports(api):
    send(api, [checked(True), task("FAIL", dataset(ORDERS), hour=1)])
    assert standing_of(api, ORDERS) == {"nightly.check": {"id": "passed", "Task nightly.check": "errored"}}
    send(api, checked(True, hour=2))
    assert standing_of(api, ORDERS) == {"nightly.check": {"id": "passed"}}


@pytest.mark.parametrize("elsewhere", [{"namespace": "postgres://staging:5432"}, {"map_index": 1}, {"job": "other"}])
def test_a_pass_of_another_server_or_task_ends_no_failure(api, elsewhere):
    send(api, [checked(False), checked(True, hour=1, **elsewhere)])
    assert api.asset(ORDERS)["status"] == "failed"


def test_one_bad_event_in_a_list_loses_no_other(api):
    bad = [
        checked(False, table="x" * 600),
        checked(False) | {"eventTime": ago(hours=-1)},
        "text",
        {"eventType": "FAIL"},
    ]
    reply = send(api, [checked(False), *bad, checked(True, table=PAYMENTS)]).json()

    assert [each["index"] for each in reply["reasons"]] == [1, 2, 3, 4]
    assert {asset["name"]: asset["status"] for asset in api.list("assets")} == {ORDERS: "failed", PAYMENTS: "passed"}
    assert [send(api, each).status_code for each in (*bad, b"", b"{")] == [400] * 6


def test_a_body_is_limited_before_and_after_decompression(api, settings):
    settings.CATALOG_HUB_MAX_JSON_BYTES = 2000
    body = lines(*[checked(False)] * 10)
    assert [send(api, each).status_code for each in (body, gzip.compress(body))] == [413, 413]
    assert api.list("assets") == []


def test_an_event_with_nothing_for_the_hub_costs_only_the_tokens_query(api):
    send(api, [])
    useless = [checked(False) | {"eventType": "START"}, dbt("COMPLETE", kind="SQL"), event("FAIL", [dataset(ORDERS)])]
    for body in (*useless, useless * 100):
        with CaptureQueriesContext(connection) as queries:
            assert send(api, body).status_code == 200
        assert len([each for each in queries if not each["sql"].startswith("SET ")]) == 1


def test_a_jobs_edges_are_replaced_only_by_a_newer_complete_run(api):
    def load(state, source, hour):
        send(api, event(state, [dataset(f"shop.raw.{source}")], [dataset(ORDERS)], hour=hour))

    send(api, checked(True))
    load("COMPLETE", "first", 1)
    load("FAIL", "broken", 2)
    load("COMPLETE", "late", 0)
    assert upstream_of(api, ORDERS) == ["shop.raw.first"]
    load("COMPLETE", "second", 3)
    assert upstream_of(api, ORDERS) == ["shop.raw.second"]


def test_for_a_pushed_file_the_datasource_decides(api):
    api.create("datasources", name="other", type="postgres", config={"openlineage_namespaces": ["postgres://db:5432"]})
    flow = event("COMPLETE", [dataset(PAYMENTS)], [dataset(ORDERS)])
    assert store(api, lines(checked(False), flow))["format"] == "openlineage"

    assert [asset["status"] for asset in api.list("assets", datasource="warehouse")] == ["failed"]
    assert upstream_of(api, ORDERS) == [PAYMENTS]
    assert upload(api, flow).status_code == 200


def random_event(draw, table):
    hour, name, success = draw.randrange(5), draw.choice("ab"), draw.random() < 0.6
    namespace = draw.choice(["postgres://db:5432"] * 3 + ["postgres://replica:5432"])
    tested = dataset(table, assertion(name, success, actual="0" if success else "1"), namespace=namespace)
    built = dataset(table, namespace=namespace)
    return draw.choice(
        [
            checked(success, hour, table, namespace, name),
            task(draw.choice(["FAIL", "COMPLETE"]), built, hour=hour),
            dbt("COMPLETE" if success else draw.choice(["FAIL", "ABORT"]), [tested], hour=hour),
            dbt(draw.choice(["FAIL", "COMPLETE"]), [dataset(f"shop.raw.{name}")], [built], kind="MODEL", hour=hour),
        ]
    )


def test_the_standing_is_the_same_in_any_order_and_any_grouping(api):
    """Each of 15 tables has a history of its own. They are sent in order, and then shuffled with repeats."""
    draw = random.Random(19)
    events = [random_event(draw, f"shop.SCHEMA.t{number}") for number in range(15) for _ in range(draw.randint(2, 9))]

    def outcome(schema, groups):
        for group in groups:
            assert send(api, json.dumps(group).replace("SCHEMA", schema).encode()).json()["refused"] == 0
        shown = {}
        for asset in (each for each in api.list("assets") if f".{schema}." in each["name"]):
            checks = [
                (
                    each["name"],
                    check["key"],
                    check["connection"],
                    check["status"],
                    check["since"],
                )
                for each in api.list(f"assets/{asset['id']}/validations")
                for check in each["checks"]
            ]
            results = sorted(each["run_id"] for each in api.list("validation-results", asset=asset["id"]))
            shown[asset["name"].rpartition(".")[2]] = (
                asset["status"],
                sorted(checks),
                results,
                upstream_of(api, asset["name"]),
            )
        return shown

    in_order = outcome("ordered", [sorted(events, key=lambda each: each["eventTime"])])
    assert {status for status, *_ in in_order.values()} >= {"passed", "failed", "errored"}
    for parts in (3, 25):
        shuffled = draw.sample(events + events[::3], len(events + events[::3]))
        assert outcome(f"in{parts}", [shuffled[start::parts] for start in range(parts)]) == in_order


def is_true(success, column="amount"):
    """dbt gives this name to `is_true: > 0` and to `is_true: < 0`."""
    return assertion("is_true_0", success, actual="0" if success else "1", assertion="is_true", column=column)


def dbt_tested(*assertions, hour, node="model.shop.orders"):
    state = "COMPLETE" if all(each["success"] for each in assertions) else "FAIL"
    return dbt(state, [dataset(ORDERS, *assertions)], node={"unique_id": node}, hour=hour)


def statuses_after(api, *events):
    assert send(api, list(events)).json()["refused"] == 0
    [validation] = api.list(f"assets/{api.asset(ORDERS)['id']}/validations")
    return sorted(check["status"] for check in validation["checks"])


@pytest.mark.parametrize(
    ("fields", "one", "other"),
    [
        ({}, "test.shop.is_true_0.f00", "test.shop.is_true_0.ba5"),
        ({"assertion": "is_true_0", "column": None}, "test.shop.is_true_0", "test.package.is_true_0"),
    ],
    ids=["generic", "singular"],
)
def test_dbt_tests_of_one_name_are_told_apart_by_their_ids(api, fields, one, other):
    def tested(node, success, hour):
        return dbt_tested(is_true(success) | fields, node=node, hour=hour)

    assert statuses_after(api, tested(one, False, 1), tested(other, True, 2)) == ["failed", "passed"]
    assert statuses_after(api, tested(other, True, 3)) == ["failed", "passed"]
    assert statuses_after(api, tested(one, True, 4)) == ["passed", "passed"]


def test_without_ids_a_failure_stays_until_all_tests_of_its_name_have_passed_together(api):
    assert statuses_after(api, dbt_tested(is_true(False), is_true(True), hour=1)) == ["failed", "passed"]
    assert statuses_after(api, dbt_tested(is_true(True), hour=2)) == ["failed", "passed"]
    assert statuses_after(api, dbt_tested(is_true(True), is_true(True), hour=3)) == ["passed", "passed"]


def test_without_ids_the_column_tells_tests_of_one_name_apart(api):
    events = dbt_tested(is_true(False), hour=1), dbt_tested(is_true(True, "tax"), hour=2)
    assert statuses_after(api, *events) == ["failed", "passed"]


def test_turning_structured_logs_on_leaves_no_check_behind(api):
    assert statuses_after(api, dbt_tested(is_true(False), hour=1)) == ["failed"]
    node = "test.shop.is_true_0.f00"
    skipped = dbt_tested(is_true(False), node=node, hour=2) | {"eventType": "ABORT"}
    assert statuses_after(api, skipped) == ["failed", "skipped"]
    assert statuses_after(api, dbt_tested(is_true(True), node=node, hour=3)) == ["passed"]
