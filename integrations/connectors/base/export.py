"""The capability to write the hub's metadata into a catalog."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from integrations.connectors.base.outcomes import Item, Outcome
from integrations.connectors.base.tables import Column, Table, Term


@dataclass(frozen=True, kw_only=True)
class Export(Item):
    """One table as the hub shows it now."""

    description: str = ""
    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    properties: Mapping[str, Sequence[str]] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    glossary: Mapping[str, Term] = field(default_factory=dict)  # by id: at least the terms that it uses
    # Part of a run, which should compare with the catalog and not trust memory alone.
    in_run: bool = False


class Exporter(ABC):
    """An outbound run queues each table that the connector `covers`, and ends when all have an outcome.

    If a table's memory has `{"wrote": {"description": text, "columns": {name: text}}}`, discovery will not
    take those descriptions for the catalog's own word.
    """

    def identity_of(self, table: Table) -> Hashable:
        """Of assets that are alike in this, and in name but for case, one is exported: PROD, else the oldest."""
        return table.source.id

    @abstractmethod
    def export(self, items: Sequence[Export], *, dry_run: bool) -> Sequence[Outcome]:
        """One outcome for each item, in order. A dry run writes nothing, and says what a real one would do."""
