"""Keeps assets, and applies the bulk write that changes them."""

import json
from copy import deepcopy
from uuid import uuid4

from tests.standins.atlan.errors import AtlasError
from tests.standins.atlan.typedefs import VALUE_TYPES, type_names

POSTGRES = "default/postgres/1700000000"


class Entities:
    def __init__(self):
        super().__init__()
        self.entities = {}  # by guid
        self.now = 1_700_000_000_000  # the creation time of what is added; it moves only when a test moves it
        self.read_only = set()  # connections on which the token's persona may not write
        self.unreadable = set()  # GUIDs that the token's persona may neither read nor write
        self.null_score_is_zero = False  # as for a built-in number whose definition lacks isDefaultValueNull
        self.batches = []  # how many entities each write had
        self._connections = set()

    def add(self, type_name, qualified_name, name, *, tags=(), terms=(), **attributes):
        guid = str(uuid4())
        self.entities[guid] = {
            "typeName": type_name,
            "guid": guid,
            "status": "ACTIVE",
            "createTime": self.now,
            "attributes": {"qualifiedName": qualified_name, "name": name, **attributes},
            "classificationNames": [self.tag(tag) for tag in tags],
            "meanings": [{"termGuid": f"term-{term.encode().hex()}", "displayText": term} for term in terms],
            "businessAttributes": {},
        }
        return guid

    def add_table(self, name="shop.public.orders", connection=POSTGRES, type_name="Table", **facts):
        if connection not in self._connections:
            self._connections.add(connection)
            self.add("Connection", connection, connection)
        database, schema, table = name.split(".", 2)
        place = {"connectionQualifiedName": connection, "connectorName": connection.split("/")[1]}
        qualified_name = f"{connection}/{database}/{schema}/{table}"
        return self.add(type_name, qualified_name, table, databaseName=database, schemaName=schema, **place, **facts)

    def add_column(self, table_guid, name, parent=None, type_name="Column", **facts):
        table = self.entities[table_guid]["attributes"]
        table["columnCount"] = table.get("columnCount", 0) + 1
        is_table = "Table" in type_names(self.entities[table_guid])
        facts["tableQualifiedName" if is_table else "viewQualifiedName"] = above = table["qualifiedName"]
        if parent:
            facts["parentColumnQualifiedName"] = above = self.entities[parent]["attributes"]["qualifiedName"]
        return self.add(type_name, f"{above}/{name}", name, **{"order": table["columnCount"], **facts})

    def edit_set(self, guid, values, name="Catalog Hub"):
        """Change a table's custom metadata as a person would, by each attribute's label. None clears one."""
        definition = self.set_called(name)
        hashes = {each["displayName"]: each["name"] for each in definition["attributeDefs"]}
        stored = self.entities[guid]["businessAttributes"]
        merged = stored.get(definition["name"], {}) | {hashes[label]: value for label, value in values.items()}
        stored[definition["name"]] = {k: v for k, v in merged.items() if v is not None}

    def archive(self, guid):
        self.entities[guid]["status"] = "DELETED"

    def named(self, type_name, qualified_name):
        for entity in self.entities.values():
            if (entity["typeName"], entity["attributes"]["qualifiedName"]) == (type_name, qualified_name):
                return entity
        raise AtlasError("ATLAS-404-00-009", f"Instance {type_name} with {qualified_name} does not exist")

    def save(self, request):
        """Apply a bulk write. One bad entity fails them all."""
        flags = {name: value.lower() == "true" for name, (value,) in request.query.items()}
        sent = request.json()["entities"]
        self.batches.append(len(sent))
        changed = [self._changed(each, understood, flags) for each, understood in zip(sent, _judged(sent), strict=True)]
        mutated = {}
        for entity in changed:
            if entity != self.entities.get(entity["guid"]):
                change = "UPDATE" if entity["guid"] in self.entities else "CREATE"
                mutated.setdefault(change, []).append({name: entity[name] for name in ("typeName", "guid")})
                self.entities[entity["guid"]] = entity
        return {"guidAssignments": {}} | ({"mutatedEntities": mutated} if mutated else {})

    def _changed(self, sent, understood, flags):
        entity = deepcopy(self._target(sent))
        if entity["attributes"].get("connectionQualifiedName") in self.read_only or entity["guid"] in self.unreadable:
            raise AtlasError("ATLAS-403-00-001", "service-account-apikey is not authorized to perform update entity")
        entity["status"] = sent.get("status", entity["status"])
        entity["attributes"] |= {name: value for name, value in sent["attributes"].items() if name in understood}
        if self.null_score_is_zero and sent["attributes"].get("assetExternalDQScoreValue", 0) is None:
            entity["attributes"]["assetExternalDQScoreValue"] = 0.0
        if flags.get("replaceBusinessAttributes"):
            if flags.get("overwriteBusinessAttributes"):
                entity["businessAttributes"] = {}
            for set_hash, values in sent.get("businessAttributes", {}).items():
                kept = entity["businessAttributes"].get(set_hash, {}) if values else {}
                merged = kept | self._known(set_hash, values)
                entity["businessAttributes"][set_hash] = {k: v for k, v in merged.items() if v is not None}
        return entity

    def _target(self, sent):
        guid = sent.get("guid", "-1")
        try:
            return self.entities.get(guid) or self.named(sent["typeName"], sent["attributes"]["qualifiedName"])
        except AtlasError:
            if not guid.startswith("-"):
                raise AtlasError("ATLAS-404-00-00A", f"Referenced entity {guid} is not found") from None
        return self.entities.pop(self.add(sent["typeName"], "", ""))

    def _known(self, set_hash, values):
        attributes = self.live_attributes(set_hash)
        known = {name: value for name, value in values.items() if name in attributes}
        for name, value in known.items():
            if value is not None and not isinstance(value, VALUE_TYPES[attributes[name]["typeName"]]):
                raise AtlasError("ATLAS-404-00-007", f"Invalid instance parameters: bad value for {name}")
        return known


def _judged(entities):
    """Return each entity's attributes that the SDK's model knows. Atlan silently skips the others."""
    from pyatlan.model.assets import Asset
    from pyatlan.model.core import BulkRequest

    if not all(each["attributes"].get(name) for each in entities for name in ("name", "qualifiedName")):
        raise AtlasError("ATLAS-404-00-007", "Invalid instance parameters: a mandatory attribute is missing")
    try:
        parsed = BulkRequest[Asset](entities=deepcopy(entities)).entities
    except ValueError as error:
        raise AtlasError("ATLAS-404-00-007", f"Invalid instance parameters: {error}") from None
    return [json.loads(each.json(by_alias=True, exclude_unset=True))["attributes"] for each in parsed]
