"""What the engine hands a connector to write, and what may come of each item."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from integrations.connectors.base.tables import Table


@dataclass(frozen=True, kw_only=True)
class Item:
    table: Table
    # What the connector last asked to have remembered of this table. Any JSON.
    memory: Mapping[str, Any] = field(default_factory=dict)
    # An earlier attempt may have been applied without our hearing of it.
    tried_before: bool = False
    # Set if the item was Waiting: ask after that work, and do not start it again.
    handle: Any = None


@dataclass(frozen=True, slots=True)
class Location:
    """Where a table is in the catalog. The engine keeps it in the asset's link."""

    id: str
    url: str = ""
    confirmed: bool = True
    note: str = ""  # why it is not confirmed
    could_be: tuple[str, ...] = ()  # if the search failed: the ids that it would have tried


@dataclass(frozen=True, slots=True, kw_only=True)
class Done:
    memory: Mapping[str, Any] | None = None  # None keeps it as it is
    location: Location | None = None  # if writing is what revealed it
    change: Literal["created", "updated", "unchanged", "skipped"] = "updated"
    details: tuple[str, ...] = ()  # for a run's log: each thing that changed
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rejected:
    """The catalog will not take this item. Its delivery fails, and can be replayed."""

    reason: str
    memory: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Unmatched:
    """The catalog has no such table, or several. It is sent again once the asset is linked."""

    reason: str
    gone: bool = False  # the id in its link no longer exists, so the table is looked for again
    memory: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Waiting:
    """The catalog is working on it. Newer writes to this table are held back until it ends."""

    handle: Any  # any JSON but null
    ask_again_in: timedelta
    # Counted from when this handle was first given. After that the item starts afresh.
    give_up_after: timedelta = timedelta(minutes=30)
    memory: Mapping[str, Any] | None = None


Outcome = Done | Rejected | Unmatched | Waiting
