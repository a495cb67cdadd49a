"""Runs one turn: a few seconds of work on a lane, under its lease."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from integrations.connection.factory import connect
from integrations.connection.log import IntegrationLog, as_catalog_error
from integrations.connectors.base import CatalogError, Connector, Pause, TooManyErrors
from integrations.models import Direction, Health, Lane, SyncRun
from integrations.sync import retry_policy
from integrations.sync.worker import leases, probes, runs, scheduler
from integrations.sync.worker.run_report import RunReport
from tenants.schemas import inside

TURN_SECONDS = 3
LANE_FIELDS = (
    *Lane.HEALTH_FIELDS, "refusals", "circuit_open", "failing_since", "succeeded_at", "probed", "test_fails_too",
    "cursor",
)  # fmt: skip

T = TypeVar("T")


class LeaseLost(Exception):
    """The lease ran out, or the integration was saved. The next turn does again what this one did not commit."""


class Turn:
    """What one turn works with: the leased lane, its connector, and the run that is under way, if any."""

    connector: Connector[Any]

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.integration = lane.integration
        self.report = RunReport()
        self.log = IntegrationLog(self.integration, self.report)
        self._ends_at = time.monotonic() + TURN_SECONDS

    @property
    def run(self) -> SyncRun | None:
        return self.report.run

    def load_run(self) -> None:
        """Read the lane's oldest unfinished run from the database."""
        self.report.run = runs.under_way(self.lane)

    def redact(self, text: str) -> str:
        return self.log.redactor.redact(text)

    def has_time(self) -> bool:
        return time.monotonic() < self._ends_at

    def cut_short(self) -> None:
        self._ends_at = 0

    def rest(self, wait: timedelta) -> None:
        """End the turn, and leave the lane alone for a while. Call it inside `writing`, which stores that."""
        self.lane.not_before = timezone.now() + wait
        self.cut_short()

    def renew_lease(self) -> None:
        if not leases.renew(self.lane):
            raise LeaseLost

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Open a transaction that checks the lease, and that also saves the lane, the run and its report.

        Every write of a turn goes in one of these, and no request to the catalog does.
        """
        with transaction.atomic():
            self.renew_lease()
            yield
            while self.log.counters:
                name, amount = self.log.counters.popitem()
                self.lane.counters[name] = self.lane.counters.get(name, 0) + amount
            self.lane.save(update_fields=[*LANE_FIELDS, "counters"])
            self.report.save()

    def recover(self) -> None:
        """Clear the lane's error, since the catalog has answered."""
        self.lane.health, self.lane.failing_since = Health(self.lane.not_before), None
        if self.integration.test_at:
            transaction.on_commit(partial(probes.note_success, self.integration))

    def back_off(self, error: CatalogError, at_most: timedelta = timedelta.max) -> None:
        """Make the lane wait after an error, and fail its run if that has no retries left."""
        lane, now = self.lane, timezone.now()
        lane.health = retry_policy.back_off(lane.health, error, self.redact(str(error)), now, at_most)
        if isinstance(error, Pause):
            self.log.debug(str(error))
            return
        lane.circuit_open, lane.failing_since = isinstance(error, TooManyErrors), lane.failing_since or now
        lane.probed = False
        lane.test_fails_too = error.status == HTTPStatus.UNAUTHORIZED or retry_policy.is_met_by_test(
            lane.health, self.integration.test_health
        )
        self.log.info(f"{lane.error} Next try in {(lane.not_before - now).total_seconds():.0f} s.")
        if self.run:
            runs.fail_run_if_retries_exhausted(self.run, self.log, lane.health)


def run_turn(integration_id: UUID, direction: Direction, work: Callable[[Turn], None]) -> None:
    """Lease the lane and call `work` in its organization's schema. Do nothing if the lane is taken or must wait."""
    lane = leases.acquire(integration_id, direction)
    if lane is None:
        return
    try:
        with inside(lane.integration.organization):
            _work(Turn(lane), work)
    except LeaseLost:
        pass
    finally:
        leases.release(lane)
    # This comes after the release. Work that arrived as we finished woke a worker that found the lane taken.
    scheduler.wake_due_lanes(only=lane.id)


def _work(turn: Turn, work: Callable[[Turn], None]) -> None:
    if not turn.integration.enabled:
        return
    if probes.is_due(turn.lane):
        probes.probe_stored_settings(turn.integration)
        return
    turn.load_run()
    try:
        with connect(turn.integration, turn.log) as turn.connector:
            work(turn)
    except LeaseLost:
        raise
    except Exception as error:
        # The transaction that failed was rolled back, so its changes in memory must go too.
        turn.lane.refresh_from_db(fields=LANE_FIELDS)
        turn.load_run()
        with turn.writing():
            turn.back_off(as_catalog_error(error, turn.log))


def from_thread(call: Callable[..., T], *arguments: Any) -> T:
    """Call a connector on a short-lived thread, and close the database connection that its memory may open there."""
    try:
        return call(*arguments)
    finally:
        connection.close()
