"""Hands delivery groups to a connector in batches, and splits a batch to find the item that spoils it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Generic, Self, TypeVar

from more_itertools import chunked, partition

from integrations.connection.log import as_catalog_error
from integrations.connectors.base import CatalogError, NeedsPerson, Refused, ServerFault
from integrations.http.errors import StillUnderWay
from integrations.sync import retry_policy
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.worker.turn import Turn, from_thread
from tenants import sizes

Answer = TypeVar("Answer")
Call = Callable[[Sequence[DeliveryGroup]], Sequence[Answer]]


class BatchSender(Generic[Answer]):
    """Calls the connector, on threads where it allows that, and sorts the groups by what came of them.

    Use it as a context manager, and read its lists after the block. A group that is in none of them was not sent,
    because an error that concerns the whole lane came first. That error is `stop`.
    """

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.answers: list[tuple[DeliveryGroup, Answer]] = []
        self.refused: list[tuple[DeliveryGroup, Refused]] = []
        self.faulted: list[tuple[DeliveryGroup, ServerFault]] = []
        self.timed_out: list[DeliveryGroup] = []
        self.stop: CatalogError | None = None
        self._server_errors_in_a_row = 0
        self._pool = ThreadPoolExecutor(turn.connector.batches_in_flight)
        self._in_flight: dict[Future[None], int] = {}  # Each batch that is being sent, with its bytes.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._pool:
            if error_type is None:
                self._wait_until_in_flight(0)

    def send(self, groups: Sequence[DeliveryGroup], call: Call[Answer]) -> Self:
        """Send these groups and no others, and wait for every answer."""
        with self:
            self.send_pipelined(groups, call)
        return self

    def send_pipelined(self, groups: Sequence[DeliveryGroup], call: Call[Answer]) -> None:
        """Start sending, and return as soon as a thread and memory are free for the caller's next groups."""
        size, threads = self.turn.connector.batch_size, self.turn.connector.batches_in_flight
        unsent, waiting = partition(lambda group: group.handle is not None, groups)
        batches = [*chunked(waiting, size), *chunked(unsent, size)]
        if threads > 1 and len(batches) > 1:
            for batch in batches:
                future = self._pool.submit(from_thread, self._send, batch, call)
                self._in_flight[future] = sum(group.size for group in batch)
        else:
            for batch in batches:
                self._send(batch, call)
        self._wait_until_in_flight(threads - 1)

    def _wait_until_in_flight(self, at_most: int) -> None:
        while len(self._in_flight) > at_most or sum(self._in_flight.values()) > sizes.BATCH_BYTES:
            del self._in_flight[done := next(as_completed(self._in_flight))]
            done.result()

    def _send(self, batch: list[DeliveryGroup], call: Call[Answer]) -> None:
        if self.stop:
            return
        try:
            self.answers += list(zip(batch, call(batch), strict=True))
            self._server_errors_in_a_row = 0
        except Exception as raised:
            error = as_catalog_error(raised, self.turn.log)
            if isinstance(error, Refused):
                self._on_refusal(batch, call, error)
            elif isinstance(error, ServerFault):
                self._on_server_error(batch, call, error)
            else:
                self.timed_out += batch if isinstance(error, StillUnderWay) else ()
                self.stop = error

    def _on_refusal(self, batch: list[DeliveryGroup], call: Call[Answer], error: Refused) -> None:
        if self._send_halves(batch, call):
            return
        self.refused.append((batch[0], error))
        lane = self.turn.lane
        unattributed = sum(
            not retry_policy.is_to_blame(group.unattributed_since, lane.succeeded_at, others_accepted=False)
            for group, _ in self.refused
        )
        if retry_policy.refusals_hold_the_lane(lane.refusals, unattributed, others_answered=bool(self.answers)):
            self.stop = NeedsPerson(f"Everything is being refused, so the queue is held. The last: {error}")

    def _on_server_error(self, batch: list[DeliveryGroup], call: Call[Answer], error: ServerFault) -> None:
        self._server_errors_in_a_row += 1
        should_split = retry_policy.server_error_splits_the_batch(
            error,
            of_the_batch=1 + max(group.server_errors for group in batch),
            in_a_row=self._server_errors_in_a_row,
            batch_size=self.turn.connector.batch_size,
        )
        if not (should_split and self._send_halves(batch, call)):
            self.faulted += [(group, error) for group in batch]

    def _send_halves(self, batch: list[DeliveryGroup], call: Call[Answer]) -> bool:
        """Send each half of the batch by itself. Return False if it is too small to split."""
        middle = len(batch) // 2
        halves = [batch[:middle], batch[middle:]] if middle else [[half] for half in batch[0].halves()]
        for half in halves:
            self._send(half, call)
        return bool(halves)
