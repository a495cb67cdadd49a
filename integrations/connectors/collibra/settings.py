"""Declares the Collibra connector's settings and secrets."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, FailFast, Field, StringConstraints, model_validator

from integrations.connectors.base import Secrets, Settings, Strict
from integrations.connectors.base.connector import HeaderText
from integrations.connectors.base.tags import Namespace

BUILT_IN = "00000000-0000-0000-0000-0000000"


def as_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", id := text.strip().lower()):
        raise ValueError("Must be a UUID, as at the end of the address of its page in Collibra.")
    return id


Id = Annotated[str, AfterValidator(as_id)]
OptionalId = Annotated[str, BeforeValidator(lambda id: id or ""), AfterValidator(lambda id: id and as_id(id))]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Names = Annotated[tuple[Name, ...], FailFast(), BeforeValidator(lambda names: () if names is None else names)]
OptionalName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class ScopeEntry(Strict):
    domain_id: Id
    datasource: Name
    databases: Names = ()
    tables: Names = ()


class MappedAttribute(Strict):
    name: OptionalName = ""
    id: OptionalId = ""
    namespace: Namespace
    prioritize_column_attribute: bool = False

    @model_validator(mode="after")
    def is_identified(self) -> Self:
        if not (self.name or self.id):
            raise ValueError("Give the attribute's name or its id.")
        return self


class MappedStatuses(Strict):
    statuses: Names = Field((), description="Only these become tags, such as Accepted.")
    namespace: Namespace = Field(description="With collibra_status, Accepted becomes collibra_status.accepted.")


class TypeIds(Strict):
    """Collibra's built-in types, which an instance may have replaced with its own."""

    database: Id = Field(f"{BUILT_IN}31006", description="An asset type.")
    database_schema: Id = Field("00000000-0000-0000-0001-000400000002", title="Schema", description="An asset type.")
    table: Id = Field(f"{BUILT_IN}31007", description="An asset type. Its subtypes count as tables.")
    column: Id = Field(f"{BUILT_IN}31008", description="An asset type.")
    metric: Id = Field(f"{BUILT_IN}31107", title="Data Quality Metric", description="An asset type.")
    description: Id = Field(f"{BUILT_IN}03114", description="An attribute type.")
    data_type: OptionalId = Field("", description="An attribute type; by default the one called Technical Data Type.")
    column_in_table: Id = Field(f"{BUILT_IN}07042", description="A relation type, from the column.")
    schema_contains_table: Id = Field(f"{BUILT_IN}07043", description="A relation type, from the schema.")
    database_has_schema: Id = Field(f"{BUILT_IN}07024", description="A relation type, from the database.")
    table_in_database: Id = Field(f"{BUILT_IN}07045", description="A relation type, from the table.")
    complies_to_metric: Id = Field(f"{BUILT_IN}07018", description="A relation type, from the table.")
    obsolete_status: Id = Field(f"{BUILT_IN}05011", description="Of a metric that has no result any more.")
    new_status: Id = Field(f"{BUILT_IN}05008", description="Of such a metric, once it has a result again.")


class CollibraSettings(Settings):
    username: OptionalName = Field("", description="To sign in with a password.")
    client_id: OptionalName = Field("", title="OAuth client id", description="To sign in as an OAuth client.")
    oauth_scope: OptionalName = Field("", title="OAuth scope", description="Only if your instance asks for one.")
    scope: Annotated[tuple[ScopeEntry, ...], FailFast()] = Field(
        (),
        description="What is synced, by Collibra's full names: "
        '[{"domain_id": "…", "datasource": "warehouse", "databases": ["sales"], "tables": ["crm.customers"]}]',
    )
    mapped_attributes: Annotated[tuple[MappedAttribute, ...], FailFast()] = Field(
        (),
        description="Attributes whose values become tags: "
        '[{"name": "Sensitivity", "namespace": "sensitivity", "prioritize_column_attribute": false}]',
    )
    mapped_statuses: MappedStatuses | None = Field(
        None, description='Statuses that become tags: {"statuses": ["Accepted"], "namespace": "collibra_status"}'
    )
    full_name_prefixes: Names = Field(
        (), description="Taken off the front of Collibra's full names, such as the name of an Edge connection."
    )
    name_separator: Annotated[str, StringConstraints(min_length=1, max_length=5)] = Field(
        ".", description="Between the parts of a full name. Use > for assets that Edge registered."
    )
    sync_descriptions: bool = Field(False, description="In both directions. One that a steward wrote always wins.")
    export_hourly: bool = Field(False, description="Create missing tables and columns every hour, not only on request.")
    quality_domain_id: OptionalId = Field(
        "", title="Quality domain id", description="A Rulebook domain, to hold a Data Quality Metric for each table."
    )
    type_ids: TypeIds = Field(
        TypeIds(), title="Type ids", description="Only if your instance does not use Collibra's built-in types."
    )


class CollibraSecrets(Secrets):
    password: Annotated[str, StringConstraints(max_length=2000)] = Field("", description="Of the username.")
    client_secret: HeaderText = Field("", title="OAuth client secret")
