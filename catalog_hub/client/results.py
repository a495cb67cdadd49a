"""Defines what a pipeline reports, and what the hub answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["passed", "warned", "failed", "errored", "skipped"]


@dataclass(frozen=True)
class Check:
    """The outcome of one check. Without a `key`, its name and column identify it from run to run."""

    name: str
    status: Status
    column: str | None = None
    observed: Any = None
    message: str | None = None
    key: str | None = None
    rule_type: str = "custom"
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    def as_posted(self) -> dict[str, Any]:
        key = self.key or (f"{self.name} ({self.column})" if self.column else self.name)
        return {**vars(self), "key": key, "kwargs": dict(self.kwargs)}


@dataclass(frozen=True)
class Receipt:
    """What the hub answered to results. `is_new` is false for a repeat and for a dry run."""

    is_new: bool
    warnings: list[str]
    reply: dict[str, Any] = field(repr=False)
