"""Merges an asset's results and events into one timeline, a page at a time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Func, JSONField, Q, QuerySet, Value
from django.http import HttpRequest

from tenants.assets.models import DataAsset
from tenants.ids import as_id
from tenants.quality import verdict
from tenants.quality.models import AssetEvent, ValidationResult

PAGE_LENGTH = 15


def json_path(document: Any, path: str, **variables: Any) -> Func:
    """Select a part of a JSON column in the database, since a result can have thousands of checks."""
    arguments = (document, Value(path), Value(variables, JSONField()))
    return Func(*arguments, function="jsonb_path_query_array", output_field=JSONField())


TROUBLE_NAMES = json_path("checks", "$[*] ? (@.status == $trouble[*]).name", trouble=sorted(verdict.TROUBLE))


class Entry(NamedTuple):
    at: datetime
    id: UUID
    result: ValidationResult | None = None
    event: AssetEvent | None = None


def timeline_of(request: HttpRequest, asset: DataAsset) -> dict[str, Any]:
    """Return the newest entries, or those older than the one that the request names."""
    results, events = asset.results.defer("checks", "retired"), asset.events.all()
    if only_trouble := request.GET.get("show") == "trouble":
        results = results.exclude(status="passed")
    start = _position(asset, as_id(request.GET.get("before")))
    entries = [
        *(Entry(each.finished_at, each.id, result=each) for each in _newest(results, "finished_at", start)),
        *(Entry(each.at, each.id, event=each) for each in _newest(events, "at", start)),
    ]
    entries.sort(key=lambda entry: (entry.at, entry.id), reverse=True)
    shown = entries[:PAGE_LENGTH]
    names = _first_in_trouble([entry.id for entry in shown if entry.result and entry.result.status in verdict.TROUBLE])
    return {
        "timeline": [(entry, names.get(entry.id, [])) for entry in shown],
        "older_than": shown[-1].id if len(entries) > PAGE_LENGTH else None,
        "is_newest": start is None,
        "only_trouble": only_trouble,
    }


def _position(asset: DataAsset, id: UUID | None) -> tuple[datetime, UUID] | None:
    if id is None:
        return None
    result, event = asset.results.values_list("finished_at", "id"), asset.events.values_list("at", "id")
    return result.filter(id=id).first() or event.filter(id=id).first()


def _newest(rows: QuerySet[Any], time: str, start: tuple[datetime, UUID] | None) -> QuerySet[Any]:
    if start:
        rows = rows.filter(**{f"{time}__lte": start[0]}).exclude(Q(**{time: start[0]}, id__gte=start[1]))
    return rows.order_by(f"-{time}", "-id")[: PAGE_LENGTH + 1]


def _first_in_trouble(result_ids: Sequence[UUID]) -> dict[UUID, list[str]]:
    results = ValidationResult.objects.filter(id__in=result_ids)
    return dict(results.values_list("id", json_path(TROUBLE_NAMES, "$[0 to 2]")))
