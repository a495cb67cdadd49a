"""Calls the hub's API, and tries again while the hub is unreachable or busy."""

from __future__ import annotations

import contextlib
import copy
import json
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn
from urllib.parse import parse_qsl, urlencode, urlsplit

from catalog_hub import __version__
from catalog_hub.client.documents import Document, as_json
from catalog_hub.client.errors import Refused, Unreachable, VersionMismatch
from catalog_hub.client.multipart import Multipart

if TYPE_CHECKING:
    from catalog_hub.client.transport import Reply

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 15.0
# However little is left of `retry_for`, a hub that is at work on a request gets this long to answer it.
SHORTEST_WAIT = 30.0
PAGE_SIZE = 1000
GET_ITS_CLIENT = "Use the client that the hub serves, such as $CATALOG_HUB_URL/cli/catalog-hub.pyz."

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    status: int
    body: Any


class Fields(dict):
    """Holds an object of a reply. If a field that the client reads is missing, the hub is of another version."""

    def __missing__(self, name: str) -> NoReturn:
        raise VersionMismatch(
            f"The hub's reply has no {name!r}, so the hub and this client are of different versions. {GET_ITS_CLIENT}"
        )


class Api:
    """Sends requests to one hub with one API token, by default those in the environment.

    A path is relative to the token's organization, such as `assets` or `catalog-integrations/ID/sync`.
    Each request is tried again for `retry_for` seconds while the hub is unreachable or busy, so leave
    that at 0 for a request that must not happen twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, retry_for: float = 0) -> None:
        url = (os.environ.get("CATALOG_HUB_URL", "") if url is None else url).strip()
        token = (os.environ.get("CATALOG_HUB_TOKEN", "") if token is None else token).strip()
        if not _is_web_address(url):
            raise Unreachable("Set CATALOG_HUB_URL to the hub's address, such as https://hub.example.com.")
        if not (token and token.isascii() and token.isprintable()):
            raise Unreachable("Set CATALOG_HUB_TOKEN to an API token. A super admin makes one in the hub's admin.")
        self.url = url.rstrip("/")
        self.retry_for = retry_for
        self._token = token
        self._me = Fields()

    def retrying_for(self, seconds: float) -> Api:
        """Return a copy that keeps trying for this long. It shares what is known of the token."""
        other = copy.copy(self)
        other.retry_for = seconds
        return other

    @property
    def me(self) -> dict[str, Any]:
        """Return the token's `organization_id`, `slug` and `role`, and the hub's `version`. It asks only once."""
        if not self._me:
            reply = self._send("GET", f"{self.url}/api/v1/me")
            me = _decoded(reply)
            if not (isinstance(me, dict) and "organization_id" in me):
                raise self._not_a_hub(reply)
            self._me.update(me)
        return self._me

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._send("GET", self._address(path, query)))

    def get_text(self, path: str) -> str:
        return self._send("GET", self._address(path)).body.decode(errors="replace")

    def list(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Yield every row of every page."""
        query = {"page_size": PAGE_SIZE, **query}
        while True:
            page = self.get(path, **query)
            yield from page["results"]
            if not page["next"]:
                return
            # We take only the query, since a hub behind a proxy may not know the address that reaches it.
            query = dict(parse_qsl(urlsplit(page["next"]).query))

    def post(self, path: str, body: Any) -> Answer:
        reply = self._send("POST", self._address(path), as_json(body), {"Content-Type": "application/json"})
        return Answer(reply.status, self._json(reply))

    def delete(self, path: str, **query: Any) -> None:
        self._send("DELETE", self._address(path, query))

    def upload(self, path: str, files: Sequence[Document | Path], fields: Mapping[str, str | None]) -> Answer:
        """Stream the files as the repeated field `files`."""
        with Multipart(files, fields) as body:
            reply = self._send("POST", self._address(path), body, body.headers)
        return Answer(reply.status, self._json(reply))

    def _address(self, path: str, query: Mapping[str, Any] | None = None) -> str:
        values = {name: value for name, value in (query or {}).items() if value is not None}
        given = urlencode(values, doseq=True, errors="replace")
        address = f"{self.url}/api/v1/organizations/{self.me['organization_id']}/{path}"
        return f"{address}?{given}" if given else address

    def _send(self, method: str, url: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        from catalog_hub.client import transport  # TLS and HTTP take longer to import than all the rest.

        headers = {"Authorization": f"Bearer {self._token}", "User-Agent": "catalog-hub", **(headers or {})}
        deadline = time.monotonic() + self.retry_for
        pause = FIRST_PAUSE
        while True:
            asked_pause = 0.0
            try:
                reply = transport.send(method, url, body, headers, max(deadline - time.monotonic(), SHORTEST_WAIT))
            except transport.NoAnswer as error:
                problem = f"The hub at {self.url} could not be reached: {error}."
                if error.lasting:
                    raise Unreachable(problem) from None
            else:
                if reply.status < 500 and reply.status not in (408, 429):
                    return self._accepted(reply)
                problem = f"The hub at {self.url} is not taking requests (HTTP {reply.status})."
                asked_pause = reply.retry_after
            left = deadline - time.monotonic()
            if left <= 0 or asked_pause > left:
                raise Unreachable(problem)
            if pause == FIRST_PAUSE:
                log.warning("%s Trying again for up to %.0f s.", problem, left)
            time.sleep(min(max(pause, asked_pause), left))
            pause = min(pause * 2, LONGEST_PAUSE)

    def _accepted(self, reply: Reply) -> Reply:
        if reply.status < 300:
            return reply
        if reply.status < 400:  # Following a redirect would send the token wherever it points.
            raise Unreachable(f"{self.url} redirects to {reply.location}. Set CATALOG_HUB_URL to the hub's address.")
        if reply.status == 413 and _decoded(reply) is None:
            raise Refused(413, "A proxy in front of the hub refused the request as too large. Compress it with gzip.")
        raise Refused(reply.status, self._json(reply), self._other_version() if reply.status in (400, 404) else "")

    def _other_version(self) -> str:
        """Say so if the hub is of another version, which may not know an option, a route or a format."""
        if not self._me or (version := self._me.get("version")) == __version__:
            return ""
        if not version:  # The first release did not tell it.
            return f"The hub is older than this client. {GET_ITS_CLIENT}"
        return f"This client is version {__version__}, and the hub is version {version}. {GET_ITS_CLIENT}"

    def _json(self, reply: Reply) -> Any:
        if (body := _decoded(reply)) is None:
            raise self._not_a_hub(reply)
        return body

    def _not_a_hub(self, reply: Reply) -> Unreachable:
        return Unreachable(f"{self.url} did not answer as a Catalog Hub (HTTP {reply.status}). Check CATALOG_HUB_URL.")


def _decoded(reply: Reply) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(reply.body, object_hook=Fields)
    return None


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
        return plain and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
