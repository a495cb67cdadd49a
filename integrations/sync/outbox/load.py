"""Measures what deliveries will load, so that the results, standings, profiles and columns in memory are bounded."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from integrations.models import Delivery, Placement, Purpose
from tenants import bulk, sizes
from tenants.assets.models import DataAsset
from tenants.quality import capacity
from tenants.quality.models import ProfileRun, Validation, ValidationResult

BATCHES_IN_A_CLAIM = 8


def first_that_fit(due: list[Delivery], *, with_results: bool, badges_in_slices: bool) -> dict[Delivery, int]:
    """Return the first deliveries, at least one, each with its bytes. What is loaded together makes up one batch.

    Where badges go in slices, only those of one asset are sure to be loaded together.
    """
    if len(due) == 1:
        return {due[0]: 0}
    taken: dict[Delivery, int] = {}
    together: Counter[UUID | None] = Counter()
    room = sizes.BATCH_BYTES * (BATCHES_IN_A_CLAIM if badges_in_slices else 1)
    for delivery, size in _with_sizes(due, with_results):
        key = delivery.asset_id if badges_in_slices and delivery.purpose == Purpose.BADGE else None
        is_first = key not in together
        together[key] += size
        if (room := room - size) < 0 and taken:
            break
        if is_first or together[key] <= sizes.BATCH_BYTES:
            taken[delivery] = size
    return taken


def _with_sizes(due: list[Delivery], with_results: bool) -> Iterator[tuple[Delivery, int]]:
    """Yield each delivery with the bytes that it adds. A catalog that keeps no history is sent no results."""
    counted: set[tuple[Purpose, UUID]] = set()

    def measure(deliveries: list[Delivery]) -> Iterator[int]:
        keys = [(each.purpose, each.asset_id) for each in deliveries]
        assets = {wanted: {id for purpose, id in keys if purpose == wanted} for wanted in Purpose}
        of_assets = {
            Purpose.BADGE: _standing_sizes(assets[Purpose.BADGE]),
            Purpose.METADATA: _sizes(DataAsset.objects.all(), assets[Purpose.METADATA], "columns"),
        }
        subjects = {each.subject_id for each in deliveries if each.subject_id}
        of_subjects = _sizes(ValidationResult.objects.all(), subjects if with_results else set(), "checks")
        of_subjects.update(_sizes(ProfileRun.objects.all(), subjects if assets[Purpose.PROFILE] else set(), "columns"))
        for each, (purpose, asset_id) in zip(deliveries, keys, strict=True):
            size = of_subjects[each.subject_id]
            if purpose in of_assets and (purpose, asset_id) not in counted:
                counted.add((purpose, asset_id))
                size += of_assets[purpose][asset_id]
            yield size

    return sizes.with_sizes(due, measure)


def first_standings_that_fit(placements: list[Placement]) -> list[Placement]:
    """Return the first placements whose assets' standings fit, and at least one if there is any."""

    def measure(some: list[Placement]) -> Iterator[int]:
        of_assets = _standing_sizes({each.asset_id for each in some})
        return (2 * of_assets[each.asset_id] for each in some)  # The newest result is loaded too.

    return next(sizes.batches_by_size(placements, measure), [])


def _standing_sizes(asset_ids: set[UUID]) -> Counter[Any]:
    return capacity.stored_sizes(Validation.objects.of_assets(asset_ids)) if asset_ids else Counter()


def _sizes(rows: QuerySet[Any], ids: set[UUID], field: str) -> Counter[Any]:
    """Return the bytes of one field in each of these rows."""
    return Counter(dict(rows.filter(id__in=bulk.among(ids)).values_list("id", sizes.JsonSize(field))) if ids else {})
