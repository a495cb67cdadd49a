"""Declares the settings and secrets of an OpenMetadata integration."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from integrations.connectors.base import Secrets, Settings
from integrations.connectors.base.connector import HeaderText
from integrations.connectors.base.tags import Namespace

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]


class OpenMetadataSettings(Settings):
    services: dict[Name, Name] = Field(
        {},
        max_length=1000,
        description="The database service that has each datasource's tables. Without it they are matched by "
        'platform. For example: {"warehouse": "snowflake_prod"}',
    )
    test_cases: Literal["asset", "check"] = Field(
        "asset", description="One test case that shows the asset's standing, or one for each check, on its column."
    )
    tag_namespace: Namespace = Field(
        "openmetadata", description="The tag PII.Sensitive becomes openmetadata.pii.sensitive in the hub."
    )
    deprecated_tag: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = Field(
        "", description="A table with this tag or term counts as deprecated. For example: Lifecycle.Deprecated"
    )


class OpenMetadataSecrets(Secrets):
    auth_token: HeaderText = Field("", title="Bot's token")
