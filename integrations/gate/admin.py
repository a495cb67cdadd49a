"""Provides the "Check datasets" page, and the log of checks."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from unfold import widgets
from unfold.views import ChangeList

from integrations.gate.checking import askable, error_lines, run_check
from integrations.gate.inputs import HUB, default_catalog
from integrations.gate.models import GateLog
from tenants.admin.base import RoleAdmin
from tenants.admin.fields import switch_field, text_field
from tenants.admin.links import page_of
from tenants.admin.site import MenuItem, organization_site
from tenants.admission import Busy
from tenants.assets.models import DataAsset
from tenants.ids import as_id
from tenants.middleware import membership_of
from tenants.models import EVERYONE, Organization
from tenants.templatetags.hub import status_label

AGES = ("max_age", "checked_within")
DATASETS_ON_A_PAGE = 100


def _choice(label: str, *choices: tuple[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, widget=widgets.UnfoldAdminSelectWidget)


def _amount(label: str, help_text: str) -> forms.IntegerField:
    widget = widgets.UnfoldAdminIntegerFieldWidget
    return forms.IntegerField(label=label, help_text=help_text, min_value=1, required=False, widget=widget)


def _unit() -> forms.ChoiceField:
    return _choice("Unit", ("hours", "hours"), ("minutes", "minutes"), ("days", "days"))


class CheckForm(forms.Form):
    datasets = text_field(
        "Datasets",
        "One on each line: DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, a file's URL or path, or the catalog's own id.",
        required=True,
        rows=5,
        placeholder="warehouse:public.orders\ns3://lake/orders.csv",
    )
    catalog = _choice("Catalog")
    env = text_field("Environment", "Empty for the datasource's own.")
    max_age = _amount("Maximum age", "Fail if the data last changed longer ago.")
    max_age_unit = _unit()
    checked_within = _amount("Checked within", "Fail if nothing has checked the data in this time.")
    checked_within_unit = _unit()
    fail_on_deprecated = switch_field("Fail if it is deprecated")
    fail_on_assertion = switch_field("Fail if an assertion is failing")
    fail_on_incident = switch_field("With assertions, fail on an active incident")
    require_checks = switch_field("Fail if no check has run, or one never has")
    checked_since_build = switch_field("Fail if the data changed after its checks")
    upstream = switch_field("Fail if a table upstream is failing or overdue")
    upstream_depth = _amount("Steps upstream", "Fail only on the tables within so many steps.")
    when_unanswered = _choice("When the catalog cannot answer", ("fail", "Fail"), ("skip", "Skip that check"))

    def __init__(self, organization: Organization, data: Any, earlier: GateLog | None) -> None:
        super().__init__(data, initial=self.initial_from(earlier))
        choices = {each.kind: str(each) for each in askable(organization)} | {HUB: "The hub alone"}
        # A browser would put the first choice in place of a missing one, and another catalog may pass what failed.
        if earlier and earlier.catalog and earlier.catalog not in choices:
            choices[earlier.catalog] = f"{earlier.catalog} (cannot answer now)"
        self.fields["catalog"].choices = choices  # type: ignore[attr-defined]

    @staticmethod
    def initial_from(log: GateLog | None) -> dict[str, Any]:
        defaults = {"fail_on_deprecated": True, "fail_on_assertion": True, "fail_on_incident": True}
        if log is None:
            return {**defaults, "catalog": default_catalog()}
        initial = {**defaults, **log.options, "catalog": log.catalog, "datasets": log.names}
        if len(envs := _envs(log)) == 1:
            [initial["env"]] = envs
        if not isinstance(depth := log.options.get("upstream", False), bool):
            initial |= {"upstream": True, "upstream_depth": depth}
        for name in AGES:
            if age := log.options.get(name):
                initial |= {name: age["value"], f"{name}_unit": age["unit"]}
        return initial

    def body(self) -> dict[str, Any]:
        """Return what the API would be sent."""
        body = dict(self.cleaned_data)
        body["datasets"] = [line for line in body["datasets"].splitlines() if line.strip()]
        body["upstream"] = body.pop("upstream_depth") or body["upstream"]
        for name in AGES:
            unit = body.pop(f"{name}_unit")
            body[name] = body[name] and {"value": body[name], "unit": unit}
        return body


@organization_site.page("check/", "check_datasets", EVERYONE, MenuItem("Quality", 40, "Check datasets", "traffic"))
def check_datasets(request: HttpRequest) -> HttpResponse:
    membership = membership_of(request)
    organization, status = membership.organization, 200
    like = as_id(request.GET.get("like", ""))
    earlier = organization.gate_logs.filter(id=like).first() if like else None
    data = request.POST if request.method == "POST" else None
    form = CheckForm(organization, data, earlier)
    if form.is_valid():
        try:
            return redirect(page_of(run_check(organization, form.body(), membership.user.email)))
        except ValidationError as error:
            form.add_error(None, [_by_line(line, form.body()["datasets"]) for line in error_lines(error)])
        except Busy as busy:
            form.add_error(None, f"{busy} Try again in a moment.")
            status = 429
    caution = _what_the_form_lacks(earlier) if earlier else ""
    return organization_site.render(
        request, "admin/gate/check.html", status, title="Check datasets", form=form, caution=caution
    )


def _envs(log: GateLog) -> set[str | None]:
    return {each.get("env") or log.options.get("env") for each in log.datasets}


def _what_the_form_lacks(earlier: GateLog) -> str:
    if not earlier.options:
        return "The options of that request could not be read, so these are the defaults."
    if len(_envs(earlier)) > 1:
        return "That request named datasets of several environments. This form takes one, so check each in turn."
    return ""


def _by_line(error: str, datasets: list[str]) -> str:
    """People typed lines, not a list with indexes."""
    path, _, text = error.partition(": ")
    field, *inside = path.split(".")
    return f"{datasets[int(inside[0])][:200]}: {text}" if field == "datasets" and inside else error


class LastTries(ChangeList):
    """Lists a job that waited once, by its last try. The earlier tries keep their own pages."""

    def get_queryset(self, *args: Any, **kwargs: Any) -> QuerySet[GateLog]:
        return super().get_queryset(*args, **kwargs).filter(was_repeated=False)


@admin.register(GateLog, site=organization_site)
class GateLogAdmin(RoleAdmin):
    menu = MenuItem("Quality", 50, "Recent checks", "history")
    fieldsets: Any = [(None, {"fields": []})]
    list_display = ["time", "outcome", "checked", "why", "catalog", "asked_by"]
    list_filter = ["verdict"]
    search_fields = ["names", "asked_by"]
    search_help_text = "Search by dataset, or by who asked"
    ordering = ["-id"]
    sortable_by = ()
    summary_template = "admin/gate/log.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[GateLog]:
        return super().get_queryset(request).filter(organization=membership_of(request).organization)

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LastTries

    @admin.display(description="Time (UTC)")
    def time(self, log: GateLog) -> str:
        return format_html('<span class="whitespace-nowrap">{}</span>', f"{log.created_at:%Y-%m-%d %H:%M:%S}")

    @admin.display(description="Verdict")
    def outcome(self, log: GateLog) -> str:
        tries = f"asked {log.tries:,} times" if log.tries > 1 else ""
        cell = '<div class="whitespace-nowrap">{}<div>{}</div><div class="hub-muted">{}</div></div>'
        return format_html(cell, status_label(log.verdict), log.tally, tries)

    @admin.display(description="Datasets")
    def checked(self, log: GateLog) -> str:
        """Name the datasets that were checked, with a failing one first."""
        names = [each["dataset"] for each in _worst_first(log)] or log.names.split("\n")
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return _wrapping(Truncator(names[0]).chars(100) + more)

    def why(self, log: GateLog) -> str:
        failed = (finding for each in log.datasets for finding in each["findings"] if finding["outcome"] == "failed")
        reason = log.error or next((finding["reason"] for finding in failed), "")
        return _wrapping(Truncator(reason).chars(120) or (f"{log.skipped:,} skipped" if log.skipped else ""))

    def summary(self, request: HttpRequest, instance: GateLog) -> dict[str, Any]:
        page = Paginator(_worst_first(instance), DATASETS_ON_A_PAGE).get_page(request.GET.get("datasets"))
        ids = {id for each in page for id in each.get("assets", ())}
        assets = {str(asset.id): asset for asset in DataAsset.objects.only("name", "env", "status").filter(id__in=ids)}
        tries = self.get_queryset(request).filter(question=instance.question).only("created_at", "verdict")
        later = tries.filter(first_asked_at=instance.first_asked_at or instance.created_at)
        earlier = tries.filter(tries=instance.tries - 1, id__lt=instance.id)
        return {
            "page": page,
            "datasets": [
                each | {"assets": [assets[id] for id in each.get("assets", ()) if id in assets]} for each in page
            ],
            "try_before": earlier.order_by("-id").first() if instance.tries > 1 else None,
            "last_try": later.order_by("-id").first() if instance.was_repeated else None,
        }


def _wrapping(text: str) -> str:
    """Let the text wrap anywhere. A URN has no spaces, and would push the last columns out of sight."""
    return format_html('<span class="hub-text">{}</span>', text)


def _worst_first(log: GateLog) -> list[dict[str, Any]]:
    return sorted(log.datasets, key=lambda each: each["passed"])
