"""Provides the page of one check, with its last outcomes and observed values."""

from fractions import Fraction
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from integrations.admin.timeline import json_path
from tenants.admin.site import organization_site
from tenants.assets.models import DataAsset
from tenants.ids import as_id
from tenants.inputs import UNSTORABLE
from tenants.quality.check_history import NO_CONNECTION, Check, connection_of
from tenants.quality.models import ValidationResult

RUNS_READ = 30
LOWEST_BAR_PERCENT = 8


def check_page(request: HttpRequest, object_id: UUID) -> HttpResponse:
    asset = get_object_or_404(DataAsset.objects.slim(), id=object_id)
    validation = get_object_or_404(asset.validations.only("asset_id", "name"), id=as_id(request.GET.get("validation")))
    key, connection = request.GET.get("check", ""), request.GET.get("connection", NO_CONNECTION)
    if UNSTORABLE.search(key):
        raise BadRequest("A check's key cannot hold a NUL character.")
    newest = asset.results.filter(validation=validation.name).order_by("-finished_at", "-id")
    results = (
        ValidationResult.objects.filter(id__in=newest.values("id")[:RUNS_READ])
        .only("finished_at")
        .annotate(found=json_path("checks", "$[*] ? (@.key == $key)", key=key))
        .order_by("-finished_at", "-id")
    )
    # A run from before the hub kept connections has none, and is of the same check.
    runs = [
        (result, check)
        for result in results
        for check in result.found
        if connection_of(check) in (connection, NO_CONNECTION)
    ]
    return organization_site.render(
        request,
        "admin/assets/check.html",
        title=runs[0][1]["name"] if runs else key,
        asset=asset,
        validation=validation.name,
        connection=connection,
        runs=runs,
        runs_read=RUNS_READ,
        chart=_chart(runs[::-1]),
    )


def _chart(runs: list[tuple[Any, Check]]) -> dict[str, Any] | None:
    """Return a bar for each run, scaled from the lowest observed number to the highest, if the numbers vary."""
    values = [check["observed"] if type(check.get("observed")) in (int, float) else None for _, check in runs]
    if len(numbers := {value for value in values if value is not None}) < 2:
        return None
    low, high = min(numbers), max(numbers)

    def height(value: float | None) -> int:
        if value is None:
            return 0
        # An integer in JSON can be too wide for a float.
        share = (Fraction(value) - Fraction(low)) / (Fraction(high) - Fraction(low))
        return LOWEST_BAR_PERCENT + round((100 - LOWEST_BAR_PERCENT) * share)

    return {"low": low, "high": high, "bars": [(*run, height(value)) for run, value in zip(runs, values, strict=True)]}
