"""The REST sink sends proposals by Rest.li, in the modes of DataHub's own `datahub-rest` sink."""

import json
from collections.abc import Iterator, Sequence

from integrations.connectors.base import Forbidden
from integrations.connectors.datahub import privileges
from integrations.connectors.datahub.aspects import Proposal
from integrations.connectors.datahub.client import DataHubClient
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.connectors.datahub.sink import Sink
from integrations.http.reply import Reply

TABLES_IN_A_BATCH = {"SYNC_BATCH": 100, "ASYNC_BATCH": 100, "SYNC": 20, "ASYNC": 4}
MAX_PROPOSALS = 200
MAX_BYTES = 15 * 1024 * 1024

Encoded = tuple[Proposal, str]


class RestSink(Sink):
    def __init__(self, client: DataHubClient, settings: DataHubSettings) -> None:
        self.client, self.settings = client, settings
        self.batch_size = TABLES_IN_A_BATCH[settings.mode]
        self.batches_in_flight = 1 if settings.mode == "SYNC" else settings.max_threads
        # Each turn tries the batch action anew, at the price of one request, so that an upgraded server is noticed.
        self._in_batches = settings.mode.endswith("_BATCH")

    def write(self, proposals: Sequence[Proposal]) -> None:
        for batch in _batches(proposals):
            if not (self._in_batches and self._write_batch(batch)):
                for proposal, text in batch:
                    self._confirm(self._post("ingestProposal", f'"proposal": {text}', proposal.marked_sync))
                self._in_batches = False

    def delete(self, urns: Sequence[str]) -> None:
        for urn in urns:
            reply = self.client.request("POST", "/entities?action=delete", data=json.dumps({"urn": urn}))
            if reply.status not in (400, 422):  # DataHub never stored a URN that it refuses.
                self._confirm(reply)

    def queues_writes(self) -> bool:
        return self.settings.mode.startswith("ASYNC")

    def test(self) -> list[str]:
        for warning in privileges.warnings(self.client):
            self.client.context.journal.warning(warning)
        return []

    def _write_batch(self, batch: list[Encoded]) -> bool:
        """Send a batch, and return False if the server may lack the batch action.

        An older server also answers 400 to an invalid proposal. Sending them singly then shows which it was.
        """
        texts, marked_sync = ",".join(text for _, text in batch), any(each.marked_sync for each, _ in batch)
        reply = self._post("ingestProposalBatch", f'"proposals": [{texts}]', marked_sync)
        if reply.status in (400, 404):
            return False
        self._confirm(reply)
        return True

    def _post(self, action: str, members: str, marked_sync: bool) -> Reply:
        queued = self.queues_writes() and not (marked_sync and self.settings.respect_mcp_sync_marker)
        body = f'{{{members}, "async": "{"true" if queued else "false"}"}}'
        return self.client.request("POST", f"/aspects?action={action}", data=body)

    def _confirm(self, reply: Reply) -> None:
        try:
            self.client.json_of(reply, "value")
        except Forbidden:
            answer = f"HTTP 403: {reply.detail}" if reply.detail else "HTTP 403"
            raise Forbidden(f"{reply.peer} denied permission ({answer}). {privileges.REMEDY}") from None


def _batches(proposals: Sequence[Proposal]) -> Iterator[list[Encoded]]:
    batch: list[Encoded] = []
    size = 0
    for proposal in proposals:
        text = proposal.as_json()
        if batch and (len(batch) == MAX_PROPOSALS or size + len(text) > MAX_BYTES):
            yield batch
            batch, size = [], 0
        batch.append((proposal, text))
        size += len(text)
    if batch:
        yield batch
