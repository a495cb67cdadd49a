"""Provides the admin's pages for results."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest

from integrations.admin.list_filters import RESULT_FILTERS
from integrations.models import Delivery
from integrations.selection import asset_search
from tenants.admin.base import SUMMARY_ONLY
from tenants.admin.csv_lists import CsvListAdmin
from tenants.admin.site import MenuItem, organization_site
from tenants.assets.models import DataAsset
from tenants.middleware import membership_of
from tenants.quality.check_history import Check, badness
from tenants.quality.models import ValidationResult
from tenants.reporting.sheets import result_sheet
from tenants.templatetags.hub import counts_in_words, status_label

CHECKS_ON_A_PAGE = 100


def page_of_checks(request: HttpRequest, by_validation: Mapping[str, Iterable[Check]]) -> Page[tuple[str, Check]]:
    """Return the page that the request asks for, of each check with its validation's name. The worst come first."""
    pairs = [(name, check) for name, checks in by_validation.items() for check in checks]
    pairs.sort(key=lambda pair: (-badness(pair[1]), pair[0], pair[1]["name"]))
    return Paginator(pairs, CHECKS_ON_A_PAGE).get_page(request.GET.get("checks"))


@admin.register(ValidationResult, site=organization_site)
class ResultAdmin(CsvListAdmin):
    menu = MenuItem("Quality", 20, "Results", "fact_check")
    fieldsets = SUMMARY_ONLY
    sheet = result_sheet
    list_display = ["table", "datasource", "env", "validation", "state", "outcome", "finished_at"]
    list_filter = RESULT_FILTERS
    list_filter_submit = True
    search_fields = ["asset__folded_name"]
    search_help_text = "Words, datasource:table or a URN"
    ordering = ["-finished_at", "-id"]
    sortable_by = ()
    summary_template = "admin/assets/result.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[ValidationResult]:
        return (
            super()
            .get_queryset(request)
            .defer("checks")
            .prefetch_related(
                Prefetch("asset", DataAsset.objects.select_related("datasource").only("name", "env", "datasource"))
            )
        )

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[ValidationResult], search_term: str) -> Any:
        if search_term:
            queryset = queryset.filter(asset__in=asset_search.search(DataAsset.objects.all(), search_term))
        return queryset, False

    def table(self, result: ValidationResult) -> str:
        return result.asset.name

    def datasource(self, result: ValidationResult) -> str:
        return result.asset.datasource.name

    def env(self, result: ValidationResult) -> str:
        return result.asset.env

    @admin.display(description="Status")
    def state(self, result: ValidationResult) -> str:
        return status_label(result.status)

    @admin.display(description="Checks")
    def outcome(self, result: ValidationResult) -> str:
        return counts_in_words(result.counts)

    def summary(self, request: HttpRequest, instance: ValidationResult) -> dict[str, Any]:
        deliveries = Delivery.objects.filter(
            integration__organization=membership_of(request).organization,
            asset_id=instance.asset_id,
            subject_id=instance.id,
        )
        page = page_of_checks(request, {instance.validation: instance.checks})
        return {
            "check_page": page,
            "checks": [check for _, check in page],
            "deliveries": deliveries.select_related("integration"),
        }
