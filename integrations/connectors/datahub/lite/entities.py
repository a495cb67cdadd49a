"""This module gives stored aspects the shapes of GMS's GraphQL, so that a file is read by a server's rules."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from integrations.connectors.datahub import fields, urns
from integrations.connectors.datahub.answers import Json, inside
from integrations.connectors.datahub.lite.file import Session

MAX_FOLDER_DEPTH = 50
SIBLING_DEPTH = 2  # The gate reads a sibling's siblings too.
IS_INCIDENT = "urn > 'urn:li:incident:' AND urn < 'urn:li:incident;'"  # ";" sorts just after ":".
PRESENCE = ("status", "deprecation", "siblings")
FACTS = (
    *PRESENCE, "datasetProperties", "editableDatasetProperties", "ownership", "domains", "globalTags", "glossaryTerms",
    "structuredProperties", "schemaMetadata", "editableSchemaMetadata", "upstreamLineage",
)  # fmt: skip
# For each type of entity, these are the aspects that GraphQL calls its `properties` and `editableProperties`.
PROPERTIES = {
    "tag": ("tagProperties", ""),
    "domain": ("domainProperties", ""),
    "corpuser": ("corpUserInfo", "corpUserEditableInfo"),
    "corpGroup": ("corpGroupInfo", "corpGroupEditableInfo"),
    "structuredProperty": ("propertyDefinition", ""),
}


class Entities:
    """This reads one batch. What a dataset refers to starts as a bare URN, and all are filled in at the end."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._referred: dict[str, Json] = {}
        self._columns: dict[str, Json] = {}

    def datasets(self, wanted: Sequence[str], *, in_full: bool) -> list[Json]:
        names = FACTS if in_full else PRESENCE
        stored = self.session.aspects(wanted, names)
        for _ in range(SIBLING_DEPTH):
            others = {urn for each in stored.values() for urn in inside(each, "siblings", "siblings") or ()}
            stored |= self.session.aspects(list(others - stored.keys()), names)
        entities = {urn: self._dataset(urn, stored.get(urn, {})) for urn in {*wanted, *stored, *others}}
        for urn, aspects in self.session.aspects(list(self._columns), ["globalTags", "glossaryTerms"]).items():
            self._columns[urn]["schemaFieldEntity"] = self._labels(aspects)
        self._fill_referred()

        def with_siblings(urn: str, depth: int) -> Json:
            listed = inside(stored.get(urn, {}), "siblings", "siblings") if depth else ()
            theirs = [with_siblings(each, depth - 1) for each in listed or ()]
            return entities[urn] | {"exists": urn in stored, "siblings": {"siblings": theirs} if theirs else None}

        return [with_siblings(urn, SIBLING_DEPTH) for urn in wanted]

    def terms(self, wanted: Sequence[str]) -> list[Json]:
        infos = self._infos(wanted, "glossaryTermInfo")
        level = infos
        for _ in range(MAX_FOLDER_DEPTH):
            parents = {each["parentNode"] for each in level.values() if each.get("parentNode")} - infos.keys()
            infos = infos | (level := self._infos(parents, "glossaryNodeInfo"))

        def entity(urn: str) -> Json:
            info = infos.get(urn)
            return {
                "urn": urn,
                "properties": info and {"name": info.get("name"), "description": info.get("definition")},
            }

        def folders(urn: str) -> list[Json]:
            path = [urn]
            while (parent := infos.get(path[-1], {}).get("parentNode")) and parent not in path:
                path.append(parent)
            return [entity(each) for each in path[1:]]

        statuses = self._infos(wanted, "status")
        return [
            entity(urn) | {"exists": urn in infos, "status": statuses.get(urn), "parentNodes": {"nodes": folders(urn)}}
            for urn in wanted
        ]

    def histories(self, wanted: Sequence[str], operations_each: int) -> list[Json]:
        """Return each dataset's last operations, its active incidents, and the latest run of each of its assertions."""
        session = self.session
        assertee = dict(
            session.run_for(
                f"SELECT urn, {session.field('asserteeUrn')} FROM metadata_aspect_v2 WHERE version = 0 "
                f"AND aspect_name = 'assertionRunEvent' AND {session.field('asserteeUrn')} IN ({{}})",
                wanted,
            )
        )
        runs = session.newest(list(assertee), "assertionRunEvent", "timestampMillis")
        assertions: dict[str, list[Json]] = defaultdict(list)
        for urn, aspects in sorted(session.aspects(list(assertee), ["assertionInfo", "status"]).items()):
            if not inside(aspects, "status", "removed"):
                info = _assertion_info(aspects.get("assertionInfo", {}))
                assertions[assertee[urn]].append({"urn": urn, "info": info, "runEvents": {"runEvents": runs[urn]}})
        operations = session.newest(wanted, "operation", "lastUpdatedTimestamp", operations_each)
        incidents = self._active_incidents()
        return [
            {
                "urn": urn,
                "operations": operations[urn],
                "assertions": assertions[urn],
                "incidents": {"total": len(incidents[urn]), "incidents": incidents[urn]},
            }
            for urn in wanted
        ]

    def _active_incidents(self) -> dict[str, list[Json]]:
        """Return the active incidents by the URN of each entity that they are about."""
        rows = self.session.run(f"SELECT DISTINCT urn FROM metadata_aspect_v2 WHERE {IS_INCIDENT}")
        stored = self.session.aspects([urn for (urn,) in rows], ["incidentInfo", "status"])
        found: dict[str, list[Json]] = defaultdict(list)
        for urn, aspects in sorted(stored.items()):
            info = aspects.get("incidentInfo", {})
            if inside(info, "status", "state") == "ACTIVE" and not inside(aspects, "status", "removed"):
                for entity in info.get("entities", ()):
                    found[entity].append(info | {"urn": urn})
        return found

    def _dataset(self, urn: str, aspects: Json) -> Json:
        domains = inside(aspects, "domains", "domains")
        owners = inside(aspects, "ownership", "owners") or ()
        return {
            "urn": urn,
            "status": aspects.get("status"),
            "properties": aspects.get("datasetProperties"),
            "editableProperties": aspects.get("editableDatasetProperties"),
            "domain": {"domain": self._refer(domains[0])} if domains else None,
            "ownership": {"owners": [{"owner": self._refer(each["owner"])} for each in owners]},
            "aspects": [{"payload": json.dumps(lineage)}] if (lineage := aspects.get("upstreamLineage")) else [],
            **self._labels(aspects),
            **self._details(urn, aspects),
        }

    def _details(self, urn: str, aspects: Json) -> Json:
        properties = [
            {"structuredProperty": self._refer(each["propertyUrn"]), "values": list(map(_typed, each["values"]))}
            for each in inside(aspects, "structuredProperties", "properties") or ()
        ]
        edits = inside(aspects, "editableSchemaMetadata", "editableSchemaFieldInfo") or ()
        columns = [self._column(urn, each) for each in inside(aspects, "schemaMetadata", "fields") or ()]
        return {
            "deprecation": aspects.get("deprecation"),
            "structuredProperties": {"properties": properties},
            "schemaMetadata": {"fields": columns},
            "editableSchemaMetadata": {"editableSchemaFieldInfo": [self._field(each) for each in edits]},
        }

    def _column(self, dataset_urn: str, stored: Json) -> Json:
        kind = next(iter(inside(stored, "type", "type") or ()), "").rpartition(".")[2].removesuffix("Type").upper()
        column = self._field(stored) | {"nativeDataType": stored.get("nativeDataType"), "type": kind}
        if urn := urns.column(dataset_urn, stored["fieldPath"]):
            self._columns[urn] = column
        return column

    def _field(self, stored: Json) -> Json:
        return {"fieldPath": stored["fieldPath"], "description": stored.get("description"), **self._labels(stored)}

    def _labels(self, holder: Json) -> Json:
        tags = [{"tag": self._refer(each["tag"])} for each in inside(holder, "globalTags", "tags") or ()]
        terms = [{"term": {"urn": each["urn"]}} for each in inside(holder, "glossaryTerms", "terms") or ()]
        return {"tags": {"tags": tags} if tags else None, "glossaryTerms": {"terms": terms} if terms else None}

    def _refer(self, urn: str) -> Json:
        return self._referred.setdefault(urn, {"urn": urn})

    def _fill_referred(self) -> None:
        stored = self.session.aspects(list(self._referred), [name for pair in PROPERTIES.values() for name in pair])
        for urn, entity in self._referred.items():
            aspects = stored.get(urn, {})
            ingested, edited = PROPERTIES.get(urn.removeprefix("urn:li:").partition(":")[0], ("", ""))
            entity |= {"properties": aspects.get(ingested), "editableProperties": aspects.get(edited)}
            # Lite takes values of a property that nobody has defined.
            entity["definition"] = aspects.get("propertyDefinition") or {"qualifiedName": fields.id_of(urn)}

    def _infos(self, wanted: Iterable[str], aspect: str) -> dict[str, Json]:
        return {urn: each[aspect] for urn, each in self.session.aspects(list(wanted), [aspect]).items() if each}


def _typed(value: Any) -> Json:
    """Give a property's value its GraphQL shape. It is stored bare, or under the name of its type."""
    [bare] = value.values() if isinstance(value, dict) else [value]
    return {"stringValue" if isinstance(bare, str) else "numberValue": bare}


def _assertion_info(stored: Json) -> Json:
    about = stored.get("datasetAssertion") or {}
    paths = [{"path": urn.removesuffix(")").rpartition(",")[2]} for urn in about.get("fields") or ()]
    return stored | {"datasetAssertion": {"nativeType": about.get("nativeType"), "fields": paths}}
