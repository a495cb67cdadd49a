"""Walking DataHub's datasets."""

from collections.abc import Sequence
from typing import Any

from integrations.connectors.base import Capability, Dataset, Discoverer, Page, ServerFault
from integrations.connectors.datahub import urns
from integrations.connectors.datahub.gms import Answer, Gms
from integrations.connectors.datahub.locating import is_live
from integrations.connectors.datahub.settings import DataHubSettings

PAGE_SIZE = 500

FACTS = """fragment Facts on Dataset {
  properties { description } editableProperties { description }
  domain { domain { urn properties { name } } }
  tags { tags { tag { urn properties { name } } } }
  ownership { owners { owner {
    ... on CorpUser { properties { email } editableProperties { email } }
    ... on CorpGroup { properties { email } editableProperties { email } } } } } }"""
# Scrolling has no 10,000 limit, and sorting by URN keeps an edit from moving a dataset across the cursor.
WALK = """query Walk($scrollId: String, $count: Int!) {
  scrollAcrossEntities(input: {types: [DATASET], query: "*", count: $count, scrollId: $scrollId,
      sortInput: {sortCriteria: [{field: "urn", sortOrder: ASCENDING}]},
      searchFlags: {skipCache: true, skipAggregates: true, skipHighlighting: true}}) {
    nextScrollId searchResults { entity { urn ...Facts } } } }"""
BY_URN = """query ByUrn($urns: [String!]!) {
  entities(urns: $urns) { urn ... on Dataset { exists status { removed } } ...Facts } }"""


class Reading(Discoverer):
    is_source_of_truth = True
    gms: Gms

    @classmethod
    def read_capabilities(cls, settings: DataHubSettings) -> frozenset[Capability]:
        return frozenset({Capability.DISCOVER})

    def read_page(self, cursor: Any) -> Page:
        answer = self.gms.graphql(WALK + FACTS, scrollId=cursor, count=PAGE_SIZE)
        scroll = answer.data.get("scrollAcrossEntities")
        if scroll is None:
            raise ServerFault(f"DataHub could not list its datasets: {answer.problem}")
        return self._page([hit["entity"] for hit in scroll["searchResults"]], answer, scroll["nextScrollId"])

    def read_datasets(self, ids: Sequence[str]) -> Page:
        answer = self.gms.graphql(BY_URN + FACTS, urns=ids)
        return self._page([each if is_live(each) else None for each in answer.data.get("entities") or ()], answer)

    def _page(self, entities: list[Any], answer: Answer, next_cursor: str | None = None) -> Page:
        spoiled = {
            next((step for step in error.get("path") or () if isinstance(step, int)), None) for error in answer.errors
        }
        datasets, warnings = [], []
        for index, entity in enumerate(entities):
            if entity and not spoiled & {index, None}:
                try:
                    datasets.append(self._dataset(entity))
                except ValueError:
                    warnings.append(f"{entity['urn'][:300]} was skipped: it is no dataset URN.")
        return Page(
            datasets=datasets,
            next_cursor=next_cursor,
            errors=[f"DataHub could not read some datasets whole: {answer.problem}"] if answer.errors else (),
            warnings=warnings,
            skipped=sum(map(bool, entities)) - len(datasets),
        )

    def _dataset(self, entity: dict[str, Any]) -> Dataset:
        key = urns.parse_dataset(entity["urn"])
        emails = (_edited_first(each["owner"], "email") for each in _inside(entity, "ownership", "owners") or ())
        domain = _inside(entity, "domain", "domain")
        return Dataset(
            id=entity["urn"],
            name=key.name,
            platform=key.platform,
            env=key.env,
            url=self.gms.page_of(entity["urn"]),
            description=_edited_first(entity, "description"),
            owner_email=next(filter(None, emails), ""),
            domain=_display_name(domain) if domain else "",
            tags=tuple(sorted({_display_name(each["tag"]) for each in _inside(entity, "tags", "tags") or ()})),
        )


def _inside(entity: dict[str, Any], aspect: str, field: str) -> Any:
    return (entity.get(aspect) or {}).get(field)


def _edited_first(entity: dict[str, Any], field: str) -> str:
    return _inside(entity, "editableProperties", field) or _inside(entity, "properties", field) or ""


def _display_name(entity: dict[str, Any]) -> str:
    return _inside(entity, "properties", "name") or entity["urn"].split(":", 3)[3]
