"""Deletes many assets, or retires their checks.

Each batch commits alone, so that a result for one of the assets waits for no more than a batch.
"""

from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet

from tenants import bulk, keyset
from tenants.assets import editing
from tenants.assets.models import DataAsset
from tenants.quality.by_hand import retire_in_bulk

BATCH = 500


def delete(assets: QuerySet[DataAsset], *, dry_run: bool = False) -> int:
    """Delete the assets with their results, and return how many there were."""

    def delete_batch(batch: list[DataAsset]) -> int:
        editing.delete_assets(batch)
        return len(batch)

    return assets.count() if dry_run else _in_batches(assets, delete_batch)


def retire(
    assets: QuerySet[DataAsset],
    validation: str | None = None,
    *,
    only_overdue: bool,
    reason: str = "",
    dry_run: bool = False,
) -> int:
    """Retire the assets' checks, and return how many assets lost one."""

    def retire_batch(batch: list[DataAsset]) -> int:
        count = retire_in_bulk([asset.id for asset in batch], validation, only_overdue, reason)
        if dry_run:  # Only the standings can tell which assets have such a check, so the work is done and undone.
            transaction.set_rollback(True)
        return count

    return _in_batches(assets, retire_batch)


def _in_batches(assets: QuerySet[DataAsset], act: Callable[[list[DataAsset]], int]) -> int:
    """Act on the assets that the queryset still selects once they are locked, and add up the counts."""
    assets = assets.select_related(None).order_by("id")
    count = 0
    for rows in keyset.batches(assets, ["id"], BATCH):
        with transaction.atomic():
            locked = DataAsset.objects.lock_ids(row["id"] for row in rows)
            count += act(list(assets.filter(id__in=bulk.among(locked)).only("id")))
    return count
