"""Judges standings again when a pass expires or a waiver ends, so that a table turns red with no new result."""

import time
from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from tenants import bulk, locks
from tenants.actors import acting_as_the_hub
from tenants.models import DueReview
from tenants.quality.standing import Standings, lock_for_standing
from tenants.schemas import current_organization

BATCH_SIZE = 200  # A result for one of a batch's assets waits for it.
TURN_SECONDS = 20


def organizations_with_reviews_due() -> list[UUID]:
    due = DueReview.objects.filter(due_at__lte=timezone.now())
    return list(due.values_list("organization_id", flat=True).distinct())


def take_turn() -> None:
    """Review the current organization's due assets for a while, unless another worker is at it."""
    ends_at = time.monotonic() + TURN_SECONDS
    while time.monotonic() < ends_at:
        with transaction.atomic():
            is_ours = locks.try_lock(locks.Purpose.REVIEWING, locks.key_of(current_organization().id))
            if not (is_ours and (ids := _due_ids())):
                return
            _review(ids)


def catch_up(asset_ids: Collection[UUID] | None = None) -> None:
    """Review these assets, or one batch of all, if they are due. Call it before reading stored statuses."""
    if ids := _due_ids(asset_ids):
        _review(ids)


def _due_ids(among: Collection[UUID] | None = None) -> list[UUID]:
    due = DueReview.objects.filter(organization=current_organization(), due_at__lte=timezone.now())
    if among is not None:
        due = due.filter(id__in=bulk.among(among))
    return list(due.order_by("due_at").values_list("id", flat=True)[:BATCH_SIZE])


@transaction.atomic
def _review(asset_ids: list[UUID]) -> None:
    with acting_as_the_hub():
        locked = lock_for_standing(asset_ids)
        DueReview.objects.filter(id__in=bulk.among(asset_ids)).delete()  # Saving schedules each one's next review.
        standings = Standings(locked, only=())
        standings.judge_again(locked)
        standings.save()
