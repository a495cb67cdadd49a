"""The capability to show quality in a catalog."""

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
    id: UUID
    at: datetime
    row_count: int | None
    columns: Sequence[Mapping[str, Any]]  # name, and any of null_count, distinct_count, min, max, mean


@dataclass(frozen=True, kw_only=True)
class Update(Item):
    """Everything that waits for one table. A batch never has two for the same table."""

    # None once nothing counts any more, or the asset is deleted: take away what we put there.
    standing: Standing | None
    runs: tuple[Run, ...] = ()  # oldest first; only for a publisher that keeps history
    resend: bool = False  # write the standing even if memory says that the catalog has it


@dataclass(frozen=True, kw_only=True)
class ProfileUpdate(Item):
    profiles: tuple[Profile, ...]


class Publisher(ABC):
    """Every write must be idempotent, since sending is at least once. A method may raise any CatalogError."""

    # Takes each run as well as the standing. Otherwise only the newest delivery counts.
    keeps_history = False
    # Assets that resolve to one table then come as one update, with their standings merged. When an asset moves, its
    # old table gets an update too, with the old memory.
    one_status_per_table = False

    @abstractmethod
    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        """Find tables that have no confirmed link, in order. One with a `catalog_id` was linked by hand."""

    def intend(self, update: Update) -> Mapping[str, Any]:
        """Memory to store before `publish` runs, so that a crash cannot leave a write that nobody remembers."""
        return update.memory

    @abstractmethod
    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        """One outcome for each update, in order. Each table has its `catalog_id`."""

    def publish_profiles(self, updates: Sequence[ProfileUpdate]) -> Sequence[Outcome]:
        """Only called on a connector with Capability.PROFILE."""
        raise NotImplementedError
