"""Declares the data.world connector."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import (
    Capability,
    Connector,
    Context,
    InvalidSetting,
    Location,
    NeedsPerson,
    Outcome,
    Publisher,
    Table,
    Unmatched,
    Update,
    Verifier,
    register,
)
from integrations.connectors.base.readings import Answer
from integrations.connectors.dataworld.client import DataWorldClient, NoSuchProject
from integrations.connectors.dataworld.publish import DataWorldPublisher, no_such_project
from integrations.connectors.dataworld.settings import KEY, DataWorldAssetSettings, DataWorldSettings
from integrations.connectors.dataworld.verify import DataWorldVerifier

PUBLIC_API = "https://api.data.world/v0"


@register
class DataWorld(Publisher, Verifier, Connector[DataWorldSettings]):
    kind = "dataworld"
    label = "data.world"
    settings_class = DataWorldSettings
    asset_settings = DataWorldAssetSettings
    endpoint_help = f"Leave it empty for {PUBLIC_API}. A private one is like https://api.acme.data.world/v0."
    sign_in_fields = ("auth_token", "project")
    # Each insight takes a request of its own, and one that fails must not undo the record of the others.
    batch_size = 1
    batches_in_flight = 8

    def __init__(self, context: Context[DataWorldSettings]) -> None:
        super().__init__(context)
        self.client = DataWorldClient(context)
        self.publisher = DataWorldPublisher(self.client)
        self.verifier = DataWorldVerifier(self.client, self.publisher)

    @classmethod
    def capabilities(cls, settings: DataWorldSettings) -> frozenset[Capability]:
        return frozenset({Capability.PUBLISH, Capability.VERIFY})

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: DataWorldSettings) -> str:
        return endpoint.rstrip("/") or PUBLIC_API

    @classmethod
    def identity(cls, endpoint: str, settings: DataWorldSettings) -> object:
        return endpoint.removesuffix("/v0")

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        if not re.fullmatch(rf"{KEY}/[\w-]+", catalog_id, re.ASCII):
            raise ValueError(
                "Not an insight's address, which is owner/project/id. To name the asset's project or dataset, "
                "set dataworld_project or dataworld_dataset in its config.catalog."
            )

    def validate(self) -> None:
        if not self.context.secrets.auth_token:
            raise InvalidSetting("auth_token", "Required. Copy a read/write token from data.world's advanced settings.")

    def test(self) -> str:
        user, key = self.client.user()["id"], self.settings.project
        try:
            project = self.client.project(key)
        except NoSuchProject:
            raise no_such_project(key) from None
        if project.get("accessLevel") in ("NONE", "DISCOVER", "READ"):
            raise NeedsPerson(f"{user} may not edit the project {key}. Give the account write access to it.")
        return f"Connected to data.world as {user}. Insights go to the project {key}."

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.publisher.locate(tables)

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return self.verifier.confirm(tables)

    def intend(self, update: Update) -> Mapping[str, Any]:
        return self.publisher.intend(update)

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return self.publisher.publish(updates)

    def read_badges(self, updates: Sequence[Update]) -> Sequence[Answer]:
        return self.verifier.read_badges(updates)
