"""Renders an organization's home page, which shows what is failing and whether work is flowing."""

import re
from collections import defaultdict
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Count, Min
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from integrations.models import CatalogIntegration, Delivery, DeliveryStatus, IntegrationState, RunStatus, SyncRun
from integrations.setup.diagnostics import warnings_of
from integrations.sync.publish.badge_status import not_found
from integrations.sync.verify.counts import badge_counts
from integrations.sync.worker.delays import NO_WORKER, STALE_AFTER, advice_on
from tenants.admin.site import has_role, organization_site
from tenants.assets.models import AssetStatus, DataAsset, Datasource
from tenants.middleware import membership_of
from tenants.models import ADMINS, Organization
from tenants.openlineage.admin import namespace_rows
from tenants.quality.models import ValidationResult

CHART_DAYS = 14
CHARTED = ("failed", "errored", "warned", "passed")
TALLEST_COLUMN_PERCENT = 88  # The rest of the chart's height is for the day's label.
LIST_LENGTH = 8


def view(request: HttpRequest) -> HttpResponse:
    organization = membership_of(request).organization
    by_status = dict(DataAsset.objects.values_list("status").annotate(count=Count("*")))
    failing = DataAsset.objects.slim().filter(status__in=[AssetStatus.FAILED, AssetStatus.ERRORED])
    lost = not_found(organization)
    lost_sample = list(lost.select_related("integration").defer("memory")[:LIST_LENGTH])
    lost_assets = DataAsset.objects.only("name").in_bulk([each.asset_id for each in lost_sample])
    return organization_site.render(
        request,
        "admin/overview.html",
        title="Overview",
        is_admin=has_role(request, ADMINS),
        steps=_first_steps(organization),
        integrations=_integrations(organization) if has_role(request, ADMINS) else [],
        unclaimed=namespace_rows(LIST_LENGTH, only_with_checks=True) if has_role(request, ADMINS) else [],
        assets=[(status, by_status.get(status, 0)) for status in AssetStatus.values],
        failing=failing.order_by("-checked_at")[:LIST_LENGTH],
        lost=[(lost_assets[each.asset_id], each.integration) for each in lost_sample if each.asset_id in lost_assets],
        lost_count=lost.count() if len(lost_sample) == LIST_LENGTH else len(lost_sample),
        chart=_chart(),
        legend=CHARTED,
    )


def _first_steps(organization: Organization) -> dict[str, Any] | None:
    """Return the context of the getting-started card, or None once all of its steps are done."""
    datasource = Datasource.objects.order_by("id").first()
    done = {
        "datasource": datasource,
        "integration": organization.integrations.exists(),
        "result": ValidationResult.objects.exists(),
    }
    url = f"{settings.CATALOG_HUB_PUBLIC_URL}/api/v1/organizations/{organization.id}/validation-results"
    # The example is meant to be pasted into a shell, so it takes only a name that needs no quoting there.
    is_plain = datasource and re.fullmatch(r"[\w .-]+", datasource.name)
    return (
        None if all(done.values()) else {**done, "url": url, "example_datasource": datasource if is_plain else "NAME"}
    )


def _integrations(organization: Organization) -> list[dict[str, Any]]:
    integrations = list(organization.integrations.prefetch_related("lanes").order_by("kind"))
    deliveries = Delivery.objects.filter(integration__in=integrations).values_list("integration_id")
    pending = deliveries.filter(status=DeliveryStatus.PENDING).annotate(count=Count("*"), oldest=Min("due_at"))
    backlog = {id: (count, due_at) for id, count, due_at in pending}
    failed = dict(deliveries.filter(status=DeliveryStatus.FAILED).annotate(count=Count("*")))
    partial, badges = _partial_runs(integrations), badge_counts([each.id for each in integrations])
    rows = []
    for integration in integrations:
        waiting, due_at = backlog.get(integration.id, (0, timezone.now()))
        stale = integration.state == IntegrationState.OK and timezone.now() - due_at > STALE_AFTER
        warnings = ([NO_WORKER] if stale else []) + (warnings_of(integration) if integration.enabled else [])
        warnings += partial[integration.id]
        facts = {"waiting": waiting, "failed": failed.get(integration.id, 0), "advice": advice_on(integration)}
        rows.append({"integration": integration, "warnings": warnings, "badges": badges[integration.id], **facts})
    return rows


def _partial_runs(integrations: list[CatalogIntegration]) -> dict[UUID, list[str]]:
    """Return a warning for each latest run that was partial, since such a run leaves its integration's state OK."""
    finished = SyncRun.objects.filter(integration__in=integrations, dry_run=False).exclude(finished_at=None)
    newest = finished.order_by("integration_id", "direction", "-id").distinct("integration_id", "direction")
    warnings = defaultdict(list)
    for id, direction, status, error in newest.values_list("integration_id", "direction", "status", "error"):
        if status == RunStatus.PARTIAL:
            warnings[id].append(f"The last {direction} run was partial. {error}")
    return warnings


def _chart() -> list[dict[str, Any]]:
    """Return a column for each day, with its bars' heights in percent, or nothing if there are no results."""
    start = (timezone.now() - timedelta(days=CHART_DAYS - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
    days: dict[date, dict[str, int]] = {
        start.date() + timedelta(days=n): dict.fromkeys(CHARTED, 0) for n in range(CHART_DAYS)
    }
    recent = ValidationResult.objects.filter(finished_at__gte=start, status__in=CHARTED)
    for day, status, count in recent.values_list(TruncDate("finished_at"), "status").annotate(count=Count("*")):
        days.get(day, {})[status] = count
    tallest = max(sum(counts.values()) for counts in days.values())
    if not tallest:
        return []
    return [
        {
            "day": day,
            "counts": counts,
            "bars": [(status, round(TALLEST_COLUMN_PERCENT * n / tallest, 2)) for status, n in counts.items() if n],
        }
        for day, counts in days.items()
    ]
