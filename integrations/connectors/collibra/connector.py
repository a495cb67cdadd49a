"""Declares the Collibra connector, and hands each capability to the object that implements it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import (
    Capability,
    ConfigFile,
    Connector,
    Context,
    Discoverer,
    Export,
    Exporter,
    ImportedConfig,
    InvalidSetting,
    Location,
    Outcome,
    Page,
    Publisher,
    Table,
    Unmatched,
    Update,
    Verifier,
    register,
)
from integrations.connectors.base.readings import Answer, unless_forbidden
from integrations.connectors.collibra import okera
from integrations.connectors.collibra.diagnostics import diagnose
from integrations.connectors.collibra.discover import CollibraDiscoverer
from integrations.connectors.collibra.export import CollibraExporter
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.jobs import Jobs
from integrations.connectors.collibra.publish import CollibraPublisher
from integrations.connectors.collibra.scope import empty_scope_warnings, no_datasource
from integrations.connectors.collibra.settings import CollibraSecrets, CollibraSettings, as_id
from integrations.connectors.collibra.verify import CollibraVerifier


@register
class Collibra(Publisher, Verifier, Discoverer, Exporter, Connector[CollibraSettings]):
    kind = "collibra"
    label = "Collibra"
    settings_class = CollibraSettings
    secrets_class = CollibraSecrets
    endpoint_help = "The address of your instance, such as https://acme.collibra.com."
    datasource_references = ("scope.datasource",)
    sign_in_fields = ("username", "password", "auth_token", "client_id", "client_secret", "oauth_scope")
    form_sections = {"Statuses as tags": ("mapped_statuses",), "Ids of types": ("type_ids",)}
    batch_size = badges_at_a_time = 1000
    one_status_per_table = True
    uses_catalog_obj_id = True

    def __init__(self, context: Context[CollibraSettings]) -> None:
        super().__init__(context)
        self.collibra = Instance(context)
        jobs = Jobs(self.collibra.client)
        self.publisher = CollibraPublisher(self.collibra, jobs)
        self.verifier = CollibraVerifier(self.collibra)
        self.discoverer = CollibraDiscoverer(self.collibra)
        self.exporter = CollibraExporter(self.collibra, jobs)

    @classmethod
    def capabilities(cls, settings: CollibraSettings) -> frozenset[Capability]:
        capabilities = {Capability.DISCOVER, Capability.EXPORT}
        capabilities |= {Capability.EXPORT_HOURLY} if settings.export_hourly else set()
        capabilities |= {Capability.PUBLISH, Capability.VERIFY} if settings.quality_domain_id else set()
        return frozenset(capabilities)

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: CollibraSettings) -> str:
        return re.sub(r"(?<!/)/rest(/2\.0)?$", "", super().clean_endpoint(endpoint, settings))

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        if as_id(catalog_id) != catalog_id:
            raise ValueError("Must be in lower case, as Collibra writes its ids.")

    @classmethod
    def import_config(cls, files: Sequence[ConfigFile], datasource: str) -> ImportedConfig | None:
        return okera.import_config(files, datasource)

    def validate(self) -> None:
        settings, secrets = self.settings, self.context.secrets
        if secrets.password and not settings.username:
            raise InvalidSetting("config.username", "Required with a password.")
        if secrets.client_secret and not settings.client_id:
            raise InvalidSetting("config.client_id", "Required with a client secret.")
        for name in self.collibra.scope.unknown_datasources:
            raise InvalidSetting("config.scope", no_datasource(name))

    def covers(self, table: Table) -> bool:
        """Say whether the asset's name is in the scope, or an id that a person gave may be. The export checks that."""
        scope = self.collibra.scope
        was_given = table.catalog_id and (not table.confirmed or table.is_pinned)
        return scope.has_place_for(table) or bool(was_given and scope.has_source(table.source))

    def warnings(self) -> list[str]:
        return [
            *self.collibra.client.warnings(),
            *empty_scope_warnings(self.settings.scope),
            *map(no_datasource, self.collibra.scope.unknown_datasources),
        ]

    def test(self) -> str:
        return diagnose(self.collibra)

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.locate(tables)

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.confirm(tables)

    def intend(self, update: Update) -> Mapping[str, Any]:
        return self.publisher.intend(update)

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return self.publisher.publish(updates)

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Answer]:
        return unless_forbidden(self.verifier.read_badges, updates)

    @property
    def tag_namespaces(self) -> frozenset[str]:
        mappings = (*self.settings.mapped_attributes, self.settings.mapped_statuses)
        return frozenset(each.namespace for each in mappings if each)

    def read_page(self, cursor: Any) -> Page:
        return self.discoverer.read_page(cursor)

    def looks_up(self, table: Table) -> bool:
        return self.discoverer.looks_up(table)

    def read_datasets(self, ids: Sequence[str]) -> Page:
        return self.discoverer.read_datasets(ids)

    def export(self, items: Sequence[Export], *, dry_run: bool) -> Sequence[Outcome]:
        return self.exporter.export(items, dry_run=dry_run)
