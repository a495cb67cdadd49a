"""Sends the bot's requests to OpenMetadata, and reads its entities, listings and errors."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

from django.utils.functional import cached_property

from integrations.connectors.base import Context, NeedsPerson
from integrations.connectors.base.replies import extend_trail, object_with_any, unexpected_reply
from integrations.connectors.openmetadata.settings import OpenMetadataSettings
from integrations.http.reply import Reply

OLDEST_RELEASE = (1, 8)  # Before it, test cases and their results had other requests.
LISTING_SIZE = 1000
REQUESTS_AT_ONCE = 4
# OpenMetadata words a missing entity in this way. A wrong path or a proxy gives another 404, which proves nothing.
NO_SUCH_ENTITY = re.compile(r"\w+ instance for |Entity not found")

Entity = dict[str, Any]
T = TypeVar("T")
R = TypeVar("R")


class OpenMetadataClient:
    def __init__(self, context: Context[OpenMetadataSettings]) -> None:
        self.context = context

    def request(self, method: str, path: str, **body: Any) -> Reply:
        headers = {"Authorization": f"Bearer {self.context.secrets.auth_token}"}
        return self.context.http.request(method, f"{self.context.endpoint}/api/v1{path}", headers=headers, **body)

    def find(self, path: str, **params: str) -> Entity | None:
        """Return the entity at this path, or None if it is missing or deleted."""
        reply = self.request("GET", path, params=params)
        return None if is_missing(reply) else json_object(reply, "id")

    def table(self, fqn: str, fields: str) -> Entity | None:
        return self.find(f"/tables/name/{in_path(fqn)}", fields=fields)

    def page(self, path: str, **params: Any) -> tuple[list[Entity], dict[str, Any]]:
        """Return one page of a listing and its `paging`, which has the cursor `after` unless the page is the last."""
        body = json_object(reply := self.request("GET", path, params=params), "paging")
        if not isinstance(body.get("data"), list):
            raise unexpected_reply(reply)
        return body["data"], body["paging"]

    def listing(self, path: str, **params: str) -> Iterator[Entity]:
        after = trail = None
        while True:
            entities, paging = self.page(path, limit=LISTING_SIZE, after=after, **params)
            yield from entities
            if not (after := paging.get("after")):
                return
            trail = extend_trail(trail, after, f"OpenMetadata's {path}")

    @cached_property
    def version(self) -> str:
        return str(json_object(self.request("GET", "/system/version"), "version")["version"])

    def supported_release(self) -> tuple[int, ...]:
        """Return the server's major and minor version. Raise NeedsPerson if it is too old."""
        release = tuple(map(int, re.findall(r"\d+", self.version)[:2]))
        if release and release < OLDEST_RELEASE:
            raise NeedsPerson(f"This is OpenMetadata {self.version}, and the hub needs 1.8 or later. Upgrade it.")
        return release

    def table_url(self, fqn: str) -> str:
        return f"{self.context.endpoint}/table/{in_path(fqn)}"


def read_each(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Read several items at once, and return the answers in order. OpenMetadata has no request that reads a batch."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(read, items))


def json_object(reply: Reply, key: str) -> dict[str, Any]:
    """Return the body of a success, which OpenMetadata marks with this key."""
    return object_with_any(reply, "OpenMetadata's", key)


def is_missing(reply: Reply) -> bool:
    return reply.status == HTTPStatus.NOT_FOUND and bool(NO_SUCH_ENTITY.match(reply.detail))


def in_path(fqn: str) -> str:
    return quote(fqn, safe="")


def datetime_of(milliseconds: int) -> datetime | None:
    """Return a timestamp as a time, or None if no calendar has it, as when a tool sent microseconds."""
    try:
        return datetime.fromtimestamp(milliseconds / 1000, UTC)
    except (ValueError, OverflowError, OSError):
        return None
