"""The Lite client answers the connector's own queries from a file. It tells them apart by what they ask for."""

import json
from collections.abc import Sequence
from typing import Any

from integrations.connectors.base import Context
from integrations.connectors.datahub.answers import Json, is_live
from integrations.connectors.datahub.client import Answer, DataHubClient
from integrations.connectors.datahub.lite.entities import Entities
from integrations.connectors.datahub.lite.file import LiteFile, Session
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.http.reply import read_json

DATASETS = "urn:li:dataset:"
DATASETS_AFTER = "FROM metadata_aspect_v2 WHERE urn > ? AND urn < 'urn:li:dataset;'"  # ";" sorts just after ":".


class LiteClient(DataHubClient):
    def __init__(self, context: Context[DataHubSettings]) -> None:
        super().__init__(context)
        self.file = LiteFile(context.folder, context.settings.lite)

    def graphql(self, query: str, shape: Any = Any, **variables: Any) -> Answer:
        data: Json
        with self.file.session() as session:
            if "scrollAcrossEntities(" in query:
                data = {"scrollAcrossEntities": _scroll(session, variables["scrollId"], variables["count"])}
            else:
                data = {"entities": _entities(Entities(session), query, variables["urns"], variables)}
        return Answer(read_json(json.dumps({"data": data}).encode(), shape)["data"], [])

    def aspects_of(self, urns: Sequence[str], names: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
        with self.file.session() as session:
            return session.aspects(urns, names), {}

    def describe(self) -> str:
        with self.file.session() as session:
            [(count,)] = session.run(f"SELECT count(DISTINCT urn) {DATASETS_AFTER}", DATASETS)
        where = "/".join(self.file.path.parts[-3:])
        return f"The DataHub Lite file has {count:,} dataset{'s' * (count != 1)}. It is {where} in CATALOG_HUB_HOME."


def _scroll(session: Session, after: str | None, count: int) -> Json:
    rows = session.run(f"SELECT DISTINCT urn {DATASETS_AFTER} ORDER BY urn LIMIT ?", after or DATASETS, count)
    entities = Entities(session).datasets([urn for (urn,) in rows], in_full=True)
    return {
        "searchResults": [{"entity": each} for each in entities if is_live(each)],
        "nextScrollId": rows[-1][0] if len(rows) == count else None,
    }


def _entities(entities: Entities, query: str, urns: Sequence[str], variables: Json) -> list[Json]:
    if "on GlossaryTerm {" in query:
        return entities.terms(urns)
    if "runEvents(" in query:
        page = slice(variables["start"], variables["start"] + variables["count"])
        return [
            each | {"assertions": {"total": len(each["assertions"]), "assertions": each["assertions"][page]}}
            for each in entities.histories(urns, variables["operations"])
        ]
    return entities.datasets(urns, in_full="upstreamLineage" in query)
