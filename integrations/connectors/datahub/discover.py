"""The discoverer reads DataHub's datasets: page by page in a full scan, or by URN."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from more_itertools import chunked

from integrations.connectors.base import Dataset, LazyDataset, Page, ServerFault, TimedOut
from integrations.connectors.datahub import datasets, glossary, urns
from integrations.connectors.datahub.answers import DBT, Json, inside, is_live, whole
from integrations.connectors.datahub.client import Answer, DataHubClient
from integrations.connectors.datahub.lineage import Lineage, Upstreams
from integrations.connectors.datahub.outlines import Outline, Unparsed, outlines_of
from integrations.http.reply import read_json

PAGE_SIZE, SMALLEST_PAGE = 400, 10
LARGEST_PAGE_WITH_CHANGE_FEED = 100  # The change feed waits for the page that is being read.
URNS_AT_A_TIME = 100
MAX_RESTARTS = 2

# Scrolling has no 10,000 limit, and sorting by URN keeps an edit from moving a dataset across the cursor.
SCAN = """query Scan($scrollId: String, $count: Int!) {
  scrollAcrossEntities(input: {types: [DATASET], query: "*", count: $count, scrollId: $scrollId,
      sortInput: {sortCriteria: [{field: "urn", sortOrder: ASCENDING}]},
      searchFlags: {skipCache: true, skipAggregates: true, skipHighlighting: true}}) {
    nextScrollId searchResults { entity { urn ...Facts } } } }"""
LIST = SCAN.replace(" ...Facts", "")
BY_URN = """query ByUrn($urns: [String!]!) {
  entities(urns: $urns) { urn ... on Dataset { exists status { removed } } ...Facts } }"""


@dataclass(frozen=True)
class Cursor:
    count: int
    scroll_id: str | None = None
    restarts: int = 0

    def after(self, scroll: Json) -> Json | None:
        """Return the next cursor, or None at the end. Any page can be short, so only a missing id ends the scan."""
        return asdict(replace(self, scroll_id=scroll["nextScrollId"])) if scroll["nextScrollId"] else None


class DataHubDiscoverer:
    def __init__(self, client: DataHubClient) -> None:
        self.client = client
        # This says whether each term is live. Each folder above a term costs DataHub two reads, so a turn asks once.
        self._terms_read: dict[str, bool] = {}

    def read_page(self, cursor: Any) -> Page:
        at = Cursor(**cursor) if cursor else Cursor(PAGE_SIZE)
        if self.client.context.settings.follow_changes:
            at = replace(at, count=min(at.count, LARGEST_PAGE_WITH_CHANGE_FEED))
        try:
            answer = self._ask(SCAN, scrollId=at.scroll_id, count=at.count)
        except TimedOut as error:
            if at.count // 2 < SMALLEST_PAGE:
                raise
            self.client.context.journal.info(f"{error} Asking for {at.count // 2} datasets at a time.")
            return Page(next_cursor=asdict(replace(at, count=at.count // 2)))
        if (scroll := answer.data.get("scrollAcrossEntities")) is None:
            return self._read_lost_page(at, answer.problem)
        entities = [hit["entity"] for hit in scroll["searchResults"]]
        read = outlines_of(whole(entities, answer))
        page = self._page(self._without_dbt_siblings(read), len(entities) - len(read), _errors(answer))
        return replace(page, next_cursor=at.after(scroll))

    def read_datasets(self, ids: Sequence[str]) -> Page:
        self._terms_read.clear()  # A term may have been deleted since, or read by a dry run, which stored nothing.
        return self._page(*self._by_urn(ids))

    def read_terms(self, ids: Sequence[str]) -> Page:
        entities, _, errors = glossary.read(self.client, ids)
        return Page(terms=[datasets.read_term(each) for each in entities if each["properties"]], errors=errors)

    def _ask(self, query: str, **variables: Any) -> Answer:
        return self.client.graphql_with_fallback(query + datasets.FACTS, datasets.SINCE_1_3, Unparsed, **variables)

    def _read_lost_page(self, at: Cursor, problem: str) -> Page:
        """Recover from a page that came back null, by listing its URNs alone or else by starting over.

        One dataset that fails to load takes the whole page with it, and so does a scroll id that has lapsed.
        """
        if scroll := self._list(at.scroll_id, at.count):
            read, unread, errors = self._by_urn([hit["entity"]["urn"] for hit in scroll["searchResults"]])
            if errors and not (read or unread):
                raise ServerFault(errors[0])
            return replace(self._page(self._without_dbt_siblings(read), unread, errors), next_cursor=at.after(scroll))
        if at.scroll_id and at.restarts < MAX_RESTARTS and self._list(None, 1):
            return Page(
                next_cursor=asdict(Cursor(at.count, restarts=at.restarts + 1)),
                warnings=[f"DataHub lost the sync's place ({problem}), so it started over. Some datasets count twice."],
            )
        raise ServerFault(f"DataHub could not list its datasets: {problem}")

    def _list(self, scroll_id: str | None, count: int) -> Json | None:
        return self.client.graphql(LIST, scrollId=scroll_id, count=count).data.get("scrollAcrossEntities")

    def _by_urn(self, ids: Sequence[str]) -> tuple[list[Outline], int, list[str]]:
        """Return the live entities that were read whole, how many were not, and why."""
        live: list[Outline] = []
        unread, errors = 0, []
        for answer in self._look_up(ids, URNS_AT_A_TIME):
            entities = answer.data.get("entities")
            if entities is None and not answer.errors:
                raise ServerFault("DataHub answered a look-up of datasets with nothing.")
            read = outlines_of(whole(entities or (), answer))
            live += (each for each in read if is_live(each.entity))
            unread += len(entities or ()) - len(read)
            errors += _errors(answer)
        return live, unread, errors

    def _look_up(self, ids: Sequence[str], size: int) -> Iterator[Answer]:
        for some in chunked(ids, size):
            try:
                yield self._ask(BY_URN, urns=some)
            except TimedOut:
                if len(some) // 2 < SMALLEST_PAGE:
                    raise
                yield from self._look_up(some, (len(some) + 1) // 2)

    @property
    def _dbt_is_a_datasource(self) -> bool:
        return any(source.platform == "dbt" for source in self.client.context.sources)

    def _without_dbt_siblings(self, outlines: list[Outline]) -> list[Outline]:
        """Leave out each dbt model that is a table's other half, unless the hub has a datasource for dbt."""
        if self._dbt_is_a_datasource:
            return outlines
        return [
            each for each in outlines if not (each.urn.startswith(DBT) and inside(each.entity, "siblings", "siblings"))
        ]

    def _page(self, outlines: list[Outline], unread: int, errors: list[str]) -> Page:
        """Make a page of datasets and their new terms. One whose terms or lineage could not be read is skipped."""
        named, known = [each.find_terms() for each in outlines], self._terms_read
        terms = glossary.read(self.client, sorted(set().union(*named) - known.keys()))
        known |= {term["urn"]: True for term in terms.live} | dict.fromkeys(terms.deleted, False)
        entities = (each.entity for each in outlines)
        lineage = Lineage(self.client, entities, dbt_is_a_datasource=self._dbt_is_a_datasource)
        complete, warnings = [], []
        for outline, its_terms in zip(outlines, named, strict=True):
            if (not terms.errors or its_terms <= known.keys()) and (upstreams := lineage.of(outline.urn)) is not None:
                try:
                    complete.append(
                        self._lazily(outline, {id for id in its_terms if not known.get(id, True)}, upstreams)
                    )
                except ValueError:
                    warnings.append(f"{outline.urn[:300]} was skipped: it is no dataset URN.")
        return Page(
            datasets=complete,
            terms=[datasets.read_term(term) for term in terms.live],
            errors=errors + terms.errors + lineage.errors,
            warnings=warnings,
            skipped=unread + len(outlines) - len(complete),
        )

    def _lazily(self, outline: Outline, deleted_terms: set[str], upstreams: Upstreams) -> LazyDataset:
        """Return the dataset unbuilt, or raise ValueError if its URN is not a dataset's."""
        urn, text = outline.urn, outline.text

        def build() -> Dataset:
            return datasets.DatasetReader(read_json(text), deleted_terms).read(self.client.page_of(urn), upstreams)

        beside = (datasets.READER_VERSION, self.client.frontend, sorted(deleted_terms), *upstreams)
        return LazyDataset(urn, urns.split_dataset(urn).name, text + repr(beside).encode(), build)


def _errors(answer: Answer) -> list[str]:
    return [f"DataHub could not read some datasets whole: {answer.problem}"] if answer.errors else []
