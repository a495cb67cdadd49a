"""Tests an integration's connection, and keeps its state in line with what the test showed.

A lane with work finds out by itself when its error is over. One whose run gave up would keep its error, so a worker
probes it: it tests the connection, and goes on doing so on the verify lane for as long as the test fails.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from integrations.connection.factory import connect
from integrations.connection.log import IntegrationLog, as_catalog_error
from integrations.connectors.base import CatalogError, Secrets
from integrations.models import CatalogIntegration, DeliveryStatus, Direction, Health, Lane, RunStatus
from integrations.sync import retry_policy
from integrations.sync.worker import runs

TEST_SECONDS = 20


@dataclass
class Probe:
    """Holds what one connection test showed, with secrets masked. As its log's report, it collects the warnings."""

    message: str = ""
    error: CatalogError | None = None
    warnings: list[str] = field(default_factory=list)

    def log(self, level: int, message: str) -> None:
        if level >= logging.WARNING:
            self.warnings.append(message)

    def fetched(self, what: str, names: Sequence[str]) -> None:
        """Do nothing, since a test has no output log."""


def try_connection(integration: CatalogIntegration, trial: Secrets | None = None) -> Probe:
    """Call the connector's test, and change no state."""
    probe = Probe()
    log = IntegrationLog(integration, probe)
    try:
        with connect(integration, log, trial=trial) as connector:
            connector.context.http.finish_by = time.monotonic() + TEST_SECONDS
            message = connector.test()
    except Exception as error:
        probe.error = as_catalog_error(error, log)
        message = str(probe.error)
    probe.message = log.redactor.redact(message)
    return probe


def is_due(lane: Lane) -> bool:
    test_at = lane.integration.test_at
    if lane.direction == Direction.VERIFY and test_at and test_at <= timezone.now():
        return True
    return bool(lane.error) and not lane.probed and not _has_work(lane)


def probe_stored_settings(integration: CatalogIntegration) -> Probe:
    probe = try_connection(integration)
    _record(integration, probe)
    return probe


def forget_failed_test(integration: CatalogIntegration, *, test_again: bool) -> None:
    integration.test_health = Health(timezone.now())
    if not test_again:
        integration.test_at = None
    _store_test_health(integration)


def note_success(integration: CatalogIntegration) -> None:
    """Forget a failed test, now that real work has got through. A lane that waits for the test still gets one."""
    waiting = Lane.objects.filter(integration=integration, probed=True, test_fails_too=True).exclude(error="")
    forget_failed_test(integration, test_again=waiting.exists())


def hurry(integration: CatalogIntegration) -> None:
    """Have the lanes and the change feed that are backing off try at once."""
    now = timezone.now()
    integration.lanes.exclude(error="").filter(circuit_open=False).update(not_before=now)
    integration.lanes.exclude(poll_error="").update(poll_at=now)


@transaction.atomic
def _record(tested: CatalogIntegration, probe: Probe) -> None:
    """Store the outcome, unless other settings were saved meanwhile."""
    lanes = tested.lock_lanes()
    same = {name: getattr(tested, name) for name in ("id", "endpoint", "config", "sealed_secrets")}
    if not (integration := CatalogIntegration.objects.filter(**same).first()):
        return
    if probe.error:
        health = retry_policy.back_off(integration.test_health, probe.error, probe.message, timezone.now())
        integration.test_health = health
        _store_test_health(integration)
    else:
        forget_failed_test(integration, test_again=False)
    for lane in lanes:
        if lane.error and not _has_work(lane):
            _judge(lane, integration.test_health, passed=not probe.error)


def _store_test_health(integration: CatalogIntegration) -> None:
    values = {name: getattr(integration, name) for name in integration.TEST_HEALTH_FIELDS}
    CatalogIntegration.objects.filter(id=integration.id).update(**values)


def _judge(lane: Lane, test: Health, *, passed: bool) -> None:
    lane.probed = True
    lane.test_fails_too |= retry_policy.is_met_by_test(lane.health, test)
    if passed and retry_policy.is_cleared_by_passing_test(
        lane.health, test_failed_too=lane.test_fails_too, failed_runs=_failed_runs_in_a_row(lane)
    ):
        lane.health, lane.failing_since = Health(timezone.now()), None
    lane.generation = F("generation") + 1  # A turn that is polling the change feed would write the old values back.
    lane.save(update_fields=[*Lane.HEALTH_FIELDS, "failing_since", "probed", "test_fails_too", "generation"])


def _failed_runs_in_a_row(lane: Lane) -> int:
    newest = lane.integration.runs.filter(direction=lane.direction).order_by("-id").values_list("status", flat=True)
    statuses = newest[: retry_policy.FAILED_RUNS_TO_DOUBT_THE_TEST]
    return len(list(takewhile(lambda status: status == RunStatus.FAILED, statuses)))


def _has_work(lane: Lane) -> bool:
    integration = lane.integration
    if runs.under_way(lane):
        return True
    if lane.direction == Direction.VERIFY:
        return integration.placements.filter(verify_at__lte=timezone.now()).exists()
    is_sender = lane.direction == Direction.OUTBOUND
    return integration.relink_after is not None or (
        is_sender and integration.deliveries.filter(status=DeliveryStatus.PENDING).exists()
    )
