"""Defines what is kept of an event, and turns that into the runs that any other file gives."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tenants.quality.readers.parsed import DataChange, Dataset, Flow, ParsedUpload, Recovery, TableRun
from tenants.quality.reports import connection_name, digest

# Each event of a check is taken to have read the same rows. So the newest counts, even among those of one request.
ROWS = "the table"


@dataclass(frozen=True, slots=True)
class Finding:
    """What one event says of one table."""

    table: Dataset
    validation: str
    checks: list[dict[str, Any]] = field(default_factory=list)
    recovered: str = ""  # The key of the error that the hub makes up for this job, if the job has now run properly.
    was_built: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    """All that the hub takes from one event."""

    at: datetime
    run_id: str
    findings: list[Finding]
    flow: Flow | None = None

    @property
    def namespaces(self) -> set[str]:
        in_the_flow = [*self.flow.inputs, *self.flow.outputs] if self.flow else []
        return {table.namespace for table in (*in_the_flow, *(each.table for each in self.findings))}


def add_finding(parsed: ParsedUpload, reading: Reading, finding: Finding, origin: str) -> None:
    """Add a finding as a partial run, since no event tells whether its run was a selection.

    The namespace is the connection, so that a pass on a staging server does not end production's failure.
    """
    table, validation, at = finding.table.name, parsed.validation or finding.validation, reading.at
    connection = connection_name(finding.table.namespace)
    if checks := [check | {"connection": connection} for check in finding.checks]:
        # One run's id can come with many events, and Airflow uses it again when a day is run again.
        event_id = digest([at, connection, sorted((check["key"], check["status"]) for check in checks)])[:8]
        run_id = f"{reading.run_id}/{event_id}"
        parsed.runs.append(TableRun(table, validation, run_id, at, checks, origin, partial=True, rows=ROWS))
    if finding.recovered:
        parsed.recoveries.append(Recovery(table, validation, [finding.recovered], at, connection, registers=True))
    if finding.was_built:
        parsed.data_changes.append(DataChange(table, at, "dbt's last good build"))
