"""Declares the OpenMetadata connector, which hands each job to the object that does it."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from integrations.connectors import base
from integrations.connectors.base.tokens import expiry_of
from integrations.connectors.openmetadata import diagnostics, names
from integrations.connectors.openmetadata.cases import Cases
from integrations.connectors.openmetadata.check import OpenMetadataChecker
from integrations.connectors.openmetadata.client import REQUESTS_AT_ONCE, OpenMetadataClient
from integrations.connectors.openmetadata.discover import OpenMetadataDiscoverer
from integrations.connectors.openmetadata.locator import OpenMetadataLocator
from integrations.connectors.openmetadata.publish import OpenMetadataPublisher
from integrations.connectors.openmetadata.services import Services
from integrations.connectors.openmetadata.settings import OpenMetadataSecrets, OpenMetadataSettings
from integrations.connectors.openmetadata.verify import OpenMetadataVerifier


@base.register
class OpenMetadata(base.Publisher, base.Verifier, base.Discoverer, base.Checker, base.Connector[OpenMetadataSettings]):
    kind = "openmetadata"
    label = "OpenMetadata"
    settings_class = OpenMetadataSettings
    secrets_class = OpenMetadataSecrets
    datasource_references = ("services",)
    endpoint_help = "The address of your server, such as https://openmetadata.example.com."
    # Each result is a request of its own, so a larger batch would only tie one table's fate to another's.
    batch_size = 1
    batches_in_flight = REQUESTS_AT_ONCE

    def __init__(self, context: base.Context[OpenMetadataSettings]) -> None:
        super().__init__(context)
        client = OpenMetadataClient(context)
        self.cases, self.services = Cases(client), Services(client)
        self.locator = OpenMetadataLocator(client, self.services)
        self.publisher = OpenMetadataPublisher(self.cases)
        self.verifier = OpenMetadataVerifier(self.cases)
        self.discoverer = OpenMetadataDiscoverer(client, self.locator)
        self.checker = OpenMetadataChecker(self.cases, self.locator)

    @classmethod
    def capabilities(cls, settings: OpenMetadataSettings) -> frozenset[base.Capability]:
        able = base.Capability
        return frozenset({able.PUBLISH, able.VERIFY, able.DISCOVER, able.CHECK})

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: OpenMetadataSettings) -> str:
        return re.sub(r"(?<!/)/api(/v1)?$", "", super().clean_endpoint(endpoint, settings))

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        if not names.is_table_fqn(catalog_id):
            raise ValueError(
                "Not a table's fully qualified name. Write service.database.schema.table, with double quotes around "
                "a part that has a dot."
            )

    def validate(self) -> None:
        if not self.context.secrets.auth_token:
            raise base.InvalidSetting("auth_token", "Required. Copy it from a bot under Settings > Bots.")
        if unknown := self.services.unknown_datasources():
            raise base.InvalidSetting("config.services", f"No datasource is called {unknown[0]!r}.")

    def warnings(self) -> list[str]:
        return [
            f"`services` names {name!r}, but no datasource is called that any more. Correct it."
            for name in self.services.unknown_datasources()
        ]

    def credentials_expire_at(self) -> datetime | None:
        return expiry_of(self.context.secrets.auth_token)

    def test(self) -> str:
        return diagnostics.test_connection(self.cases, self.services)

    def locate(self, tables: Sequence[base.Table]) -> Sequence[base.Location | base.Unmatched]:
        return self.locator.locate(tables)

    def intend(self, update: base.Update) -> Mapping[str, Any]:
        return self.publisher.intend(update)

    def publish(self, updates: Sequence[base.Update]) -> Sequence[base.Outcome]:
        return self.publisher.publish(updates)

    def read_badges(self, updates: Sequence[base.Update]) -> Sequence[base.Reading | base.Unreadable]:
        return self.verifier.read_badges(updates)

    @property
    def tag_namespaces(self) -> frozenset[str]:
        return frozenset({self.settings.tag_namespace})

    def read_page(self, cursor: Any) -> base.Page:
        return self.discoverer.read_page(cursor)

    def read_datasets(self, ids: Sequence[str]) -> base.Page:
        return self.discoverer.read_datasets(ids)

    def check(self, subjects: Sequence[base.Subject], wanted: base.RequiredFacts) -> Sequence[base.DatasetFacts]:
        return self.checker.check(subjects, wanted)
