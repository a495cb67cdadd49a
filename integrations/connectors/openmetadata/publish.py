"""Makes a table's test cases show an asset's standing.

The publisher reads the cases first, and writes only what differs. OpenMetadata would accept a result for a deleted
case without showing it, and a repeated failure would open an incident that someone has closed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import Done, Forbidden, Outcome, Refused, Rejected, Table, Update
from integrations.connectors.openmetadata import names, rights
from integrations.connectors.openmetadata.badges import WantedCase, cases_of_asset, wanted_cases
from integrations.connectors.openmetadata.cases import MASKED, Case, Cases
from integrations.connectors.openmetadata.client import Entity
from integrations.connectors.openmetadata.locator import no_such_table


class OpenMetadataPublisher:
    """Remembers as `tables` the FQNs on which an asset may have cases, so that it can clear those that it has left."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self.client, self.settings = cases, cases.client, cases.client.context.settings

    def intend(self, update: Update) -> Mapping[str, Any]:
        return {"tables": list(dict.fromkeys([*update.memory.get("tables", ()), update.table.catalog_id]))}

    def publish(self, updates: Sequence[Update]) -> list[Outcome]:
        try:
            return [self._publish(update) for update in updates]
        except Forbidden as error:
            raise Forbidden(f"{error} {rights.remedy()}") from error

    def _publish(self, update: Update) -> Outcome:
        table, fqn = update.table, update.table.catalog_id
        if wanted := wanted_cases(update, self.settings):
            if not names.fits_a_link(fqn):
                return Rejected(f"OpenMetadata can have no test case on {fqn}, since its name has <, > or |.")
            if not (found := self.client.table(fqn, fields="columns")):
                return no_such_table(fqn, gone=True)
            self._show(table, found, wanted)
        staying = [fqn] if wanted else []
        for previous in self.intend(update)["tables"]:
            if previous not in staying:
                self._delete(cases_of_asset(table, self.cases.on_table(previous)))
        return Done(memory={"tables": staying})

    def _show(self, table: Table, found: Entity, wanted: list[WantedCase]) -> None:
        """Write the wanted cases, and only then delete the others, so that a failing table is never without one."""
        fqn, refusals = table.catalog_id, []
        existing = {(case.name, case.link): case for case in cases_of_asset(table, self.cases.on_table(fqn))}
        if any(case.is_masked for case in existing.values()):
            raise Refused(MASKED)
        columns = _linkable_columns(found)
        for each in wanted:
            column = columns.get(each.column) or columns.get(each.column.lower(), "")
            try:
                case = existing.pop((each.name, names.entity_link(fqn, column)), None) or self.cases.create(
                    fqn, column, name=each.name, title=each.title, hub_url=table.hub_url
                )
                if not (case.result and case.result.shows(each.result)):
                    self.cases.add_result(case, each.result)
            except Forbidden:
                raise
            except Refused as refusal:  # One check must not leave the others with their old outcomes.
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        self._delete(list(existing.values()))

    def _delete(self, cases: list[Case]) -> None:
        for case in cases:
            self.cases.delete(case)


def _linkable_columns(table: Entity) -> dict[str, str]:
    """Return the columns that can have a case, as OpenMetadata spells them, by their names and in lower case."""
    spelled = [each["name"] for each in table.get("columns") or () if names.fits_a_link(each["name"])]
    exact = {names.unmarked(name): name for name in spelled}
    return {name.lower(): stored for name, stored in exact.items()} | exact
