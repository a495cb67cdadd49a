"""Bounds the memory that standings take: one asset's by a limit, and many assets' by loading them in batches."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet, Sum

from tenants.assets.models import DataAsset
from tenants.quality.models import Validation
from tenants.sizes import JsonSize, batches_by_size

T = TypeVar("T")


def batches(
    items: Collection[T],
    assets_of: Callable[[T], Iterable[UUID]],
    validations: Callable[[list[UUID]], QuerySet[Validation]] = Validation.objects.of_assets,
) -> Iterator[list[T]]:
    """Yield the items in order, in batches whose assets' validations fit in memory together."""

    def measure(some: list[T]) -> list[int]:
        sizes = stored_sizes(validations([id for item in some for id in assets_of(item)]))
        return [sum(sizes[id] for id in assets_of(item)) for item in some]

    return batches_by_size(items, measure) if len(items) > 1 else iter([list(items)] if items else [])


def stored_sizes(validations: QuerySet[Validation]) -> Counter[UUID]:
    """Return the bytes of these validations, added up for each asset."""
    return Counter(dict(validations.values_list("asset_id").annotate(size=Sum(JsonSize("stored_history")))))


def require_room(asset: DataAsset, sizes: Mapping[str, int]) -> None:
    """Raise ValidationError if the asset's validations, whose memory is given by name, have outgrown the limit."""
    if sum(sizes.values()) > (limit := settings.CATALOG_HUB_MAX_STANDING_MEMORY):
        largest = max(sizes, key=sizes.__getitem__)
        raise ValidationError(
            f"The checks of {asset} would need more than the limit of {limit:,} bytes of memory, so nothing was "
            f"stored. Its largest validation is {largest!r}. Retire the checks that no longer run, and keep each "
            "check's key the same from run to run, or ask the hub's operator to raise CATALOG_HUB_MAX_STANDING_MEMORY."
        )
