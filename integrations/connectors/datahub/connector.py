from collections.abc import Sequence
from datetime import datetime

from integrations.connectors.base import Capability, Connector, Context, NeedsPerson, Table, register
from integrations.connectors.datahub import endpoints, locating, rest, tokens, urns
from integrations.connectors.datahub.gms import Gms
from integrations.connectors.datahub.publishing import Publishing
from integrations.connectors.datahub.reading import Reading
from integrations.connectors.datahub.settings import DataHubSecrets, DataHubSettings

# Not /config, which answers whatever the token.
WHO_AM_I = "{ me { corpUser { username } } appConfig { appVersion } }"


@register
class DataHub(Publishing, Reading, Connector[DataHubSettings]):
    kind = "datahub"
    label = "DataHub"
    settings_class = DataHubSettings
    secrets_class = DataHubSecrets
    endpoint_help = "The address of GMS, such as http://datahub-gms:8080 or https://acme.acryl.io/gms."

    def __init__(self, context: Context[DataHubSettings]) -> None:
        super().__init__(context)
        self.gms = Gms(context)
        self.sink = rest.RestSink(self.gms, self.settings)
        self.batch_size, self.batches_in_flight = rest.pace(self.settings)

    @classmethod
    def capabilities(cls, settings: DataHubSettings) -> frozenset[Capability]:
        return cls.read_capabilities(settings) | {Capability.PUBLISH, Capability.PROFILE}

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: DataHubSettings) -> str:
        return endpoints.gms_address(super().clean_endpoint(endpoint, settings))

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        urns.check_dataset(catalog_id)

    @classmethod
    def check_table(cls, table: Table) -> None:
        locating.candidates(table)

    def find_datasets(self, urns: Sequence[str]) -> locating.Found:
        return locating.find_in_gms(self.gms, urns)

    def credentials_expire_at(self) -> datetime | None:
        return tokens.expiry_of(self.context.secrets.auth_token)

    def test(self) -> str:
        self.gms.refuse_frontend()
        answer = self.gms.graphql(WHO_AM_I)
        if not answer.data.get("me"):
            raise NeedsPerson(f"DataHub did not say who this token belongs to: {answer.problem}")
        version = (answer.data.get("appConfig") or {}).get("appVersion") or ""
        return f"Connected to DataHub {version} as {answer.data['me']['corpUser']['username']}.".replace("  ", " ")
