"""Tells the gate whether a table exists in OpenMetadata, is deprecated, has changed, and passes its test cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from integrations.connectors.base import (
    Assertion,
    CatalogError,
    DataChange,
    DatasetFacts,
    Deprecation,
    NeedsPerson,
    RequiredFacts,
    Subject,
    Unanswered,
)
from integrations.connectors.base.checking import check_by_id
from integrations.connectors.openmetadata import labels
from integrations.connectors.openmetadata.cases import MASKED, PREFIX, Case, Cases, Result
from integrations.connectors.openmetadata.client import Entity, datetime_of, read_each
from integrations.connectors.openmetadata.locator import OpenMetadataLocator

STATUSES: dict[str, Literal["passed", "failed"]] = {"Success": "passed", "Failed": "failed"}


class OpenMetadataChecker:
    def __init__(self, cases: Cases, locator: OpenMetadataLocator) -> None:
        self.cases, self.client, self.locator = cases, cases.client, locator

    def check(self, subjects: Sequence[Subject], required: RequiredFacts) -> list[DatasetFacts]:
        return check_by_id(subjects, self.locator.locate, partial(read_each, partial(self._facts, required)))

    def _facts(self, required: RequiredFacts, fqn: str) -> DatasetFacts:
        """Return a table's facts as far as they can be read. An error leaves the other tables' answers standing."""
        facts = None
        try:
            if not (table := self.client.table(fqn, fields="tags,lifeCycle")):
                return DatasetFacts(id=fqn, exists=False)
            facts = DatasetFacts(
                id=fqn,
                exists=True,
                url=self.client.table_url(fqn),
                deprecation=Deprecation(labels.is_deprecated(table, self.client.context.settings.deprecated_tag)),
                changes=_changes(table),
            )
            if not required.assertions:
                return facts
            cases = self.cases.on_table(table["fullyQualifiedName"])
        except NeedsPerson:
            raise
        except CatalogError as error:
            silence = Unanswered(str(error))
            return replace(facts, assertions=silence) if facts else DatasetFacts(id=fqn, exists=silence)
        return replace(
            facts,
            assertions=tuple(
                _assertion(case, case.result) for case in cases if case.result and case.result.status != "Queued"
            ),
            assertions_unread=MASKED if any(case.is_masked for case in cases) else "",
        )


def _assertion(case: Case, result: Result) -> Assertion:
    is_ours = case.name.startswith(PREFIX)
    return Assertion(
        case.title,
        STATUSES.get(result.status, "errored"),
        datetime_of(result.at),
        is_ours=is_ours,
        hub_url=case.hub_url if is_ours else "",
    )


def _changes(table: Entity) -> tuple[DataChange, ...]:
    """Return when the rows last changed. The table's `updatedAt` is only when its record in the catalog did."""
    updated = (table.get("lifeCycle") or {}).get("updated")
    at = updated and datetime_of(updated["timestamp"])
    return (DataChange(at, "its life cycle in OpenMetadata"),) if at else ()
