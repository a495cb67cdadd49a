"""Reads the file that datacontract-cli writes for `datacontract test --output-format json`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.parsed import ParsedUpload, TableRun
from tenants.quality.readers.streaming import Brief, Outline
from tenants.quality.readers.values import StatedTime, number, short_message, time_of_run, unquoted
from tenants.quality.reports import connection_name, digest, stored_check

# Any other result, such as `error` or `unknown`, is no verdict.
STATUSES = {"passed": "passed", "warning": "warned", "failed": "failed", "skipped": "skipped", "info": "skipped"}
# The JSON Schema engine starts its reason with the failing row's primary key.
_ROW_KEY = re.compile(r"\A#.*: ", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Diagnostics:
    value: Brief = None
    metric: Any = None
    threshold: Any = None
    expected: Any = None


@dataclass(frozen=True, slots=True)
class Check:
    key: str = ""
    type: str = "check"
    name: str = ""
    model: str = ""
    field: str = ""
    result: str = ""
    reason: str = ""
    diagnostics: Diagnostics = Diagnostics()

    @property
    def status(self) -> str:
        return STATUSES.get(self.result.lower(), "errored")


@dataclass(frozen=True, slots=True)
class Run:
    runId: str = ""
    dataContractId: str = ""
    server: str = ""
    timestampStart: StatedTime = None
    timestampEnd: StatedTime = None
    dryRun: bool = False
    filters: Any = None
    checks: list[Check] = field(default_factory=list)


def recognizes(outline: Outline) -> bool:
    return {"runId", "checks"} <= outline.keys and not outline.keys.isdisjoint({"dataContractId", "timestampStart"})


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    run = streaming.load(file, Run)
    if run.dryRun:
        raise NothingRan(f"{file} is from a dry run, which checks nothing. Run `datacontract test` without --dry-run.")
    if run.checks and all(check.type == "lint" for check in run.checks):
        raise NothingRan(f"{file} only tells of the contract's syntax, and of no data. Run `datacontract test`.")
    if not any(check.status == "passed" or (check.model and check.status != "skipped") for check in run.checks):
        reason = next((f" It says: {short_message(check.reason)}" for check in run.checks if check.reason), "")
        raise NothingRan(f"{file}: no check ran on any table. Fix the cause and run `datacontract test` again.{reason}")
    if run.filters:
        parsed.warnings.append(f"{file} is from a run with a row filter, so checks saw only some rows.")
    scope = {"slice": digest(run.filters)[:16]} | ({"connection": connection_name(run.server)} if run.server else {})
    by_table = defaultdict(list)
    for check in run.checks:
        by_table[unquoted(check.model) or None].append(
            _check(check) | scope | ({} if check.model else {"of_the_run": True})
        )
    # A failure that belongs to no table, such as a lost connection, may have cut the run short.
    partial = any(check["status"] in ("failed", "errored") for check in by_table.get(None, ()))
    validation = parsed.validation or run.dataContractId or "Data contract"
    at = time_of_run(file, run.timestampEnd, run.timestampStart)
    parsed.runs += [
        TableRun(table, validation, run.runId or None, at, checks, file.name, partial, is_named=bool(parsed.validation))
        for table, checks in by_table.items()
    ]


def _check(check: Check) -> dict[str, Any]:
    told = check.diagnostics
    rule = {"metric": told.metric, "threshold": told.threshold, "expected": told.expected}
    return stored_check(
        check.type,
        check.status,
        {name: value for name, value in rule.items() if value is not None},
        key=check.key or digest([check.type, check.field, check.name])[:16],  # Its `id` is new in every run.
        name=check.name,
        column=check.field,
        observed=number(told.value),
        message=short_message(_ROW_KEY.sub("", check.reason)),
    )


FORMAT = Format("datacontract", "datacontract-cli", recognizes, one_by_one(read))
