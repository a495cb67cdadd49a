"""One assertion for each check."""

import pytest

from tests.support.api import ago, report

ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"


@pytest.fixture(autouse=True)
def path(api, warehouse, datahub, datahub_integration):
    datahub.add_dataset()
    path = f"catalog-integrations/{datahub_integration['id']}"
    api.change(path, config={"assertions": "check"})
    return path


def shown(datahub):
    """By each assertion's name, its results, oldest first."""
    events = datahub.run_events(ORDERS)
    return {
        info["description"]: [event["result"]["type"] for event in events if event["assertionUrn"] == urn]
        for urn, info in datahub.assertions(ORDERS).items()
    }


def test_each_check_has_its_name_its_column_and_its_own_history(api, datahub, worker):
    def run(status, hours):
        checks = [
            {"rule_type": "unique", "column": "total (net)", "name": "Totals differ", "status": status},
            {"rule_type": "row_count", "status": "warned"},
            {"rule_type": "not_null", "column": "x" * 490, "name": "Long", "status": "errored"},
            {"rule_type": "freshness", "status": "skipped"},
        ]
        api.create("validation-results", **report(finished_at=ago(hours=hours)) | {"checks": checks})

    run("passed", 3)
    run("failed", 2)
    worker.drain()

    assert shown(datahub) == {
        "Nightly: Totals differ": ["SUCCESS", "FAILURE"],
        "Nightly: row_count": ["SUCCESS", "SUCCESS"],
        "Nightly: Long": ["ERROR", "ERROR"],
    }
    definitions = [info["customAssertion"] for info in datahub.assertions(ORDERS).values()]
    assert "unique(total (net)) {}" in [each["logic"] for each in definitions]
    fields = {each.get("field") for each in definitions}
    assert fields == {f"urn:li:schemaField:({ORDERS},total %28net%29)", None}


def test_one_validation_leaves_anothers_checks_alone_and_a_replay_adds_nothing(api, path, datahub, worker):
    api.record(validation="Volume", checks={"id": "failed"})
    worker.drain()
    api.record(validation="Schema")
    worker.drain()
    assert b"Volume" not in datahub.requests[-1].body

    api.post(f"{path}/replay", {"scope": "all"})
    worker.drain()
    assert shown(datahub) == {"Volume: not_null(id)": ["FAILURE"], "Schema: not_null(id)": ["SUCCESS"]}


def test_a_skipped_check_keeps_its_outcome_and_a_retired_one_is_removed(api, datahub, worker):
    for checks, health in [({"a": "failed"}, "FAIL"), ({"a": "skipped"}, "FAIL"), ({}, "PASS")]:
        api.record(checks={"b": "passed", **checks})
        worker.drain()
        assert datahub.health(ORDERS) == health

    assert list(shown(datahub)) == ["Nightly: not_null(b)"]


@pytest.mark.parametrize("sent_together", [False, True])
@pytest.mark.parametrize("order", [("passed", "failed"), ("failed", "passed")])
def test_on_a_tie_the_failure_shows(api, path, datahub, worker, order, sent_together):
    for status in order:
        api.record(checks={"id": status}, finished_at="2026-03-01T08:00:00Z")
        if not sent_together:
            worker.drain()
    worker.drain()

    assert datahub.health(ORDERS) == "FAIL"


@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_switching_modes_cleans_up(api, path, datahub, worker, reply_is_lost):
    datahub.drop_after_applying(times=int(reply_is_lost), route="ingestProposal")
    api.record(checks={"a": "failed", "b": "passed"})
    worker.drain()

    api.change(path, config={"assertions": "asset"})
    worker.settle()
    assert shown(datahub) == {"Nightly: not_null(a), not_null(b)": ["FAILURE"]}

    api.change(path, config={"assertions": "check"})
    worker.settle()
    assert shown(datahub) == {"Nightly: not_null(a)": ["FAILURE"], "Nightly: not_null(b)": ["SUCCESS"]}


def test_a_table_with_more_checks_than_the_badge_reads_gets_one_assertion(api, datahub, worker, monkeypatch):
    monkeypatch.setattr("integrations.connectors.datahub.assertions.MAX_COUNTED_ASSERTIONS", 2)
    seen = []
    for columns in ("ab", "abc", "ac"):
        api.record(checks={column: "failed" if column == "c" else "passed" for column in columns})
        worker.drain()
        seen.append((len(datahub.assertions(ORDERS)), datahub.health(ORDERS)))

    assert seen == [(2, "PASS"), (1, "FAIL"), (2, "FAIL")]
