"""Tells a worker that a lane has work. This only saves time: the sweep would find the work too."""

import logging
import os
import threading
import time
from functools import partial
from uuid import UUID

from celery import current_app
from django.db import transaction

from integrations.models import Direction

logger = logging.getLogger(__name__)

# Sends wait on the network, so they get threads. Full scans use the processor, so they get processes.
ROUTES = {
    Direction.OUTBOUND: ("integrations.tasks.emit_to_catalog", "network"),
    Direction.INBOUND: ("integrations.tasks.run_inbound_for_integration", "scans"),
    Direction.VERIFY: ("integrations.tasks.verify_badges", "network"),
}
POLL_ROUTE = ("integrations.tasks.follow_changes", "network")
EXPIRES_SECONDS = 30
PAUSE_SECONDS = 0.05
BETWEEN_POLLS_SECONDS = 0.5  # This lets a change feed that found no free thread get one.

Call = tuple[str, str, UUID]  # The task, the queue and the integration.


class WakeupSender:
    """Sends wake-up tasks from a thread of its own, so that intake never waits for the broker, and merges repeats."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._due: dict[Call, float] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def send(self, call: Call, delay: float = 0) -> None:
        at = time.monotonic() + delay
        with self._changed:
            self._due[call] = min(at, self._due.get(call, at))
            self._changed.notify()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="wakeups", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while True:
            try:
                for task, queue, integration_id in self._next_due():
                    current_app.send_task(
                        task, [str(integration_id)], queue=queue, expires=EXPIRES_SECONDS, retry=False
                    )
            except Exception as error:
                logger.warning("The broker took no message (%s); the sweep will find the work.", type(error).__name__)
            time.sleep(PAUSE_SECONDS)

    def _next_due(self) -> list[Call]:
        with self._changed:
            while not (due := [call for call, at in self._due.items() if at <= time.monotonic()]):
                self._changed.wait(min(self._due.values()) - time.monotonic() if self._due else None)
            for call in due:
                del self._due[call]
            return due


sender = WakeupSender()


def wake(integration_id: UUID, direction: Direction, delay: float = 0) -> None:
    """Wake a worker for the lane, once the present transaction commits."""
    transaction.on_commit(partial(sender.send, (*ROUTES[direction], integration_id), delay), robust=True)


def wake_follower(integration_id: UUID, delay: float = 0) -> None:
    sender.send((*POLL_ROUTE, integration_id), max(delay, BETWEEN_POLLS_SECONDS))
