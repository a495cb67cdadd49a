"""The contract between the engine and a connector."""

from integrations.connectors.base.connector import (
    Capability,
    ConfigFile,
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
from integrations.connectors.base.discovery import Dataset, Discoverer, Page
from integrations.connectors.base.export import Export, Exporter
from integrations.connectors.base.outcomes import Done, Item, Location, Outcome, Rejected, Unmatched, Waiting
from integrations.connectors.base.publishing import Profile, ProfileUpdate, Publisher, Update
from integrations.connectors.base.quality import Check, Run, Standing
from integrations.connectors.base.tables import Column, Folder, Source, Table, Term
from integrations.http.errors import CatalogError, Forbidden, NeedsPerson, Refused, ServerFault, Temporary, TimedOut

__all__ = [
    "Capability",
    "CatalogError",
    "Check",
    "Column",
    "ConfigFile",
    "Connector",
    "Context",
    "Dataset",
    "Discoverer",
    "Done",
    "Export",
    "Exporter",
    "Folder",
    "Forbidden",
    "ImportedConfig",
    "InvalidSetting",
    "Item",
    "Journal",
    "Location",
    "Memory",
    "NeedsPerson",
    "Outcome",
    "Page",
    "Profile",
    "ProfileUpdate",
    "Publisher",
    "Refused",
    "Rejected",
    "Run",
    "Secrets",
    "ServerFault",
    "Settings",
    "Source",
    "Standing",
    "Strict",
    "Table",
    "Temporary",
    "Term",
    "TimedOut",
    "Unmatched",
    "Update",
    "Waiting",
    "register",
    "registry",
]
