"""Alation's REST API: signed requests, pages, and filters with many values."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

from integrations.connectors.alation.settings import AlationSettings
from integrations.connectors.alation.sign_in import SignIn
from integrations.connectors.base import Context, NeedsPerson, Refused, ServerFault
from integrations.http.reply import Reply, read_json

Row = dict[str, Any]
Filter = tuple[str, object]

SCHEMAS, TABLES, COLUMNS = (f"/integration/v2/{kind}/" for kind in ("schema", "table", "column"))
HEALTH = "/integration/v1/data_quality/"
LARGEST_PAGE = 1000
LONGEST_QUERY = 3400  # with the path and the other filters, within the 4 KB that web servers commonly allow
BAD_TOKEN_CODES, NO_OBJECT_CODE = ("401000", "403000"), "404000"


class NoSuchObject(Refused):
    """The API is there, but not the data source or object that was named."""


class NoSuchApi(NeedsPerson):
    pass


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

    def page(self, path: str, query: str) -> tuple[list[Row], str | None]:
        """Its rows, and the query for the next page if there is one."""
        reply = checked(self.send("GET", f"{path}?{query}"))
        if not isinstance(rows := reply.json(), list):
            raise ServerFault(f"{reply.peer} answered {path} with something other than a list.")
        if not (header := reply.headers.get("X-Next-Page")):
            return rows, None
        following = urlsplit(header)
        if following.netloc.lower() not in ("", urlsplit(self.context.endpoint).netloc.lower()):
            raise NeedsPerson(
                f"{reply.peer} put the next page on another host, where the hub will not send its token. "
                "Set the endpoint to the address that Alation knows itself by."
            )
        if following.query in ("", query):
            raise ServerFault(f"{reply.peer} named a next page of {path} that leads nowhere.")
        return rows, following.query

    def rows(self, path: str, **filters: object) -> list[Row]:
        return self._all_pages(path, urlencode(filters | {"limit": LARGEST_PAGE}))

    def rows_with(self, path: str, name: str, values: Iterable[object], **filters: object) -> list[Row]:
        """Those whose `name` is any of `values`. With no values it asks nothing."""
        return self.rows_for(path, ([(name, value)] for value in values), **filters)

    def rows_for(self, path: str, wanted: Iterable[Sequence[Filter]], **filters: object) -> list[Row]:
        """At least the rows that fit any one of `wanted`. A row may come twice."""
        queries = packed(wanted, filters | {"limit": LARGEST_PAGE})
        return [row for query in queries for row in self._all_pages(path, query)]

    def table_url(self, table: Row) -> str:
        path = table.get("url") or ""
        return self.context.endpoint + (path if path.startswith("/") else f"/table/{table['id']}/")

    def _all_pages(self, path: str, first: str) -> list[Row]:
        rows: list[Row] = []
        asked: set[str] = set()
        query: str | None = first
        while query:
            if query in asked:
                raise ServerFault(f"Alation's pages of {path} go round in a circle.")
            asked.add(query)
            more, query = self.page(path, query)
            rows += more
        return rows


def packed(wanted: Iterable[Sequence[Filter]], common: Mapping[str, object]) -> Iterator[str]:
    """As few queries as hold them all, with each one's filters together. Alation takes a repeated name as "or"."""
    terms: dict[str, None] = {}
    length = 0
    for filters in wanted:
        own = dict.fromkeys(urlencode([each]) for each in filters)
        if terms and length + sum(len(term) + 1 for term in own if term not in terms) > LONGEST_QUERY:
            yield "&".join([urlencode(common), *terms])
            terms, length = {}, 0
        length += sum(len(term) + 1 for term in own if term not in terms)
        terms |= own
    if terms:
        yield "&".join([urlencode(common), *terms])


def checked(reply: Reply) -> Reply:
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
        raise Refused(f"{reply.peer} refused it (HTTP 400: {reply.detail} {in_words(errors)}).")
    return reply.raise_for_status()


def in_words(errors: object) -> str:
    """Alation nests its messages in lists and objects of no fixed shape."""
    if isinstance(errors, dict):
        return ", ".join(f"{name}: {in_words(value)}" for name, value in errors.items())[:400]
    if isinstance(errors, list):
        return "; ".join(dict.fromkeys(filter(None, map(in_words, errors))))[:400]
    return "" if errors is None else str(errors)[:400]
