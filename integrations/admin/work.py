"""Provides the admin pages for runs and deliveries."""

from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path
from django.utils.html import format_html
from django.utils.text import Truncator

from integrations.models import Delivery, DeliveryKind, DeliveryStatus, Direction, SyncRun
from integrations.models.runs import no_counts
from integrations.sync.outbox import enqueue
from integrations.sync.worker import delays
from integrations.sync.worker.run_report import changes_of, log_download
from tenants.admin.base import SUMMARY_ONLY, RoleAdmin
from tenants.admin.links import page_of
from tenants.admin.site import MenuItem, only_for, organization_site
from tenants.assets.models import DataAsset, Datasource
from tenants.ids import as_id
from tenants.middleware import membership_of
from tenants.models import ADMINS
from tenants.quality.models import ValidationResult
from tenants.templatetags.hub import status_label

REPLAYABLE = (DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED)
CHANGES_ON_A_PAGE = 50
LONGEST_REASON = 160


def _count_labels(run: SyncRun) -> dict[str, str]:
    """Return the word for each of the run's counts that means something in its direction."""
    if run.direction != Direction.VERIFY:
        return {name: name for name in no_counts()}
    return {
        "seen": "compared",
        "unchanged": "sound",
        "updated": "to repair" if run.dry_run else "repaired",
        "skipped": "skipped",
    }


def run_outcome(run: SyncRun) -> str:
    return ", ".join(f"{run.counts[name]:,} {label}" for name, label in _count_labels(run).items() if run.counts[name])


class IntegrationFilter(admin.SimpleListFilter):
    """Offers only this organization's integrations. Django's own filter would offer every organization's."""

    title = "catalog"
    parameter_name = "integration"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(each.id), str(each)) for each in membership_of(request).organization.integrations.order_by("kind")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(integration_id=as_id(self.value())) if self.value() else queryset


class WorkAdmin(RoleAdmin):
    """Lists runs or deliveries. They live in the public schema, so it filters them by organization."""

    readers = ADMINS
    fieldsets = SUMMARY_ONLY
    ordering = ["-id"]
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        ours = list(membership_of(request).organization.integrations.values_list("id", flat=True))
        return super().get_queryset(request).filter(integration_id__in=ours).prefetch_related("integration__lanes")

    def catalog(self, work: Delivery | SyncRun) -> str:
        return str(work.integration)

    @admin.display(description="Status")
    def state(self, work: Delivery | SyncRun) -> str:
        return status_label(work.status)


@admin.register(SyncRun, site=organization_site)
class RunAdmin(WorkAdmin):
    menu = MenuItem("Catalogs", 30, "Sync runs", "sync")
    list_display = ["run", "state", "outcome", "created_at", "finished_at"]
    list_filter = [IntegrationFilter, "status", "direction"]
    summary_template = "admin/integrations/run.html"

    def run(self, run: SyncRun) -> str:
        return str(run)

    def outcome(self, run: SyncRun) -> str:
        return Truncator(delays.why_run_waits(run) or run_outcome(run) or run.error).chars(LONGEST_REASON)

    def summary(self, request: HttpRequest, instance: SyncRun) -> dict[str, Any]:
        platforms = {datasource.platform for datasource in Datasource.objects.all()}
        skipped = sorted(instance.skipped_platforms.items())
        changes = changes_of(instance) if instance.finished_at else []
        return {
            "counts": [(name, label, instance.counts[name]) for name, label in _count_labels(instance).items()],
            "skipped": [{"platform": name, "added": name in platforms, **found} for name, found in skipped],
            "warnings": [warning for warning in instance.warnings if "_no_matching_datasource" not in warning],
            "done": sum(instance.counts[name] for name in ("created", "updated", "unchanged", "skipped")),
            "delay": delays.why_run_waits(instance),
            "changes": Paginator(changes, CHANGES_ON_A_PAGE).get_page(request.GET.get("changes")),
            "has_lost_its_logs": bool(instance.finished_at and instance.started_at) and not instance.logs.exists(),
        }

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(only_for(ADMINS, self.log))
        route = re_path(r"^(?P<object_id>[-\w]+)/(?P<log>activity|output)\.log$", view, name="integrations_syncrun_log")
        return [route, *super().get_urls()]

    def log(self, request: HttpRequest, object_id: str, log: str) -> HttpResponse:
        return log_download(self.find(request, object_id), log)


@admin.register(Delivery, site=organization_site)
class DeliveryAdmin(WorkAdmin):
    menu = MenuItem("Catalogs", 40, "Deliveries", "outbox")
    buttons = {"replay": ADMINS}
    list_display = ["asset_name", "kind", "catalog", "state", "attempts", "reason", "created_at", "again"]
    list_filter = [IntegrationFilter, "status", "kind"]
    search_fields = ["asset_name"]
    summary_template = "admin/integrations/delivery.html"

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Delivery], search_term: str) -> Any:
        assets = DataAsset.objects.search(search_term).values("id")
        return queryset.filter(asset_id__in=assets) if search_term else queryset, False

    def reason(self, delivery: Delivery) -> str:
        return Truncator(delays.why_delivery_waits(delivery) or delivery.error).chars(LONGEST_REASON)

    @admin.display(description="")
    def again(self, delivery: Delivery) -> str:
        if delivery.status not in REPLAYABLE:
            return ""
        return format_html(
            '<button class="hub-button" formmethod="post" formaction="{}">Replay</button>', page_of(delivery, "replay")
        )

    def summary(self, request: HttpRequest, instance: Delivery) -> dict[str, Any]:
        result_id = instance.subject_id if instance.kind == DeliveryKind.RESULT else None
        results = ValidationResult.objects.filter(id=result_id) if result_id else None
        return {
            "asset": DataAsset.objects.only("name").filter(id=instance.asset_id).first(),
            "result": results and results.first(),
            "delay": delays.why_delivery_waits(instance),
            "can_replay": instance.status != DeliveryStatus.PENDING,
        }

    def replay(self, request: HttpRequest, delivery: Delivery) -> None:
        enqueue.send_again(
            delivery.integration, Delivery.objects.filter(id=delivery.id).exclude(status=DeliveryStatus.PENDING)
        )
        messages.success(request, f"{delivery} is queued again.")
