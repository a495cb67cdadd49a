"""Lets a list of the admin be downloaded whole, as CSV."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path

from tenants.admin.base import RoleAdmin
from tenants.admin.site import only_for
from tenants.inputs import check_storable
from tenants.reporting.csv_files import Sheet, csv_response


class CsvListAdmin(RoleAdmin):
    """Shows the filters in use above the list, and a link to a file of every row that they and the search select."""

    sheet: ClassVar[Callable[[QuerySet[Any]], Sheet]]
    list_before_template = "admin/parts/above_list.html"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(only_for(self.readers, self.csv_view))
        return [path("csv/", view, name=f"{self.opts.app_label}_{self.opts.model_name}_csv"), *super().get_urls()]

    def csv_view(self, request: HttpRequest) -> Any:
        try:
            check_storable(dict(request.GET.lists()))
            rows = self.get_changelist_instance(request).queryset
        except (IncorrectLookupParameters, ValidationError):
            raise BadRequest("The list has no such filter.") from None
        return csv_response(type(self).sheet(rows), for_excel=True)
