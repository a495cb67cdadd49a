import re
from collections.abc import Iterator, Sequence

from integrations.connectors.base import (
    Capability,
    ConfigFile,
    Connector,
    Context,
    ImportedConfig,
    InvalidSetting,
    NeedsPerson,
    Table,
    register,
)
from integrations.connectors.collibra import okera
from integrations.connectors.collibra.assets import NoSuchDomain
from integrations.connectors.collibra.attributes import DATA_TYPE
from integrations.connectors.collibra.exporting import Exporting
from integrations.connectors.collibra.instance import Instance
from integrations.connectors.collibra.jobs import Jobs
from integrations.connectors.collibra.names import idle_entries
from integrations.connectors.collibra.quality import Publishing
from integrations.connectors.collibra.reading import Reading, no_datasource
from integrations.connectors.collibra.settings import CollibraSecrets, CollibraSettings, as_id

CHECKED_TYPES = {
    "assetTypes": ("database", "database_schema", "table", "column"),
    "relationTypes": ("column_in_table", "schema_contains_table", "database_has_schema", "table_in_database"),
}


@register
class Collibra(Reading, Exporting, Publishing, Connector[CollibraSettings]):
    kind = "collibra"
    label = "Collibra"
    settings_class = CollibraSettings
    secrets_class = CollibraSecrets
    endpoint_help = "The address of your instance, such as https://acme.collibra.com."
    sign_in_fields = ("username", "password", "auth_token", "client_id", "client_secret", "oauth_scope")
    form_sections = {"Statuses as tags": ("mapped_statuses",), "Ids of types": ("type_ids",)}
    batch_size = 1000

    def __init__(self, context: Context[CollibraSettings]) -> None:
        super().__init__(context)
        self.collibra = Instance(context)
        self.jobs = Jobs(self.collibra.client)

    @classmethod
    def capabilities(cls, settings: CollibraSettings) -> frozenset[Capability]:
        optional = {Capability.EXPORT_HOURLY: settings.export_hourly, Capability.PUBLISH: settings.quality_domain_id}
        return frozenset({Capability.DISCOVER, Capability.EXPORT, *(each for each, on in optional.items() if on)})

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
        """An id that a person gave may lead into the scope whatever the asset is called; export then checks."""
        scope = self.collibra.scope
        was_given = table.catalog_id and (not table.confirmed or "catalog_obj_id" in table.config)
        return scope.has_place_for(table) or bool(was_given and scope.has_source(table.source))

    def warnings(self) -> list[str]:
        return [
            *self.collibra.client.warnings(),
            *idle_entries(self.settings.scope),
            *map(no_datasource, self.collibra.scope.unknown_datasources),
        ]

    def test(self) -> str:
        user = self.collibra.client.get("/users/current")
        domain_ids = [*(entry.domain_id for entry in self.settings.scope), self.settings.quality_domain_id]
        for domain_id in filter(None, domain_ids):
            if not self.collibra.assets.has_domain(domain_id):
                raise NeedsPerson(str(NoSuchDomain(domain_id)))
        found = (
            f"Found {len(self.collibra.attributes.mapped)} of {len(self.settings.mapped_attributes)} mapped attributes."
        )
        connected = f"Connected to Collibra as {user.get('userName') or user.get('id')}."
        return " ".join([connected, *([found] if self.settings.mapped_attributes else []), *self._doubts()])

    def _doubts(self) -> Iterator[str]:
        """What may be missing without stopping everything."""
        client, statuses = self.collibra.client, self.settings.mapped_statuses
        missing = [
            name
            for path, names in CHECKED_TYPES.items()
            for name in names
            if not client.find(f"/{path}/{getattr(self.settings.type_ids, name)}")
        ]
        if missing:
            yield f"It lacks some of the built-in types; set {', '.join(missing)} in type_ids."
        if not self.collibra.attributes.data_type:
            yield f"It has no attribute type {DATA_TYPE}, so data types are left out."
        if statuses and (listing := client.find("/statuses")):
            known = {row[field].lower() for row in listing["results"] for field in ("id", "name")}
            yield from (f"It has no status {each}." for each in statuses.statuses if each.lower() not in known)
