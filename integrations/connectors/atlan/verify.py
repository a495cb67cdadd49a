"""Reads tables' quality status, score and custom metadata back from Atlan."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django.utils.functional import cached_property

from integrations.connectors.atlan.client import AtlanClient
from integrations.connectors.atlan.custom_metadata import (
    DETAILS,
    LAST_RUN,
    PASS_RATE,
    STATUS,
    TYPES,
    CustomMetadata,
    MetadataSet,
    values_for,
)
from integrations.connectors.atlan.locator import RULES_FAILED, unreadable
from integrations.connectors.atlan.quality import (
    RESULT,
    SCORE,
    accounted_for,
    clearable_attributes,
    is_scored_down,
    quality_for,
)
from integrations.connectors.atlan.search import TABLE_TYPES, Entity, Search
from integrations.connectors.base import Reading, Standing, Table, Taken, Unreadable, Update
from integrations.connectors.base.readings import (
    Answer,
    hub_page,
    links_to_another_organization,
    links_to_asset,
    parts,
    percentage,
)


class AtlanVerifier:
    """Reads a hundred tables with each search, and the sets' definitions once in a turn."""

    def __init__(self, client: AtlanClient, custom_metadata: CustomMetadata) -> None:
        self.client, self.custom_metadata = client, custom_metadata
        self.search = Search(client, with_tags_and_terms=False)

    @cached_property
    def _sets(self) -> tuple[MetadataSet | None, list[MetadataSet]]:
        return self.custom_metadata.own_and_hub_sets()

    def read_badges(self, updates: Sequence[Update]) -> list[Answer]:
        with self.client.rate_limiter.pace("verifying"):
            own, hub_sets = self._sets
            of_sets = {name for each in (*hub_sets, own) if each for name in each.attributes}
            attributes = ["qualifiedName", RESULT, SCORE, RULES_FAILED, *sorted(of_sets)]
            tables = self.search.by_guid(TABLE_TYPES, (update.table.catalog_id for update in updates), attributes)
        return [self._read(update, tables.get(update.table.catalog_id)) for update in updates]

    def _read(self, update: Update, table: Entity | None) -> Answer:
        if table is None:  # It is archived or deleted. The repair looks for a successor.
            return Reading(wanted=_wanted(update.standing, Entity({})) if update.standing else {}, shown={})
        if not table["qualifiedName"]:
            return Unreadable(f"Atlan sent the table {table.guid} without its attributes.")
        if table.is_scrubbed:
            return Unreadable(unreadable(table))
        own, hub_sets = self._sets
        in_set = {label: own.read(table, label) for label in TYPES} if own else {}

        if not update.standing:
            if not (own and links_to_asset(in_set[DETAILS], update.table)):
                return Reading(wanted={}, shown={})
            quality = {name: table[name] for name in clearable_attributes(update.table, table, own, hub_sets)}
            return Reading(wanted={}, shown=_parts(quality | in_set))

        if links_to_another_organization(in_set.get(DETAILS), update.table):
            return Taken("Another organization has written to the same custom-metadata set. Give each its own.")
        wanted, shown = _wanted(update.standing, table), _parts({RESULT: table[RESULT], SCORE: table[SCORE]} | in_set)
        return (shown != wanted and self._taken(update.table, table, wanted)) or Reading(wanted=wanted, shown=shown)

    def _taken(self, ours: Table, table: Entity, wanted: Mapping[str, str]) -> Taken | None:
        """Return who has displaced the status and score, if that shows. Either alone may just have been edited."""
        if _parts({RESULT: table[RESULT], SCORE: table[SCORE]}).items() <= wanted.items():
            return None
        own, hub_sets = self._sets
        if own and SCORE in accounted_for(table, own):
            return None  # The hub wrote this score, though perhaps before a backup was restored.
        for each in hub_sets:
            explained = accounted_for(table, each) | ({RESULT} if table[RULES_FAILED] else set())
            if explained == {RESULT, SCORE} and links_to_another_organization(each.read(table, DETAILS), ours):
                return Taken(f"The status and score are those of another organization's set, {each.display_name!r}.")
        if table[RESULT] == "FAIL" and is_scored_down(table) and wanted["quality status"] == "PASS":
            return Taken("Something else has written FAIL with a score of its own, which the hub does not paint over.")
        return None


def _wanted(standing: Standing, table: Entity) -> dict[str, str]:
    return _parts(quality_for(standing, table) | values_for(standing))


def _parts(values: Mapping[str, Any]) -> dict[str, str]:
    return parts(
        {
            "quality status": values.get(RESULT),
            "score": percentage(values.get(SCORE)),
            STATUS: values.get(STATUS),
            PASS_RATE: percentage(values.get(PASS_RATE)),
            LAST_RUN: _time(values.get(LAST_RUN)),
            DETAILS: hub_page(values.get(DETAILS)),
        }
    )


def _time(value: Any) -> object:
    """Spell a time alike whether its attribute holds milliseconds or text. What is no time stays as it is."""
    with suppress(TypeError, ValueError, OverflowError, OSError):
        milliseconds = round(datetime.fromisoformat(value).timestamp() * 1000) if isinstance(value, str) else value
        return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return value
