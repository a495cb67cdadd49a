"""Staying within Atlan's 400 requests a minute, past which it blocks the whole instance for a minute."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from integrations.connectors.base import Memory
from integrations.http.errors import Pause

WINDOW_SEC = 60
Work = Literal["publishing", "discovery"]
# Work starts only while the hub's requests of the last minute number fewer. Discovery stops first, so that it cannot
# starve publishing, and the rest is left for the work under way, the gate, and the instance's other clients.
CEILINGS: dict[Work, int] = {"publishing": 320, "discovery": 240}


class Pace:
    """Each kind of work has a lane of its own, and so each record in memory has one writer."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.requests = 0

    @contextmanager
    def of(self, work: Work) -> Iterator[None]:
        """Work is never cut short, or a piece that needs many requests could start again for ever."""
        spent = 0.0
        for ended_at, requests in sorted((each for kind in CEILINGS for each in self._recent(kind)), reverse=True):
            spent += requests
            if spent >= CEILINGS[work]:
                raise Pause("Pausing to stay within Atlan's rate limit.", ended_at + WINDOW_SEC - time.time())
        before = self.requests
        try:
            yield
        finally:
            if self.requests > before:
                self._memory.set(f"{work}_requests", [*self._recent(work), [time.time(), self.requests - before]])

    def _recent(self, work: Work) -> list[list[float]]:
        since = time.time() - WINDOW_SEC
        return [each for each in self._memory.get(f"{work}_requests", []) if each[0] > since]
