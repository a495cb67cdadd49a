"""A turn on the inbound lane: some pages of a walk, live changes, or both."""

import threading
from contextlib import nullcontext
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from integrations.models import Direction
from integrations.sync import turns
from integrations.sync.following import Following
from integrations.sync.waking import wake_follower
from integrations.sync.walking import Walk

# A follower always has work, and shares its pool with publishing.
_polling_threads = threading.BoundedSemaphore(settings.CATALOG_HUB_MAX_FOLLOWERS)


def take_turn(integration_id: UUID) -> None:
    turns.take_turn(integration_id, Direction.INBOUND, _read)


def take_polling_turn(integration_id: UUID) -> None:
    if not _polling_threads.acquire(blocking=False):
        wake_follower(integration_id)
        return
    try:
        turns.take_turn(integration_id, Direction.INBOUND, _poll)
    finally:
        _polling_threads.release()


def _read(turn: turns.Turn) -> None:
    if turn.run:
        with Following(turn).beside_a_walk() if _poll_is_due(turn) else nullcontext():
            Walk(turn).advance()
    else:
        _poll(turn)


def _poll(turn: turns.Turn) -> None:
    """A walk that was queued meanwhile is woken on its own pool as this turn ends."""
    if _poll_is_due(turn) and not turn.run:
        Following(turn).advance()


def _poll_is_due(turn: turns.Turn) -> bool:
    return turn.lane.follows and turn.lane.poll_at <= timezone.now()
