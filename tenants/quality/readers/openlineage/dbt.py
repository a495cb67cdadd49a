"""Reads the events of dbt-ol, with and without --consume-structured-logs."""

import re
from typing import Any

from tenants.quality.check_history import badness
from tenants.quality.readers.dbt.results import BUILD_RULE, SKIPPED_BEHIND_A_FAILURE
from tenants.quality.readers.openlineage.assertions import assertions_by_table, count_of_rows, status_of
from tenants.quality.readers.openlineage.events import Assertion, Event
from tenants.quality.readers.openlineage.findings import Finding
from tenants.quality.readers.parsed import Dataset
from tenants.quality.readers.values import unquoted
from tenants.quality.reports import TEXT_LENGTH, shortened, stored_check

BUILD_JOBS = ("MODEL", "SEED", "SNAPSHOT")
BROKEN = "Its query broke. dbt's log has the cause."
BROKEN_OR_SKIPPED = "Its query broke, or dbt skipped it. Only dbt-ol --consume-structured-logs tells which."
BUILD_ERRORS = {"FAIL": "dbt could not build it. dbt's log has the cause.", "ABORT": SKIPPED_BEHIND_A_FAILURE}


def sent(event: Event) -> bool:
    return event.job.facets.jobType.integration.upper() == "DBT"


def is_a_build(event: Event) -> bool:
    return event.job.facets.jobType.jobType.upper() in BUILD_JOBS


def project_of(event: Event) -> str:
    """Return a name for the project. A job's own name will not do, since it changes with dbt's command."""
    return f"dbt-ol {event.run.facets.dbt_run.project_name}".strip()


def findings_of(event: Event) -> list[Finding]:
    return _read_build(event) if is_a_build(event) else _read_tests(event)


def _read_tests(event: Event) -> list[Finding]:
    findings = []
    for table, assertions in assertions_by_table(event, lambda test: test.name.split(".", 2)[-1]).items():
        checks = [_check(event, each) for each in assertions]
        if test_id := _test_id(event):
            findings += [_finding_by_id(table, project_of(event), check, test_id) for check in checks]
        else:
            findings += _findings_by_name(table, project_of(event), checks)
    return findings


def _test_id(event: Event) -> str:
    """Return the id of the event's one test, which only structured logs give beside its assertion.

    Names are not unique: dbt drops the punctuation of the arguments, so `> 0` and `< 0` give one name.
    """
    node = event.job.facets.dbt_node.unique_id
    if not (node.startswith("test.") and any(each.assertions for each in event.inputs)):
        return ""
    return node.removeprefix(f"test.{event.run.facets.dbt_run.project_name}.")


def _finding_by_id(table: Dataset, validation: str, check: dict[str, Any], test_id: str) -> Finding:
    """Key the check by its id, in place of what runs without structured logs stored under its name.

    A skipped test replaces nothing, and neither does a singular one, whose name is its id in its own project.
    """
    replaced = "" if check["status"] == "skipped" or check["rule_type"] == "singular" else check["key"]
    return Finding(table, validation, [check | {"key": shortened(test_id, TEXT_LENGTH)}], recovered=replaced)


def _findings_by_name(table: Dataset, validation: str, checks: list[dict[str, Any]]) -> list[Finding]:
    """Give each singular test a finding of its own. It comes in two events, and the second is then a repeat.

    Checks of one key are numbered in the order given. The worst goes last, where a run of fewer cannot replace it.
    """
    singular = [[check] for check in checks if check["rule_type"] == "singular"]
    generic = sorted((check for check in checks if check["rule_type"] != "singular"), key=badness)
    return [Finding(table, validation, some) for some in (generic, *singular) if some]


def _check(event: Event, test: Assertion) -> dict[str, Any]:
    status, message = _outcome(event, test)
    is_singular, column = test.assertion in (test.name, "test"), unquoted(test.column)
    return stored_check(
        "singular" if is_singular else test.assertion,
        status,
        key=test.name if is_singular or not test.name else f"{test.name}({column})",
        name=test.name,
        column=column,
        observed=None if status in ("errored", "skipped") else count_of_rows(test),
        message=message,
    )


def _outcome(event: Event, test: Assertion) -> tuple[str, str]:
    """Return a status and a message. dbt-ol gives `success: false` for all that is not a pass."""
    error = event.run.facets.errorMessage.message
    if test.success:
        return "passed", ""
    if event.eventType in ("ABORT", "OTHER"):
        return "skipped", ""
    if error and not error.startswith("Got "):
        return "errored", BROKEN
    if test.name and test.actual is None:  # The versions that name no test give no `actual` for any.
        return "errored", BROKEN_OR_SKIPPED
    return "warned" if event.eventType == "COMPLETE" or _is_under_its_error_limit(test) else status_of(test), ""


def _is_under_its_error_limit(test: Assertion) -> bool:
    """Say whether a test only warned, by an `error_if` such as `> 10`, which dbt-ol gives as `expected`."""
    limit, rows = re.fullmatch(r"\s*>(=?)\s*(\d{1,18})\s*", str(test.expected)), count_of_rows(test)
    return bool(limit and rows is not None and (rows < int(limit[2]) if limit[1] else rows <= int(limit[2])))


def _read_build(event: Event) -> list[Finding]:
    """Note a good build, or make up an error for one that failed or was skipped."""
    validation, key = f"{project_of(event)} build", event.job.facets.dbt_node.unique_id or "build"
    if event.eventType == "COMPLETE":
        return [Finding(each.table, validation, recovered=key, was_built=True) for each in event.outputs]
    if not (message := BUILD_ERRORS.get(event.eventType)):
        return []
    return [
        Finding(table, validation, [stored_check(BUILD_RULE, "errored", key=key, name="Build", message=message)])
        for table in [each.table for each in event.outputs] or _table_of_a_failed_build(event)
    ]


def _table_of_a_failed_build(event: Event) -> list[Dataset]:
    """Work the table out, since the event has no output. Its job is called DATABASE.SCHEMA.PACKAGE.MODEL."""
    node = event.job.facets.dbt_node
    schema, found, _ = event.job.name.rpartition(f".{node.unique_id.partition('.')[2]}")
    if not (found and node.unique_id and node.alias and event.inputs):
        return []
    return [Dataset(event.inputs[0].table.namespace, f"{schema}.{node.alias}")]
