"""Handing parcels to a connector in batches, and splitting a batch to find the item that spoils it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Generic, TypeVar

from more_itertools import chunked, partition

from integrations.connectors.base import CatalogError, NeedsPerson, Refused, ServerFault
from integrations.http.errors import StillUnderWay
from integrations.sync.parcels import Parcel
from integrations.sync.turns import Turn, as_catalog_error, from_thread

REFUSALS_TO_HOLD = 10
STRIKES_TO_SPLIT = 3

Answer = TypeVar("Answer")
Call = Callable[[Sequence[Parcel]], Sequence[Answer]]


class Dispatch(Generic[Answer]):
    """A parcel that ends up in none of the lists was not sent, because `stop` came first."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.answers: list[tuple[Parcel, Answer]] = []
        self.refused: list[tuple[Parcel, Refused]] = []
        self.faulted: list[tuple[Parcel, ServerFault]] = []
        self.timed_out: list[Parcel] = []
        self.stop: CatalogError | None = None
        self._faults_in_a_row = 0

    def send(self, parcels: Sequence[Parcel], call: Call[Answer]) -> "Dispatch[Answer]":
        return self.send_as_they_come([(parcels, call)])

    def send_as_they_come(self, groups: Iterable[tuple[Sequence[Parcel], Call[Answer]]]) -> "Dispatch[Answer]":
        """Where the connector allows threads, the next group is made as soon as one of them is free."""
        size, threads = self.turn.connector.batch_size, self.turn.connector.batches_in_flight
        with ThreadPoolExecutor(threads) as pool:
            sending: set[Future[None]] = set()
            for parcels, call in groups:
                fresh, waiting = partition(lambda parcel: parcel.handle is not None, parcels)
                batches = [*chunked(waiting, size), *chunked(fresh, size)]
                if threads > 1 and len(batches) > 1:
                    sending |= {pool.submit(from_thread, self._send, batch, call) for batch in batches}
                else:
                    for batch in batches:
                        self._send(batch, call)
                _wait_for(sending, all_but=threads - 1)
                if self.stop:
                    break
            _wait_for(sending, all_but=0)
        return self

    def _send(self, batch: list[Parcel], call: Call[Answer]) -> None:
        if self.stop:
            return
        try:
            self.answers += list(zip(batch, call(batch), strict=True))
            self._faults_in_a_row = 0
        except Exception as raised:
            error = as_catalog_error(raised, self.turn.journal)
            if isinstance(error, Refused):
                self._on_refusal(batch, call, error)
            elif isinstance(error, ServerFault):
                self._on_fault(batch, call, error)
            else:
                self.timed_out += batch if isinstance(error, StillUnderWay) else ()
                self.stop = error

    def _on_refusal(self, batch: list[Parcel], call: Call[Answer], error: Refused) -> None:
        if halves := _halves(batch):
            for half in halves:
                self._send(half, call)
            return
        self.refused.append((batch[0], error))
        lane = self.turn.lane
        unexplained = sum(not parcel.suspect_before(lane.succeeded_at) for parcel, _ in self.refused)
        if unexplained and not self.answers and lane.refusals + unexplained >= REFUSALS_TO_HOLD:
            self.stop = NeedsPerson(f"Everything is being refused, so the queue is held. The last: {error}")

    def _on_fault(self, batch: list[Parcel], call: Call[Answer], error: ServerFault) -> None:
        strikes = 1 + max(delivery.strikes for parcel in batch for delivery in parcel.deliveries)
        self._faults_in_a_row += 1
        # One bad item breaks one half at each level. More faults than that in a row are an outage.
        in_doubt = self._faults_in_a_row <= self.turn.connector.batch_size.bit_length() + 1
        if strikes >= STRIKES_TO_SPLIT and in_doubt and not error.retry_after and (halves := _halves(batch)):
            for half in halves:
                self._send(half, call)
        else:
            self.faulted += [(parcel, error) for parcel in batch]


def _wait_for(sending: set[Future[None]], all_but: int) -> None:
    while len(sending) > all_but:
        sending.remove(done := next(as_completed(sending)))
        done.result()


def _halves(batch: list[Parcel]) -> list[list[Parcel]]:
    if len(batch) > 1:
        return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    [parcel] = batch
    if parcel.itemized and (middle := len(parcel.deliveries) // 2):
        return [[parcel.part(parcel.deliveries[:middle])], [parcel.part(parcel.deliveries[middle:])]]
    return []
