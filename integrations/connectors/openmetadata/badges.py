"""Plans the test cases that show a standing: one for the asset, or one for each check."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from integrations.connectors.base import Check, Standing, Table, Update
from integrations.connectors.openmetadata.cases import PREFIX, Case, Result
from integrations.connectors.openmetadata.settings import OpenMetadataSettings

# OpenMetadata has no status for a warning, so only the result's text tells of one.
STATUSES = {"failed": "Failed", "errored": "Aborted", "warned": "Success", "passed": "Success"}
HEADINGS = {"failed": "Failed", "errored": "Could not be evaluated", "warned": "Warned", "passed": "Passed"}
MAX_NAMED, MAX_NAME_LENGTH = 10, 200


@dataclass(frozen=True)
class WantedCase:
    name: str  # This stays the same when a check's title changes, so that its history goes on.
    title: str
    column: str  # This is spelled as the check has it.
    result: Result


def wanted_cases(update: Update, settings: OpenMetadataSettings) -> list[WantedCase]:
    """Return the cases that the table should have for this asset, with those in trouble first."""
    if not (standing := update.standing):
        return []
    if settings.test_cases == "asset":
        return [WantedCase(_name_for(update.table), "Catalog Hub checks", "", _summary(standing))]
    cases = [_case_of(update.table, check) for check in standing.worst_of_each_key]
    return sorted(cases, key=lambda case: case.result.status == "Success")


def cases_of_asset(table: Table, cases: Iterable[Case]) -> list[Case]:
    """Return the cases that the hub made for this asset. No other tool's or organization's name has its id."""
    return [case for case in cases if case.name.startswith(_name_for(table))]


def _name_for(table: Table) -> str:
    return PREFIX + table.asset_id.hex


def _case_of(table: Table, check: Check) -> WantedCase:
    digest = sha256(json.dumps([check.validation, check.key]).encode()).hexdigest()[:16]
    text = f"{HEADINGS[_status_of(check.status)]} in {_short(check.validation)}: {_short(check.name)}. {check.note}"
    return WantedCase(
        f"{_name_for(table)}_{digest}", _short(check.name), check.column, _result(check.status, text, check.at)
    )


def _summary(standing: Standing) -> Result:
    passed = standing.total - len(standing.failing)
    sentences = [f"{passed:,} of {standing.total:,} checks passed ({standing.pass_rate:g}%)."]
    ran = [check for check in standing.checks if check.status != "skipped"]
    for status in ("failed", "errored", "warned"):
        if listed := sorted(_short(check.name) for check in ran if _status_of(check.status) == status):
            more = f"; and {len(listed) - MAX_NAMED:,} more" if len(listed) > MAX_NAMED else ""
            sentences.append(f"{HEADINGS[status]}: {'; '.join(listed[:MAX_NAMED])}{more}.")
    return _result(standing.verdict, " ".join([*sentences, *sorted(standing.notes)[:MAX_NAMED]]), standing.at)


def _result(status: str, text: str, at: datetime) -> Result:
    return Result(STATUSES[_status_of(status)], " ".join(text.split()), round(at.timestamp() * 1000))


def _status_of(status: str) -> str:
    """Count an unknown status as a failure, so that it is never green."""
    return status if status in STATUSES else "failed"


def _short(name: str) -> str:
    line = " ".join(name.split()).rstrip(".")
    return line if len(line) <= MAX_NAME_LENGTH else f"{line[:MAX_NAME_LENGTH]}…"
