"""Reads an event's assertions, whoever sent it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from more_itertools import unique_everseen

from tenants.quality.readers.openlineage.events import Assertion, Event, Test
from tenants.quality.readers.parsed import Dataset

MILD_SEVERITIES = ("warn", "warning", "info")


def assertions_by_table(event: Event, name_of: Callable[[Test], str]) -> dict[Dataset, list[Assertion]]:
    """Return each table's assertions. A test of the run counts on each input that does not have it already."""
    found: dict[Dataset, list[Assertion]] = defaultdict(list)
    # Airflow gives a table that is both read and written the same assertions twice.
    for dataset in unique_everseen((each for each in (*event.inputs, *event.outputs) if each.assertions), repr):
        found[dataset.table] += dataset.assertions
    tests = [_as_assertion(test, name_of(test)) for test in event.run.facets.test.tests if _is_a_check_that_ran(test)]
    for table in dict.fromkeys(each.table for each in event.inputs) if tests else ():
        names = {each.name for each in found[table]}
        found[table] += [test for test in tests if test.name not in names]
    return found


def status_of(assertion: Assertion) -> str:
    if assertion.success is None:
        return "errored"
    if assertion.success:
        return "passed"
    return "warned" if assertion.severity.lower() in MILD_SEVERITIES else "failed"


def count_of_rows(assertion: Assertion) -> int | None:
    """Return `actual` as a whole number. Ask only where it counts rows, since elsewhere it may be a cell's value."""
    with suppress(ValueError):
        return int(str(assertion.actual))
    return None


def _is_a_check_that_ran(test: Test) -> bool:
    """Airflow reports a branch that it did not take as a failed test of the severity `info`."""
    return test.severity.lower() != "info" and test.status.lower() != "skip"


def _as_assertion(test: Test, name: str) -> Assertion:
    success = {"pass": True, "fail": False}.get(test.status.lower())
    return Assertion(test.type, name, "", success, test.severity, test.actual, test.expected)
