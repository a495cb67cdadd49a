"""Reads the checks of any job but dbt's, such as a task of Airflow."""

import re
from typing import Any

from tenants.quality.readers.openlineage.assertions import assertions_by_table, count_of_rows, status_of
from tenants.quality.readers.openlineage.events import Assertion, Event
from tenants.quality.readers.openlineage.findings import Finding
from tenants.quality.readers.values import unquoted
from tenants.quality.reports import TEXT_LENGTH, shortened, stored_check
from tenants.quality.verdict import FAILING

# Nothing but the name of its operator's class marks a task as a check.
CHECK_OPERATOR = re.compile(r"Checks?(?![a-z])")
COUNTING_RULES = ("not_null", "unique", "row_count")
BROKEN = "The task failed, and reported no failed check, as when its query breaks. The task's log has the cause."


def name_of(event: Event) -> str:
    """Return the job's name. The instances of a mapped task share one, and may each check other rows of a table."""
    index = event.run.facets.airflow.taskInstance.map_index
    return f"{event.job.name}[{index}]" if index >= 0 else event.job.name


def findings_of(event: Event) -> list[Finding]:
    """Return the job's checks. A task that broke before it could report any gets an error, until it next reports."""
    job, validation = name_of(event), event.job.name.strip() or "OpenLineage"
    assertions = assertions_by_table(event, lambda test: test.name)
    checks = {table: [_check(job, each) for each in its_own] for table, its_own in assertions.items()}
    recovered = ""
    if CHECK_OPERATOR.search(event.run.facets.airflow.task.operator_class) and event.eventType in ("COMPLETE", "FAIL"):
        has_a_failure = any(check["status"] in FAILING for its_own in checks.values() for check in its_own)
        recovered = job if event.eventType == "COMPLETE" or has_a_failure else ""
        error = [] if recovered else [stored_check("task", "errored", key=job, name=f"Task {job}", message=BROKEN)]
        checks |= {each.table: [*checks.get(each.table, ()), *error] for each in event.inputs}
    return [Finding(table, validation, its_own, recovered) for table, its_own in checks.items()]


def _check(job: str, assertion: Assertion) -> dict[str, Any]:
    """Keep only the numbers among the parameters, since a text may be SQL."""
    check = stored_check(
        assertion.assertion,
        status_of(assertion),
        {name: value for name, value in assertion.params.items() if type(value) in (int, float)},
        name=assertion.name,
        column=unquoted(assertion.column),
        observed=count_of_rows(assertion) if assertion.assertion in COUNTING_RULES else None,
    )
    return check | {"key": shortened(f"{job}/{check['name']}", TEXT_LENGTH)}
