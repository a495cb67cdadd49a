"""Provides the admin's pages for datasources. An asset's is in integrations.admin, since it shows catalogs too."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from tenants.admin.base import ServiceAdmin, ServiceForm
from tenants.admin.fields import fields_for, text_field, values_of
from tenants.admin.site import MenuItem, organization_site
from tenants.assets import datasources
from tenants.assets.datasources import datasource_config
from tenants.assets.models import Datasource
from tenants.inputs import patch_between
from tenants.models import ADMINS

TYPE_HELP = "postgres, snowflake, bigquery, redshift, mysql, mssql, databricks, athena, or any other platform's name."
NAME_HELP = (
    "What results and commands call it, such as warehouse. If you rename it, the hub's own settings follow, and "
    "your pipelines must send the new name."
)


class DatasourceForm(ServiceForm):
    name = text_field("Name", NAME_HELP, required=True)
    type = text_field("Type", TYPE_HELP, required=True)

    def add_fields(self) -> None:
        self.fields |= fields_for(datasource_config(), "config", self.instance.config)

    def load(self, datasource: Datasource) -> None:
        self.initial = {"name": datasource.name, "type": datasource.type}

    def apply(self, instance: Datasource) -> None:
        given = self.cleaned_data
        config = patch_between(instance.config, values_of(datasource_config(), "config", given, instance.config))
        datasources.save_datasource(instance, {"name": given["name"], "type": given["type"], "config": config})


@admin.register(Datasource, site=organization_site)
class DatasourceAdmin(ServiceAdmin):
    writers = ADMINS
    menu = MenuItem("Catalogs", 20, "Datasources", "database")
    form = DatasourceForm
    fieldsets = [
        (None, {"fields": ["name", "type"]}),
        ("Optional", {"fields": [f"config__{name}" for name in datasource_config().model_fields]}),
    ]
    list_display = ["name", "platform", "default_env", "settings", "its_assets"]
    ordering = ["name"]
    summary_template = "admin/assets/datasource.html"

    def settings(self, datasource: Datasource) -> str:
        return ", ".join(f"{name}: {value}" for name, value in datasource.config.items() if name != "env")

    @admin.display(description="Assets")
    def its_assets(self, datasource: Datasource) -> str:
        url = reverse("admin:assets_dataasset_changelist", query={"datasource__id__exact": str(datasource.id)})
        return format_html('<a class="hub-link" href="{}">Show</a>', url)

    def summary(self, request: HttpRequest, instance: Datasource) -> dict[str, Any]:
        return {"settings": self.settings(instance), "its_assets": self.its_assets(instance)}

    def consequences(self, instance: Datasource) -> list[str]:
        """Refuse a datasource that has assets here already, so that nobody confirms what cannot be done."""
        datasources.refuse_if_in_use(instance)
        return []

    def remove(self, instance: Datasource) -> None:
        datasources.delete_datasource(instance)
