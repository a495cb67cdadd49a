"""Creates and completes the hub's custom-metadata set.

Atlan knows the set and its attributes by random names, which it calls hashes.
"""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC
from http import HTTPStatus
from typing import Any

from integrations.connectors.atlan.client import json_object
from integrations.connectors.atlan.search import TABLE_TYPES, Entity, Search
from integrations.connectors.base import Forbidden, NeedsPerson, Refused, ServerFault, Standing, Temporary
from integrations.connectors.base.wording import status_word

Definition = dict[str, Any]

MEMORY_KEY = "custom_metadata"
# Atlan silently skips a write to an archived attribute, so the remembered set is trusted only for this long.
TRUSTED_SEC = 300
PASS_RATE, STATUS, LAST_RUN, DETAILS = "Pass rate", "Status", "Last run", "Details"
# The hub creates each attribute with its first type. It can also fill the others, in a set that a person made.
TYPES = {
    PASS_RATE: ("float", "double", "string"),
    STATUS: ("string",),
    LAST_RUN: ("date", "long", "string"),
    DETAILS: ("string",),
}


def values_for(standing: Standing) -> dict[str, Any]:
    """Return what each attribute holds for a standing, in the type that the hub creates it with."""
    return {
        PASS_RATE: standing.pass_rate,
        STATUS: status_word(standing),
        LAST_RUN: round(standing.checked_at.timestamp() * 1000),
        DETAILS: standing.url,
    }


@dataclass(frozen=True)
class MetadataSet:
    """What the hub remembers of its set. The fields' names are keys in stored memory."""

    display_name: str
    name: str
    names: dict[str, str]  # These are the hashes of the hub's attributes, by display name.
    types: dict[str, str]
    connections: list[str]  # The set has been offered on these.
    read_at: float

    def values(self, standing: Standing | None) -> dict[str, dict[str, Any]]:
        """Return the `businessAttributes` that show a standing, or that clear the hub's values if there is none.

        Each value is cleared with a null, since an empty set would also clear the attributes that people added.
        """
        values: dict[str, Any] = dict.fromkeys(TYPES)
        if standing:
            values = values_for(standing)
            if self.types[PASS_RATE] == "string":
                values[PASS_RATE] = f"{standing.pass_rate:g}"
            if self.types[LAST_RUN] == "string":
                values[LAST_RUN] = standing.checked_at.astimezone(UTC).isoformat()
        return {self.name: {self.names[label]: value for label, value in values.items() if label in self.names}}

    @property
    def attributes(self) -> list[str]:
        """The hub's attributes, spelled as a search must ask for them."""
        return [f"{self.name}.{name}" for name in self.names.values()]

    def read(self, entity: Entity, label: str) -> Any:
        return entity[f"{self.name}.{self.names[label]}"] if label in self.names else None


class CustomMetadata:
    """Reads the set's definition from Atlan, mends it, and remembers it for a few minutes."""

    def __init__(self, search: Search) -> None:
        self.search, self.client, self.context = search, search.client, search.client.context
        self.display_name = self.context.settings.custom_metadata_set

    def existing(self) -> MetadataSet | None:
        """Return the set as it is, if there is one. This changes nothing in Atlan, so it may lack attributes."""
        if remembered := self._remembered():
            return remembered
        definition = self._read()
        return _summary(definition, []) if definition else None

    def own_and_hub_sets(self) -> tuple[MetadataSet | None, list[MetadataSet]]:
        """Return the hub's set, which may lack attributes, and every set that has them all, whoever fills it.

        They are read afresh, since another organization may have created its set a moment ago. A remembered set that
        proves to be out of date is forgotten, or the next write would go to attributes that are gone.
        """
        sets = [_summary(each, []) for each in self._definitions()]
        own = next((each for each in sets if each.display_name == self.display_name), None)
        if (remembered := self._remembered()) and not (own and own.attributes == remembered.attributes):
            self.forget()
        return own, [each for each in sets if each.names.keys() == TYPES.keys()]

    def ready_for(self, connections: Collection[str]) -> MetadataSet:
        """Return the set, after creating it, completing it or offering it on these connections if need be."""
        remembered = self._remembered()
        if remembered and set(connections) <= set(remembered.connections):
            return remembered
        definition = self._read() or self._create(connections)
        if missing := TYPES.keys() - _hub_attributes(definition).keys():
            everywhere = {*self.search.connections(), *connections}
            added = [_new_attribute(label, everywhere) for label in TYPES if label in missing]
            definition = self._save("PUT", definition | {"attributeDefs": [*definition["attributeDefs"], *added]})
        self._check_types(definition)
        self._offer_on(definition, connections)
        ready = _summary(definition, sorted({*connections, *(remembered.connections if remembered else ())}))
        self.context.memory.set(MEMORY_KEY, asdict(ready))
        return ready

    def forget(self) -> None:
        self.context.memory.set(MEMORY_KEY, None)

    def _remembered(self) -> MetadataSet | None:
        stored = self.context.memory.get(MEMORY_KEY)
        if stored and stored["display_name"] == self.display_name and time.time() < stored["read_at"] + TRUSTED_SEC:
            return MetadataSet(**stored)
        return None

    def _read(self) -> Definition | None:
        return next((each for each in self._definitions() if each.get("displayName") == self.display_name), None)

    def _definitions(self) -> list[Definition]:
        sets = self.client.type_definitions("BUSINESS_METADATA", "businessMetadataDefs")
        return [each | {"attributeDefs": each.get("attributeDefs") or []} for each in sets]

    def _create(self, connections: Collection[str]) -> Definition:
        everywhere = {*self.search.connections(), *connections}
        definition = {
            "category": "BUSINESS_METADATA",
            "name": self.display_name,
            "displayName": self.display_name,
            "description": "Data quality, kept up to date by Catalog Hub.",
            "attributeDefs": [_new_attribute(label, everywhere) for label in TYPES],
        }
        return self._save("POST", definition)

    def _save(self, method: str, definition: Definition) -> Definition:
        """Save the definition, and return Atlan's copy. No table is to blame for a failure, so none splits a batch."""
        reply = self.client.request(method, "/api/meta/types/typedefs/", json={"businessMetadataDefs": [definition]})
        if reply.status == HTTPStatus.CONFLICT and (winner := self._read()):
            return winner
        try:
            return json_object(reply, "businessMetadataDefs")["businessMetadataDefs"][0]
        except ServerFault as error:
            raise Temporary(str(error), error.retry_after) from None
        except Refused as error:
            advice = "Let the token manage custom metadata, or have" if isinstance(error, Forbidden) else "Have"
            raise NeedsPerson(
                f"The custom-metadata set {self.display_name!r} could not be saved: {error} "
                f"{advice} an Atlan admin create it with the attributes {', '.join(TYPES)}."
            ) from None

    def _check_types(self, definition: Definition) -> None:
        attributes = _hub_attributes(definition)
        if attributes.keys() != TYPES.keys():
            raise Temporary(f"The custom-metadata set {self.display_name!r} is being changed by someone else.")
        for label, attribute in attributes.items():
            if attribute["typeName"] not in TYPES[label]:
                raise NeedsPerson(
                    f"In Atlan's custom-metadata set {self.display_name!r}, {label!r} is of type "
                    f"{attribute['typeName']}, not {TYPES[label][0]}. Name another set in `custom_metadata_set`."
                )

    def _offer_on(self, definition: Definition, connections: Collection[str]) -> None:
        """Add the connections to each attribute's list. Atlan shows an attribute only on those that it lists."""
        widened = False
        for attribute in _hub_attributes(definition).values():
            options = attribute.get("options") or {}
            listed = json.loads(options.get("applicableConnections") or "null")
            if listed is not None and not set(connections) <= set(listed):
                options["applicableConnections"], widened = json.dumps(sorted({*listed, *connections})), True
        if widened:
            try:
                self._save("PUT", definition)
            except NeedsPerson as error:  # The status itself can still be written.
                self.context.journal.warning(f"The set may not show on {', '.join(sorted(connections))}. {error}")


def _summary(definition: Definition, connections: list[str]) -> MetadataSet:
    attributes = _hub_attributes(definition)
    names = {label: each["name"] for label, each in attributes.items()}
    types = {label: each["typeName"] for label, each in attributes.items()}
    return MetadataSet(definition.get("displayName", ""), definition["name"], names, types, connections, time.time())


def _hub_attributes(definition: Definition) -> dict[str, Definition]:
    """Return the attributes that the hub writes and that are not archived, by display name."""
    return {
        each["displayName"]: each
        for each in definition["attributeDefs"]
        if each.get("displayName") in TYPES and str((each.get("options") or {}).get("isArchived")).lower() != "true"
    }


def _new_attribute(label: str, connections: Collection[str]) -> Definition:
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
