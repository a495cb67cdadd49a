"""Defines how a connector reads its catalog's tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from integrations.connectors.base.tables import Column, Table, Term


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Holds all of the catalog's metadata for one table. It replaces what was read from that catalog before."""

    id: str
    name: str  # This is the full name, as the catalog spells it.
    url: str = ""

    # Name the hub's datasource here if the settings say which one it is.
    datasource: str = ""
    # Otherwise give the platform and the env, and the engine chooses a datasource.
    platform: str = ""
    env: str = ""  # It is empty if the catalog has no environments. If set, `name` starts with any platform instance.

    description: str = ""
    owner_email: str = ""
    domain: str = ""
    deprecated: bool = False
    deprecation_note: str = ""
    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()  # These are ids. The terms themselves go in `Page.terms`.
    properties: Mapping[str, Sequence[str]] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    # These are the tables that it is built from. Of each, give only `id`, `name` and what says its datasource.
    upstreams: tuple["Dataset", ...] = ()
    # These are the ids of other objects that this dataset shows, such as its tags. It is read again when one changes.
    mentions: tuple[str, ...] = ()


class LazyDataset(NamedTuple):
    """Stands for a dataset that is built only if it has changed. Use it where building is much of a scan's work."""

    id: str
    name: str
    version: bytes  # It changes whenever the result of `build` would.
    build: Callable[[], Dataset]  # This asks the catalog nothing.


@dataclass(frozen=True, kw_only=True)
class Page:
    """Holds what one read of the catalog returned, and what it could not read."""

    datasets: Sequence[Dataset | LazyDataset] = ()  # Give only those that were read completely.
    terms: Sequence[Term] = ()
    next_cursor: Any = None  # It may be any JSON, and is None on the last page.
    # These say what could not be read. Any error makes the run partial, and then no table is marked as gone.
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    skipped: int = 0  # This counts the tables that were listed but are not among `datasets`.
    # These ids were given to `read_datasets` and exist, but are outside the scope or may not be read.
    # They count as neither read nor gone.
    out_of_scope: Sequence[str] = ()


class Discoverer(ABC):
    """Reads the catalog's tables, page by page in a full scan or by id. Subclass it for Capability.DISCOVER."""

    # If set, this catalog's owner, description and tags hide the hub's, wherever it has them or has had them.
    is_source_of_truth = False
    # If set, an asset's `config.catalog.catalog_obj_id` is an id in this catalog.
    uses_catalog_obj_id = False

    @property
    def tag_namespaces(self) -> frozenset[str]:
        """Return the namespaces in which this catalog alone decides an asset's tags."""
        return frozenset()

    @abstractmethod
    def read_page(self, cursor: Any) -> Page:
        """Return the page at `cursor`, or the first page if that is None.

        Another process may ask for the next page, so the cursor must hold all that is needed to go on.
        """

    def looks_up(self, table: Table) -> bool:
        """Say whether to read a table by its id when it is in scope but the full scan did not list it."""
        return True

    @abstractmethod
    def read_datasets(self, ids: Sequence[str]) -> Page:
        """Return a page with those of the datasets that exist. Unless it has errors, the others count as gone."""
