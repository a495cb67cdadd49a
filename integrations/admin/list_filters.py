"""Declares the filters of the admin's lists of assets and results, and suggests values for them."""

from typing import Any, ClassVar

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse_lazy
from django.utils.html import format_html_join
from django_filters import FilterSet

from integrations.selection import asset_search
from integrations.selection.asset_filters import AssetFilter
from integrations.sync.publish.badge_status import not_found
from tenants.admin.filters import ApiFilter, Switch
from tenants.assets.models import AssetStatus, DataAsset, Datasource
from tenants.ids import as_id
from tenants.middleware import membership_of
from tenants.quality.api import ResultFilter
from tenants.quality.models import Status

MAX_SUGGESTIONS = 20
SUGGESTIONS_URL = reverse_lazy("admin:assets_dataasset_suggestions")


class OfAssets(ApiFilter):
    filterset: ClassVar[type[FilterSet]] = AssetFilter


class AssetStatusFilter(OfAssets):
    title, parameter_name, api_name = "status", "status__exact", "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return AssetStatus.choices


class DatasourceFilter(OfAssets):
    title, parameter_name, api_name = "datasource", "datasource__id__exact", "datasource"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(id), name) for id, name in Datasource.objects.order_by("name").values_list("id", "name")]


class EnvFilter(OfAssets):
    title, parameter_name, suggestions_url = "env", "env", SUGGESTIONS_URL


class DomainFilter(OfAssets):
    title, parameter_name, suggestions_url = "domain", "domain", SUGGESTIONS_URL


class TagFilter(OfAssets):
    title, parameter_name, suggestions_url = "tag", "tag", SUGGESTIONS_URL


class OwnerFilter(OfAssets):
    title, parameter_name, api_name, suggestions_url = "owner", "owner", "owner_email", SUGGESTIONS_URL


class CheckedSinceFilter(OfAssets):
    title, parameter_name, input_type = "last checked on or after", "checked_since", "date"


class CheckedBeforeFilter(OfAssets):
    title, parameter_name, input_type = "last checked before", "checked_before", "date"


class OverdueFilter(Switch, OfAssets):
    title, parameter_name, label = "overdue", "overdue", "A check is overdue"


class WaivedFilter(Switch, OfAssets):
    title, parameter_name, label = "waived", "waived", "A failure is waived"


class AbandonedFilter(Switch, OfAssets):
    title, parameter_name, label = "abandoned", "abandoned", "dbt no longer builds it"


class TwinFilter(Switch, OfAssets):
    title, parameter_name, api_name, label = "likely twins", "twins", "has_twins", "Likely the same table as another"


class NotFoundFilter(Switch):
    title, parameter_name, label = "badge", "badge", "Table not found in a catalog"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("not_found", self.label)]

    def narrow(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if set(self.values) != {"not_found"}:
            raise ValidationError("Must be not_found.")
        return queryset.filter(id__in=not_found(membership_of(request).organization).values("asset_id"))


ASSET_FILTERS = [
    AssetStatusFilter, DatasourceFilter, EnvFilter, DomainFilter, TagFilter, OwnerFilter, OverdueFilter, WaivedFilter,
    NotFoundFilter, AbandonedFilter, TwinFilter, CheckedSinceFilter, CheckedBeforeFilter,
]  # fmt: skip


class OfResults(ApiFilter):
    filterset = ResultFilter


class ResultStatusFilter(OfResults):
    title, parameter_name, api_name = "status", "status__exact", "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return Status.choices


class ResultDatasourceFilter(DatasourceFilter):
    filterset = ResultFilter


class ResultEnvFilter(EnvFilter):
    filterset = ResultFilter


class ValidationFilter(OfResults):
    title = parameter_name = "validation"


class SinceFilter(OfResults):
    title, parameter_name, input_type = "finished on or after", "since", "date"


class UntilFilter(OfResults):
    title, parameter_name, input_type = "finished before", "until", "date"


class OneAssetFilter(OfResults):
    """Is offered only once an asset's page has set it."""

    title, parameter_name, api_name = "table", "asset__id__exact", "asset"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        chosen = DataAsset.objects.filter(id__in=list(filter(None, map(as_id, self.values))))
        return [(str(id), name) for id, name in chosen.values_list("id", "name")]

    def has_output(self) -> bool:
        return bool(self.values)


RESULT_FILTERS = [
    OneAssetFilter, ResultStatusFilter, ResultDatasourceFilter, ResultEnvFilter, ValidationFilter, SinceFilter,
    UntilFilter,
]  # fmt: skip


def suggest(request: HttpRequest) -> HttpResponse:
    """Answer with the options of a datalist, for the one filter that the query names and the text typed into it."""
    for each in ASSET_FILTERS:
        if each.suggestions_url is SUGGESTIONS_URL and each.parameter_name in request.GET:
            values = asset_search.suggestions(each.api_name or each.parameter_name, request.GET[each.parameter_name])
            return HttpResponse(format_html_join("", '<option value="{}">', zip(values[:MAX_SUGGESTIONS])))
    raise BadRequest("Name a filter that has suggestions.")
