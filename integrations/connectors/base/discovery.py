"""The capability to read a catalog's tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from integrations.connectors.base.tables import Column, Table, Term


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """All that the catalog says of one table. It replaces what the catalog said before."""

    id: str
    name: str  # the full name, as the catalog has it
    url: str = ""

    # Either the hub's datasource, by name, if the settings say which it is ...
    datasource: str = ""
    # ... or what the catalog knows, for the engine to choose one.
    platform: str = ""
    env: str = ""  # empty in a catalog that has no environments; with one, `name` starts with any platform instance

    description: str = ""
    owner_email: str = ""
    domain: str = ""
    deprecated: bool = False
    deprecation_note: str = ""
    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()  # ids; the page has the terms
    properties: Mapping[str, Sequence[str]] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    # Ids of other objects whose change would change this reading, such as its tags.
    mentions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Page:
    datasets: Sequence[Dataset] = ()  # only those that were read whole
    terms: Sequence[Term] = ()
    next_cursor: Any = None  # any JSON; None after the last page
    # What could not be read. Any error makes the run partial, and then nothing is marked gone.
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    skipped: int = 0  # tables that were listed but are not among `datasets`
    # Ids asked of `read_datasets` that exist, but outside the scope. They are neither read nor gone.
    out_of_scope: Sequence[str] = ()


class Discoverer(ABC):
    # Its word replaces the hub's own owner, description and tags of every asset that it has.
    is_source_of_truth = False
    # An asset's `config.catalog.catalog_obj_id` is an id in this catalog.
    uses_catalog_obj_id = False

    @property
    def tag_namespaces(self) -> frozenset[str]:
        """It alone says which tags an asset has in these namespaces."""
        return frozenset()

    @abstractmethod
    def read_page(self, cursor: Any) -> Page:
        """The page at `cursor`, or the first for None. The next may be asked for by another process."""

    def looks_up(self, table: Table) -> bool:
        """Whether a covered table that the listing did not show is read by its id."""
        return True

    @abstractmethod
    def read_datasets(self, ids: Sequence[str]) -> Page:
        """Those of these that exist. Unless the page has errors, the others are taken to be gone."""
