"""The two aspect types and the glossary, which are created once if they are missing."""

import contextlib
from dataclasses import dataclass
from typing import Any

from integrations.connectors.base import NeedsPerson, Temporary
from integrations.connectors.knowledge_catalog import waiting
from integrations.connectors.knowledge_catalog.google_api import AlreadyExists, NotFound, Refusal
from integrations.connectors.knowledge_catalog.names import last_part
from integrations.connectors.knowledge_catalog.quotas import Quota
from integrations.connectors.knowledge_catalog.settings import KnowledgeCatalogSettings
from integrations.connectors.knowledge_catalog.workspace import Workspace

TAGS, PROPERTIES = "datahub-tags", "datahub"  # the aspect types' ids
ALREADY_EXISTS, PERMISSION_DENIED, INVALID_ARGUMENT = 6, 7, 3  # an operation's error has gRPC's codes


@dataclass(frozen=True)
class Foundation:
    name: str
    label: str
    body: dict[str, Any]
    id_parameter: str
    reads: Quota
    writes: Quota
    map_field: str = ""  # of an aspect type


def aspect_type_name(settings: KnowledgeCatalogSettings, type_id: str) -> str:
    return f"projects/{settings.project_id}/locations/global/aspectTypes/{type_id}"  # a global one serves every region


def glossary_name(settings: KnowledgeCatalogSettings, project: str = "") -> str:
    project = project or settings.project_id
    return f"projects/{project}/locations/{settings.glossary_location}/glossaries/{settings.glossary_id}"


def foundations_for(settings: KnowledgeCatalogSettings) -> list[Foundation]:
    def aspect_type(id: str, field: str, display_name: str, description: str) -> Foundation:
        entries = {"name": field, "index": 1, "type": "map", "mapItems": {"name": "item", "type": "string"}}
        template = {"name": id.replace("-", "_"), "type": "record", "recordFields": [entries]}
        body = {"displayName": display_name, "description": description, "metadataTemplate": template}
        name, label = aspect_type_name(settings, id), f"the aspect type {id}"
        return Foundation(name, label, body, "aspectTypeId", Quota.TYPE_READS, Quota.TYPE_WRITES, field)

    tags = aspect_type(TAGS, "tags", "DataHub tags", "A column's tags in DataHub.")
    properties = aspect_type(PROPERTIES, "properties", "DataHub", "A table's structured properties in DataHub.")
    glossary = Foundation(
        glossary_name(settings),
        f"the glossary {settings.glossary_id}",
        {"displayName": "DataHub", "description": "Terms from DataHub. Edit them there."},
        "glossaryId",
        Quota.GLOSSARY_READS,
        Quota.GLOSSARY_WRITES,
    )
    switched = ((tags, settings.sync_tags), (properties, settings.sync_properties), (glossary, settings.sync_terms))
    return [foundation for foundation, is_on in switched if is_on]


class Foundations:
    """Each one's note has the `operation` that is creating it, or else says that it is there."""

    def __init__(self, work: Workspace) -> None:
        self.work, self.notes = work, work.notes
        self._needed = foundations_for(work.settings)
        self._ask_again_at = 0.0

    def ensure(self, run: str | None) -> None:
        """Raises NotYet while Google is creating one. A run looks, once, whether they are still there."""
        if waiting.now() < self._ask_again_at:
            raise waiting.NotYet
        self.notes.fetch([each.name for each in self._needed])
        ready = [self._is_ready(each, run) for each in self._needed]
        if not all(ready):
            self._ask_again_at = waiting.now() + 1
            raise waiting.NotYet(1)

    def map_field(self, type_id: str) -> str:
        return str(self._type_note(type_id)["field"])

    def may_be_late(self, type_id: str) -> bool:
        return waiting.may_be_late(self._type_note(type_id).get("made_at"))

    def patience(self, type_id: str) -> float:
        """Seconds until a late type is tried again: the longer it takes, the less likely it is only late."""
        return max(waiting.ASK_AGAIN_SECONDS, (waiting.now() - float(self._type_note(type_id)["made_at"])) / 4)

    def note_usable(self, type_id: str) -> None:
        if (note := self._type_note(type_id)).pop("made_at", None):
            self.notes.put({aspect_type_name(self.work.settings, type_id): note})

    def doubt_glossary(self) -> None:
        self.notes.put({glossary_name(self.work.settings): None})

    def _type_note(self, type_id: str) -> dict[str, Any]:
        return self.notes.get(aspect_type_name(self.work.settings, type_id)) or {}

    def _is_ready(self, foundation: Foundation, run: str | None) -> bool:
        note = self.notes.get(foundation.name) or {}
        with self.work.at_home(f"set up {foundation.label}", Refusal):
            if "operation" in note:
                return self._has_ended(foundation, self._poll(note["operation"]), run)
            if "field" in note and run in (None, note["run"]):
                return True
            with contextlib.suppress(NotFound):
                found = self.work.google.dataplex("GET", foundation.name, foundation.reads)
                self.notes.put({foundation.name: note | {"run": run, "field": _map_field(foundation, found)}})
                return True
            return self._create(foundation, run)

    def _create(self, foundation: Foundation, run: str | None) -> bool:
        self.notes.put({foundation.name: {"made_at": waiting.now()}})  # in case we never hear the answer
        collection, id = foundation.name.rpartition("/")[0], last_part(foundation.name)
        try:
            operation = self.work.write(
                "POST", collection, foundation.writes, foundation.body, **{foundation.id_parameter: id}
            )
        except AlreadyExists:
            return False
        self.work.journal.info(f"{'A real run would create' if self.work.dry_run else 'Creating'} {foundation.label}.")
        return self._has_ended(foundation, {"done": True} if self.work.dry_run else operation, run)

    def _poll(self, operation: str) -> dict[str, Any] | None:
        with contextlib.suppress(NotFound):  # Google forgets operations in time
            return {"name": operation} | self.work.google.dataplex("GET", operation, None)
        return None

    def _has_ended(self, foundation: Foundation, operation: dict[str, Any] | None, run: str | None) -> bool:
        if operation and not operation.get("done"):
            self.notes.put({foundation.name: {"operation": operation["name"]}})
            return False
        if operation and not operation.get("error"):
            self.notes.put({foundation.name: {"made_at": waiting.now(), "run": run, "field": foundation.map_field}})
            return True
        self.notes.put({foundation.name: {"made_at": waiting.now()}})  # the next look will tell whether it is there
        error = operation["error"] if operation else {"code": ALREADY_EXISTS}
        if error.get("code") in (PERMISSION_DENIED, INVALID_ARGUMENT):
            raise Refusal(str(error.get("message"))[:400])
        if error.get("code") != ALREADY_EXISTS:
            raise Temporary(f"Google failed to create {foundation.label}: {str(error.get('message'))[:400]}")
        return False


def _map_field(foundation: Foundation, found: dict[str, Any]) -> str:
    """An aspect type that something else created may call its map otherwise."""
    if not foundation.map_field:
        return ""
    fields = found.get("metadataTemplate", {}).get("recordFields", ())
    maps = [each["name"] for each in fields if each.get("mapItems", {}).get("type") == "string"]
    if not maps:
        raise NeedsPerson(
            f"Google has {foundation.label} already, and it has no map of strings to write to. "
            "Add such a field to it, or choose another project_id."
        )
    return foundation.map_field if foundation.map_field in maps else str(maps[0])
