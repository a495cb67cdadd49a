"""DataHub's metadata service over HTTP."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from integrations.connectors.base import Context, NeedsPerson, Refused, ServerFault
from integrations.connectors.datahub.aspects import Proposal
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.http.reply import Reply

MAX_PROPOSALS = 200
MAX_BYTES = 15 * 1024 * 1024


@dataclass(frozen=True)
class Answer:
    """GraphQL reports failure inside an HTTP 200, and a field that failed is null like an empty one."""

    data: dict[str, Any]
    errors: list[dict[str, Any]]

    @property
    def problem(self) -> str:
        return " ".join(str(self.errors[0].get("message", "")).split())[:300] if self.errors else "no data"


class Gms:
    def __init__(self, context: Context[DataHubSettings]) -> None:
        self.context = context
        self.headers = {"Content-Type": "application/json", "X-RestLi-Protocol-Version": "2.0.0"}
        if context.secrets.auth_token:
            self.headers["Authorization"] = f"Bearer {context.secrets.auth_token}"

    def request(self, method: str, path: str, **body: Any) -> Reply:
        return self.context.http.request(method, self.context.endpoint + path, headers=self.headers, **body)

    def graphql(self, query: str, **variables: Any) -> Answer:
        reply = self.request("POST", "/api/graphql", data=json.dumps({"query": query, "variables": variables}))
        try:
            body = reply.raise_for_status().json()
        except Refused as error:  # a query has no item that could be to blame
            raise NeedsPerson(str(error)) from None
        if not isinstance(body, dict) or not body.keys() & {"data", "errors"}:
            raise ServerFault(f"{reply.peer} sent something other than a GraphQL answer.")
        return Answer(body.get("data") or {}, body.get("errors") or [])

    def ingest(self, proposals: Sequence[Proposal]) -> None:
        """Synchronously, since DataHub reports no refusal of a write that it only queued."""
        for batch in _batches(proposals):
            body = f'{{"proposals": [{",".join(batch)}], "async": "false"}}'
            self.request("POST", "/aspects?action=ingestProposalBatch", data=body).raise_for_status().json()

    def delete(self, urn: str) -> None:
        """For good: a soft-deleted assertion still counts against its dataset's health."""
        reply = self.request("POST", "/entities?action=delete", data=json.dumps({"urn": urn}))
        if reply.status not in (400, 422):  # a URN that DataHub refuses was never stored either
            reply.raise_for_status()

    def page_of(self, dataset_urn: str) -> str:
        """The dataset's page for people, if we can tell where the frontend is."""
        endpoint, base = self.context.endpoint, self.context.settings.frontend_url.rstrip("/")
        if not base and endpoint.endswith("/gms"):
            base = endpoint.removesuffix("/gms").removesuffix("/api")
        elif not base and endpoint.endswith(":8080") and not urlsplit(endpoint).path:
            base = endpoint.removesuffix("8080") + "9002"
        return f"{base}/dataset/{quote(dataset_urn, safe=':(),')}" if base else ""


def _batches(proposals: Sequence[Proposal]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for proposal in proposals:
        text = proposal.as_json()
        if batch and (len(batch) == MAX_PROPOSALS or size + len(text) > MAX_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch
