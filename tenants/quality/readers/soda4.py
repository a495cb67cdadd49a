"""Reads a session of Soda Core 4, which writes no file, in the form that the Python client's adapter gives it."""

from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.parsed import ParsedUpload, Recovery, TableRun
from tenants.quality.readers.streaming import Brief, Outline
from tenants.quality.readers.values import StatedTime, number, short_message, time_of_run, unquoted
from tenants.quality.reports import connection_name, digest, stored_check

# Soda has one contract for each dataset, so its file's name plays no part.
DEFAULT_VALIDATION = "Soda contract"
STATUSES = {"PASSED": "passed", "WARN": "warned", "FAILED": "failed", "EXCLUDED": "skipped"}
NOT_EVALUATED = "Soda did not evaluate this check. The pipeline's log says why."
DID_NOT_RUN = "Soda could not run all of this contract. The pipeline's log says why."


@dataclass(frozen=True, slots=True)
class CheckResult:
    identity: str
    type: str
    outcome: str
    name: str = ""
    qualifier: str = ""
    column_name: str = ""
    threshold: dict[str, Any] = field(default_factory=dict)
    threshold_value: Brief = None  # Despite its name, this is what was measured.
    unit: str = ""


@dataclass(frozen=True, slots=True)
class ContractResult:
    dataset: str = ""  # DATA_SOURCE/DATABASE/SCHEMA/TABLE
    file: str = ""
    ended_timestamp: StatedTime = None
    status: str = ""
    errors: list[str] = field(default_factory=list)
    check_results: list[CheckResult] = field(default_factory=list)

    @property
    def table(self) -> str | None:
        return unquoted(".".join(self.dataset.split("/")[1:])) or None

    @property
    def connection(self) -> str:
        return connection_name(self.dataset.partition("/")[0])

    @property
    def file_name(self) -> str:
        return PureWindowsPath(self.file).name  # It knows both kinds of slash.

    @property
    def error_key(self) -> str:
        """The key of the check that says that it did not run. Another contract's good run must not end that."""
        return f"contract {self.file_name}".strip()

    @property
    def is_broken(self) -> bool:
        """It ended in an error that none of its checks accounts for, so checks may be missing from it."""
        return self.status == "ERROR" and all(check.outcome in STATUSES for check in self.check_results)

    @property
    def ran(self) -> bool:
        return any(check.outcome != "EXCLUDED" for check in self.check_results)


@dataclass(frozen=True, slots=True)
class Session:
    contract_verification_results: list[ContractResult] = field(default_factory=list)


def recognizes(outline: Outline) -> bool:
    return "contract_verification_results" in outline.keys


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    session = streaming.load(file, Session)
    if not (contracts := [each for each in session.contract_verification_results if each.ran or each.is_broken]):
        raise NothingRan(f"{file}: Soda ran no check. Verify a contract that has checks, and select at least one.")
    broken = {(contract.table, contract.connection, contract.error_key) for contract in contracts if contract.is_broken}
    for contract in contracts:
        parsed.runs.append(run := _run(contract, file, parsed.validation))
        if run.table and run.finished_at and (run.table, contract.connection, contract.error_key) not in broken:
            recovery = Recovery(run.table, run.validation, [contract.error_key], run.finished_at, contract.connection)
            parsed.recoveries.append(recovery)


def _run(contract: ContractResult, file: ResultFile, validation: str | None) -> TableRun:
    checks = [_check(each) for each in contract.check_results]
    if contract.is_broken:
        checks.append(_error_of(contract))
    # With its file in the slice, the hub warns if another contract's pass replaces this one's failure.
    scope = {"slice": digest(contract.file_name)[:16]}
    scope |= {"connection": contract.connection} if contract.connection else {}
    at = time_of_run(file, contract.ended_timestamp)
    return TableRun(
        table=contract.table,
        validation=validation or DEFAULT_VALIDATION,
        run_id=f"{at.isoformat()} {digest([contract.dataset, contract.file_name])[:8]}" if at else None,
        finished_at=at,
        checks=[check | scope for check in checks],
        file=file.name,
        partial=contract.is_broken,
        is_named=bool(validation),
    )


def _check(result: CheckResult) -> dict[str, Any]:
    status, observed = STATUSES.get(result.outcome, "errored"), number(result.threshold_value)
    # Soda's default names repeat, such as "No missing values" on each column.
    subject = ", ".join(filter(None, (result.column_name, result.qualifier)))
    name = result.name or result.type
    check = stored_check(
        result.type,
        status,
        {bound: value for bound, value in result.threshold.items() if value is not None},
        key=result.identity,
        name=f"{name} ({subject})" if subject else name,
        column=result.column_name,
        observed=observed,
        message=NOT_EVALUATED if status == "errored" else "",
    )
    if result.unit and observed is not None:  # It is the age that a freshness check measured.
        check |= {"observed": round(observed, 3), "unit": f"{result.unit}s"}
    return check


def _error_of(contract: ContractResult) -> dict[str, Any]:
    name = f"The contract {contract.file_name} runs" if contract.file_name else "The contract runs"
    message = short_message(" ".join(contract.errors)) or DID_NOT_RUN
    return stored_check("contract", "errored", key=contract.error_key, name=name, message=message)


FORMAT = Format("soda", "Soda Core 4 (through the Python client)", recognizes, one_by_one(read))
