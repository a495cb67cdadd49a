"""Serves the page that imports a DataHub recipe, or Okera's files for Collibra or Alation."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from unfold import widgets

from integrations.connectors.base import ConfigFile, ConfigVariable
from integrations.setup import config_import
from tenants.admin.site import MenuItem, organization_site
from tenants.assets.models import Datasource
from tenants.body_limits import takes_files
from tenants.middleware import membership_of
from tenants.models import ADMINS


class ConfigImportForm(forms.Form):
    """Renders the choice of datasource. It is never bound, since the service validates the input."""

    datasource = forms.CharField(
        required=False,
        widget=widgets.UnfoldAdminSelectWidget,
        help_text="Only for Collibra: the datasource that has the tables in assets.yaml.",
    )

    def __init__(self) -> None:
        super().__init__()
        choices = [(name, name) for name in Datasource.objects.order_by("name").values_list("name", flat=True)]
        prompt = ("", "Choose one" if choices else "There is none yet")
        self.fields["datasource"].widget.choices = choices if len(choices) == 1 else [prompt, *choices]


class VariablesForm(forms.Form):
    """Asks for the values of the files' variables. Its inputs lie outside the upload form, and are sent with it."""

    prefix = "variable"

    def __init__(self, variables: Mapping[str, ConfigVariable], data: QueryDict) -> None:
        super().__init__(data)
        for name, variable in variables.items():
            self.fields[name] = forms.CharField(
                label=name, required=False, strip=False, help_text=variable.setting, widget=_widget_for(variable)
            )

    def was_shown(self) -> bool:
        return all(self.add_prefix(name) in self.data for name in self.fields)

    def values(self) -> dict[str, str]:
        """Return what was typed. A browser sends each line end of a text area as CR LF."""
        return {field.name: field.data.replace("\r\n", "\n") for field in self if field.data}


def _widget_for(variable: ConfigVariable) -> forms.Widget:
    attrs = {"form": "upload", "autocomplete": "new-password" if variable.is_secret else "off"}
    if variable.is_multiline:
        return widgets.UnfoldAdminTextareaWidget(attrs | {"rows": "4"})
    if variable.is_secret:
        return widgets.UnfoldAdminPasswordWidget(attrs, render_value=True)  # It must outlast a refused import.
    return widgets.UnfoldAdminTextInputWidget(attrs)


@organization_site.page(
    "import-config/", "import_config", ADMINS, MenuItem("Catalogs", 15, "Import configuration", "upload_file")
)
@takes_files(lambda: config_import.MAX_BYTES)
def import_config(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"title": "Import configuration", "form": ConfigImportForm()}
    if request.method == "POST":
        try:
            files = config_import.read_uploads(request.FILES.getlist("files"))
            variables = context["variables"] = VariablesForm(config_import.variables_in(files), request.POST)
            if variables.was_shown():
                context |= _preview_or_import(request, files, variables.values())
        except ValidationError as error:
            context["problems"] = _problems(error)
    return organization_site.render(request, "admin/integrations/import_config.html", **context)


def _preview_or_import(request: HttpRequest, files: list[ConfigFile], variables: dict[str, str]) -> dict[str, Any]:
    """Import the files only if that does what the person was shown. Otherwise show what it would do."""
    organization, datasource = membership_of(request).organization, request.POST.get("datasource", "")
    preview = config_import.import_config(organization, files, datasource, variables, dry_run=True)
    digest = hashlib.sha256(repr(preview.changes).encode()).hexdigest()
    if request.POST.get("confirmed") != digest:
        return {"preview": preview, "digest": digest, "is_outdated": "confirmed" in request.POST}
    return {"imported": config_import.import_config(organization, files, datasource, variables)}


def _problems(error: ValidationError) -> list[str]:
    """Return the error's messages, each with its field. A message about a file already says where the fault is."""
    by_field = error.message_dict if hasattr(error, "error_dict") else {"files": error.messages}
    return [text if field == "files" else f"{field}: {text}" for field, texts in by_field.items() for text in texts]
