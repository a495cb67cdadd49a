import codecs
import gzip
import json

import pytest

from tenants.quality.readers.errors import NothingRan, Unusable
from tests.support.openlineage import ORDERS, PAYMENTS, assertion, checked, dataset, dbt, event, lines, task
from tests.support.result_files import only_check, read, statuses

TWO = [checked(False), checked(True, table=PAYMENTS)]


@pytest.mark.parametrize(
    "content",
    [
        lines(*TWO),
        lines(*TWO).rstrip(),
        codecs.BOM_UTF8 + lines(*TWO).replace(b"\n", b"\r\n"),
        b"\n \n" + lines(*TWO).replace(b"\n", b"\n\n"),
        lines(*TWO).decode().encode("utf-16"),
        gzip.compress(lines(TWO[0])) + gzip.compress(lines(TWO[1])),
        json.dumps(TWO, indent=2).encode(),
        "\n".join(json.dumps(each, indent=2) for each in TWO).encode(),
    ],
    ids=["lines", "no last newline", "BOM and CRLF", "blank lines", "UTF-16", "two gzip members", "a list", "jq"],
)
def test_a_file_of_events_reads_the_same_however_it_was_saved(content):
    parsed = read(content)
    assert (parsed.formats, parsed.warnings) == ({"openlineage"}, [])
    assert statuses(parsed) == {ORDERS: {"id": "failed"}, PAYMENTS: {"id": "passed"}}


def test_a_misshapen_event_is_named_and_loses_no_other():
    misshapen = checked(True) | {"inputs": [{"name": ["x"], "facets": {"more": [{}]}}, dataset(ORDERS)]}
    parsed = read(("events.jsonl", lines(TWO[0], misshapen, 7, checked(True) | {"eventTime": "noon"}, TWO[1])))
    assert statuses(parsed) == {ORDERS: {"id": "failed"}, PAYMENTS: {"id": "passed"}}
    assert [warning.partition(" is left out")[0] for warning in parsed.warnings] == [
        f"events.jsonl: event {number}" for number in (2, 3, 4)
    ]


def test_a_file_that_is_cut_short_or_says_nothing_is_refused():
    with pytest.raises(Unusable, match="truncated"):
        read(lines(*TWO)[:-30])
    with pytest.raises(NothingRan, match="No event"):
        read(checked(False) | {"eventType": "START"})


@pytest.mark.parametrize(
    ("state", "fields", "error", "status"),
    [
        ("FAIL", {"actual": "2", "expected": "0"}, None, "failed"),
        ("FAIL", {"actual": "2"}, "Got 2 results, configured to fail if != 0", "failed"),
        ("FAIL", {"actual": "2", "severity": "warn"}, None, "warned"),
        ("COMPLETE", {"actual": "2"}, None, "warned"),
        ("FAIL", {"actual": "10", "expected": "> 10"}, None, "warned"),
        ("FAIL", {"actual": "10", "expected": ">=10"}, None, "failed"),
        ("FAIL", {"actual": "0"}, "Database Error in test", "errored"),
        ("FAIL", {}, None, "errored"),
        ("COMPLETE", {"severity": "warn"}, None, "errored"),
        ("ABORT", {"actual": "0"}, None, "skipped"),
    ],
)
def test_what_a_dbt_test_without_success_came_to(state, fields, error, status):
    sent = dbt(state, [dataset(ORDERS, assertion("id", False, **fields))], errorMessage={"message": error})
    assert only_check(read(sent))["status"] == status


def test_a_singular_test_counts_on_each_table_and_its_second_event_is_the_same_run():
    singular = assertion("match", False, assertion="match", actual="1")
    of_the_table = dbt("FAIL", [dataset(PAYMENTS, singular, assertion("id", True, actual="0"))])
    test = {"tests": [{"name": "test.shop.match", "status": "fail", "actual": "1"}]}
    parsed = read([of_the_table, dbt("FAIL", [dataset(ORDERS), dataset(PAYMENTS)], test=test)])

    assert statuses(parsed) == {ORDERS: {"match": "failed"}, PAYMENTS: {"match": "failed", "id": "passed"}}
    first, second = (run for run in parsed.runs if run.table == PAYMENTS and run.checks[0]["key"] == "match")
    assert first == second


def test_a_failed_dbt_build_is_an_error_on_its_table_although_its_event_names_none():
    node = {"unique_id": "model.shop.orders_v2", "alias": "orders"}
    sent = dbt("FAIL", [dataset(PAYMENTS)], kind="MODEL", node=node, job="shop.public.shop.orders_v2.build.run")
    assert statuses(read(sent)) == {ORDERS: {"Build": "errored"}}


def test_only_a_check_task_that_breaks_is_an_error_and_a_branch_is_no_check():
    branch = {"tests": [{"name": "branch", "status": "fail", "severity": "info"}]}
    parsed = read(
        [
            task("FAIL", dataset(ORDERS)),
            task("FAIL", dataset(PAYMENTS), operator="SQLExecuteQueryOperator"),
            task("FAIL", dataset(PAYMENTS), operator="CheckpointOperator"),
            task("COMPLETE", dataset(PAYMENTS), operator="BranchSQLOperator", test=branch),
        ]
    )
    assert statuses(parsed) == {ORDERS: {"Task nightly.check": "errored"}}


def test_lineage_comes_only_from_a_job_that_completed_and_told_all():
    inputs, outputs = [dataset(PAYMENTS)], [dataset(ORDERS)]
    telling_less = [
        *(event(state, inputs, outputs) for state in ("START", "RUNNING", "FAIL", "ABORT")),
        event("COMPLETE", [], outputs),
        event("COMPLETE", inputs, outputs, extractionError={"failedTasks": 1}),
        dbt("COMPLETE", inputs, [dataset("shop.public_dbt_test__audit.unique_id")]),
    ]
    [flow] = read([*telling_less, event("COMPLETE", inputs, outputs)]).flows
    assert (flow.job, flow.inputs[0].name, flow.outputs[0].name) == ("default/nightly.load", PAYMENTS, ORDERS)
