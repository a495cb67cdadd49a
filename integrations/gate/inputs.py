"""Defines what a pipeline may ask of the gate."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from django.conf import settings
from pydantic import (
    AfterValidator,
    BeforeValidator,
    FailFast,
    Field,
    PositiveInt,
    StrictBool,
    field_validator,
    model_validator,
)

from integrations.connectors import connectors
from integrations.connectors.base import Discoverer
from integrations.gate import files
from integrations.gate.judging import Rules
from tenants.assets import naming
from tenants.assets.datasources import Env
from tenants.ids import as_id
from tenants.inputs import Input, Label, SingleLine, line
from tenants.redaction import address_without_credentials

HUB = "hub"
LONGEST_AGE = 10**8
DEEPEST = 10**8


def default_catalog() -> str:
    """Return the kind of catalog that is the source of truth."""
    kinds = (kind for kind, each in connectors().items() if issubclass(each, Discoverer) and each.is_source_of_truth)
    return next(kinds)


def _whole_number(value: object) -> object:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and 0 < value <= LONGEST_AGE and value % 1 == 0):  # type: ignore[operator]
        raise ValueError(f"Must be a whole number above 0, and at most {LONGEST_AGE:,}.")
    return value


def _switch_or_depth(value: object) -> object:
    if not (isinstance(value, bool) or (isinstance(value, int) and 0 < value <= DEEPEST)):
        raise ValueError("Must be true, false, or a depth of 1 or more.")
    return value


def _has_no_empty_part(name: str) -> str:
    if not all(part.strip() for part in name.split(".")):
        raise ValueError("Has an empty part. Write it as [[DATABASE.]SCHEMA.]TABLE.")
    return name


def _blank_is_none(value: object) -> object:
    """Take an empty text for none, since a template that had nothing to put in leaves one."""
    return None if isinstance(value, str) and not value.strip() else value


Blank = BeforeValidator(_blank_is_none)
LongName = Annotated[str, line(2000), SingleLine]
TableName = Annotated[str, line(naming.MAX_NAME_LENGTH), SingleLine, AfterValidator(_has_no_empty_part)]


class Age(Input):
    value: Annotated[int, Field(gt=0, le=LONGEST_AGE), BeforeValidator(_whole_number)]
    unit: Literal["minutes", "hours", "days"] = "hours"

    @property
    def span(self) -> timedelta:
        return timedelta(**{self.unit: self.value})


class NamedDataset(Input):
    """A `table` of a `datasource`, a `file`, or the catalog's own `id`."""

    id: Annotated[LongName | None, Blank] = None
    file: Annotated[LongName | None, Blank] = None
    datasource: Annotated[Label | None, Blank] = None
    database: Annotated[Label | None, Blank] = None
    schema_name: Annotated[Label | None, Blank] = Field(None, alias="schema")
    table: Annotated[TableName | None, Blank] = None
    env: Annotated[Env | None, Blank] = None

    @field_validator("id", "file", "table")
    @classmethod
    def drop_credentials(cls, name: str | None) -> str | None:
        """Strip a job's keys before anything else sees the name, since every member may read the log of checks."""
        return name and address_without_credentials(name)

    @model_validator(mode="after")
    def is_named_one_way(self) -> Self:
        ways = [way for way in (self.id, self.file, self.table) if way]
        if not ways:
            raise ValueError("This dataset has no name. Give a datasource and a table, a file, or an id.")
        if len(ways) > 1 or (not self.table and (self.datasource or self.database or self.schema_name)):
            raise ValueError("Name a dataset one way: by a datasource and a table, by a file, or by an id.")
        if self.table and not self.datasource:
            raise ValueError("A table needs its datasource.")
        return self

    def __str__(self) -> str:
        table = ".".join(filter(None, (self.database, self.schema_name, self.table)))
        return self.id or self.file or f"{self.datasource}:{table}"


def _spelled_out(dataset: object) -> object:
    """Parse a dataset that is given as text, as the command and the admin give it."""
    if not isinstance(dataset, str):
        return dataset
    text = dataset.strip()
    if not text or text.startswith("urn:") or text.isdecimal() or as_id(text):
        return {"id": text}
    if files.looks_like_a_file(text):
        return {"file": text}
    datasource, colon, table = text.partition(":")
    if not colon:
        raise ValueError("Not a dataset. Write DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, a file's URL or path, or an id.")
    return {"datasource": datasource, "table": table}


Dataset = Annotated[NamedDataset, BeforeValidator(_spelled_out, json_schema_input_type=NamedDataset | str)]


class CatalogCheck(Input):
    catalog: Label = Field(default_factory=default_catalog, description="The kind of an integration, or `hub`.")
    datasets: Annotated[list[Dataset], FailFast()]
    env: Annotated[Env | None, Blank] = Field(None, description="Of the tables and files that name none.")
    fail_on_deprecated: bool = True
    fail_on_assertion: bool = True
    fail_on_incident: bool = Field(
        True, description="Fail if it has an active incident, unless assertions are ignored."
    )
    max_age: Age | None = Field(None, description="Fail if the data last changed longer ago.")
    checked_within: Age | None = Field(None, description="Fail if nothing has checked the data in this time.")
    require_checks: bool = Field(False, description="Fail if no check has run on it, or if one never has.")
    checked_since_build: bool = Field(False, description="Fail if its data changed after its checks last ran.")
    upstream: Annotated[StrictBool | PositiveInt, BeforeValidator(_switch_or_depth)] = Field(
        False, description="Fail if a table upstream is failing or overdue. A number looks only so many steps up."
    )
    when_unanswered: Literal["fail", "skip"] = "fail"

    @field_validator("datasets", mode="before")
    @classmethod
    def are_within_limits(cls, datasets: Any) -> Any:
        limit = settings.CATALOG_HUB_MAX_GATE_DATASETS
        if datasets == []:
            raise ValueError("Name at least one dataset.")
        if isinstance(datasets, list) and len(datasets) > limit:
            raise ValueError(f"More than the limit of {limit:,} datasets in one check. Split the list.")
        return datasets

    @property
    def rules(self) -> Rules:
        return Rules(
            deprecation=self.fail_on_deprecated,
            assertions=self.fail_on_assertion,
            incidents=self.fail_on_incident and self.fail_on_assertion,
            max_age=self.max_age.span if self.max_age else None,
            checked_within=self.checked_within.span if self.checked_within else None,
            require_checks=self.require_checks,
            checked_since_build=self.checked_since_build,
            upstream=bool(self.upstream),
            upstream_depth=None if isinstance(self.upstream, bool) else self.upstream,
            skip_unanswered=self.when_unanswered == "skip",
        )
