"""The change feed polls DataHub's Events API. An event only says what to read again; its contents are not used."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from integrations.connectors.base import Changes, NeedsPerson, ServerFault
from integrations.connectors.datahub import fields
from integrations.connectors.datahub.answers import DBT, Json
from integrations.connectors.datahub.aspects import millis
from integrations.connectors.datahub.client import DataHubClient
from integrations.http.client import ReplyTooLarge
from integrations.http.reply import read_json

TOPIC = "MetadataChangeLog_Versioned_v1"
LIMIT = 1000
# A poll returns when it is full or this time has passed, not at the first event. The time also covers DataHub's own
# preparation, so a wait of 0 always gets HTTP 429, and a poll can come back empty while events are waiting.
WAIT_SECONDS = 1
POLL_TIMEOUT_SECONDS = 10
CLOCK_SKEW_MILLIS = 5000
DAY_MILLIS = 86_400_000
MAX_LOOKBACK_DAYS = 7
TRIES_AT_GAP = 5

LABELS = {"globalTags", "glossaryTerms"}
DATASET_ASPECTS = LABELS | {
    "datasetKey", "status", "datasetProperties", "editableDatasetProperties", "ownership", "domains", "siblings",
    "deprecation", "datasetDeprecation", "structuredProperties", "schemaMetadata", "editableSchemaMetadata",
    "upstreamLineage",
}  # fmt: skip
COLUMN_ASPECTS = LABELS | {"schemaFieldKey"}
GLOSSARY_ASPECTS = {"glossaryTermInfo", "glossaryNodeInfo", "glossaryNodeKey"}
MENTIONED_ASPECTS = {
    "tagProperties", "domainProperties", "propertyDefinition", "structuredPropertyKey",
    "corpUserInfo", "corpUserEditableInfo", "corpGroupInfo", "corpGroupEditableInfo",
}  # fmt: skip
# Deleting or restoring one of these changes what its datasets show, with no event on them.
DELETIONS = {("glossaryTerm", "status"), ("glossaryTerm", "glossaryTermKey"), ("structuredProperty", "status")}
UNAVAILABLE = {
    HTTPStatus.FORBIDDEN: "The token lacks the privilege Get Metadata Change Log Events (HTTP 403). Grant it",
    HTTPStatus.NOT_FOUND: "This DataHub has no Events API (HTTP 404). Use 1.3 or later, with EVENTS_API_ENABLED",
}


@dataclass
class Position:
    """The position says how far the change log has been read.

    A first offset can only mean "from now". The time just before it, the gap, is read with a second offset.
    """

    offset: str
    read_until: int  # The live offset has missed nothing before this time.
    gap_from: int | None = None
    gap_until: int = 0
    gap_offset: str | None = None
    gap_failures: int = 0
    was_empty: bool = False  # The last live poll returned nothing.

    def advance(self, live: "Batch", now: int) -> None:
        """Move past a live batch. An empty one shows that nothing is waiting only if the one before was empty too."""
        if not live.full and (self.was_empty or not live.empty):
            self.read_until = now
        self.offset, self.was_empty = live.offset, live.empty

    def close_gap(self) -> None:
        self.gap_from, self.gap_offset, self.gap_failures = None, None, 0


@dataclass(frozen=True)
class Batch:
    events: list[Json]
    offset: str
    full: bool
    empty: bool


def read_changes(client: DataHubClient, stored: Any, since: datetime) -> Changes:
    now = millis(datetime.now(UTC))
    at, live = _resume(client, Position(**stored)) if stored else _start(client, millis(since))
    at.advance(live, now)
    changes = Changes()
    try:
        missed, more_missed = _read_gap(client, at, now)
    except ServerFault as error:  # One old event that DataHub cannot serve must not hold up the new ones.
        missed, more_missed = [], False
        at.gap_failures += 1
        if at.gap_failures >= TRIES_AT_GAP:
            at.close_gap()
            changes.left_out = str(error)
    changes.position, changes.more = asdict(at), live.full or more_missed
    for event in live.events + missed:
        _note(event, changes)
    return changes


def _start(client: DataHubClient, since: int) -> tuple[Position, Batch]:
    """Poll from now on, and leave the time back to `since` as a gap to be read."""
    live = _poll(client)
    return Position(live.offset, since, gap_from=since, gap_until=millis(datetime.now(UTC))), live


def _resume(client: DataHubClient, at: Position) -> tuple[Position, Batch]:
    """Poll from the stored offset, or start anew if that fails twice, since a lost offset gets HTTP 500."""
    for _ in range(2):
        with suppress(ServerFault):
            return at, _poll(client, offsetId=at.offset)
    return _start(client, at.gap_from or at.read_until)


def _read_gap(client: DataHubClient, at: Position, now: int) -> tuple[list[Json], bool]:
    """Read the next events of the gap and move `at` past them. Also return whether more are waiting.

    DataHub looks back by whole days, so events from before the gap are passed over.
    """
    if at.gap_from is None:
        return [], False
    earliest = at.gap_from - CLOCK_SKEW_MILLIS
    days = min(math.ceil((now - earliest) / DAY_MILLIS), MAX_LOOKBACK_DAYS)
    start: Json = {"offsetId": at.gap_offset} if at.gap_offset else {"lookbackWindowDays": max(days, 1)}
    batch = _poll(client, **start)
    if batch.empty:  # Only a second empty answer shows that nothing is waiting.
        batch = _poll(client, **start)
    times = [(_unwrapped(event.get("created")) or {}).get("time") or at.gap_until for event in batch.events]
    at.gap_offset, at.gap_failures = batch.offset, 0
    if all(time > at.gap_until + CLOCK_SKEW_MILLIS for time in times):
        at.close_gap()
    return [event for event, time in zip(batch.events, times, strict=True) if time >= earliest], batch.full


def _poll(client: DataHubClient, limit: int = LIMIT, **start: Any) -> Batch:
    query = {"topic": TOPIC, "limit": limit, "pollTimeoutSeconds": WAIT_SECONDS, **start}
    timeout = WAIT_SECONDS + min(client.context.settings.timeout_sec, POLL_TIMEOUT_SECONDS)
    try:
        reply = client.request("GET", "/openapi/v1/events/poll", params=query, timeout=timeout)
    except ReplyTooLarge:  # Each event carries its whole aspect twice.
        if limit == 1:
            raise
        return _poll(client, limit // 10 or 1, **start)
    if advice := UNAVAILABLE.get(reply.status):  # type: ignore[call-overload]
        raise NeedsPerson(f"{advice}, or turn follow_changes off.")
    if reply.status == HTTPStatus.INTERNAL_SERVER_ERROR and not start:
        detail = f": {reply.detail}" if reply.detail else ""
        raise ServerFault(f"The Events API failed (HTTP 500{detail}). It serves changes from DataHub 1.3 on.")
    body = client.json_of(reply, "offsetId")
    events = body.get("events") or []
    decoded = [event for each in events if (event := _decoded(each))]
    return Batch(decoded, body["offsetId"], full=len(events) >= limit, empty=not events)


def _decoded(envelope: Json) -> Json | None:
    """Return the event, or None if it makes no sense, so that it cannot stop all that come after it."""
    try:
        event = read_json(envelope["value"].encode(errors="replace"))
    except (ValueError, LookupError, AttributeError, RecursionError):
        return None
    return event if isinstance(event, dict) else None


def _note(event: Json, changes: Changes) -> None:
    """Add to `changes` whatever this event requires to be read again."""
    urn, aspect, kind = _unwrapped(event.get("entityUrn")), _unwrapped(event.get("aspectName")), event.get("entityType")
    if not isinstance(urn, str):
        return
    if kind == "dataset" and aspect in DATASET_ASPECTS:
        changes.datasets.add(urn)
        if urn.startswith(DBT):
            changes.mentioned.add(urn)
    elif kind == "schemaField" and aspect in COLUMN_ASPECTS and (dataset := fields.dataset_of(urn)):
        changes.datasets.add(dataset)
    elif aspect in GLOSSARY_ASPECTS:
        changes.glossary.add(urn)
    elif aspect in MENTIONED_ASPECTS or (str(kind), aspect) in DELETIONS:
        changes.mentioned.add(urn)


def _unwrapped(optional: Any) -> Any:
    """Return an optional value, which Avro's JSON puts under the name of its type."""
    return next(iter(optional.values())) if isinstance(optional, dict) and len(optional) == 1 else optional
