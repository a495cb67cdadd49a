from integrations.connectors.base import Capability, Connector, Context, NeedsPerson, Table, register
from integrations.connectors.datahub import locating, urns
from integrations.connectors.datahub.gms import Gms
from integrations.connectors.datahub.publishing import Publishing
from integrations.connectors.datahub.reading import Reading
from integrations.connectors.datahub.settings import DataHubSettings

# Not /config, which answers whatever the token.
WHO_AM_I = "{ me { corpUser { username } } appConfig { appVersion } }"


@register
class DataHub(Publishing, Reading, Connector[DataHubSettings]):
    kind = "datahub"
    label = "DataHub"
    settings_class = DataHubSettings
    endpoint_help = "The address of GMS, such as http://datahub-gms:8080 or https://acme.acryl.io/gms."
    batch_size = 100
    batches_in_flight = 4

    def __init__(self, context: Context[DataHubSettings]) -> None:
        super().__init__(context)
        self.gms = Gms(context)

    @classmethod
    def capabilities(cls, settings: DataHubSettings) -> frozenset[Capability]:
        return cls.read_capabilities(settings) | {Capability.PUBLISH}

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        urns.check_dataset(catalog_id)

    @classmethod
    def check_table(cls, table: Table) -> None:
        locating.candidates(table)

    def test(self) -> str:
        answer = self.gms.graphql(WHO_AM_I)
        if not answer.data.get("me"):
            raise NeedsPerson(f"DataHub did not say who this token belongs to: {answer.problem}")
        version = (answer.data.get("appConfig") or {}).get("appVersion") or ""
        return f"Connected to DataHub {version} as {answer.data['me']['corpUser']['username']}.".replace("  ", " ")
