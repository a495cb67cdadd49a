"""Defines the contract between the engine and a connector.

A connector subclasses `Connector` (connector.py), and one class for each thing that its catalog can do:

- `Publisher` (publishing.py) shows each table's quality, and `Verifier` (verifying.py) reads that back.
- `Discoverer` (discovery.py) reads the catalog's tables, and `Follower` (following.py) reads its change feed.
- `Exporter` (export.py) writes the hub's metadata.
- `Checker` (checking.py) gives the gate its facts.

A connector reports on one item by returning an outcome (outcomes.py). It reports on a whole call by raising a
`CatalogError` (integrations/http/errors.py). The engine does all queueing, retrying and logging.

The modules claims, descriptions, html_text, minting, okera, readings, replies, survey, tags, tokens and wording are
helpers for a connector.
"""

from integrations.connectors.base.checking import (
    Address,
    Assertion,
    CannotBeAsked,
    Checker,
    DataChange,
    DatasetFacts,
    Deprecation,
    File,
    RequiredFacts,
    Subject,
    Unanswered,
)
from integrations.connectors.base.connector import (
    AssetSettings,
    Capability,
    ConfigFile,
    ConfigVariable,
    Connector,
    Context,
    ImportedConfig,
    InvalidSetting,
    Journal,
    Memory,
    Secrets,
    Settings,
    Strict,
    register,
    registry,
)
from integrations.connectors.base.discovery import Dataset, Discoverer, LazyDataset, Page
from integrations.connectors.base.export import Export, Exporter
from integrations.connectors.base.following import Changes, Follower
from integrations.connectors.base.outcomes import Done, Item, Location, Outcome, Rejected, Unmatched, Waiting
from integrations.connectors.base.publishing import Profile, ProfileUpdate, Publisher, Update
from integrations.connectors.base.quality import Check, Run, Standing
from integrations.connectors.base.store import Store
from integrations.connectors.base.tables import Column, Folder, Source, Table, Term
from integrations.connectors.base.verifying import Reading, Taken, Unreadable, Verifier
from integrations.http.errors import (
    CatalogError,
    Forbidden,
    NeedsPerson,
    Pause,
    Refused,
    ServerFault,
    Temporary,
    TimedOut,
    TooManyErrors,
)

__all__ = [
    "Address",
    "Assertion",
    "AssetSettings",
    "CannotBeAsked",
    "Capability",
    "CatalogError",
    "Changes",
    "Check",
    "Checker",
    "Column",
    "ConfigFile",
    "ConfigVariable",
    "Connector",
    "Context",
    "DataChange",
    "Dataset",
    "DatasetFacts",
    "Deprecation",
    "Discoverer",
    "Done",
    "Export",
    "Exporter",
    "File",
    "Folder",
    "Follower",
    "Forbidden",
    "ImportedConfig",
    "InvalidSetting",
    "Item",
    "Journal",
    "LazyDataset",
    "Location",
    "Memory",
    "NeedsPerson",
    "Outcome",
    "Page",
    "Pause",
    "Profile",
    "ProfileUpdate",
    "Publisher",
    "Reading",
    "Refused",
    "Rejected",
    "RequiredFacts",
    "Run",
    "Secrets",
    "ServerFault",
    "Settings",
    "Source",
    "Standing",
    "Store",
    "Strict",
    "Subject",
    "Table",
    "Taken",
    "Temporary",
    "Term",
    "TimedOut",
    "TooManyErrors",
    "Unanswered",
    "Unmatched",
    "Unreadable",
    "Update",
    "Verifier",
    "Waiting",
    "register",
    "registry",
]
