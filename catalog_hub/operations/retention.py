"""Removes old rows, in batches that each commit alone, so that no lock is held for long."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from catalog_hub.operations.models import Notice
from integrations.gate.models import GateLog
from integrations.models import Delivery, DeliveryStatus, SyncRun
from integrations.sync.worker.runs import RUNS_WITH_LOGS
from tenants.models import Organization
from tenants.openlineage.models import KeptEvent
from tenants.quality.models import AssetEvent, Retirement, UploadReport, Validation, ValidationResult
from tenants.quality.standing import lock_for_standing
from tenants.schemas import inside
from tenants.sizes import loaded_in_batches

logger = logging.getLogger(__name__)

BATCH = 2000
DONE = [DeliveryStatus.DELIVERED, DeliveryStatus.SUPERSEDED]
REPLAYABLE = [DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED]


def remove_expired() -> Counter[str]:
    """Remove what is past its retention, and count the rows of each kind. A period of 0 days means for ever."""
    now = timezone.now()
    removed = Counter({"sessions": _remove(Session.objects.filter(expire_date__lt=now))})
    if days := settings.CATALOG_HUB_KEEP_HISTORY_DAYS:
        for name, rows in _old_history(now - timedelta(days=days)):
            removed[name] += _remove(rows)
    for organization in Organization.objects.all():
        with inside(organization):
            try:
                removed.update(_remove_inside(now))
            except Error:  # The organization may just have been deleted, which must not stop the others.
                logger.exception("Old results could not be removed.")
    if +removed:
        logger.info("Retention removed %s.", describe(removed))
    return removed


def describe(removed: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in removed.items())


def _remove_inside(now: datetime) -> dict[str, int]:
    """Remove what has expired in the present organization's schema."""
    removed = {"retirements": _remove(Retirement.objects.filter(created_at__lte=now - Retirement.KEPT))}
    if days := settings.CATALOG_HUB_KEEP_HISTORY_DAYS:
        removed["uploads"] = _remove(UploadReport.objects.filter(created_at__lt=now - timedelta(days=days)))
    if days := settings.CATALOG_HUB_KEEP_RESULTS_DAYS:
        removed["results"] = _remove_results(now - timedelta(days=days))
        removed["events"] = _remove(AssetEvent.objects.filter(at__lt=now - timedelta(days=days)))
        removed["kept events"] = _remove(KeptEvent.objects.filter(received_at__lt=now - timedelta(days=days)))
    return removed


def _old_history(cutoff: datetime) -> Iterator[tuple[str, QuerySet[Any]]]:
    old = Delivery.objects.filter(finished_at__lt=cutoff)
    newer = Delivery.objects.filter(
        integration=OuterRef("integration"), asset_id=OuterRef("asset_id"), kind=OuterRef("kind"), id__gt=OuterRef("id")
    )
    # An asset's newest undelivered delivery stays, since a replay or a new link sends it.
    yield "deliveries", old.filter(Exists(newer), status__in=REPLAYABLE)
    yield "deliveries", old.filter(status__in=DONE)

    by_age = SyncRun.objects.alias(place=Window(RowNumber(), partition_by=F("integration"), order_by="-id"))
    recent = list(by_age.filter(place__lte=RUNS_WITH_LOGS).values_list("id", flat=True))
    yield "runs", SyncRun.objects.filter(finished_at__lt=cutoff).exclude(id__in=recent).only("id")
    yield "checks", GateLog.objects.filter(created_at__lt=cutoff)
    yield "alerts", Notice.objects.filter(created_at__lt=cutoff, due_at=None)


def _batches(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """Yield the rows in batches. Each keeps the conditions of `rows`, so a row that was just replayed is spared."""
    keys = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(keys[:BATCH])
    while batch:
        yield rows.filter(pk__in=batch)
        batch = list(keys.filter(pk__gt=batch[-1])[:BATCH]) if len(batch) == BATCH else []


def _remove(rows: QuerySet[Any]) -> int:
    return sum(batch.delete()[1].get(rows.model._meta.label, 0) for batch in _batches(rows))


def _remove_results(cutoff: datetime) -> int:
    """Remove old results, except each asset's newest and those that a standing or an unsent delivery needs."""
    removed = 0
    for batch in _batches(ValidationResult.objects.filter(finished_at__lt=cutoff)):
        with transaction.atomic():
            candidates = list(batch.values_list("id", "asset_id", "validation", "run_id"))
            assets = lock_for_standing({asset_id for _, asset_id, _, _ in candidates})
            unsent = Delivery.objects.filter(asset_id__in=assets).exclude(status__in=DONE)
            needed = {asset.newest_result_id for asset in assets.values()}
            needed.update(unsent.values_list("subject_id", flat=True))
            standing = _runs_in_standing(list(assets))
            spare = [id for id, *run in candidates if id not in needed and tuple(run) not in standing]
            removed += ValidationResult.objects.filter(id__in=spare).only("id").delete()[0]
    return removed


def _runs_in_standing(asset_ids: list[UUID]) -> set[tuple[UUID, str, str]]:
    return {
        (each.asset_id, each.name, check["run_id"])
        for each in loaded_in_batches(Validation.objects.of_assets(asset_ids), ["stored_history"])
        for check in each.checks
    }
