"""Declares the Alation connector, and hands each capability to the object that implements it."""

import re
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from integrations.connectors.alation import okera
from integrations.connectors.alation.check import AlationChecker
from integrations.connectors.alation.client import SCHEMAS, Client, NoSuchObject
from integrations.connectors.alation.discover import AlationDiscoverer
from integrations.connectors.alation.export import AlationExporter
from integrations.connectors.alation.names import ds_id_of
from integrations.connectors.alation.publish import AlationPublisher
from integrations.connectors.alation.scope import Scope
from integrations.connectors.alation.settings import AlationDatasourceSettings, AlationSecrets, AlationSettings
from integrations.connectors.alation.sign_in import NO_CREDENTIALS
from integrations.connectors.alation.verify import AlationVerifier
from integrations.connectors.base import (
    Capability,
    Checker,
    ConfigFile,
    Connector,
    Context,
    DatasetFacts,
    Discoverer,
    Export,
    Exporter,
    ImportedConfig,
    Location,
    Outcome,
    Page,
    Publisher,
    RequiredFacts,
    Source,
    Subject,
    Table,
    Unmatched,
    Update,
    Verifier,
    register,
)
from integrations.connectors.base.readings import Answer, unless_forbidden


@register
class Alation(Publisher, Verifier, Discoverer, Exporter, Checker, Connector[AlationSettings]):
    kind = "alation"
    label = "Alation"
    settings_class = AlationSettings
    secrets_class = AlationSecrets
    datasource_settings = AlationDatasourceSettings
    endpoint_help = "The address of Alation, such as https://acme.alationcloud.com."
    sign_in_fields = ("client_id", "client_secret", "user_id", "refresh_token", "auth_token")
    batch_size = badges_at_a_time = 500  # Alation advises large calls, one at a time.
    one_status_per_table = True
    uses_catalog_obj_id = True

    def __init__(self, context: Context[AlationSettings]) -> None:
        super().__init__(context)
        self.client = Client(context)
        self.scope = Scope(self.settings.scope, context.sources)
        self.publisher = AlationPublisher(self.client)
        self.verifier = AlationVerifier(self.client)
        self.discoverer = AlationDiscoverer(self.client, self.scope)
        self.exporter = AlationExporter(self.client, self.scope)
        self.checker = AlationChecker(self.client)

    @classmethod
    def capabilities(cls, settings: AlationSettings) -> frozenset[Capability]:
        capabilities = {Capability.PUBLISH, Capability.VERIFY, Capability.CHECK}
        if settings.scope:
            capabilities |= {Capability.DISCOVER, Capability.EXPORT}
            capabilities |= {Capability.EXPORT_HOURLY} if settings.export_hourly else set()
        return frozenset(capabilities)

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        if not re.fullmatch(r"[1-9][0-9]{0,17}", catalog_id):
            raise ValueError("Must be the number in the table's address in Alation, such as 93 for /table/93/.")

    @classmethod
    def link_survives(cls, old: Source, new: Source, catalog_id: str, asset_name: str) -> bool:
        return ds_id_of(old) in (None, ds_id_of(new))

    @classmethod
    def advice_without_runs(cls, settings: AlationSettings) -> str:
        return "Give it a scope first."

    @classmethod
    def import_config(cls, files: Sequence[ConfigFile], datasource: str) -> ImportedConfig | None:
        return okera.import_config(files)

    def validate(self) -> None:
        self.client.sign_in.validate()

    def test(self) -> str:
        sign_in = self.client.sign_in
        if sign_in.by_refresh_token:  # A stored access token may still work after the refresh token has expired.
            sign_in.check_refresh_token()
        ds_ids = sorted(set(filter(None, map(ds_id_of, self.context.sources))))
        if not ds_ids:
            self.client.page(SCHEMAS, "limit=1")
        unseen = [f"No schema of data source {id} can be seen." for id in ds_ids if not self._sees_schemas(id)]
        for warning in (*unseen, *self.warnings()):
            self.context.journal.warning(warning)
        if expires_at := self.credentials_expire_at():
            return f"Connected to Alation. The refresh token expires on {expires_at:%Y-%m-%d}."
        return "Connected to Alation."

    def covers(self, table: Table) -> bool:
        """Say whether the asset's name is in the scope, or its catalog_obj_id may be. The export checks the latter."""
        return bool(
            self.scope.place_for(table) or (table.is_pinned and ds_id_of(table.source) in self.scope.data_sources)
        )

    def warnings(self) -> list[str]:
        warnings = [] if self.client.sign_in.has_credentials else [NO_CREDENTIALS]
        if not (self.scope.warnings or any(map(ds_id_of, self.context.sources))):
            warnings.append("No datasource has an alation_ds_id yet, so no table can be found by its name.")
        return warnings + self.scope.warnings

    def credentials_expire_at(self) -> datetime | None:
        return self.client.sign_in.refresh_token_expires_at()

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.locate(tables)

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.verifier.confirm(tables)

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return self.publisher.publish(updates)

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Answer]:
        return unless_forbidden(self.verifier.read_badges, updates)

    @property
    def tag_namespaces(self) -> frozenset[str]:
        return frozenset(each.namespace for each in self.settings.mapped_fields)

    def read_page(self, cursor: Any) -> Page:
        return self.discoverer.read_page(cursor)

    def looks_up(self, table: Table) -> bool:
        return self.discoverer.looks_up(table)

    def read_datasets(self, ids: Sequence[str]) -> Page:
        return self.discoverer.read_datasets(ids)

    def identity_of(self, table: Table) -> Hashable:
        return ds_id_of(table.source)

    def export(self, items: Sequence[Export], *, dry_run: bool) -> Sequence[Outcome]:
        return self.exporter.export(items, dry_run=dry_run)

    def check(self, subjects: Sequence[Subject], wanted: RequiredFacts) -> Sequence[DatasetFacts]:
        return self.checker.check(subjects, wanted)

    def _sees_schemas(self, ds_id: int) -> bool:
        try:
            return bool(self.client.page(SCHEMAS, urlencode({"ds_id": ds_id, "limit": 1})).rows)
        except NoSuchObject:
            return False
