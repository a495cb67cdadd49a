"""Provides filters for the admin's lists that apply the API's own, so that the two select the same rows."""

from collections.abc import Iterator
from typing import Any, ClassVar

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ERROR_FLAG, IGNORED_PARAMS, PAGE_VAR, ChangeList
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django_filters import FilterSet

from tenants.api.filtering import Selection, unknown_parameters


class ApiFilter(admin.SimpleListFilter):
    """Shows a checkbox for each of its `lookups`, or else an input. A repeated parameter means either value."""

    template = "admin/parts/filter.html"
    parameter_name: str
    filterset: ClassVar[type[FilterSet]]
    api_name = ""  # This is the filter's name in the API, if that is not `parameter_name`.
    input_type = "text"
    suggestions_url: Any = ""  # It answers a GET of the typed text with the options of a datalist.

    def __init__(self, request: HttpRequest, params: dict[str, list[str]], *args: Any) -> None:
        self.values = [value.strip() for value in params.get(self.parameter_name, ()) if value.strip()]
        super().__init__(request, params, *args)

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return []

    def has_output(self) -> bool:
        return True

    def choices(self, changelist: ChangeList) -> Iterator[Any]:
        for value, label in self.lookup_choices:
            yield {"value": value, "label": label, "selected": value in self.values}

    @property
    def chosen(self) -> str:
        """Its values in words. It is empty if the filter is not in use."""
        labels = dict(self.lookup_choices)
        return " or ".join(str(labels.get(value, value)) for value in self.values)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        try:
            return self.narrow(request, queryset) if self.values else queryset
        except ValidationError as error:
            raise IncorrectLookupParameters(f'The filter "{self.title}": {" ".join(error.messages)}') from None

    def narrow(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        given = {self.api_name or self.parameter_name: self.api_values()}
        return Selection(self.filterset(queryset=queryset), given).rows()

    def api_values(self) -> list[str]:
        return self.values


class Switch(ApiFilter):
    """Shows one checkbox, which sets a boolean filter to true."""

    label: str

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", self.label)]

    def api_values(self) -> list[str]:
        return ["true" if value == "yes" else value for value in self.values]


def why_refused(request: HttpRequest, list_filter: Any, error: Exception) -> str:
    """Say which of a list's query parameters is unknown, or else what is wrong with a value."""
    known = [f"{each}__exact" if isinstance(each, str) else each.parameter_name for each in list_filter]
    given = (name for name in request.GET if name not in (*IGNORED_PARAMS, PAGE_VAR, ERROR_FLAG))
    return " ".join(unknown_parameters(given, [*known, "q"])) or str(error)
