"""A result as it is reported, before it is stored."""

import hashlib
import json
from collections import Counter
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import orjson
from django.conf import settings
from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator, model_validator

from tenants.assets.editing import AssetName
from tenants.ids import as_id
from tenants.inputs import Input, Label, Moment, SingleLine, line

CLOCK_TOLERANCE = timedelta(seconds=60)
MESSAGE_LENGTH = 1000


def _not_ahead(moment: datetime) -> datetime:
    if moment > timezone.now() + CLOCK_TOLERANCE:
        raise ValueError(
            "Lies more than 60 seconds in the future, and would hide later results. Check the clock and the time zone."
        )
    return moment


Past = Annotated[Moment, AfterValidator(_not_ahead)]
RunName = Annotated[str, line(255), SingleLine]
Key = Annotated[str, line(1000)]
Text = Annotated[str, StringConstraints(max_length=1000)]
WebUrl = Annotated[str, StringConstraints(max_length=2000, pattern=r"^(https?://\S+)?$")]


def digest(value: object) -> str:
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:  # an integer wider than 64 bits
        text = json.dumps(value, sort_keys=True, default=str).encode()
    return hashlib.sha256(text).hexdigest()[:32]


class CheckReport(Input):
    rule_type: Annotated[str, line(255)]
    status: Literal["passed", "warned", "failed", "errored", "skipped"]
    kwargs: dict[str, Any] | None = None
    key: Key | None = Field(None, description="By default a hash of the rule type, column and kwargs.")
    name: Text | None = None
    column: Text | None = None
    observed: Any = None
    message: str | None = Field(None, description="Stays in the hub, cut to 1,000 characters.")

    def stored(self) -> dict[str, Any]:
        kwargs = self.kwargs or {}
        column = self.column or (kwargs["column"] if isinstance(kwargs.get("column"), str) else "")
        return {
            "key": self.key or digest([self.rule_type, column, kwargs])[:16],
            "name": self.name or (f"{self.rule_type}({column})" if column else self.rule_type),
            "rule_type": self.rule_type,
            "column": column,
            "kwargs": kwargs,
            "status": self.status,
            "observed": self.observed,
            "message": (self.message or "")[:MESSAGE_LENGTH],
        }


class AssetReference(Input):
    id: UUID | None = None
    datasource: Label | None = None
    name: AssetName | None = None
    env: Label | None = None

    @model_validator(mode="after")
    def names_one_asset(self) -> Self:
        if not (self.id or (self.datasource and self.name)):
            raise ValueError("Give the asset's id, or its datasource and name.")
        return self


def _id_as_reference(value: object) -> object:
    if not isinstance(value, str | UUID):
        return value
    if asset_id := as_id(value):
        return {"id": asset_id}
    raise ValueError('Give the asset\'s id, or {"datasource": ..., "name": ...}.')


Asset = Annotated[AssetReference, BeforeValidator(_id_as_reference, json_schema_input_type=AssetReference | UUID)]


class Report(Input):
    asset: Asset
    validation: RunName
    checks: list[CheckReport]
    run_id: RunName | None = None
    finished_at: Past | None = None
    url: WebUrl | None = None
    partial: bool = Field(False, description="If true, checks that are not listed keep their outcome.")
    retired: list[Key] = Field([], description="Keys of checks that no longer exist.")
    emit_mode: Literal["sync", "async"] | None = None

    @field_validator("checks", "retired", mode="before")
    @classmethod
    def within_limit(cls, items: object) -> object:
        if isinstance(items, list) and len(items) > settings.CATALOG_HUB_MAX_CHECKS:
            raise ValueError(f"More than the limit of {settings.CATALOG_HUB_MAX_CHECKS:,}. Split the validation.")
        return items

    def stored_checks(self) -> list[dict[str, Any]]:
        """Raises ValueError if there is nothing to store, or if two checks cannot be told apart."""
        if not (self.checks or self.retired):
            raise ValueError("List at least one check. To drop a whole validation, retire it.")
        checks = [check.stored() for check in self.checks]
        if len({check["key"] for check in checks}) < len(checks):
            [(key, _)] = Counter(check["key"] for check in checks).most_common(1)
            raise ValueError(f"More than one check has the key {key!r}. Give each its own `key`.")
        return checks
