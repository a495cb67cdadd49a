"""The hub's custom-metadata set. Atlan knows it and its attributes by random names, which it calls hashes."""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC
from http import HTTPStatus
from typing import Any

from integrations.connectors.atlan.api import object_in
from integrations.connectors.atlan.search import TABLE_TYPES, Entity, Search
from integrations.connectors.base import Forbidden, NeedsPerson, Refused, ServerFault, Standing, Temporary
from integrations.connectors.base.wording import status_word

Definition = dict[str, Any]

MEMORY_KEY = "custom_metadata"
# Atlan skips a write to an archived attribute without a word, so what we know of the set must not grow old.
TRUSTED_SEC = 300
PASS_RATE, STATUS, LAST_RUN, DETAILS = "Pass rate", "Status", "Last run", "Details"
# The type that we create, then others that we can fill in a set that a person made.
TYPES = {
    PASS_RATE: ("float", "double", "string"),
    STATUS: ("string",),
    LAST_RUN: ("date", "long", "string"),
    DETAILS: ("string",),
}


@dataclass(frozen=True)
class MetadataSet:
    display_name: str
    name: str
    names: dict[str, str]  # of our attributes, by display name
    types: dict[str, str]
    connections: list[str]  # those that it was made ready for
    read_at: float

    def values(self, standing: Standing | None) -> dict[str, dict[str, Any]]:
        """A null removes one value. An empty set would also remove those of attributes that people added."""
        values: dict[str, Any] = dict.fromkeys(TYPES)
        if standing:
            at = standing.checked_at.astimezone(UTC)
            values = {
                PASS_RATE: f"{standing.pass_rate:g}" if self.types[PASS_RATE] == "string" else standing.pass_rate,
                STATUS: status_word(standing),
                LAST_RUN: at.isoformat() if self.types[LAST_RUN] == "string" else round(at.timestamp() * 1000),
                DETAILS: standing.url,
            }
        return {self.name: {self.names[label]: value for label, value in values.items() if label in self.names}}

    @property
    def attributes(self) -> list[str]:
        """As a search must be asked for them."""
        return [f"{self.name}.{name}" for name in self.names.values()]

    def read(self, entity: Entity, label: str) -> Any:
        return entity[f"{self.name}.{self.names[label]}"] if label in self.names else None


class CustomMetadata:
    def __init__(self, search: Search) -> None:
        self.search, self.api, self.context = search, search.api, search.api.context
        self.display_name = self.context.settings.custom_metadata_set

    def existing(self) -> MetadataSet | None:
        """It changes nothing in Atlan, so the set may lack attributes."""
        if remembered := self._remembered():
            return remembered
        definition = self._read()
        return self._summary(definition, []) if definition else None

    def ready_for(self, connections: Collection[str]) -> MetadataSet:
        """The set, created or completed if need be."""
        remembered = self._remembered()
        if remembered and set(connections) <= set(remembered.connections):
            return remembered
        definition = self._read() or self._create(connections)
        if missing := TYPES.keys() - _ours(definition).keys():
            everywhere = {*self.search.connections(), *connections}
            added = [_attribute(label, everywhere) for label in TYPES if label in missing]
            definition = self._save("PUT", definition | {"attributeDefs": [*definition["attributeDefs"], *added]})
        self._check_types(definition)
        self._offer_on(definition, connections)
        ready = self._summary(definition, sorted({*connections, *(remembered.connections if remembered else ())}))
        self.context.memory.set(MEMORY_KEY, asdict(ready))
        return ready

    def forget(self) -> None:
        self.context.memory.set(MEMORY_KEY, None)

    def _remembered(self) -> MetadataSet | None:
        kept = self.context.memory.get(MEMORY_KEY)
        is_good = kept and kept["display_name"] == self.display_name and time.time() < kept["read_at"] + TRUSTED_SEC
        return MetadataSet(**kept) if is_good else None

    def _summary(self, definition: Definition, connections: list[str]) -> MetadataSet:
        names = {label: each["name"] for label, each in _ours(definition).items()}
        types = {label: each["typeName"] for label, each in _ours(definition).items()}
        return MetadataSet(self.display_name, definition["name"], names, types, connections, time.time())

    def _read(self) -> Definition | None:
        sets = self.api.type_definitions("BUSINESS_METADATA", "businessMetadataDefs")
        found = next((each for each in sets if each.get("displayName") == self.display_name), None)
        return found and found | {"attributeDefs": found.get("attributeDefs") or []}

    def _create(self, connections: Collection[str]) -> Definition:
        everywhere = {*self.search.connections(), *connections}
        definition = {
            "category": "BUSINESS_METADATA",
            "name": self.display_name,
            "displayName": self.display_name,
            "description": "Data quality, kept up to date by Catalog Hub.",
            "attributeDefs": [_attribute(label, everywhere) for label in TYPES],
        }
        return self._save("POST", definition)

    def _save(self, method: str, definition: Definition) -> Definition:
        """No table is to blame if this fails, so no error of it may split a batch."""
        reply = self.api.request(method, "/api/meta/types/typedefs/", json={"businessMetadataDefs": [definition]})
        if reply.status == HTTPStatus.CONFLICT and (winner := self._read()):
            return winner
        try:
            return object_in(reply)["businessMetadataDefs"][0]
        except ServerFault as error:
            raise Temporary(str(error), error.retry_after) from None
        except Refused as error:
            advice = "Let the token manage custom metadata, or have" if isinstance(error, Forbidden) else "Have"
            raise NeedsPerson(
                f"The custom-metadata set {self.display_name!r} could not be saved: {error} "
                f"{advice} an Atlan admin create it with the attributes {', '.join(TYPES)}."
            ) from None

    def _check_types(self, definition: Definition) -> None:
        attributes = _ours(definition)
        if attributes.keys() != TYPES.keys():
            raise Temporary(f"The custom-metadata set {self.display_name!r} is being changed by someone else.")
        for label, attribute in attributes.items():
            if attribute["typeName"] not in TYPES[label]:
                raise NeedsPerson(
                    f"In Atlan's custom-metadata set {self.display_name!r}, {label!r} is of type "
                    f"{attribute['typeName']}, not {TYPES[label][0]}. Name another set in `custom_metadata_set`."
                )

    def _offer_on(self, definition: Definition, connections: Collection[str]) -> None:
        """An attribute is shown only on the connections that it lists, which leaves out those added later."""
        widened = False
        for attribute in _ours(definition).values():
            options = attribute.get("options") or {}
            listed = json.loads(options.get("applicableConnections") or "null")
            if listed is not None and not set(connections) <= set(listed):
                options["applicableConnections"], widened = json.dumps(sorted({*listed, *connections})), True
        if widened:
            try:
                self._save("PUT", definition)
            except NeedsPerson as error:  # the status itself can still be written
                self.context.journal.warning(f"The set may not show on {', '.join(sorted(connections))}. {error}")


def _ours(definition: Definition) -> dict[str, Definition]:
    return {
        each["displayName"]: each
        for each in definition["attributeDefs"]
        if each.get("displayName") in TYPES and str((each.get("options") or {}).get("isArchived")).lower() != "true"
    }


def _attribute(label: str, connections: Collection[str]) -> Definition:
    options = {
        "customMetadataVersion": "v2",
        "primitiveType": TYPES[label][0],
        "applicableEntityTypes": json.dumps(["Asset"]),
        "assetTypesList": json.dumps(TABLE_TYPES),
        "applicableConnections": json.dumps(sorted(connections)),
        "maxStrLength": "100000000",
        "allowFiltering": "true",
        "showInOverview": "true",
    }
    if label == DETAILS:
        options |= {"primitiveType": "url", "customType": "url"}
    return {
        "name": "",
        "displayName": label,
        "typeName": TYPES[label][0],
        "cardinality": "SINGLE",
        "isOptional": True,
        "isIndexable": True,
        "isUnique": False,
        "valuesMinCount": 0,
        "valuesMaxCount": 1,
        "options": options,
    }
