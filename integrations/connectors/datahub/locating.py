"""Finding the dataset that a table is. A badge on a URN that DataHub does not have is stored, and shown nowhere."""

from collections.abc import Sequence

from integrations.connectors.base import Location, Table, Unmatched
from integrations.connectors.datahub import urns
from integrations.connectors.datahub.gms import Gms

URNS_AT_A_TIME = 200
EXISTING = """query Existing($urns: [String!]!) {
  entities(urns: $urns) { urn ... on Dataset { exists status { removed } } } }"""


def candidates(table: Table) -> list[str]:
    """The URNs that it may have, the likeliest first. Raises ValueError if DataHub could hold none."""
    likeliest, *others = [table.catalog_id] if table.catalog_id else urns.spellings(table)
    urns.check_dataset(likeliest)
    return [likeliest, *filter(urns.is_valid_dataset, others)]


def locate(gms: Gms, tables: Sequence[Table]) -> list[Location | Unmatched]:
    tried: list[list[str] | Unmatched] = []
    for table in tables:
        try:
            tried.append(candidates(table))
        except ValueError as error:
            tried.append(Unmatched(str(error)))
    existing, problem = _existing(gms, [urn for each in tried if isinstance(each, list) for urn in each])

    def choose(options: list[str]) -> Location:
        if found := next((urn for urn in options if urn in existing), None):
            return Location(found, gms.page_of(found))
        verdict = f"DataHub could not be searched ({problem})" if problem else "DataHub has no such dataset"
        note = f"{verdict}. Tried {'; '.join(options)}. The badge was sent to the first, and moves once it is found."
        return Location(options[0], confirmed=False, note=note)

    return [choose(each) if isinstance(each, list) else each for each in tried]


def _existing(gms: Gms, wanted: list[str]) -> tuple[set[str], str]:
    existing, problem = set(), ""
    for start in range(0, len(wanted), URNS_AT_A_TIME):
        answer = gms.graphql(EXISTING, urns=wanted[start : start + URNS_AT_A_TIME])
        if answer.errors:
            problem = answer.problem
            continue
        existing |= {each["urn"] for each in answer.data["entities"] if is_live(each)}
    return existing, problem


def is_live(entity: dict | None) -> bool:
    """DataHub answers for any well-formed URN, and `exists` stays true after a soft delete."""
    return bool(entity and entity.get("exists") and not (entity.get("status") or {}).get("removed"))
