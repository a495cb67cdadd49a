"""Applies a list's filters. Different filters must all match, and a repeated one means either of its values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django_filters import Filter, FilterSet
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.request import Request

from tenants.inputs import field_path


class Selection:
    """Holds the validated values of a FilterSet's filters. It ignores other names, and blank values."""

    def __init__(self, filterset: FilterSet, given: Mapping[str, Sequence[str]], at: str = "") -> None:
        self._filterset = filterset
        self.values: dict[str, list[Any]] = {}
        for name, filter_ in filterset.filters.items():
            try:
                if values := [_clean(filter_, text) for text in given.get(name, ()) if text.strip()]:
                    self.values[name] = list(dict.fromkeys(values))
            except ValidationError as error:
                raise ValidationError({field_path(at, name): error.messages}) from None

    def rows(self) -> QuerySet[Any]:
        queryset, filters = self._filterset.queryset, self._filterset.filters
        every_row = queryset.model._default_manager.all()
        for name, values in self.values.items():
            queryset &= reduce(or_, (filters[name].filter(every_row, value) for value in values))
        return queryset


def _clean(filter_: Filter, text: str) -> Any:
    value = filter_.field.clean(filter_.field.widget.value_from_datadict({"value": text}, {}, "value"))
    if value is None:  # A boolean filter reads any other word as no filter, which would select every row.
        raise ValidationError("Must be true or false.")
    return _in_utc(value) if isinstance(value, datetime) else value


def _in_utc(moment: datetime) -> datetime:
    """Put a time in UTC, since PostgreSQL fails on an offset of 16 hours or more."""
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValidationError("In UTC, the year must lie between 1 and 9999.") from None


class FilterBackend(DjangoFilterBackend):
    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> QuerySet[Any]:
        filterset = self.get_filterset(request, queryset, view)
        return Selection(filterset, dict(request.query_params.lists())).rows() if filterset else queryset


def filter_names(view: Any, queryset: QuerySet[Any]) -> list[str]:
    filterset_class = FilterBackend().get_filterset_class(view, queryset)
    return list(filterset_class.base_filters) if filterset_class else []


def unknown_parameters(given: Iterable[str], known: Collection[str]) -> list[str]:
    """Return a sentence for each name that is not known. A mistyped filter would otherwise pass for a match."""
    return [f'"{name}" is not known here. Use: {", ".join(sorted(known))}.' for name in given if name not in known]
