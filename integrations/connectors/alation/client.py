"""Calls Alation's REST API: it signs requests, follows pages, and packs many filter values into few queries."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from integrations.connectors.alation.settings import AlationSettings
from integrations.connectors.alation.sign_in import SignIn
from integrations.connectors.base import Context, NeedsPerson, Refused
from integrations.connectors.base.replies import Trail, extend_trail, unexpected_reply
from integrations.http.reply import Reply, read_json

Row = dict[str, Any]
Filter = tuple[str, object]

SCHEMAS, TABLES, COLUMNS = (f"/integration/v2/{kind}/" for kind in ("schema", "table", "column"))
MAX_PAGE_SIZE = 1000
# With the path and the other filters, this stays within the 4 KB that web servers commonly allow.
MAX_QUERY_LENGTH = 3400
BAD_TOKEN_CODES, NO_OBJECT_CODE = ("401000", "403000"), "404000"


class NoSuchObject(Refused):
    """The API exists, but the data source or object that the request named does not."""


class NoSuchApi(NeedsPerson):
    """This Alation has no such path: the endpoint is wrong, or the feature is turned off."""


class RowPage(NamedTuple):
    rows: list[Row]
    next_query: str | None = None
    trail: Trail | None = None  # Pass it on with the next query, so that pages that go round are noticed.


class Client:
    def __init__(self, context: Context[AlationSettings]) -> None:
        self.context = context
        self.sign_in = SignIn(context)

    def send(self, method: str, target: str, body: object = None) -> Reply:
        url = self.context.endpoint + target
        self.context.journal.debug(f"{method} {target[:200]}")
        return self.sign_in.send(
            lambda token: self.context.http.request(method, url, headers={"TOKEN": token}, json=body)
        )

    def page(self, path: str, query: str, trail: Trail | None = None) -> RowPage:
        reply = raise_for_error(self.send("GET", f"{path}?{query}"))
        if not isinstance(rows := reply.json(), list):
            raise unexpected_reply(reply)
        if not (header := reply.headers.get("X-Next-Page")):
            return RowPage(rows)
        next_page = urlsplit(header)
        if next_page.netloc.lower() not in ("", urlsplit(self.context.endpoint).netloc.lower()):
            raise NeedsPerson(
                f"{reply.peer} put the next page on another host, where the hub will not send its token. "
                "Set the endpoint to the address that Alation knows itself by."
            )
        if not next_page.query:
            raise unexpected_reply(reply)
        return RowPage(rows, next_page.query, extend_trail(trail, rows[:1] or query, f"{path} in {reply.peer}"))

    def pages(self, path: str, **filters: object) -> Iterator[RowPage]:
        return self._pages(path, urlencode(filters | {"limit": MAX_PAGE_SIZE}))

    def rows(self, path: str, **filters: object) -> list[Row]:
        return [row for page in self.pages(path, **filters) for row in page.rows]

    def rows_with(self, path: str, name: str, values: Iterable[object], **filters: object) -> list[Row]:
        """Return the rows whose `name` is any of `values`. With no values it sends no request."""
        return self.rows_for(path, ([(name, value)] for value in values), **filters)

    def rows_for(self, path: str, alternatives: Iterable[Sequence[Filter]], **filters: object) -> list[Row]:
        """Return the rows that fit any of `alternatives`. Other rows may come too, and a row may come twice."""
        queries = pack_queries(alternatives, filters | {"limit": MAX_PAGE_SIZE})
        return [row for query in queries for page in self._pages(path, query) for row in page.rows]

    def table_url(self, table: Row) -> str:
        path = table.get("url") or ""
        return self.context.endpoint + (path if path.startswith("/") else f"/table/{table['id']}/")

    def _pages(self, path: str, first: str) -> Iterator[RowPage]:
        yield (page := self.page(path, first))
        while page.next_query:
            yield (page := self.page(path, page.next_query, page.trail))


def pack_queries(alternatives: Iterable[Sequence[Filter]], common: Mapping[str, object]) -> Iterator[str]:
    """Yield as few queries as hold all the alternatives, keeping the filters of each one together.

    Alation reads a repeated parameter as "or".
    """
    terms: dict[str, None] = {}
    length = 0
    for filters in alternatives:
        new_terms = dict.fromkeys(urlencode([each]) for each in filters)
        if terms and length + sum(len(term) + 1 for term in new_terms if term not in terms) > MAX_QUERY_LENGTH:
            yield "&".join([urlencode(common), *terms])
            terms, length = {}, 0
        length += sum(len(term) + 1 for term in new_terms if term not in terms)
        terms |= new_terms
    if terms:
        yield "&".join([urlencode(common), *terms])


def raise_for_error(reply: Reply) -> Reply:
    """Return a successful reply, or raise the error that Alation's status and error code mean."""
    if reply.ok:
        return reply
    body: Any = {}
    with contextlib.suppress(ValueError, RecursionError):
        body = read_json(reply.body)
    code, errors = (body.get("code"), body.get("errors")) if isinstance(body, dict) else (None, None)
    if reply.status == HTTPStatus.FORBIDDEN and code in BAD_TOKEN_CODES:
        raise NeedsPerson(
            f"{reply.peer} did not accept the token or credentials (HTTP 403: {reply.detail}). An access token lapses "
            "within a day; save a refresh token or an OAuth client. Waiting work is kept, and goes out once they work."
        )
    if reply.status == HTTPStatus.NOT_FOUND and code == NO_OBJECT_CODE:
        raise NoSuchObject(f"{reply.peer} has no such data source or object ({reply.detail}). Check alation_ds_id.")
    if reply.status == HTTPStatus.NOT_FOUND:
        raise NoSuchApi(
            f"{reply.peer} has no such API (HTTP 404). Check the endpoint, and that Data Health is turned on."
        )
    if reply.status == HTTPStatus.BAD_REQUEST and errors:
        raise Refused(f"{reply.peer} refused it (HTTP 400: {reply.detail} {flatten_messages(errors)}).")
    return reply.raise_for_status()


def flatten_messages(errors: object) -> str:
    """Join Alation's messages into one short text. It nests them in lists and objects of no fixed shape."""
    if isinstance(errors, dict):
        return ", ".join(f"{name}: {flatten_messages(value)}" for name, value in errors.items())[:400]
    if isinstance(errors, list):
        return "; ".join(dict.fromkeys(filter(None, map(flatten_messages, errors))))[:400]
    return "" if errors is None else str(errors)[:400]
