"""Declares the Atlan connector, which hands each job to the object that does it."""

import re
from collections.abc import Sequence
from typing import Any

from integrations.connectors.atlan.check import AtlanChecker
from integrations.connectors.atlan.client import AtlanClient
from integrations.connectors.atlan.custom_metadata import CustomMetadata
from integrations.connectors.atlan.discover import AtlanDiscoverer
from integrations.connectors.atlan.locator import AtlanLocator
from integrations.connectors.atlan.publish import AtlanPublisher
from integrations.connectors.atlan.search import TABLE_TYPES, Position, Search
from integrations.connectors.atlan.settings import AtlanSecrets, AtlanSettings
from integrations.connectors.atlan.verify import AtlanVerifier
from integrations.connectors.base import (
    Capability,
    Checker,
    Connector,
    Context,
    DatasetFacts,
    Discoverer,
    InvalidSetting,
    Location,
    Outcome,
    Page,
    Publisher,
    RequiredFacts,
    Subject,
    Table,
    Unmatched,
    Update,
    Verifier,
    register,
)
from integrations.connectors.base.readings import Answer, unless_forbidden


@register
class Atlan(Publisher, Verifier, Discoverer, Checker, Connector[AtlanSettings]):
    kind = "atlan"
    label = "Atlan"
    settings_class = AtlanSettings
    secrets_class = AtlanSecrets
    endpoint_help = "The address of your instance, such as https://acme.atlan.com."
    datasource_references = ("connections.datasource",)
    sign_in_fields = ("auth_token", "client_id", "client_secret")
    one_status_per_table = True

    def __init__(self, context: Context[AtlanSettings]) -> None:
        super().__init__(context)
        self.search = Search(AtlanClient(context))
        self.custom_metadata = CustomMetadata(self.search)
        locator = AtlanLocator(self.search)
        self.publisher = AtlanPublisher(self.search, locator, self.custom_metadata)
        self.verifier = AtlanVerifier(self.search.client, self.custom_metadata)
        self.discoverer = AtlanDiscoverer(self.search)
        self.checker = AtlanChecker(self.search, locator, self.custom_metadata)
        self.batch_size = self.publisher.batch_size()

    @classmethod
    def capabilities(cls, settings: AtlanSettings) -> frozenset[Capability]:
        return frozenset({Capability.PUBLISH, Capability.VERIFY, Capability.DISCOVER, Capability.CHECK})

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: AtlanSettings) -> str:
        return re.sub(r"/api(/meta)?$", "", super().clean_endpoint(endpoint, settings))

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        """Refuse what is not a GUID. Atlan would take a negative number as a request for a new asset."""
        if not re.fullmatch(r"\w[\w-]*", catalog_id, re.ASCII):
            raise ValueError("Not an asset's GUID. Copy it from the asset's address in Atlan: /assets/<GUID>/overview.")

    def validate(self) -> None:
        secrets, client_id = self.context.secrets, self.settings.client_id
        if secrets.client_secret and not client_id:
            raise InvalidSetting("config.client_id", "Required with an OAuth client secret.")
        if not (secrets.auth_token or secrets.client_secret):
            if client_id:
                raise InvalidSetting("secrets.client_secret", "Required with an OAuth client id.")
            raise InvalidSetting("auth_token", "Give an API token, or an OAuth client's id and secret.")
        if secrets.auth_token and secrets.client_secret:
            raise InvalidSetting("auth_token", "Give an API token or an OAuth client secret, and clear the other.")
        known = {name for source in self.context.sources for name in (source.name, str(source.id))}
        for connection in self.settings.connections:
            if connection.datasource not in known:
                raise InvalidSetting("config.connections", f"No datasource is called {connection.datasource!r}.")

    def test(self) -> str:
        tables = self.search.page(TABLE_TYPES, [], ["name"], Position(), 1).approximate_count
        self.custom_metadata.forget()
        name = self.settings.custom_metadata_set
        metadata = "exists" if self.custom_metadata.existing() else "will be created with the first result"
        visible = f"It shows tables and views (about {tables:,})" if tables else "It shows no table"
        return (
            f"Connected to Atlan. {visible}, and the custom-metadata set {name!r} {metadata}. "
            "Nothing was written: that needs a persona with a metadata policy on each connection."
        )

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.locate(tables)

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.confirm(tables)

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return self.publisher.publish(updates)

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Answer]:
        return unless_forbidden(self.verifier.read_badges, updates)

    @property
    def tag_namespaces(self) -> frozenset[str]:
        return frozenset({self.settings.tag_namespace})

    def read_page(self, cursor: Any) -> Page:
        return self.discoverer.read_page(cursor)

    def read_datasets(self, ids: Sequence[str]) -> Page:
        return self.discoverer.read_datasets(ids)

    def check(self, subjects: Sequence[Subject], wanted: RequiredFacts) -> Sequence[DatasetFacts]:
        return self.checker.check(subjects, wanted)
