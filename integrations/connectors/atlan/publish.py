"""Writes a standing as a table's quality status and score, and into the hub's custom-metadata set."""

import time
from collections.abc import Sequence
from typing import Any

from integrations.connectors.atlan.client import error_code, json_object
from integrations.connectors.atlan.custom_metadata import DETAILS, CustomMetadata, MetadataSet
from integrations.connectors.atlan.locator import WRITE_ATTRIBUTES, AtlanLocator, no_such_guid, unreadable
from integrations.connectors.atlan.quality import RESULT, SCORE, clearable_attributes, quality_for
from integrations.connectors.atlan.search import TABLE_TYPES, Entity, Search
from integrations.connectors.base import (
    Done,
    Forbidden,
    Location,
    NeedsPerson,
    Outcome,
    Refused,
    Table,
    Unmatched,
    Update,
)
from integrations.http.reply import Reply

# Only this pair merges. By default custom metadata is ignored, and with both set other sets are erased.
MERGE = {"replaceBusinessAttributes": "true", "overwriteBusinessAttributes": "false"}
ASSET_GONE = ("ATLAS-404-00-005", "ATLAS-404-00-009", "ATLAS-404-00-00A")
INVALID_PAYLOAD = "ATLAS-404-00-007"
BATCH_SIZE, SLOW_BATCH_SIZE = 50, 20
SLOW_SEC, STAYS_SLOW_SEC = 5, 600


class AtlanPublisher:
    """Writes and clears statuses in bulk."""

    def __init__(self, search: Search, locator: AtlanLocator, custom_metadata: CustomMetadata) -> None:
        self.client, self.search = search.client, search
        self.locator, self.custom_metadata = locator, custom_metadata

    def batch_size(self) -> int:
        """Return how many tables to write at once. Atlan advises fewer after a slow reply."""
        return SLOW_BATCH_SIZE if time.time() < self.client.context.memory.get("slow_until", 0) else BATCH_SIZE

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        with self.client.rate_limiter.pace("publishing"):
            return [self._unless_scrubbed(each) for each in self.locator.locate(tables)]

    def confirm(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        """Keep each link whose GUID exists, even on a scrubbed table. No other table anywhere has that GUID."""
        with self.client.rate_limiter.pace("publishing"):
            found = self.search.by_guid(TABLE_TYPES, (table.catalog_id for table in tables), ["qualifiedName"])
        guids = (table.catalog_id for table in tables)
        return [Location(guid, self.client.asset_url(guid)) if guid in found else no_such_guid(guid) for guid in guids]

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        with self.client.rate_limiter.pace("publishing"):
            # Only clearing needs the sets' values, which show who wrote a table's status.
            clears = not all(update.standing for update in updates)
            own, hub_sets = self.custom_metadata.own_and_hub_sets() if clears else (None, [])
            tables = self._read(updates, own, hub_sets)
            present = [update for update in updates if update.table.catalog_id in tables]
            changing = [
                each for each in present if not _would_clear_others_values(each, tables[each.table.catalog_id], own)
            ]
            vanished = bool(changing) and not self._write(changing, tables, hub_sets)
        return [
            Done() if update in present and not vanished else no_such_guid(update.table.catalog_id, gone=True)
            for update in updates
        ]

    def _unless_scrubbed(self, found: Location | Unmatched) -> Location | Unmatched:
        if isinstance(found, Location) and (table := self.locator.located[found.id]).is_scrubbed:
            return Unmatched(unreadable(table))
        return found

    def _read(
        self, updates: Sequence[Update], own: MetadataSet | None, hub_sets: list[MetadataSet]
    ) -> dict[str, Entity]:
        """Return the updates' tables as they are now, by GUID. Raise Forbidden if one is scrubbed.

        A write must repeat a table's names, so old ones would undo a rename. It would also land on an archived table.
        On a scrubbed table it could hide a failure of Atlan's own rules.
        """
        located = self.locator.located
        clearing = {update.table.catalog_id for update in updates if not update.standing}
        of_sets = {name for each in (*hub_sets, own) if each for name in each.attributes}
        attributes = [*WRITE_ATTRIBUTES, RESULT, SCORE, *sorted(of_sets)]
        guids = {update.table.catalog_id for update in updates}
        tables = {guid: located.pop(guid) for guid in guids - clearing if guid in located}
        tables |= self.search.by_guid(TABLE_TYPES, sorted(guids - tables.keys()), attributes)
        if scrubbed := next((each for each in tables.values() if each.is_scrubbed), None):
            raise Forbidden(unreadable(scrubbed))
        return tables

    def _write(self, updates: list[Update], tables: dict[str, Entity], hub_sets: list[MetadataSet]) -> bool:
        """Write the updates. Return False if there was only one, and its table has vanished since it was read."""
        reply = self._send(updates, tables, hub_sets)
        if error_code(reply) == INVALID_PAYLOAD:  # The set may have been deleted.
            self.custom_metadata.forget()
            reply = self._send(updates, tables, hub_sets)
        code = error_code(reply)
        if code in ASSET_GONE and len(updates) == 1:
            return False
        if code in (*ASSET_GONE, INVALID_PAYLOAD):
            raise Refused(f"{reply.peer} refused it ({code}: {reply.detail}).")
        if created := (json_object(reply, "guidAssignments", "mutatedEntities").get("mutatedEntities") or {}).get(
            "CREATE"
        ):
            guids = ", ".join(each["guid"] for each in created)
            raise NeedsPerson(f"Atlan created assets where it was asked to update them. Remove these: {guids}.")
        return True

    def _send(self, updates: list[Update], tables: dict[str, Entity], hub_sets: list[MetadataSet]) -> Reply:
        metadata = self.custom_metadata.ready_for({tables[update.table.catalog_id].connection for update in updates})
        entities = [_entity_for(update, tables[update.table.catalog_id], metadata, hub_sets) for update in updates]
        began = time.monotonic()
        try:
            return self.client.request("POST", "/api/meta/entity/bulk", params=MERGE, json={"entities": entities})
        finally:
            if time.monotonic() - began > SLOW_SEC:
                self.client.context.memory.set("slow_until", time.time() + STAYS_SLOW_SEC)


def _would_clear_others_values(update: Update, table: Entity, own: MetadataSet | None) -> bool:
    """Say whether the update would clear values that another organization, which shares the set, wrote last."""
    link = own.read(table, DETAILS) if own and not update.standing else None
    return bool(link) and not update.table.is_ours(str(link))


def _entity_for(update: Update, table: Entity, metadata: MetadataSet, hub_sets: list[MetadataSet]) -> dict[str, Any]:
    """Return a table's entity for the bulk write.

    With its real GUID it cannot create a table, and without a `status` it cannot restore an archived one.
    """
    if standing := update.standing:
        quality = quality_for(standing, table)
    else:
        quality = dict.fromkeys(clearable_attributes(update.table, table, metadata, hub_sets))
    return {
        "typeName": table.header["typeName"],
        "guid": table.guid,
        "attributes": {"qualifiedName": table["qualifiedName"], "name": table["name"], **quality},
        "businessAttributes": metadata.values(standing),
    }
