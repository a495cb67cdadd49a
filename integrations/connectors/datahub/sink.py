from abc import ABC, abstractmethod
from collections.abc import Sequence

from integrations.connectors.datahub.aspects import Proposal


class Sink(ABC):
    """A way to write to DataHub. A write returns once all of it is acknowledged, or raises a CatalogError."""

    # Tables in a batch, and batches in flight. A table is in one batch, so each URN keeps its order.
    batch_size: int
    batches_in_flight: int = 1

    @abstractmethod
    def write(self, proposals: Sequence[Proposal]) -> None: ...

    @abstractmethod
    def delete(self, urns: Sequence[str]) -> None:
        """For good: a soft-deleted assertion still counts against its dataset's health."""

    def works_without_gms(self) -> bool:
        return False

    def validate(self) -> None:
        """Raises InvalidSetting. It sends nothing."""
        return

    def test(self) -> list[str]:
        """What it found of any service of its own. Raises CatalogError."""
        return []

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        return
