"""Defines what the readers make of an upload's files. A table is named as far as its file names it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tenants.assets.facts import ColumnFacts, Facts


@dataclass(slots=True)
class TableRun:
    """The checks of one run of one validation on one table.

    Beside its usual fields, a check may have its `connection`, and a `slice`: a digest of which rows it read and of
    how it was defined, as far as the file tells.
    """

    table: str | None
    validation: str
    run_id: str | None  # None if the file tells neither which run it is nor when that was.
    finished_at: datetime | None
    checks: list[dict[str, Any]]
    file: str
    partial: bool = False
    is_named: bool = False  # The sender chose the validation's name. Otherwise it is only a default.
    teaches: bool = True  # It counts towards the checks' rhythm. A run of whatever happened to change does not.
    # A digest of the rows that it checked, where the file proves which they were.
    rows: str = ""
    # The id under which the first release stored this run, where that differs. Its files must still be repeats.
    former_run_id: str | None = None


@dataclass(frozen=True, slots=True)
class Recovery:
    """Says that things have now run properly, so that the errors which the hub made up for them go."""

    table: str
    validation: str
    keys: Collection[str]
    at: datetime
    connection: str = ""
    # Says whether this run has the correction of an error, given its name and those of the checks that came with it.
    corrects: Callable[[str, Collection[str]], bool] | None = None
    # Its table becomes an asset if it is none, so that an older error which arrives later does not count.
    registers: bool = False


@dataclass(frozen=True, slots=True)
class MissingFreshness:
    """A table that has a freshness rule, and no result in a freshness file."""

    error: TableRun  # What to store if its query broke.
    looks_broken: bool  # The file is empty, or has another table of its source.


@dataclass(slots=True)
class ProjectSnapshot:
    """What a dbt manifest declares, and what the runs that came with it prove."""

    name: str
    file: str
    at: datetime | None = None  # When the manifest last held.
    own_models: list[str] = field(default_factory=list)  # Their tables, without the deferred ones.
    # By each table of the manifest, the ids of its node, of its tests, and of its freshness rule if it has one.
    node_ids: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    test_ids: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    freshness_ids: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The nodes that are switched off, with their tables, and the tests whose table cannot be told.
    disabled_ids: set[str] = field(default_factory=set)
    disabled_tables: set[str] = field(default_factory=set)
    unplaced_test_ids: set[str] = field(default_factory=set)
    facts: dict[str, Facts] = field(default_factory=dict)  # The description, owner and tags of each table.
    upstreams: dict[str, set[str]] = field(default_factory=dict)  # What each table that it builds is built from.
    deferred_to: dict[str, str] = field(
        default_factory=dict
    )  # What --defer reads in place of a table that is not built.

    # By table: when a run last reported on it, when as a table of the project's own, and when it was last built well.
    reported_at: dict[str, datetime] = field(default_factory=dict)
    owned_at: dict[str, datetime] = field(default_factory=dict)
    rebuilt_at: dict[str, datetime] = field(default_factory=dict)
    # The tables on which one run ran every test, with the manifest's time then.
    fully_tested_at: dict[str, datetime] = field(default_factory=dict)
    freshness_run_at: datetime | None = None
    read_another_target: bool = False  # A deferred test read a table that the manifest calls otherwise.

    @property
    def tables(self) -> set[str]:
        return self.node_ids.keys() | self.disabled_tables


@dataclass(frozen=True, slots=True)
class DataChange:
    table: str
    at: datetime
    source: str


@dataclass(frozen=True, slots=True)
class Description:
    """A table as the warehouse has it, from dbt's catalog."""

    table: str
    description: str
    columns: list[ColumnFacts]


@dataclass(frozen=True, slots=True)
class Dataset:
    """A table, with the namespace by which OpenLineage tells where it lies."""

    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class Flow:
    """Says that a job built each of its outputs from all of its inputs."""

    job: str
    at: datetime
    inputs: list[Dataset]
    outputs: list[Dataset]


@dataclass
class ParsedUpload:
    """Everything that an upload's files say. Each reader adds to it."""

    # The uploader's name for the validation, which replaces the one that a reader would choose.
    validation: str | None = None
    formats: set[str] = field(default_factory=set)
    platform: str = ""
    runs: list[TableRun] = field(default_factory=list)
    recoveries: list[Recovery] = field(default_factory=list)
    project: ProjectSnapshot | None = None
    missing_freshness: list[MissingFreshness] = field(default_factory=list)
    data_changes: list[DataChange] = field(default_factory=list)
    descriptions: list[Description] = field(default_factory=list)
    flows: list[Flow] = field(default_factory=list)
    # Results in the API's own form, as yet unchecked, by the field path that an error about each starts with.
    reports: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        """How many things it has to store."""
        about_checks = len(self.runs) + len(self.recoveries) + len(self.missing_freshness) + len(self.reports)
        return about_checks + len(self.data_changes) + len(self.descriptions) + len(self.flows)
