"""Defines what the hub itself knows of a dataset. `records` loads it, and `judging` weighs it beside the catalog's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from integrations.connectors.base.checking import Assertion, DataChange, DatasetFacts


@dataclass(frozen=True)
class HubValidation:
    """The checks of one of the hub's validations that have run."""

    name: str
    checks: tuple[Assertion, ...]


@dataclass(frozen=True)
class RedTable:
    """A failing or overdue table upstream of a dataset."""

    status: str
    depth: int
    path: tuple[str, ...]  # The names from this table to the dataset.


@dataclass(frozen=True, kw_only=True)
class Upstream:
    is_known: bool = False  # The hub knows of a table that the dataset is built from.
    red: tuple[RedTable, ...] = ()  # The nearest come first.
    cut_after: int | None = None  # If a limit cut the walk short, the depth up to which it missed nothing.


@dataclass(frozen=True, kw_only=True)
class Record:
    """What the hub itself knows of a dataset, published or not."""

    asset_ids: tuple[str, ...] = ()
    validations: tuple[HubValidation, ...] = ()
    warned: tuple[str, ...] = ()  # The names of the checks that pass with a warning.
    waived: tuple[str, ...] = ()  # Each waived check's name, with its waiver's end and reason.
    overdue: tuple[str, ...] = ()  # A few sentences for each validation whose passes have expired.
    failing_twins: tuple[str, ...] = ()  # The names of failing assets that are likely the same table.
    never_ran: tuple[str, ...] = ()  # The names of those that have only ever been skipped.
    abandoned: str = ""  # Why nothing builds it any more, if that is so.
    changes: tuple[DataChange, ...] = ()
    standing_at: Mapping[str, datetime] = field(default_factory=dict)  # By the id of each asset.
    also_spelled: tuple[str, ...] = ()  # The other names under which it was found, and which count with it.
    same_name: tuple["SameName", ...] = ()
    upstream: Upstream = Upstream()

    @property
    def checks(self) -> list[Assertion]:
        return [check for validation in self.validations for check in validation.checks]


@dataclass(frozen=True)
class SameName:
    """A table whose name differs only in case, on a platform where that may be another table."""

    name: str
    facts: DatasetFacts
    record: Record
