"""`catalog_hub.client.Hub`, against a hub on a real socket."""

import json
import math
import pickle
from array import array
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from catalog_hub.client import Check, HubError, Refused, transport

ORDERS = "warehouse:shop.raw.orders"


def test_a_report_turns_a_table_red_and_green_and_a_verdict_is_true_only_if_it_passed(hub, api):
    checks = [Check("is unique", "failed", column="id", observed=2), Check("is unique", "passed", column="number")]

    receipt = hub.report(ORDERS, "nightly", checks, valid_for=timedelta(hours=26))
    verdict = hub.check(ORDERS, catalog="hub")

    assert (receipt.is_new, receipt.reply["valid_for"]) == (True, "26h")
    assert [check["key"] for check in receipt.reply["checks"]] == ["is unique (id)", "is unique (number)"]
    assert (verdict.passed, bool(verdict), list(verdict.failures)) == (False, False, [ORDERS])
    assert str(verdict).startswith(f"FAILED  {ORDERS}: {verdict.failures[ORDERS]}\n0 of 1 dataset passed.")

    assert hub.report(ORDERS, "nightly", [Check("is unique", "passed", column="id")]).warnings == []
    assert hub.check(ORDERS, catalog="hub", checked_within=timedelta(minutes=90))
    assert not hub.check(ORDERS, catalog="hub", max_age="6h")


def test_a_failure_that_a_report_retires_is_logged(hub, caplog):
    hub.report(ORDERS, "nightly", [Check("has rows", "failed")])
    assert hub.report(ORDERS, "nightly", [Check("is fresh", "passed")], partial=True).warnings == []

    [warning] = hub.report(ORDERS, "nightly", [Check("is fresh", "passed")]).warnings

    assert "has rows" in warning
    assert warning in caplog.messages


def test_a_report_whose_answer_was_lost_is_stored_once(hub, api, monkeypatch):
    send, lost = transport.send, []

    def lose_the_first_answer(method, *rest):
        reply = send(method, *rest)
        if method == "POST" and not lost:
            lost.append(reply.status)
            raise transport.NoAnswer("reset")
        return reply

    monkeypatch.setattr(transport, "send", lose_the_first_answer)
    monkeypatch.setattr("catalog_hub.client.api.FIRST_PAUSE", 0.001)

    receipt = hub.report(ORDERS, "nightly", [Check("has rows", "failed")])

    assert (lost, receipt.is_new, len(api.list("validation-results"))) == ([201], False, 1)


def test_a_run_with_an_id_of_its_own_may_be_reported_again(hub):
    for options in (
        {"run_id": "a"},
        {"run_id": "b", "finished_at": datetime.now(UTC).astimezone().replace(tzinfo=None)},
    ):
        receipts = [hub.report(ORDERS, "nightly", [Check("has rows", "passed")], **options) for _ in range(2)]
        assert [receipt.is_new for receipt in receipts] == [True, False]


def test_no_result_is_lost_for_the_type_of_a_measurement(hub):
    values = [Decimal("1.5"), Decimal("NaN"), math.inf, date(2026, 1, 2), array("i", [1]), {"b", "a"}]

    receipt = hub.report(ORDERS, "nightly", [Check(str(n), "passed", observed=each) for n, each in enumerate(values)])

    assert [each["observed"] for each in receipt.reply["checks"]] == [1.5, None, None, "2026-01-02", [1], ["a", "b"]]


def test_bad_input_is_an_error_that_names_its_cause(hub, tmp_path):
    with pytest.raises(ValueError, match="Write DATASOURCE:"):
        hub.report("orders", "nightly", [Check("has rows", "passed")])
    with pytest.raises(ValueError, match="whole number above 0"):
        hub.check(ORDERS, max_age=timedelta(seconds=90))
    with pytest.raises(HubError, match="could not be read"):
        hub.send(tmp_path / "absent.json", datasource="warehouse")
    with pytest.raises(Refused, match=r"status: .*'passed'") as refusal:
        hub.report(ORDERS, "nightly", [Check("has rows", "ok")])

    assert "version" not in str(refusal.value)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_file_is_sent_as_push_sends_it(hub, api, tmp_path):
    outcome = {"success": False, "expectation_config": {"type": "expect_rows", "kwargs": {}}}
    (file := tmp_path / "gx.json").write_text(json.dumps({"success": False, "statistics": {}, "results": [outcome]}))

    tried = hub.send(file, datasource="warehouse", asset="shop.raw.orders", dry_run=True)
    assert (tried.is_new, api.list("assets")) == (False, [])

    assert hub.send(str(file), datasource="warehouse", asset="shop.raw.orders").is_new
    assert api.asset("shop.raw.orders")["status"] == "failed"
