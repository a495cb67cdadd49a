"""Renders the quality report: coverage and status by group, their trend, and the tables that need someone."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from integrations.selection.asset_filters import ALL_ENVS, reported_assets
from tenants.admin.site import MenuItem, organization_site
from tenants.assets import naming
from tenants.assets.models import DataAsset, Datasource
from tenants.models import EVERYONE
from tenants.quality.models import Waiver
from tenants.quality.verdict import FAILING
from tenants.reporting.csv_files import csv_response
from tenants.reporting.groups import DEFAULT_GROUPING, GROUPINGS, Group, group_sheet, groups_of, total_of
from tenants.reporting.trend import CHARTED, trend_of

TREND_DAYS = 30
TALLEST_COLUMN_PERCENT = 88  # The rest of the chart's height is for the day's label.
LIST_LENGTH = 10
MAX_GROUPS_SHOWN = 100


def _choice(values: list[str]) -> forms.ChoiceField:
    choices = [(value, value) for value in values]
    return forms.ChoiceField(choices=choices, required=False, widget=UnfoldAdminSelectWidget)


class ReportForm(forms.Form):
    group_by = _choice(list(GROUPINGS))
    env = _choice([*naming.ENVS, ALL_ENVS])
    datasource = forms.ModelChoiceField(
        Datasource.objects.order_by("name"),
        to_field_name="name",
        empty_label="all",
        required=False,
        widget=UnfoldAdminSelectWidget,
    )
    domain = forms.CharField(required=False, widget=UnfoldAdminTextInputWidget)
    owner = forms.CharField(required=False, widget=UnfoldAdminTextInputWidget)
    tag = forms.CharField(required=False, widget=UnfoldAdminTextInputWidget)

    def chosen(self) -> dict[str, Any]:
        defaults = {"group_by": DEFAULT_GROUPING, "env": naming.DEFAULT_ENV}
        return defaults | {name: value for name, value in self.cleaned_data.items() if value}


@organization_site.page("report/", "quality_report", EVERYONE, MenuItem("Quality", 5, "Report", "monitoring"))
def view(request: HttpRequest) -> Any:
    form = ReportForm(request.GET)
    if not form.is_valid():
        return organization_site.render(request, "admin/report.html", status=400, title="Report", form=form)
    chosen = form.chosen()
    group_by = chosen["group_by"]
    assets = reported_assets({"owner_email" if name == "owner" else name: [str(chosen[name])] for name in chosen})
    groups = groups_of(assets, group_by)
    if request.GET.get("format") == "csv":
        return csv_response(group_sheet(groups, group_by), for_excel=True)
    longest_first = assets.only("name", "env", "status", "status_since").order_by(
        F("status_since").asc(nulls_last=True), "folded_name"
    )
    waivers = Waiver.objects.active().filter(asset__in=assets.values("id"))
    return organization_site.render(
        request,
        "admin/report.html",
        title="Report",
        form=form,
        chosen=chosen,
        assets_url=_list_url(chosen),
        total=total_of(assets),
        groups=[(group, _narrowed(request, group_by, group)) for group in _worst_first(groups)[:MAX_GROUPS_SHOWN]],
        group_count=len(groups),
        chart=_chart(assets),
        legend=CHARTED,
        failing=longest_first.filter(status__in=FAILING)[:LIST_LENGTH],
        overdue=longest_first.filter(overdue=True)[:LIST_LENGTH],
        waivers=waivers.with_asset_names().order_by("until")[:LIST_LENGTH],
        waiver_count=waivers.count(),
    )


def _list_url(chosen: dict[str, Any]) -> str:
    """Return the address of the admin's list of the same assets. More filters can be appended to it."""
    filters: dict[str, object] = {name: chosen[name] for name in ("domain", "owner", "tag") if name in chosen}
    if chosen["env"] != ALL_ENVS:
        filters["env"] = chosen["env"]
    if "datasource" in chosen:
        filters["datasource__id__exact"] = chosen["datasource"].id
    return f"{reverse('admin:assets_dataasset_changelist')}?{urlencode(filters)}"


def _narrowed(request: HttpRequest, group_by: str, group: Group) -> str | None:
    """Return the query of this page for one group alone."""
    return f"?{urlencode(request.GET.dict() | {group_by: group.name})}" if group.name else None


def _worst_first(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (-group.failing, -group.warned, -group.unknown))


def _chart(assets: QuerySet[DataAsset]) -> list[dict[str, Any]]:
    """Return a column for each day, with its bars' heights in percent, or nothing if no asset was checked."""
    days = trend_of(assets, TREND_DAYS)
    tallest = max(sum((day.counts or {}).values()) for day in days)
    if not tallest:
        return []
    scale = TALLEST_COLUMN_PERCENT / tallest
    columns = []
    for day, counts in days:
        bars = [(status, round(count * scale, 2)) for status, count in (counts or {}).items() if count > 0]
        columns.append({"day": day, "counts": counts, "bars": bars})
    return columns
