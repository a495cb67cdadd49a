"""Reads the results of Great Expectations 0.18 and 1.x: of an expectation, a suite or a checkpoint."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.parsed import ParsedUpload, TableRun
from tenants.quality.readers.streaming import Brief, Elided, Outline
from tenants.quality.readers.values import (
    StatedTime,
    first_true_time,
    listing,
    number,
    short_message,
    time_of_run,
    unquoted,
)
from tenants.quality.reports import connection_name, digest, stored_check

UNNAMED_SUITE = "Great Expectations"
SHAPES = (
    {"results", "success", "statistics"},
    {"expectations", "success", "statistics"},
    {"run_results", "success"},
    {"run_results", "checkpoint_config"},
    {"validation_results", "success"},
    {"expectation_config", "success"},
)
NOT_PART_OF_THE_RULE = frozenset({"batch_id", "result_format", "catch_exceptions", "include_config"})
# What these observe is the name of a type, and never a cell.
TYPE_EXPECTATIONS = ("_to_be_of_type", "_to_be_in_type_list")


@dataclass(frozen=True, slots=True)
class Config:
    type: str = ""
    expectation_type: str = ""
    kwargs: dict[str, Any] = field(default_factory=dict)
    description: str = ""
    severity: str = "critical"
    key: str = ""  # The Python client's adapter gives this in place of the kwargs that hold SQL.


@dataclass(frozen=True, slots=True)
class Measures:
    observed_value: Brief = None
    element_count: Brief = None
    unexpected_count: Brief = None


@dataclass(frozen=True, slots=True)
class Outcome:
    success: bool | None = None
    result: Measures = Measures()
    exception_info: dict[str, Any] = field(default_factory=dict)
    expectation_config: Config = field(default_factory=Config)
    # describe() has these two in place of the config.
    expectation_type: str = ""
    kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class RunId:
    run_name: str = ""
    run_time: StatedTime = None


@dataclass(frozen=True, slots=True)
class BatchSpec:
    schema_name: str = ""
    table_name: str = ""
    batch_identifiers: Any = None


@dataclass(frozen=True, slots=True)
class BatchName:
    """Its fields, in this order, are hashed into stored run ids."""

    data_asset_name: str = ""
    batch_identifiers: Any = None


@dataclass(frozen=True, slots=True)
class BatchDefinition(BatchName):
    datasource_name: str = ""


@dataclass(frozen=True, slots=True)
class BatchMarkers:
    ge_load_time: StatedTime = None


@dataclass(frozen=True, slots=True)
class Meta:
    expectation_suite_name: str = ""
    run_id: RunId = RunId()
    validation_time: StatedTime = None
    batch_spec: BatchSpec = BatchSpec()
    batch_markers: BatchMarkers = BatchMarkers()
    active_batch_definition: BatchDefinition = BatchDefinition()


@dataclass(frozen=True, slots=True)
class Validation:
    suite_name: str = ""
    meta: Meta = Meta()
    results: list[Outcome] = field(default_factory=list)
    expectations: list[Outcome] = field(default_factory=list)

    @property
    def suite(self) -> str:
        return self.suite_name or self.meta.expectation_suite_name

    @property
    def table(self) -> str | None:
        schema, table = self.meta.batch_spec.schema_name, self.meta.batch_spec.table_name
        return unquoted(f"{schema}.{table}" if schema and "." not in table else table) if table else None

    @property
    def outcomes(self) -> list[Outcome]:
        return self.results or self.expectations

    @property
    def labelled_at(self) -> datetime | None:
        """The time in its run's label. The caller chooses that, so it may be a scheduler's date, or local time."""
        return first_true_time(self.meta.run_id.run_time, self.meta.validation_time)

    @property
    def times(self) -> tuple[datetime | None, ...]:
        """The times that it states, the truest first."""
        return self.meta.batch_markers.ge_load_time, self.meta.run_id.run_time, self.meta.validation_time

    @property
    def scope(self) -> dict[str, str]:
        """The `slice` of its checks, and their `connection`. Only beside a table is a datasource more than a label."""
        batch = self.meta.active_batch_definition
        if not self.table:
            return {"slice": digest([batch, _batch_label(self)])[:16]}
        rows = {"slice": digest([batch.batch_identifiers or self.meta.batch_spec.batch_identifiers or {}])[:16]}
        return rows | ({"connection": connection_name(batch.datasource_name)} if batch.datasource_name else {})


@dataclass(frozen=True, slots=True)
class CheckpointEntry(Validation):
    validation_result: Validation = field(default_factory=Validation)


@dataclass(frozen=True, slots=True)
class Document(Validation):
    run_results: dict[str, CheckpointEntry] = field(default_factory=dict)
    validation_results: list[Validation] = field(default_factory=list)
    expectation_config: Config = field(default_factory=Config)

    def validations(self) -> list[Validation]:
        nested = [each for entry in self.run_results.values() for each in (entry, entry.validation_result)]
        return [each for each in (self, *nested, *self.validation_results) if each.outcomes]


def recognizes(outline: Outline) -> bool:
    return any(shape <= outline.keys for shape in SHAPES)


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    document = streaming.load(file, Document)
    if document.expectation_config != Config():
        _read_one_expectation(file, parsed)
        return
    validations = document.validations()
    if not validations:
        raise NothingRan(f"{file} lists no expectations, so nothing was checked. Add some to the suite and run it.")
    alike = defaultdict(list)
    for validation in validations:
        alike[validation.table, validation.suite, validation.labelled_at].append(validation)
    parsed.runs += [_run(batches, file, parsed.validation) for batches in alike.values()]
    if any(validation.expectations for validation in validations):
        parsed.warnings.append(
            f"{file} is from describe(), which has no table, suite, time, severity or exception: the run "
            "is dated now, and errors and warnings count as failures. The validation store's files have all of these."
        )
    if len(unnamed := {_batch_label(each) for each in validations if not each.table}) > 1:
        parsed.warnings.append(f"{file} has several batches that name no table: {listing(sorted(unnamed))}.")


def _read_one_expectation(file: ResultFile, parsed: ParsedUpload) -> None:
    """Read what `batch.validate(expectation)` gives. It is no suite, so it says nothing of any other check."""
    run = _run([Validation(results=[streaming.load(file, Outcome)])], file, parsed.validation)
    parsed.runs.append(replace(run, partial=True))
    parsed.warnings.append(
        f"{file} is the result of one expectation, which has no table, suite or time, so the run is dated now. "
        "The result of a suite has all of these."
    )


def _run(batches: list[Validation], file: ResultFile, validation: str | None) -> TableRun:
    """Return one run of a suite on a table. It may have checked the table batch by batch."""
    first = batches[0]
    name, label = validation or first.suite, first.meta.run_id.run_name[:150]
    ran_at = max(filter(None, (time_of_run(file, *each.times) for each in batches)), default=None)
    scopes = digest([first.table, first.suite, sorted(digest(each.scope) for each in batches)])
    # A batch can be validated twice after it was loaded once, and then only the label tells the runs apart.
    which = digest([scopes, first.labelled_at])[:12]
    return TableRun(
        table=first.table,
        validation=name or UNNAMED_SUITE,
        run_id=f"{label} {ran_at.isoformat()} {which}".strip() if ran_at else None,
        finished_at=ran_at,
        checks=[_check(outcome) | each.scope for each in batches for outcome in each.outcomes],
        file=file.name,
        is_named=bool(name),
        rows=scopes if first.table else "",
        former_run_id=_former_run_id(batches, label),
    )


def _former_run_id(batches: list[Validation], label: str) -> str | None:
    first, definitions = batches[0], (each.meta.active_batch_definition for each in batches)
    names = (BatchName(each.data_asset_name, each.batch_identifiers) for each in definitions)
    which = digest(sorted(digest([first.suite, name]) for name in names))[:8]
    return f"{label} {first.labelled_at.isoformat()} {which}".strip() if first.labelled_at else None


def _batch_label(validation: Validation) -> str:
    outcome = validation.outcomes[0]
    kwargs = outcome.expectation_config.kwargs or outcome.kwargs
    return validation.meta.active_batch_definition.data_asset_name or str(kwargs.get("batch_id"))


def _check(outcome: Outcome) -> dict[str, Any]:
    config = outcome.expectation_config
    rule_type = config.type or config.expectation_type or outcome.expectation_type or "expectation"
    given = config.kwargs or outcome.kwargs
    kwargs = {name: value for name, value in given.items() if name not in NOT_PART_OF_THE_RULE}
    error = _error(outcome.exception_info)
    if error is not None or outcome.success is None:
        status = "errored"
    elif outcome.success:
        status = "passed"
    else:
        status = "warned" if config.severity.lower() in ("warning", "info") else "failed"
    columns = _columns(kwargs)
    return stored_check(
        rule_type,
        status,
        kwargs,
        key=config.key,
        name=config.description or (f"{rule_type}({', '.join(columns)})" if columns else rule_type),
        observed=_observed(rule_type, outcome.result),
        message=_summary(outcome.result) if error is None else error,
    )


def _columns(kwargs: dict[str, Any]) -> list[str]:
    if isinstance(several := kwargs.get("column_list"), list) and "column" not in kwargs:
        return [str(column) for column in several]
    return [str(kwargs[name]) for name in ("column", "column_A", "column_B") if name in kwargs]


def _error(exception_info: dict[str, Any]) -> str | None:
    """Return the message of the exception that was raised, if any. There is one entry, or one for each metric."""
    for entry in (exception_info, *exception_info.values()):
        if isinstance(entry, dict) and entry.get("raised_exception"):
            return short_message(entry.get("exception_message"))
    return None


def _observed(rule_type: str, measures: Measures) -> Any:
    if rule_type.endswith(TYPE_EXPECTATIONS) and isinstance(measures.observed_value, str):
        return measures.observed_value[:200]
    observed = number(measures.observed_value)
    return number(measures.unexpected_count) if observed is None else observed


def _summary(measures: Measures) -> str:
    if number(measures.unexpected_count) and number(measures.element_count):
        return f"Unexpected values: {measures.unexpected_count:,} of {measures.element_count:,}."
    if isinstance(measures.observed_value, Elided):
        return f"Values observed: {measures.observed_value.length:,}."
    return ""


FORMAT = Format("great_expectations", "Great Expectations", recognizes, one_by_one(read))
