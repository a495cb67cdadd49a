"""Decides when an integration's alert and all-clear are due."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from catalog_hub.operations.models import AlertChannel, Notice, Watch
from integrations.connection.factory import connect
from integrations.connectors.base import NeedsPerson
from integrations.models import (
    CatalogIntegration,
    DeliveryStatus,
    Finding,
    IntegrationState,
    Lane,
    Placement,
    RunStatus,
    SyncRun,
)
from integrations.setup import diagnostics
from integrations.sync.worker import delays
from integrations.sync.worker.runs import directions_of
from tenants.models import Organization
from tenants.schemas import inside

FAILING_TOO_LONG = timedelta(hours=1)
FAILED_TRIES_IN_AN_HOUR = 22  # The back-off allows about this many polls, or connection tests, in an hour.
PARTIAL_RUNS_IN_A_ROW = 3
REVIEW_EVERY = timedelta(hours=1)


def integrations_to_review() -> list[UUID]:
    """Return the integrations that may need an alert or an all-clear. It costs one query, as it runs often."""
    now = timezone.now()
    failing_lanes = Lane.objects.filter(integration=OuterRef("id")).exclude(error="", poll_error="")
    newly_failing = Q(watch__trouble_since=None) & _alarming(now)
    may_have_recovered = Q(watch__trouble_since__isnull=False, test_at=None) & ~Exists(failing_lanes)
    is_due = Q(watch=None) | Q(watch__review_at__lte=now)
    is_contested = Exists(Placement.objects.filter(integration=OuterRef("id"), finding=Finding.CONTESTED))
    contest_changed = Q(watch__contested_announced=~is_contested)
    return list(
        _watched().filter(newly_failing | may_have_recovered | contest_changed | is_due).values_list("id", flat=True)
    )


def review(integration_id: UUID) -> AlertChannel | None:
    """Queue any alert or all-clear that is due for the integration, and return its channel if there was one."""
    integration = _watched().select_related("organization__alert_channel").filter(id=integration_id).first()
    if integration is None:
        return None
    now, channel = timezone.now(), integration.organization.alert_channel
    watch, _ = Watch.objects.get_or_create(integration=integration)
    Watch.objects.filter(pk=watch.pk).update(review_at=now + REVIEW_EVERY)
    with inside(integration.organization):
        news = [
            _review_trouble(integration, watch, now),
            _review_partial_runs(integration, watch),
            _review_contested_badges(integration, watch),
            _review_expiry(integration, watch, now),
        ]
    return channel if any(news) else None


@receiver(post_save, sender=CatalogIntegration)
def review_soon(instance: CatalogIntegration, update_fields: object, **_: Any) -> None:
    if update_fields is None:  # A person saved the integration, perhaps with a new token.
        Watch.objects.filter(integration=instance).update(review_at=timezone.now())


@receiver(post_save, sender=SyncRun)
def review_after_run(instance: SyncRun, **_: Any) -> None:
    """Have the integration reviewed if this run may begin or end an alert on partial runs."""
    if instance.status in (RunStatus.SUCCEEDED, RunStatus.PARTIAL):
        is_complete = instance.status == RunStatus.SUCCEEDED
        watch = Watch.objects.filter(integration=instance.integration_id, partial_announced=is_complete)
        watch.update(review_at=timezone.now())


@receiver(pre_delete, sender=CatalogIntegration)
def close_alerts(instance: CatalogIntegration, origin: object, **_: Any) -> None:
    """Queue one all-clear for the open alerts of an integration that is being deleted, since no review will."""
    if isinstance(origin, Organization):  # Its alert channel goes too.
        return
    watch = Watch.objects.select_for_update().filter(integration=instance).first()
    if watch and (
        watch.trouble_since or watch.expiry_announced or watch.partial_announced or watch.contested_announced
    ):
        _queue(instance, "all_clear", f"{instance} was deleted", "Its alerts are closed.", page="")


def _watched() -> QuerySet[CatalogIntegration]:
    reachable = AlertChannel.objects.exclude(emails=[], webhook_host="")
    return CatalogIntegration.objects.filter(enabled=True, organization__in=reachable.values("organization"))


def _alarming(now: datetime) -> Q:
    """Match the integrations that wait for a person, or that have been failing for an hour."""
    # An error that no probe can clear stays until the next run, an hour later, however short the trouble was.
    failed_again = Q(not_before__gte=F("failing_since") + FAILING_TOO_LONG / 2)
    work = ~Q(error="") & (Q(held=True) | (Q(failing_since__lte=now - FAILING_TOO_LONG) & failed_again))
    polls = ~Q(poll_error="") & (Q(poll_held=True) | Q(poll_failures__gte=FAILED_TRIES_IN_AN_HOUR))
    tests = Q(test_held=True) | Q(test_failures__gte=FAILED_TRIES_IN_AN_HOUR)
    return tests | Q(Exists(Lane.objects.filter(work | polls, integration=OuterRef("id"))))


def _review_trouble(integration: CatalogIntegration, watch: Watch, now: datetime) -> bool:
    if watch.trouble_since:
        has_recovered = _has_recovered(integration, watch.trouble_since)
        return has_recovered and _announce(watch, "trouble_since", None, f"{integration} is working again")
    trouble = integration.trouble
    if not (trouble and CatalogIntegration.objects.filter(_alarming(now), id=integration.id).exists()):
        return False
    needs_person = trouble.state == IntegrationState.NEEDS_ATTENTION
    headline = f"{integration} {'needs attention' if needs_person else 'has been failing for an hour'}"
    return _announce(watch, "trouble_since", now, headline, f"{trouble.error} {delays.advice_on(integration)}")


def _has_recovered(integration: CatalogIntegration, since: datetime) -> bool:
    """Return whether something has worked since the alert. Saving clears errors, but it leaves a test to be made."""
    if integration.trouble or integration.test_at:
        return False
    is_delivering = integration.lanes.filter(succeeded_at__gt=since).exists()
    return is_delivering or not integration.deliveries.filter(status=DeliveryStatus.PENDING).exists()


def _review_partial_runs(integration: CatalogIntegration, watch: Watch) -> bool:
    """Alert when runs keep ending as partial. Each of them counts as working, so no lane would ever show it."""
    completed = integration.runs.filter(dry_run=False, status__in=[RunStatus.SUCCEEDED, RunStatus.PARTIAL])
    for direction in directions_of(integration):
        newest = completed.filter(direction=direction).only("status", "error").order_by("-id")[:PARTIAL_RUNS_IN_A_ROW]
        if [run.status for run in newest] == [RunStatus.PARTIAL] * PARTIAL_RUNS_IN_A_ROW:
            headline = f"The last {PARTIAL_RUNS_IN_A_ROW} {direction} syncs of {integration} were partial"
            return not watch.partial_announced and _announce(
                watch, "partial_announced", True, headline, newest[0].error
            )
    headline = f"{integration} syncs in full again"
    return watch.partial_announced and _announce(watch, "partial_announced", False, headline)


def _review_contested_badges(integration: CatalogIntegration, watch: Watch) -> bool:
    if detail := diagnostics.contested_badges(integration):
        headline = f"Badges keep being changed in {integration}"
        return not watch.contested_announced and _announce(watch, "contested_announced", True, headline, detail)
    headline = f"No badge in {integration} is contested any more"
    return watch.contested_announced and _announce(watch, "contested_announced", False, headline)


def _review_expiry(integration: CatalogIntegration, watch: Watch, now: datetime) -> bool:
    try:
        with connect(integration) as connector:
            expires_at = connector.credentials_expire_at()
    except NeedsPerson:
        return False  # The integration's lanes will raise this alert.
    if expires_at is None or expires_at > now + diagnostics.EXPIRY_NOTICE:
        headline = f"The token of {integration} has been renewed"
        return watch.expiry_announced and _announce(watch, "expiry_announced", False, headline)
    headline = f"The token of {integration} {'has expired' if expires_at < now else 'is about to expire'}"
    detail = f"It is valid until {expires_at:%Y-%m-%d at %H:%M} UTC. Save a new one on the integration."
    return not watch.expiry_announced and _announce(watch, "expiry_announced", True, headline, detail)


@transaction.atomic
def _announce(watch: Watch, field: str, value: object, headline: str, detail: str = "") -> bool:
    """Record a change on the watch and queue its notices. Of two workers that saw it, only the first does so."""
    if not Watch.objects.filter(pk=watch.pk, **{field: getattr(watch, field)}).update(**{field: value}):
        return False
    page = f"{watch.integration_id}/change/"
    _queue(watch.integration, "alert" if value else "all_clear", headline, detail, page)
    return True


def _queue(integration: CatalogIntegration, event: str, headline: str, detail: str, page: str) -> None:
    channel = integration.organization.alert_channel
    url = integration.organization.admin_url(f"integrations/catalogintegration/{page}")
    Notice.objects.bulk_create(
        Notice(
            channel=channel,
            medium=medium,
            event=event,
            kind=integration.kind,
            headline=headline,
            detail=detail,
            url=url,
        )
        for medium in channel.media
    )
