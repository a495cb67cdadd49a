"""Defines how a connector shows each table's quality in its catalog."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from integrations.connectors.base.outcomes import Item, Location, Outcome, Unmatched
from integrations.connectors.base.quality import Run, Standing
from integrations.connectors.base.tables import Table


@dataclass(frozen=True, slots=True)
class Profile:
    """Holds a table's row count and column statistics at one time."""

    id: UUID
    at: datetime
    row_count: int | None
    columns: Sequence[Mapping[str, Any]]  # Each has a name, and any of null_count, distinct_count, min, max and mean.


@dataclass(frozen=True, kw_only=True)
class Update(Item):
    """Holds everything that waits to be published for one table. A batch never has two for the same table."""

    # This is None once no check counts any more, or the asset is deleted. Then remove what the hub wrote.
    standing: Standing | None
    runs: tuple[Run, ...] = ()  # They come oldest first, and only to a publisher that keeps history.
    resend: bool = False  # If set, write the standing even if the memory says that the catalog has it.


@dataclass(frozen=True, kw_only=True)
class ProfileUpdate(Item):
    """Holds the profiles that wait to be published for one table."""

    profiles: tuple[Profile, ...]


class Publisher(ABC):
    """Shows quality in the catalog. Subclass it for Capability.PUBLISH.

    For each batch the engine calls `locate`, then `intend`, then `publish`. Every write must be idempotent, since an
    update may be sent more than once. `locate` and `publish` may raise any CatalogError.
    """

    # If set, an update has each waiting run as well as the standing. Otherwise only the newest delivery counts.
    keeps_history = False
    # If set, assets that resolve to one table come as one update, with their standings merged. When an asset moves to
    # another table, the old table also gets an update, with the old memory.
    one_status_per_table = False

    @abstractmethod
    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        """Find tables that have no confirmed link, and return a Location or Unmatched for each, in order.

        A table that comes with a `catalog_id` was linked by hand.
        """

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        """Return the Location of each table whose `catalog_id` still names it, now that the endpoint has changed.

        By default it is enough that the id exists. Override this where another instance may use it for another table.
        """
        return self.locate(tables)

    def intend(self, update: Update) -> Mapping[str, Any]:
        """Return the memory to store before `publish` runs, so that a crash cannot leave an unrecorded write."""
        return update.memory

    @abstractmethod
    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        """Write the updates, and return one outcome for each, in order. Each table has its `catalog_id`."""

    def publish_profiles(self, updates: Sequence[ProfileUpdate]) -> Sequence[Outcome]:
        """Write the profiles, and return one outcome for each update. Only Capability.PROFILE needs this."""
        raise NotImplementedError
