"""Checks that a successful reply is really the catalog's answer, and that a listing's pages lead to an end.

A sign-in proxy can answer with HTTP 200 too. A ServerFault is retried as an outage is. NeedsPerson ends the run and
holds the queue, for a catalog whose runs would otherwise wait for ever. Neither fails a delivery.
"""

from hashlib import blake2b
from typing import Any

import orjson

from integrations.http.errors import NeedsPerson, ServerFault
from integrations.http.reply import Reply

# A trail is JSON, so that a cursor can carry it: the number of pages read, and the digest of one of them.
Trail = list[Any]


def foreign_reply(reply: Reply, whose: str, missing_key: str) -> ServerFault:
    """Return the error for a success that is not the vendor's. `whose` is its name, as in "Atlan's"."""
    return ServerFault(
        f"{reply.peer} sent a reply that is not {whose} ({reply.detail or f'it has no {missing_key}'}). "
        "Check the endpoint, and whether a sign-in proxy is in the way."
    )


def object_with_any(reply: Reply, whose: str, *keys: str, shape: Any = Any) -> dict[str, Any]:
    """Return the JSON object of a success, which the vendor marks with at least one of these keys."""
    body = reply.raise_for_status().json(shape)
    if not isinstance(body, dict) or body.keys().isdisjoint(keys):
        raise foreign_reply(reply, whose, keys[0])
    return body


def unexpected_reply(reply: Reply) -> NeedsPerson:
    """Return the error for a successful reply that does not have the form which the catalog's API gives."""
    detail = f": {reply.detail}" if reply.detail else ""
    return NeedsPerson(
        f"{reply.peer} sent a reply that is not from its API (HTTP {reply.status}{detail}). Check the endpoint, and "
        "that no sign-in proxy answers in its place. Waiting work is kept, and goes out once that is mended."
    )


def object_with(reply: Reply, *keys: str) -> dict[str, Any]:
    """Return the reply's JSON object if it has all these keys."""
    body = reply.json()
    if not (isinstance(body, dict) and body.keys() >= set(keys)):
        raise unexpected_reply(reply)
    return body


def extend_trail(trail: Trail | None, page: object, listing: str) -> Trail:
    """Return the trail after one more page, or raise if the listing has come back to a page that it gave before.

    `page` is any JSON that identifies the page. The trail remembers only page 1, then 2, 4, 8 and so on (Brent's
    method), which finds a circle of any length within three rounds and never grows.
    """
    count, remembered = trail or (0, "")
    digest = blake2b(orjson.dumps(page), digest_size=12).hexdigest()
    if digest == remembered:
        raise NeedsPerson(
            f"The pages of {listing} go round in a circle. Check that no proxy or cache in front of it drops or "
            "rewrites a request's query."
        )
    count += 1
    return [count, digest if count.bit_count() == 1 else remembered]
