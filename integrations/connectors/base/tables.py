"""Defines tables and their parts as plain data, so that a connector needs no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID


@dataclass(frozen=True, slots=True)
class Source:
    """Describes one of the hub's datasources."""

    id: UUID
    name: str
    platform: str
    config: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Table:
    """Describes one of the hub's assets, and what is known of it in this integration's catalog."""

    asset_id: UUID
    source: Source
    name: str
    env: str
    legacy_suite_id: str = ""
    config: Mapping[str, Any] = field(default_factory=dict)  # This is the asset's `config.catalog`.
    hub_url: str = ""  # This is the asset's page in the hub.
    catalog_id: str = ""  # It is set if the catalog was seen to have the table, or if a person linked it.
    confirmed: bool = False  # The catalog was seen to have the table.
    catalog_name: str = ""  # Discovery last listed the table under this `Dataset.name`. It may differ from `name`.

    @property
    def is_pinned(self) -> bool:
        """Say whether `catalog_id` is the one that the asset's own `catalog_obj_id` names."""
        return bool(self.catalog_id) and self.config.get("catalog_obj_id", "").lower() == self.catalog_id

    def is_ours(self, url: str) -> bool:
        """Say whether a badge that links to `url` was written by this table's organization, for any of its assets.

        Only the path is compared, since the hub's own address may have changed since.
        """
        return urlsplit(self.hub_url).path.partition(str(self.asset_id))[0] in url


class Column(NamedTuple):
    name: str
    type: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()  # These are the terms' ids.


@dataclass(frozen=True, slots=True)
class Folder:
    """Describes a folder of a glossary."""

    id: str
    name: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Term:
    """Describes a glossary term."""

    id: str
    name: str
    description: str = ""
    folders: tuple[Folder, ...] = ()  # The root comes first.
