"""A bounded turn of work on a lane, and what becomes of the lane when it goes wrong."""

import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from integrations.connectors.base import CatalogError, Connector, ServerFault, Temporary
from integrations.connectors.base.error_budget import TooManyErrors
from integrations.http.errors import Pause
from integrations.models import Direction, Lane, SyncRun
from integrations.sync import backoff, leases, runs, schedule
from integrations.sync.connecting import connect
from integrations.sync.journal import RunJournal
from tenants.schemas import inside

logger = logging.getLogger(__name__)

TURN_SECONDS = 3
FIRST_PROBE_SECONDS = 10
HEALTH_FIELDS = ("not_before", "failures", "refusals", "held", "paused", "error", "failing_since", "succeeded_at")

T = TypeVar("T")


class TurnOver(Exception):
    """The lease ran out or the integration was saved. What was not committed is done again."""


class Turn:
    connector: Connector[Any]

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.integration = lane.integration
        self.journal = RunJournal(self.integration)
        self._ends_at = time.monotonic() + TURN_SECONDS

    @property
    def run(self) -> SyncRun | None:
        return self.journal.run

    def has_time(self) -> bool:
        return time.monotonic() < self._ends_at

    def cut_short(self) -> None:
        self._ends_at = 0

    def renew(self) -> None:
        if not leases.renew(self.lane):
            raise TurnOver

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Every write of a turn goes in one of these, with the lane's and the run's state. No request does."""
        with transaction.atomic():
            self.renew()
            yield
            while self.journal.counters:
                name, amount = self.journal.counters.popitem()
                self.lane.counters[name] = self.lane.counters.get(name, 0) + amount
            self.lane.save(update_fields=[*HEALTH_FIELDS, "cursor", "counters"])
            self.journal.flush()
            if self.run:
                self.run.save(force_update=True)

    def recover(self) -> None:
        self.lane.failures, self.lane.held, self.lane.error, self.lane.failing_since = 0, False, "", None

    def back_off(self, error: CatalogError, at_most: timedelta = timedelta.max) -> None:
        lane, now = self.lane, timezone.now()
        if isinstance(error, Pause):
            lane.not_before = now + timedelta(seconds=error.retry_after or 0)
            self.journal.debug(str(error))
            return
        held = not isinstance(error, Temporary)
        lane.failures = lane.failures + 1 if held == lane.held else 1
        lane.held, lane.error, lane.failing_since = held, self.journal.redact(str(error)), lane.failing_since or now
        lane.paused = isinstance(error, TooManyErrors)
        if isinstance(error, Temporary):
            wait = max(min(backoff.delay(lane.failures), at_most), backoff.delay(1, retry_after=error.retry_after))
        else:
            wait = backoff.delay(lane.failures, first_seconds=FIRST_PROBE_SECONDS)
        lane.not_before = now + wait
        self.journal.info(f"{lane.error} Next try in {wait.total_seconds():.0f} s.")
        runs.give_up_if_hopeless(self.journal, lane)


def take_turn(integration_id: UUID, direction: Direction, work: Callable[[Turn], None]) -> None:
    lane = leases.acquire(integration_id, direction)
    if lane is None:
        return
    try:
        with inside(lane.integration.organization):
            _work(Turn(lane), work)
    except TurnOver:
        pass
    finally:
        leases.release(lane)
    # Only now, or work that arrived as we finished would have woken a worker that found the lane taken.
    schedule.wake_again(lane)


def _work(turn: Turn, work: Callable[[Turn], None]) -> None:
    if not turn.integration.enabled:
        return
    turn.journal.run = runs.under_way(turn.lane)
    try:
        with connect(turn.integration, turn.journal) as turn.connector:
            work(turn)
    except TurnOver:
        raise
    except Exception as error:
        # What failed was rolled back, so forget what it did in memory too.
        turn.lane.refresh_from_db(fields=[*HEALTH_FIELDS, "cursor"])
        turn.journal.run = runs.under_way(turn.lane)
        with turn.writing():
            turn.back_off(as_catalog_error(error, turn.journal))


def from_thread(call: Callable[..., T], *arguments: Any) -> T:
    """Call a connector on a thread that is about to end. Its memory may open a database connection there."""
    try:
        return call(*arguments)
    finally:
        connection.close()


def as_catalog_error(error: Exception, journal: RunJournal) -> CatalogError:
    """Most often a reply of a shape that the connector did not expect. It must not lose work either."""
    if isinstance(error, CatalogError):
        return error
    logger.error("Unexpected error:\n%s", journal.redact("".join(traceback.format_exception(error))))
    return ServerFault(
        f"Unexpected {type(error).__name__} while working with {journal.integration}; see the hub's log."
    )
