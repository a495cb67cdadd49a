"""Tells the gate whether a table exists in Atlan, is deprecated, and passes its checks."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from integrations.connectors.atlan.custom_metadata import DETAILS, LAST_RUN, STATUS, CustomMetadata, MetadataSet
from integrations.connectors.atlan.discover import CERTIFICATE_ATTRIBUTES, deprecation_note, is_deprecated
from integrations.connectors.atlan.locator import RULES_FAILED, AtlanLocator, unreadable
from integrations.connectors.atlan.quality import RESULT, result_for
from integrations.connectors.atlan.search import TABLE_TYPES, Entity, Search
from integrations.connectors.base import Assertion, DatasetFacts, Deprecation, RequiredFacts, Subject, Unanswered
from integrations.connectors.base.checking import check_by_id

RULES_RAN_AT = "assetDQRuleLastRunAt"


class AtlanChecker:
    def __init__(self, search: Search, locator: AtlanLocator, custom_metadata: CustomMetadata) -> None:
        self.client, self.search = search.client, search
        self.locator, self.custom_metadata = locator, custom_metadata

    def check(self, subjects: Sequence[Subject], required: RequiredFacts) -> Sequence[DatasetFacts]:
        return check_by_id(subjects, self.locator.locate, partial(self._facts, required))

    def _facts(self, required: RequiredFacts, guids: Sequence[str]) -> list[DatasetFacts]:
        metadata = self.custom_metadata.existing() if required.assertions else None
        attributes = [
            *CERTIFICATE_ATTRIBUTES,
            RESULT,
            RULES_FAILED,
            RULES_RAN_AT,
            *(metadata.attributes if metadata else ()),
        ]
        tables = self.search.by_guid(TABLE_TYPES, guids, attributes).values()
        return [self._facts_of(table, metadata) for table in tables]

    def _facts_of(self, table: Entity, metadata: MetadataSet | None) -> DatasetFacts:
        unknown = Unanswered(unreadable(table)) if table.is_scrubbed else None
        return DatasetFacts(
            id=table.guid,
            exists=True,
            url=self.client.asset_url(table.guid),
            deprecation=unknown or Deprecation(is_deprecated(table), deprecation_note(table)),
            changes=Unanswered("Atlan cannot answer when a table's data last changed."),
            assertions=unknown or _assertions(table, metadata),
        )


def _assertions(table: Entity, metadata: MetadataSet | None) -> tuple[Assertion, ...]:
    """Return the status in the hub's set, and whatever else Atlan's quality status stands for.

    Both count, since Atlan's own rules may have written over the quality status that the hub set.
    """
    status = metadata.read(table, STATUS) if metadata else None
    ours, shown, ran_at = status and result_for(status), table[RESULT], table[RULES_RAN_AT]
    assertions = []
    if metadata and ours:
        assertions.append(
            Assertion(
                f"{metadata.display_name}'s status in Atlan",
                "passed" if ours == "PASS" else "failed",
                _datetime_of(metadata.read(table, LAST_RUN)),
                is_ours=True,
                hub_url=metadata.read(table, DETAILS) or "",
            )
        )
    if table[RULES_FAILED]:
        assertions.append(Assertion("Atlan's own rules", "failed", _datetime_of(ran_at)))
    elif shown and (shown != ours or ran_at):
        assertions.append(
            Assertion("Atlan's quality status", "passed" if shown == "PASS" else "failed", _datetime_of(ran_at))
        )
    return tuple(assertions)


def _datetime_of(milliseconds: object) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds and isinstance(milliseconds, int) else None
