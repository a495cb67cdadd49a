"""The locator finds each table's dataset. DataHub stores a badge on a URN that it lacks, and shows it nowhere."""

from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import chunked

from integrations.connectors.base import Location, Table, Temporary, Unmatched
from integrations.connectors.datahub import urns
from integrations.connectors.datahub.answers import is_live
from integrations.connectors.datahub.client import URNS_AT_A_TIME, DataHubClient
from integrations.connectors.datahub.sink import Sink

EXISTING = """query Existing($urns: [String!]!) {
  entities(urns: $urns) { urn ... on Dataset { exists status { removed } } } }"""


class LiveDatasets(NamedTuple):
    pages: dict[str, str]  # This maps each live dataset's URN to its web page, which may be an empty string.
    problem: str = ""  # This says why some datasets could not be looked up.


class DataHubLocator:
    def __init__(self, client: DataHubClient, sink: Sink) -> None:
        self.client, self.sink = client, sink

    def locate(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        tried: list[list[str] | Unmatched] = []
        for table in tables:
            try:
                tried.append(candidates(table))
            except ValueError as error:
                tried.append(Unmatched(str(error)))
        live = self.look_up([urn for each in tried if isinstance(each, list) for urn in each])
        return [_choose(each, live) if isinstance(each, list) else each for each in tried]

    def look_up(self, dataset_urns: Sequence[str]) -> LiveDatasets:
        """Find which of these datasets DataHub has.

        Kafka is there to take writes while GMS cannot, so with Kafka an outage of GMS is reported and not raised.
        """
        if self.client.lacks_endpoint:
            return LiveDatasets({}, "the integration has no endpoint")
        try:
            return self._ask(dataset_urns)
        except Temporary:
            if not self.sink.works_without_gms():
                raise
            return LiveDatasets({}, "GMS did not answer")

    def _ask(self, dataset_urns: Sequence[str]) -> LiveDatasets:
        live: list[str] = []
        problem = ""
        for some in chunked(dataset_urns, URNS_AT_A_TIME):
            answer = self.client.graphql(EXISTING, urns=some)
            if answer.errors:
                problem = answer.problem
            else:
                live += [each["urn"] for each in answer.data["entities"] if is_live(each)]
        return LiveDatasets({urn: self.client.page_of(urn) for urn in live}, problem)


def candidates(table: Table) -> list[str]:
    """Return the URNs that a table may have, the likeliest first. Raise ValueError if DataHub could hold none."""
    likeliest, *others = [table.catalog_id] if table.catalog_id else urns.spellings(table)
    urns.check_dataset(likeliest)
    return [likeliest, *filter(urns.is_valid_dataset, others)]


def _choose(options: list[str], live: LiveDatasets) -> Location:
    """Take the first URN that DataHub has, or else the likeliest one, unconfirmed."""
    if found := next((urn for urn in options if urn in live.pages), None):
        return Location(found, live.pages[found])
    reason = f"DataHub could not be searched ({live.problem})" if live.problem else "DataHub has no such dataset"
    note = f"{reason}. Tried {'; '.join(options)}. The badge was sent to the first, and moves once it is found."
    return Location(options[0], confirmed=False, note=note, could_be=tuple(options) if live.problem else ())
