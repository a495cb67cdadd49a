from collections.abc import Sequence
from typing import Protocol

from integrations.connectors.datahub.aspects import Proposal


class Sink(Protocol):
    """A way to write to DataHub. A call returns once all of it is acknowledged, or raises a CatalogError."""

    def write(self, proposals: Sequence[Proposal]) -> None:
        """In order, for each URN."""

    def delete(self, urns: Sequence[str]) -> None:
        """For good: a soft-deleted assertion still counts against its dataset's health."""
