"""Finding the dataset that a table is. A badge on a URN that DataHub does not have is stored, and shown nowhere."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from more_itertools import chunked

from integrations.connectors.base import Location, Table, Unmatched
from integrations.connectors.datahub import urns
from integrations.connectors.datahub.gms import Gms

URNS_AT_A_TIME = 200
EXISTING = """query Existing($urns: [String!]!) {
  entities(urns: $urns) { urn ... on Dataset { exists status { removed } } } }"""


class Found(NamedTuple):
    pages: dict[str, str]  # for the URN of each live dataset, its page for people, if it has one
    problem: str = ""  # why some could not be looked for


def candidates(table: Table) -> list[str]:
    """The URNs that it may have, the likeliest first. Raises ValueError if DataHub could hold none."""
    likeliest, *others = [table.catalog_id] if table.catalog_id else urns.spellings(table)
    urns.check_dataset(likeliest)
    return [likeliest, *filter(urns.is_valid_dataset, others)]


def locate(find: Callable[[Sequence[str]], Found], tables: Sequence[Table]) -> list[Location | Unmatched]:
    tried: list[list[str] | Unmatched] = []
    for table in tables:
        try:
            tried.append(candidates(table))
        except ValueError as error:
            tried.append(Unmatched(str(error)))
    pages, problem = find([urn for each in tried if isinstance(each, list) for urn in each])

    def choose(options: list[str]) -> Location:
        if found := next((urn for urn in options if urn in pages), None):
            return Location(found, pages[found])
        verdict = f"DataHub could not be searched ({problem})" if problem else "DataHub has no such dataset"
        note = f"{verdict}. Tried {'; '.join(options)}. The badge was sent to the first, and moves once it is found."
        return Location(options[0], confirmed=False, note=note, could_be=tuple(options) if problem else ())

    return [choose(each) if isinstance(each, list) else each for each in tried]


def find_in_gms(gms: Gms, wanted: Sequence[str]) -> Found:
    pages: dict[str, str] = {}
    problem = ""
    for some in chunked(wanted, URNS_AT_A_TIME):
        answer = gms.graphql(EXISTING, urns=some)
        if answer.errors:
            problem = answer.problem
            continue
        pages |= {each["urn"]: gms.page_of(each["urn"]) for each in answer.data["entities"] if is_live(each)}
    return Found(pages, problem)


def is_live(entity: dict | None) -> bool:
    """DataHub answers for any well-formed URN, and `exists` stays true after a soft delete."""
    return bool(entity and entity.get("exists") and not (entity.get("status") or {}).get("removed"))
