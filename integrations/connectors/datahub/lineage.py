"""This module reads which tables each dataset is built from.

DataHub keeps a table that dbt builds as two siblings, and an edge may name either. So a dbt dataset stands for its
sibling in the warehouse, and one that has none, such as an ephemeral model, for whatever it is built from.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from more_itertools import chunked

from integrations.connectors.base import Dataset, ServerFault
from integrations.connectors.datahub import urns
from integrations.connectors.datahub.answers import DBT, Json, siblings, whole
from integrations.connectors.datahub.client import DataHubClient
from integrations.http.reply import read_json

UPSTREAMS = 'aspects(input: {aspectNames: ["upstreamLineage"]}) { payload }'
DBT_NODES = f"""query DbtNodes($urns: [String!]!) {{ entities(urns: $urns) {{ urn ... on Dataset {{ {UPSTREAMS}
  siblings {{ siblings {{ urn ... on Dataset {{ status {{ removed }} }} }} }} }} }} }}"""
URNS_AT_A_TIME = 200


class Upstreams(NamedTuple):
    tables: Sequence[str] = ()
    through: Sequence[str] = ()  # These are the dbt datasets on the way to them.

    def as_datasets(self) -> Iterator[Dataset]:
        for urn in self.tables:
            with suppress(ValueError):  # It is no dataset's URN, so it is no table.
                key = urns.split_dataset(urn)
                yield Dataset(id=urn, name=key.name, platform=key.platform, env=key.env)


class Lineage:
    """The lineage of one page's entities. Making it reads the dbt datasets that lie between them and other tables."""

    def __init__(self, client: DataHubClient, entities: Iterable[Json], *, dbt_is_a_datasource: bool) -> None:
        self.client, self.dbt_is_a_datasource = client, dbt_is_a_datasource
        self.errors: list[str] = []
        self._listed = {each["urn"]: self._listed_by_family(each) for each in entities}
        self._stands_for: dict[str, set[str]] = {}  # It lacks the dbt datasets that could not be read.
        asked: set[str] = set()
        named = set().union(*self._listed.values())
        while wanted := {urn for urn in named if urn.startswith(DBT)} - asked:
            asked |= wanted
            named = set().union(*self._read_dbt_nodes(sorted(wanted)))

    def of(self, dataset_urn: str) -> Upstreams | None:
        """Return what one of the page's datasets is built from, or None if that could not all be read."""
        if not (waiting := list(self._listed[dataset_urn])):
            return Upstreams()
        found = {dataset_urn}
        while waiting:
            if (urn := waiting.pop()) not in found:
                found.add(urn)
                if urn.startswith(DBT):
                    if urn not in self._stands_for:
                        return None
                    waiting += self._stands_for[urn]
        found.remove(dataset_urn)
        through = {urn for urn in found if urn.startswith(DBT)}
        return Upstreams(sorted(found if self.dbt_is_a_datasource else found - through), sorted(through))

    def _listed_by_family(self, entity: Json) -> set[str]:
        """Return the upstreams that the entity and its siblings list, without its own other half in dbt."""
        if entity["urn"].startswith(DBT) and not self.dbt_is_a_datasource:
            return set()
        others = siblings(entity)
        listed = {urn for each in (entity, *others) for urn in _listed_by(each)}
        return listed - {each["urn"] for each in others if each["urn"].startswith(DBT) and not self.dbt_is_a_datasource}

    def _read_dbt_nodes(self, wanted: Sequence[str]) -> Iterator[set[str]]:
        """Note and yield what each of these dbt datasets stands for."""
        for some in chunked(wanted, URNS_AT_A_TIME):
            answer = self.client.graphql(DBT_NODES, urns=some)
            if answer.errors:
                self.errors.append(f"DataHub could not read the lineage of some datasets: {answer.problem}")
            elif answer.data.get("entities") is None:
                raise ServerFault("DataHub answered a look-up of datasets with nothing.")
            else:
                self._stands_for |= {urn: set() for urn in some}  # One that does not exist may come back null.
            for node in whole(answer.data.get("entities") or (), answer):
                tables = {each["urn"] for each in siblings(node) if not each["urn"].startswith(DBT)}
                self._stands_for[node["urn"]] = tables or set(_listed_by(node))
                yield self._stands_for[node["urn"]]


def _listed_by(entity: Json) -> Iterator[str]:
    for aspect in entity.get("aspects") or ():
        yield from (each["dataset"] for each in read_json(aspect["payload"].encode()).get("upstreams") or ())
