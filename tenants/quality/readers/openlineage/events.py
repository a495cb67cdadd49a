"""Declares the parts of an OpenLineage event that are read. SQL, stack traces and schemas pass by unread."""

from dataclasses import dataclass, field
from typing import Any

from tenants.assets.namespaces import plain_namespace
from tenants.quality.readers.parsed import Dataset
from tenants.quality.readers.streaming import Brief
from tenants.quality.readers.values import Time, unquoted
from tenants.redaction import address_without_credentials


@dataclass(frozen=True, slots=True)
class Assertion:
    assertion: str = "assertion"  # Its type.
    name: str = ""
    column: str = ""
    success: bool | None = None
    severity: str = ""
    actual: Brief = None
    expected: Brief = None
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Assertions:
    assertions: list[Assertion] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class DatasetFacets:
    dataQualityAssertions: Assertions = Assertions()


@dataclass(frozen=True, slots=True)
class EventDataset:
    namespace: str
    name: str
    facets: DatasetFacets = DatasetFacets()
    inputFacets: DatasetFacets = DatasetFacets()

    @property
    def table(self) -> Dataset:
        return Dataset(plain_namespace(self.namespace), unquoted(address_without_credentials(self.name)))

    @property
    def assertions(self) -> list[Assertion]:
        """dbt-ol writes the same assertions in both places."""
        return self.inputFacets.dataQualityAssertions.assertions or self.facets.dataQualityAssertions.assertions


@dataclass(frozen=True, slots=True)
class Test:
    """A check that belongs to the run, and not to one of its datasets."""

    name: str
    status: str
    type: str = "test"
    severity: str = ""
    actual: Brief = None
    expected: Brief = None


@dataclass(frozen=True, slots=True)
class Tests:
    tests: list[Test] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ErrorMessage:
    message: str = ""  # It may quote SQL or a cell, so it is never stored.


@dataclass(frozen=True, slots=True)
class ExtractionError:
    failedTasks: int = 0


@dataclass(frozen=True, slots=True)
class DbtRun:
    invocation_id: str = ""
    project_name: str = ""


@dataclass(frozen=True, slots=True)
class AirflowTask:
    operator_class: str = ""


@dataclass(frozen=True, slots=True)
class AirflowTaskInstance:
    map_index: int = -1


@dataclass(frozen=True, slots=True)
class Airflow:
    task: AirflowTask = AirflowTask()
    taskInstance: AirflowTaskInstance = AirflowTaskInstance()


@dataclass(frozen=True, slots=True)
class RunFacets:
    test: Tests = Tests()
    errorMessage: ErrorMessage = ErrorMessage()
    extractionError: ExtractionError = ExtractionError()
    dbt_run: DbtRun = DbtRun()
    airflow: Airflow = Airflow()


@dataclass(frozen=True, slots=True)
class Run:
    runId: str = ""
    facets: RunFacets = RunFacets()


@dataclass(frozen=True, slots=True)
class JobType:
    integration: str = ""
    jobType: str = ""


@dataclass(frozen=True, slots=True)
class DbtNode:
    unique_id: str = ""
    alias: str = ""


@dataclass(frozen=True, slots=True)
class JobFacets:
    jobType: JobType = JobType()
    dbt_node: DbtNode = DbtNode()


@dataclass(frozen=True, slots=True)
class Job:
    namespace: str = ""
    name: str = ""
    facets: JobFacets = JobFacets()


@dataclass(frozen=True, slots=True)
class Event:
    """An event of a run. One that only describes a job has no run or type, and one of a dataset has no job either."""

    eventTime: Time
    eventType: str = ""
    run: Run = Run()
    job: Job = Job()
    inputs: list[EventDataset] = field(default_factory=list)
    outputs: list[EventDataset] = field(default_factory=list)
