"""Sends requests to data.world. An insight's address is `owner/project/id`."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

from integrations.connectors.base import Context, ServerFault
from integrations.connectors.base.replies import foreign_reply, object_with_any
from integrations.connectors.dataworld.settings import DataWorldSettings
from integrations.http.reply import Reply

PAGE_SIZE = 100


class NoSuchProject(Exception):
    """The project does not exist, or the token may not see it."""


class DataWorldClient:
    def __init__(self, context: Context[DataWorldSettings]) -> None:
        self.context = context
        self.base = context.endpoint.removesuffix("/v0") + "/v0"
        host = urlsplit(context.endpoint).hostname or ""
        # People open insights on this site: api.acme.data.world serves acme.data.world.
        self.site = f"https://{host.removeprefix('api.') if host.endswith('.data.world') else 'data.world'}"

    def user(self) -> dict[str, Any]:
        return _json_object(self._request("GET", "user"), "id")

    def project(self, project: str) -> dict[str, Any]:
        return _json_object(self._in_project("GET", f"projects/{project}"), "id")

    def insight(self, address: str) -> dict[str, Any] | None:
        """Return the insight, or None if it does not exist or its project is hidden from the token."""
        reply = self._request("GET", f"insights/{address}")
        return None if reply.status == HTTPStatus.NOT_FOUND else _json_object(reply, "id")

    def insights(self, project: str) -> Iterator[dict[str, Any]]:
        return (record for records, _ in self.insight_pages(project) for record in records)

    def insight_pages(self, project: str) -> Iterator[tuple[list[dict[str, Any]], bool]]:
        """Yield each page of the project's insights, and whether it is the last."""
        params: dict[str, Any] = {"limit": PAGE_SIZE}
        tokens: set[str] = set()
        while True:
            page = _json_object(self._in_project("GET", f"insights/{project}", params=params), "records")
            token = page.get("nextPageToken")
            yield page["records"], not token
            if not token:
                return
            if token in tokens:
                raise ServerFault("data.world gave the same page of insights twice.")
            tokens.add(token)
            params["next"] = token

    def create(self, project: str, insight: dict[str, Any]) -> str:
        """Create an insight, and return its address."""
        reply = self._in_project("POST", f"insights/{project}", json=insight)
        uri = _json_object(reply, "uri", "message").get("uri") or reply.headers.get("Location")
        if not uri:
            raise ServerFault(f"{reply.peer} did not say which insight it created.")
        return f"{project}/{urlsplit(uri).path.rstrip('/').rpartition('/')[2]}"

    def update(self, address: str, insight: dict[str, Any]) -> bool:
        """Update the insight, and return whether it exists."""
        return self._change("PATCH", address, json=insight)

    def delete(self, address: str) -> None:
        self._change("DELETE", address)

    def insight_url(self, address: str) -> str:
        project, _, id = address.rpartition("/")
        return f"{self.site}/{project}/insights/{quote(id)}"

    def _change(self, method: str, address: str, **body: Any) -> bool:
        """Change or delete an insight, and return whether it existed."""
        reply = self._request(method, f"insights/{address}", **body)
        if reply.status == HTTPStatus.NOT_FOUND:
            return False
        _json_object(reply, "message")
        return True

    def _in_project(self, method: str, path: str, **body: Any) -> Reply:
        reply = self._request(method, path, **body)
        if reply.status == HTTPStatus.NOT_FOUND:
            raise NoSuchProject(path.partition("/")[2])
        return reply

    def _request(self, method: str, path: str, **body: Any) -> Reply:
        headers = {"Authorization": f"Bearer {self.context.secrets.auth_token}", "Accept": "application/json"}
        return self.context.http.request(method, f"{self.base}/{quote(path)}", headers=headers, **body)


def project_of(address: str) -> str:
    return address.rpartition("/")[0]


def _json_object(reply: Reply, *keys: str) -> dict[str, Any]:
    """Return the body of a success, which data.world marks with at least one of these keys.

    HTTP 200 alone proves nothing. Nor does a `message` beside a `code` or an `error`, which is how failures look.
    """
    body = object_with_any(reply, "data.world's", *keys)
    if body.keys() & {"code", "error"}:
        raise foreign_reply(reply, "data.world's", keys[0])
    return body
