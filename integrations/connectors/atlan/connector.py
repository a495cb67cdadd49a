import re

from integrations.connectors.atlan.api import Api
from integrations.connectors.atlan.checking import Checking
from integrations.connectors.atlan.custom_metadata import CustomMetadata
from integrations.connectors.atlan.locating import Locator
from integrations.connectors.atlan.publishing import Publishing
from integrations.connectors.atlan.reading import Reading
from integrations.connectors.atlan.search import TABLE_TYPES, Position, Search
from integrations.connectors.atlan.settings import AtlanSecrets, AtlanSettings
from integrations.connectors.base import Capability, Connector, Context, InvalidSetting, register


@register
class Atlan(Publishing, Reading, Checking, Connector[AtlanSettings]):
    kind = "atlan"
    label = "Atlan"
    settings_class = AtlanSettings
    secrets_class = AtlanSecrets
    endpoint_help = "The address of your instance, such as https://acme.atlan.com."
    sign_in_fields = ("auth_token", "client_id", "client_secret")

    def __init__(self, context: Context[AtlanSettings]) -> None:
        super().__init__(context)
        self.api = Api(context)
        self.search = Search(self.api)
        self.locator = Locator(self.search)
        self.custom_metadata = CustomMetadata(self.search)
        self.batch_size = self.largest_batch()

    @classmethod
    def capabilities(cls, settings: AtlanSettings) -> frozenset[Capability]:
        return frozenset({Capability.PUBLISH, Capability.DISCOVER, Capability.CHECK})

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: AtlanSettings) -> str:
        return re.sub(r"/api(/meta)?$", "", super().clean_endpoint(endpoint, settings))

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        """A negative one is Atlan's way of asking for a new asset."""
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
        tables = self.search.page(TABLE_TYPES, [], ["name"], Position(), 1).roughly
        self.custom_metadata.forget()
        name = self.settings.custom_metadata_set
        metadata = "exists" if self.custom_metadata.existing() else "will be created with the first result"
        sight = f"It shows tables and views (about {tables:,})" if tables else "It shows no table"
        return (
            f"Connected to Atlan. {sight}, and the custom-metadata set {name!r} {metadata}. "
            "Nothing was written: that needs a persona with a metadata policy on each connection."
        )
