"""Each transport implements this interface, so that publishing is the same for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from integrations.connectors.datahub.aspects import Proposal


class Sink(ABC):
    """A sink writes to DataHub. A write returns once all of it is acknowledged, or raises a CatalogError."""

    # The batch size counts tables. A table is in only one batch, so each URN's writes keep their order.
    batch_size: int
    batches_in_flight: int = 1

    @abstractmethod
    def write(self, proposals: Sequence[Proposal]) -> None: ...

    @abstractmethod
    def delete(self, urns: Sequence[str]) -> None:
        """Delete these for good, since a soft-deleted assertion still counts against its dataset's health."""

    def queues_writes(self) -> bool:
        """Say whether a write that was acknowledged may still be refused, without our hearing of it."""
        return False

    def works_without_gms(self) -> bool:
        return False

    def validate(self) -> None:
        """Raise InvalidSetting if the sink's settings cannot work. This sends nothing."""
        return

    def test(self) -> list[str]:
        """Try what this sink needs in order to write, and say what was found or raise a CatalogError."""
        return []

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        return
