"""Provides the page on which result files are dropped and its reports, and registers the waivers' pages."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.widgets import UnfoldAdminSelectWidget

from tenants.admin.base import SUMMARY_ONLY, RoleAdmin
from tenants.admin.fields import switch_field, text_field
from tenants.admin.links import page_of
from tenants.admin.site import MenuItem, has_role, organization_site
from tenants.assets.models import DataAsset, Datasource
from tenants.body_limits import takes_files
from tenants.models import REPORTERS
from tenants.quality import waiver_admin  # noqa: F401
from tenants.quality.importing import import_files
from tenants.quality.importing.options import ImportOptions
from tenants.quality.models import UploadReport
from tenants.quality.upload_reports import in_the_forms_words, report_of

RECENT_UPLOADS = 5


def _option(name: str) -> forms.CharField:
    field = ImportOptions.model_fields[name]
    return text_field((field.alias or name).replace("_", " ").capitalize(), field.description or "")


class UploadForm(forms.Form):
    """Collects the options as text, for `import_files` to judge."""

    datasource = forms.ChoiceField(widget=UnfoldAdminSelectWidget, help_text="The warehouse that the tool checked.")
    env = _option("env")
    database = _option("database")
    schema = _option("schema_name")
    asset = _option("asset")
    validation = _option("validation")
    valid_for = _option("valid_for")
    partial = switch_field("Partial", ImportOptions.model_fields["partial"].description or "")


@organization_site.page("upload/", "upload_results", REPORTERS, MenuItem("Quality", 30, "Upload results", "upload"))
@takes_files(lambda: settings.CATALOG_HUB_MAX_UPLOAD_BYTES)
def upload_results(request: HttpRequest) -> HttpResponse:
    names = list(Datasource.objects.order_by("name").values_list("name", flat=True))
    form = UploadForm(request.POST if request.method == "POST" else None)
    # With several, a default would send results to whichever came first.
    choices = [(name, name) for name in names]
    form.fields["datasource"].choices = choices if len(names) == 1 else [("", "Choose one"), *choices]  # type: ignore[attr-defined]
    context: dict[str, Any] = {"title": "Upload results", "form": form, "has_datasources": bool(names)}
    if form.is_valid():
        files = request.FILES.getlist("files")
        try:
            imported = import_files(files, form.cleaned_data | {"dry_run": "dry_run" in request.POST})
        except ValidationError as error:
            context["problems"] = _problems(form, error)
        else:
            report = report_of(imported, form.cleaned_data["datasource"], (file.name or "" for file in files))
            if not imported.dry_run:
                report.save(force_insert=True)
                return redirect(page_of(report))
            context |= {"dry_run": True, **_shown(report)}
    elif form.is_bound:
        context["problems"] = _problems(form, ValidationError(form.errors.as_data()))
    recent = UploadReport.objects.defer("tables", "warnings").order_by("-id")[:RECENT_UPLOADS]
    return organization_site.render(request, "admin/quality/upload.html", recent=recent, **context)


def _problems(form: UploadForm, error: ValidationError) -> list[str]:
    by_field = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
    return [
        (f"{form[name].label}: " if name in form.fields else "") + in_the_forms_words(text)
        for name, texts in by_field.items()
        for text in texts
    ]


def _shown(report: UploadReport) -> dict[str, Any]:
    """Return the context of a report's card. An asset may be gone, or after a dry run not be there yet."""
    assets = DataAsset.objects.filter(id__in=[table["asset"] for table in report.tables])
    return {
        "report": report,
        "existing": {str(id) for id in assets.values_list("id", flat=True)},
        "more": sum(report.counts.values()) - len(report.tables),
    }


@admin.register(UploadReport, site=organization_site)
class UploadReportAdmin(RoleAdmin):
    fieldsets = SUMMARY_ONLY
    list_display = ["__str__", "files", "datasource", "sent_by"]
    ordering = ["-id"]
    sortable_by = ()
    summary_template = "admin/quality/imported.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[UploadReport]:
        return super().get_queryset(request).defer("tables", "warnings")

    def summary(self, request: HttpRequest, instance: UploadReport) -> dict[str, Any]:
        return _shown(instance) | {"can_upload": has_role(request, REPORTERS)}
