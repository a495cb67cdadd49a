"""The adapters, given objects like the tools' own, and what the hub makes of their documents."""

import json
import logging
import os
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace as Object

import pytest
from django.utils import timezone

from catalog_hub.client import Refused, adapters

TOOL_OUTPUT = os.environ.get("CATALOG_HUB_TEST_TOOL_OUTPUT")
SAMPLES = os.environ.get("CATALOG_HUB_TEST_SAMPLES")
ORDERS = "shop.raw.orders"
PRIVATE = "ann@example.com"


class YamlParserException(Exception):
    pass


def contract(*, errors=(), age=0, file="orders.yml", dataset="pg/shop/raw/orders", error=None, **outcomes):
    """Soda's result of a contract that has a check for missing values on each of these columns."""
    source = Object(source_content_str=f"dataset: 'pg/shop/raw/orders' # {PRIVATE}\r\n", local_file_path=file)
    check = {"name": "No missing values", "type": "missing", "qualifier": None, "definition": f"filter: {PRIVATE}"}
    return Object(
        check_collection=Object(soda_qualified_dataset_name=dataset, source=source),
        ended_timestamp=timezone.now() - timedelta(minutes=age),
        status=Object(value="ERROR" if errors or error else "UNKNOWN"),
        error=error,
        log_records=[logging.makeLogRecord({"levelname": "ERROR", "msg": text}) for text in errors],
        check_results=[
            Object(
                check=Object(identity=column, column_name=column, threshold=Object(must_be=0), **check),
                outcome=Object(value=outcome),
                threshold_value=PRIVATE,
            )
            for column, outcome in outcomes.items()
        ],
    )


def session(*contracts):
    return adapters.soda(Object(contract_verification_results=contracts))


@pytest.fixture
def send(hub):
    def send(documents, **options):
        assert not any(PRIVATE.encode() in document.content for document in documents)
        return hub.send(documents, datasource="warehouse", **options)

    return send


@pytest.fixture
def standing(api):
    def checks_by_key(field="status"):
        validations = api.list(f"assets/{api.asset(ORDERS)['id']}/validations")
        return {check["key"]: check[field] for each in validations for check in each["checks"]}

    return checks_by_key


def test_sodas_outcomes_become_statuses_and_an_excluded_check_keeps_its_own(send, standing):
    errors = [f'invalid input syntax for type integer: "{PRIVATE}"']
    first = session(contract(a="PASSED", b="WARN", c="FAILED", d="NOT_EVALUATED", errors=errors))
    expected = {"a": "passed", "b": "warned", "c": "failed", "d": "errored"}

    assert (send(first).is_new, send(first).is_new, standing()) == (True, False, expected)
    assert standing("name")["a"] == "No missing values (a)"

    send(session(contract(a="EXCLUDED", b="EXCLUDED", c="EXCLUDED", d="PASSED")), validation="Soda contract")
    assert standing() == expected | {"d": "passed"}


@pytest.mark.parametrize("options", [{}, {"validation": "orders"}, {"partial": True}])
def test_an_invalid_contract_is_errored_and_retires_nothing_until_it_next_runs(send, standing, options):
    send(session(contract(a="PASSED", b="FAILED")), **options)

    send(session(contract(errors=[f"Invalid check type 'x'\n{PRIVATE}"])), **options)
    assert standing() == {"a": "passed", "b": "failed", "contract orders.yml": "errored"}
    assert standing("message")["contract orders.yml"] == "Invalid check type 'x'"

    assert send(session(contract(a="PASSED", b="PASSED")), **options).warnings == []
    assert standing() == {"a": "passed", "b": "passed"}


def test_a_contracts_error_that_arrives_after_a_newer_run_does_not_count(send, standing):
    send(session(contract(a="PASSED")))
    send(session(contract(errors=["Invalid"], age=5)))

    assert standing() == {"a": "passed"}


def test_a_contract_that_did_not_load_is_errored_although_another_of_its_table_ran(send, standing):
    unloaded = contract(dataset="", file="more.yml", error=ValueError(PRIVATE), errors=[PRIVATE], age=1)

    send(session(unloaded, contract(a="PASSED")))

    assert standing("message") == {"a": "", "contract more.yml": "Soda raised ValueError."}
    assert "still counted" in send(session(contract(a="PASSED"))).warnings[0]


def test_an_error_that_no_check_accounts_for_is_no_pass(send, standing):
    send(session(contract(a="PASSED", errors=[PRIVATE])))

    assert standing() == {"a": "passed", "contract orders.yml": "errored"}


def test_what_soda_raises_counts_on_the_contracts_table(send, standing, tmp_path):
    (file := tmp_path / "orders.yml").write_text("dataset: pg/shop/raw/orders\nchecks: [", encoding="utf-8-sig")
    error = YamlParserException("YAML syntax error")

    send(adapters.soda_error(error, file))
    assert standing("message") == {"contract orders.yml": "YAML syntax error"}

    send(session(contract(a="PASSED")))
    assert standing() == {"a": "passed"}
    with pytest.raises(Refused, match="names no table"):
        send(adapters.soda_error(error, tmp_path / "absent.yml"))


def test_a_pass_of_another_contract_file_that_replaces_a_failure_is_said(send):
    send(session(contract(a="FAILED")))

    [warning] = send(session(contract(a="PASSED", file="other.yml"))).warnings

    assert "No missing values (a)" in warning


def test_a_session_in_which_nothing_ran_is_refused(send):
    with pytest.raises(Refused, match="Soda ran no check"):
        send(session(contract(), contract(a="EXCLUDED")))


@pytest.mark.parametrize("adapter", [adapters.soda, adapters.great_expectations])
def test_an_adapter_names_what_it_takes(adapter):
    with pytest.raises(TypeError, match="Give"):
        adapter({"results": []})


@pytest.mark.skipif(not TOOL_OUTPUT, reason="Set CATALOG_HUB_TEST_TOOL_OUTPUT to a folder of the tools' output.")
def test_each_recorded_soda_session_gives_its_expected_counts(send):
    def as_object(fields):
        if "message" in fields:
            return logging.makeLogRecord({"levelname": fields["level"], "msg": fields["message"]})
        return Object(**fields | {name: Object(value=fields[name]) for name in ("status", "outcome") if name in fields})

    cases = sorted(Path(TOOL_OUTPUT, "soda4").iterdir())
    assert cases
    for case in cases:
        documents = session(*json.loads((case / "api-dump.json").read_text(), object_hook=as_object))

        counts = {each["asset"]["name"]: each["counts"] for each in send(documents).reply["results"]}

        assert counts == json.loads((case / "expected.json").read_text())["tables"], case
        assert b"select " not in documents[0].content.lower(), case


class SuiteResult(dict):
    def to_json_dict(self):
        return self


def assert_the_adapter_sends_what_the_files_do(hub, validations, folder, **options):
    files = [folder / f"{number}.json" for number in range(len(validations))]
    for file, validation in zip(files, validations, strict=True):
        file.write_text(json.dumps(validation))
    documents = adapters.great_expectations(Object(run_results=dict(enumerate(map(SuiteResult, validations)))))

    def stored(source):
        results = hub.send(source, datasource="warehouse", dry_run=True, **options).reply["results"]
        for check in (check for result in results for check in result["checks"]):
            check["kwargs"].pop("unexpected_rows_query", None)
            check["message"] = check["status"] == "errored" or check["message"]
        return results

    assert stored(documents) == stored(files)
    return b"".join(document.content for document in documents)


def test_a_checkpoint_gives_the_checks_of_its_files_and_sends_no_cell_or_query(hub, tmp_path):
    def outcome(rule_type, kwargs, exceptions=None, **result):
        config = {"type": rule_type, "kwargs": {"batch_id": "b", **kwargs}, "severity": "warning"}
        return {"success": False, "expectation_config": config, "result": result, "exception_info": exceptions or {}}

    raised = {"raised_exception": True, "exception_message": PRIVATE, "exception_traceback": PRIVATE}
    query = {"unexpected_rows_query": f"select \"größe\"\nfrom {{batch}} where email = '{PRIVATE}'", "mostly": 1.0}
    outcomes = [
        outcome("expect_null", {"column": "a"}, element_count=9, unexpected_count=1, unexpected_list=[PRIVATE]),
        outcome("expect_column_max", {"column": "a"}, observed_value=PRIVATE),
        outcome("expect_column_mean", {"column": "a"}, observed_value=1.5),
        outcome("expect_distinct_values", {"column": "a"}, observed_value=[PRIVATE, PRIVATE]),
        outcome("expect_column_values_to_be_of_type", {"column": "a"}, observed_value="TEXT"),
        outcome("expect_unique", {"column": "b"}, {"a metric": raised}),
        outcome("unexpected_rows_expectation", query, observed_value=1, details={"unexpected_rows": [PRIVATE]}),
    ]
    meta = {
        "batch_spec": {"schema_name": "raw", "table_name": "orders", "query": PRIVATE},
        "batch_markers": {"ge_load_time": timezone.now().isoformat()},
        "active_batch_definition": {"datasource_name": "pg", "batch_identifiers": {"year": 2026}},
    }
    validation = {"success": False, "statistics": {}, "suite_name": "Orders", "meta": meta, "results": outcomes}

    assert PRIVATE.encode() not in assert_the_adapter_sends_what_the_files_do(hub, [validation], tmp_path)


@pytest.mark.skipif(not SAMPLES, reason="Set CATALOG_HUB_TEST_SAMPLES to a folder of sample cases.")
def test_each_sample_of_a_suite_gives_the_checks_of_its_file(hub, tmp_path):
    files = sorted(Path(SAMPLES, "great_expectations").glob("*/validation_result.json"))
    assert files
    for file in files:
        sent = assert_the_adapter_sends_what_the_files_do(hub, [json.loads(file.read_text())], tmp_path, asset=ORDERS)

        assert b"@example.com" not in sent, file
