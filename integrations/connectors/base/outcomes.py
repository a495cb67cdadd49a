"""Defines the items that a connector is given to write, and the outcomes that it returns for them.

There are two ways to say that the catalog will not take something:

- Return `Rejected` when you know which item is at fault. That item fails, the others keep their own outcomes, and
  nothing is sent again.
- Raise `Refused` when the catalog turned down the whole request and did not say which item caused it. The call then
  has no outcomes. The engine sends each half of the batch again until it has found the item, and fails that one. If
  many items are refused in a row and none gets through, it suspects the integration and holds the queue instead.

An outcome's `memory` replaces the table's stored memory, and comes back as `Item.memory`. None leaves it as it is.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from integrations.connectors.base.tables import Table


@dataclass(frozen=True, kw_only=True)
class Item:
    """Holds one table to write, with what the engine has kept of earlier attempts."""

    table: Table
    # This is the JSON that the connector last asked the engine to remember for this table.
    memory: Mapping[str, Any] = field(default_factory=dict)
    # If set, an earlier attempt may have been applied even though no outcome was recorded.
    tried_before: bool = False
    # This is set if the last outcome was Waiting. Ask how that work is going, and do not start it again.
    handle: Any = None


@dataclass(frozen=True, slots=True)
class Location:
    """Says where a table is in the catalog. The engine keeps it in the asset's link."""

    id: str
    url: str = ""
    confirmed: bool = True  # The catalog was seen to have the table. Otherwise `id` is the likeliest guess.
    note: str = ""  # This says why it is not confirmed.
    could_be: tuple[str, ...] = ()  # If the search itself failed, these are the ids that it would have tried.


@dataclass(frozen=True, slots=True, kw_only=True)
class Done:
    """Says that the item needs no more work: it was written, was up to date already, or was skipped."""

    memory: Mapping[str, Any] | None = None
    location: Location | None = None  # Set this if the write itself revealed where the table is.
    change: Literal["created", "updated", "unchanged", "skipped"] = "updated"
    details: tuple[str, ...] = ()  # Each names one thing that changed, for the run's log.
    warnings: tuple[str, ...] = ()
    # The catalog only queued the write, and will not say if it fails. The engine soon reads the badge back.
    queued: bool = False


@dataclass(frozen=True, slots=True)
class Rejected:
    """Says that the catalog will not take this one item. Its delivery fails, and a person can replay it.

    Return this. To refuse a whole batch without knowing the item at fault, raise `Refused` instead.
    """

    reason: str
    memory: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Unmatched:
    """Says that the catalog has no such table, or has several. The item is sent again once its asset is linked."""

    reason: str
    gone: bool = False  # The id in the asset's link no longer exists, so the engine looks for the table again.
    memory: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Waiting:
    """Says that the catalog is still working on the item. Newer writes to the table wait until that ends.

    After `ask_again_in`, the engine passes the item again with this `handle`.
    """

    handle: Any  # It may be any JSON except null.
    ask_again_in: timedelta
    # This counts from when the handle was first returned. After it, the item starts again with no handle.
    give_up_after: timedelta = timedelta(minutes=30)
    memory: Mapping[str, Any] | None = None


Outcome = Done | Rejected | Unmatched | Waiting
