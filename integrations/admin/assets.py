"""Provides the admin's pages for assets."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.html import format_html_join

from integrations.admin.asset_actions import delete_assets, retire_checks, retire_overdue
from integrations.admin.asset_form import AssetForm, linkable_kinds
from integrations.admin.asset_merge import merge_page
from integrations.admin.check_page import check_page
from integrations.admin.list_filters import ASSET_FILTERS, TagFilter, suggest
from integrations.admin.retiring import retire_page
from integrations.admin.standing import standing_of
from integrations.admin.timeline import timeline_of
from integrations.connectors import connectors
from integrations.selection import asset_search
from integrations.selection.badges import badges_of
from tenants.admin.base import ServiceAdmin
from tenants.admin.csv_lists import CsvListAdmin
from tenants.admin.site import MenuItem, View, has_role, only_for, organization_site
from tenants.assets import editing, twins
from tenants.assets.models import SEARCHED_NAME, AssetQuerySet, DataAsset, GlossaryTerm
from tenants.ids import as_id
from tenants.middleware import membership_of
from tenants.models import ADMINS, EVERYONE, REPORTERS, Role
from tenants.quality import abandonment, by_hand, review
from tenants.quality.notices import with_status
from tenants.reporting.sheets import asset_sheet
from tenants.templatetags.hub import status_label

MAX_LISTED = 20
MAX_COLUMNS_SHOWN = 500
MAX_TWINS_SHOWN = 10


@admin.register(DataAsset, site=organization_site)
class AssetAdmin(CsvListAdmin, ServiceAdmin):
    writers = REPORTERS
    menu = MenuItem("Quality", 10, "Assets", "table")
    buttons = {"undo": REPORTERS, "validity": REPORTERS, "keep": ADMINS}
    form = AssetForm
    sheet = asset_sheet
    actions = [retire_checks, retire_overdue, delete_assets]
    list_display = ["name", "standing", "datasource", "env", "owner_email", "its_tags", "checked_at"]
    list_filter = ASSET_FILTERS
    list_filter_submit = True
    search_fields = ["folded_name"]
    search_help_text = "Words, datasource:table or a URN"
    ordering = ["folded_name", "id"]
    sortable_by = ()
    summary_template = "admin/assets/asset.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[DataAsset]:
        return super().get_queryset(request).defer("columns", "properties").select_related("datasource")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        review.catch_up()
        return super().get_changelist_instance(request)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> DataAsset | None:
        review.catch_up([*filter(None, [as_id(object_id)])])
        return super().get_object(request, object_id, from_field)

    def get_urls(self) -> list[URLPattern]:
        def page(route: str, name: str, roles: frozenset[Role], view: View) -> URLPattern:
            return path(route, self.admin_site.admin_view(only_for(roles, view)), name=f"assets_dataasset_{name}")

        return [
            page("suggestions/", "suggestions", EVERYONE, suggest),
            page("<uuid:object_id>/merge/", "merge", ADMINS, merge_page),
            page("<uuid:object_id>/retire/", "retire", REPORTERS, retire_page),
            page("<uuid:object_id>/check/", "check", EVERYONE, check_page),
            *super().get_urls(),
        ]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return has_role(request, ADMINS)

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        """Sort a tag's assets without the index of names. They tend to lie together, so reading it could take long."""
        return [SEARCHED_NAME.asc(), "id"] if request.GET.get(TagFilter.parameter_name) else self.ordering

    def get_search_results(self, request: HttpRequest, queryset: AssetQuerySet, search_term: str) -> Any:
        return asset_search.search(queryset, search_term) if search_term else queryset, False

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if not self.has_change_permission(request):
            return []
        links = [f"external_urn__{kind}" for kind in linkable_kinds(obj)]
        return [
            ("Edit" if obj else None, {"fields": ["datasource", "name", "env", "description", "owner_email", "tags"]}),
            ("Links to catalogs", {"fields": [*links, "legacy_suite_id", "config"]}),
        ]

    @admin.display(description="Status")
    def standing(self, asset: DataAsset) -> str:
        return status_label(asset.status)

    @admin.display(description="Tags")
    def its_tags(self, asset: DataAsset) -> str:
        return format_html_join(" ", '<span class="hub-tag">{}</span>', ([tag] for tag in asset.tags[:5]))

    def summary(self, request: HttpRequest, instance: DataAsset) -> dict[str, Any]:
        columns = instance.columns[:MAX_COLUMNS_SHOWN]
        terms = GlossaryTerm.objects.in_bulk([*instance.terms, *(id for column in columns for id in column["terms"])])
        found = badges_of(membership_of(request).organization, [instance])[instance.id]
        return {
            "catalogs": [(getattr(connectors().get(kind), "label", kind), each) for kind, each in found.items()],
            "properties": sorted(instance.properties.items()),
            **standing_of(request, instance),
            **timeline_of(request, instance),
            "waivers": instance.waivers.active().order_by("until")[:MAX_LISTED],
            "terms": [terms[id] for id in instance.terms if id in terms],
            "columns": [each | {"terms": [terms[id] for id in each["terms"] if id in terms]} for each in columns],
            "more_columns": len(instance.columns) - len(columns),
            "twins": twins.twins_of(instance)[:MAX_TWINS_SHOWN],
            "former_names": instance.former_names.exclude(name=instance.name).order_by("name")[:MAX_LISTED],
            "is_admin": has_role(request, ADMINS),
            "can_retire": self.has_change_permission(request),
        }

    def consequences(self, instance: DataAsset) -> list[str]:
        return [f"Its results ({instance.results.count():,}) go with it, and its badges are taken out of the catalogs."]

    def remove(self, instance: DataAsset) -> None:
        editing.delete_assets([instance])

    def undo(self, request: HttpRequest, asset: DataAsset) -> None:
        id = as_id(request.POST.get("retirement"))
        if not (retirement := asset.retirements.filter(id=id).first() if id else None):
            raise ValidationError("That retirement has been undone already.")
        messages.success(request, f"Counting again: {with_status(by_hand.undo_retirement(retirement))}.")

    def validity(self, request: HttpRequest, asset: DataAsset) -> None:
        validation = get_object_or_404(asset.validations, id=as_id(request.POST.get("validation")))
        by_hand.set_validity(validation, {"valid_for": request.POST.get("valid_for", "").strip() or None})
        messages.success(request, f"The validity of {validation} is {validation.valid_for or 'cleared'}.")

    def keep(self, request: HttpRequest, asset: DataAsset) -> None:
        abandonment.clear_by_hand(asset)
        messages.success(request, f"{asset} is no longer marked as abandoned.")
