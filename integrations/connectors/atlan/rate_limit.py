"""Keeps the hub within Atlan's 400 requests a minute, past which Atlan blocks the whole instance for a minute."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from integrations.connectors.base import Pause, Store

WINDOW_SEC = 60
Work = Literal["publishing", "discovery", "verifying"]
# Work starts only while the hub's requests of the last minute number fewer. Reading stops first, so that it cannot
# starve publishing, and the rest is left for the work under way, the gate, and the instance's other clients.
CEILINGS: dict[Work, int] = {"publishing": 320, "discovery": 240, "verifying": 160}


class RateLimiter:
    """Counts the hub's requests of the last minute.

    The store has a key for each kind of work, with pairs of when a piece of it ended and how many requests it made.
    Each kind runs in one lane, so each key has one writer.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._requests = 0

    def count_request(self) -> None:
        self._requests += 1

    @contextmanager
    def pace(self, work: Work) -> Iterator[None]:
        """Raise Pause if the work may not start yet. Otherwise run it, and record its requests.

        Work that has started is never cut short, or a piece that needs many requests could start again for ever.
        """
        recent = self._recent()
        spent = 0.0
        for ended_at, requests in sorted((each for pieces in recent.values() for each in pieces), reverse=True):
            spent += requests
            if spent >= CEILINGS[work]:
                raise Pause("Pausing to stay within Atlan's rate limit.", ended_at + WINDOW_SEC - time.time())
        before = self._requests
        try:
            yield
        finally:
            if self._requests > before:
                self._store.write({_key(work): [*recent[work], [time.time(), self._requests - before]]})

    def _recent(self) -> dict[Work, list[list[float]]]:
        stored, since = self._store.read([_key(work) for work in CEILINGS]), time.time() - WINDOW_SEC
        return {work: [each for each in stored.get(_key(work), ()) if each[0] > since] for work in CEILINGS}


def _key(work: Work) -> str:
    return f"{work}_requests"
