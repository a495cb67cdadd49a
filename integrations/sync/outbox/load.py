"""Cuts a claim down to the deliveries whose results, standings, profiles and columns fit in memory together."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from integrations.models import Delivery, Placement, Purpose
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.quality.models import ProfileRun, Validation, ValidationResult
from tenants.sizes import JsonSize, batches_by_size


def first_that_fit(due: list[Delivery], *, with_results: bool) -> list[Delivery]:
    """Return the first deliveries, and at least one. A catalog that keeps no history is sent no results."""
    counted: set[tuple[Purpose, UUID]] = set()

    def measure(deliveries: list[Delivery]) -> Iterator[int]:
        assets = {purpose: {each.asset_id for each in deliveries if each.purpose == purpose} for purpose in Purpose}
        of_assets = {
            Purpose.BADGE: _sizes(Validation.objects.all(), "asset_id", assets[Purpose.BADGE], "stored_history"),
            Purpose.METADATA: _sizes(DataAsset.objects.all(), "id", assets[Purpose.METADATA], "columns"),
        }
        subjects = {each.subject_id for each in deliveries if each.subject_id}
        of_subjects = _sizes(ValidationResult.objects.all(), "id", subjects if with_results else set(), "checks")
        of_subjects += _sizes(ProfileRun.objects.all(), "id", subjects if assets[Purpose.PROFILE] else set(), "columns")
        for each in deliveries:
            size = of_subjects[each.subject_id]
            if each.purpose in of_assets and (each.purpose, each.asset_id) not in counted:
                counted.add((each.purpose, each.asset_id))
                size += of_assets[each.purpose][each.asset_id]
            yield size

    return next(batches_by_size(due, measure)) if len(due) > 1 else due


def first_standings_that_fit(placements: list[Placement]) -> list[Placement]:
    """Return the first placements whose assets' standings fit, and at least one if there is any."""

    def measure(some: list[Placement]) -> Iterator[int]:
        sizes = _sizes(Validation.objects.all(), "asset_id", {each.asset_id for each in some}, "stored_history")
        return (2 * sizes[each.asset_id] for each in some)  # The newest result is loaded too.

    return next(batches_by_size(placements, measure), [])


def _sizes(rows: QuerySet[Any], key: str, ids: set[UUID], field: str) -> Counter[UUID | None]:
    """Return the bytes of one field, added up for each of these values of `key`."""
    sizes: Counter[UUID | None] = Counter()
    for id, size in rows.filter(**{f"{key}__in": bulk.among(ids)}).values_list(key, JsonSize(field)) if ids else ():
        sizes[id] += size
    return sizes
