"""The DataHub connector declares what it can do, and hands each job to the object that does it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import IO, Any

from integrations.connectors.base import (
    Address,
    Capability,
    Changes,
    Checker,
    ConfigFile,
    ConfigVariable,
    Connector,
    Context,
    DatasetFacts,
    Discoverer,
    Follower,
    ImportedConfig,
    Location,
    Outcome,
    Page,
    ProfileUpdate,
    Publisher,
    Reading,
    RequiredFacts,
    Secrets,
    Source,
    Subject,
    Table,
    Taken,
    Unmatched,
    Unreadable,
    Update,
    Verifier,
    register,
)
from integrations.connectors.base.tokens import expiry_of
from integrations.connectors.datahub import endpoints, events, recipes, urns
from integrations.connectors.datahub.check import DataHubChecker
from integrations.connectors.datahub.client import DataHubClient
from integrations.connectors.datahub.discover import DataHubDiscoverer
from integrations.connectors.datahub.kafka.route import uses_kafka
from integrations.connectors.datahub.kafka.settings import PRODUCER_SECRETS, REGISTRY_SECRETS
from integrations.connectors.datahub.kafka.sink import KafkaSink
from integrations.connectors.datahub.lite.client import LiteClient
from integrations.connectors.datahub.lite.sink import LiteSink
from integrations.connectors.datahub.locator import DataHubLocator, candidates
from integrations.connectors.datahub.publish import DataHubPublisher
from integrations.connectors.datahub.rest import RestSink
from integrations.connectors.datahub.settings import DataHubAssetSettings, DataHubSecrets, DataHubSettings
from integrations.connectors.datahub.sink import Sink
from integrations.connectors.datahub.verify import DataHubVerifier


@register
class DataHub(Connector[DataHubSettings], Publisher, Verifier, Discoverer, Follower, Checker):
    """The connector reads through `client` and writes to `sink`. The `transport` setting decides what those are."""

    kind = "datahub"
    label = "DataHub"
    settings_class = DataHubSettings
    secrets_class = DataHubSecrets
    asset_settings = DataHubAssetSettings
    endpoint_help = "The address of GMS, such as http://datahub-gms:8080 or https://acme.acryl.io/gms. Lite needs none."
    sign_in_fields = ("auth_token", "transport")
    form_sections = {
        "REST": ("mode", "max_threads", "retry_max_times", "retry_status_codes", "respect_mcp_sync_marker"),
        "Kafka": ("kafka", *(name for name in DataHubSecrets.model_fields if name not in Secrets.model_fields)),
        "Lite": ("lite",),
    }
    keeps_history = True
    is_source_of_truth = True
    has_incidents = True

    def __init__(self, context: Context[DataHubSettings]) -> None:
        super().__init__(context)
        self.client, self.sink = _open_transport(context)
        self.batch_size, self.batches_in_flight = self.sink.batch_size, self.sink.batches_in_flight
        self._locator = DataHubLocator(self.client, self.sink)
        self._publisher = DataHubPublisher(self.settings, self.sink, self._locator)
        self._discoverer = DataHubDiscoverer(self.client)

    @classmethod
    def capabilities(cls, settings: DataHubSettings) -> frozenset[Capability]:
        always = frozenset(
            {Capability.PUBLISH, Capability.VERIFY, Capability.PROFILE, Capability.DISCOVER, Capability.CHECK}
        )
        if settings.transport == "lite":
            return always | {Capability.DOWNLOAD}
        return always | {Capability.FOLLOW} if settings.follow_changes else always

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: DataHubSettings) -> str:
        if settings.transport == "lite" or (settings.transport == "kafka" and not endpoint):
            return ""
        return endpoints.gms_address(super().clean_endpoint(endpoint, settings))

    @classmethod
    def identity(cls, endpoint: str, settings: DataHubSettings) -> object:
        """Identify a server by its endpoint alone, since REST and Kafka are two ways into one catalog."""
        return settings.lite.type if settings.transport == "lite" else endpoint or None

    @classmethod
    def secret_destinations(cls, endpoint: str, settings: DataHubSettings) -> Mapping[str, str]:
        kafka = settings.kafka.connection
        return {
            **super().secret_destinations(endpoint, settings),
            **dict.fromkeys(PRODUCER_SECRETS.values(), kafka.bootstrap),
            **dict.fromkeys(REGISTRY_SECRETS.values(), kafka.schema_registry_url or endpoint),
            "kafka_oauth_client_secret": kafka.producer_config.get("sasl.oauthbearer.token.endpoint.url", ""),
        }

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        urns.check_dataset(catalog_id)

    @classmethod
    def check_table(cls, table: Table) -> None:
        candidates(table)

    @classmethod
    def link_survives(cls, old: Source, new: Source, catalog_id: str, asset_name: str) -> bool:
        """Doubt a URN that has the datasource's former platform instance, unless the asset's own name starts so."""
        before, after = (source.config.get("platform_instance", "").lower() for source in (old, new))
        if not before or before == after:
            return True
        return f",{before}." not in catalog_id.lower() or asset_name.lower().startswith(f"{before}.")

    @classmethod
    def import_config(cls, files: Sequence[ConfigFile], datasource: str) -> ImportedConfig | None:
        return recipes.import_recipe(files)

    @classmethod
    def config_variables(cls, file: ConfigFile) -> Sequence[ConfigVariable]:
        return recipes.variables_of(file)

    @classmethod
    def address_of(cls, catalog_id: str) -> Address | None:
        return Address(*urns.parse_dataset(catalog_id)) if urns.is_valid_dataset(catalog_id) else None

    def validate(self) -> None:
        self.sink.validate()

    def test(self) -> str:
        found = [self.client.describe()] if self.context.endpoint or self.settings.transport == "lite" else []
        return " ".join([*found, *self.sink.test()])

    def warnings(self) -> list[str]:
        return self.sink.warnings()

    def credentials_expire_at(self) -> datetime | None:
        return expiry_of(self.context.secrets.auth_token) if self.context.endpoint else None

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self._locator.locate(tables)

    def intend(self, update: Update) -> Mapping[str, Any]:
        return self._publisher.intend(update)

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return self._publisher.publish(updates)

    def publish_profiles(self, updates: Sequence[ProfileUpdate]) -> Sequence[Outcome]:
        return self._publisher.publish_profiles(updates)

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Reading | Unreadable | Taken]:
        return DataHubVerifier(self.client, self.settings).read_badges(updates)

    def read_page(self, cursor: Any) -> Page:
        return self._discoverer.read_page(cursor)

    def read_datasets(self, ids: Sequence[str]) -> Page:
        return self._discoverer.read_datasets(ids)

    def read_terms(self, ids: Sequence[str]) -> Page:
        return self._discoverer.read_terms(ids)

    def read_changes(self, position: Any, since: datetime) -> Changes:
        return events.read_changes(self.client, position, since)

    def check(self, subjects: Sequence[Subject], wanted: RequiredFacts) -> Sequence[DatasetFacts]:
        return DataHubChecker(self.client, wanted).check(subjects)

    def download(self) -> tuple[str, IO[bytes]]:
        assert isinstance(self.client, LiteClient)
        return self.client.file.path.name, self.client.file.copy()

    def close(self) -> None:
        self.sink.close()


def _open_transport(context: Context[DataHubSettings]) -> tuple[DataHubClient, Sink]:
    if context.settings.transport == "lite":
        lite = LiteClient(context)
        return lite, LiteSink(lite.file, context.settings)
    client = DataHubClient(context)
    rest = RestSink(client, context.settings)
    return client, KafkaSink(context, rest) if uses_kafka(context) else rest
