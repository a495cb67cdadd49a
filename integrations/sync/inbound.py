"""Takes a turn on an integration's inbound lane: reads some pages of a full scan, its change feed, or both."""

import threading
from contextlib import nullcontext
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from integrations.models import Direction
from integrations.sync.discover.change_feed import ChangeFeed
from integrations.sync.discover.full_scan import FullScan
from integrations.sync.relinking import confirm_links
from integrations.sync.worker.turn import Turn, run_turn
from integrations.sync.worker.wakeup import wake_follower

# A change feed always has work, so this keeps some of the threads free for publishing.
_polling_threads = threading.BoundedSemaphore(settings.CATALOG_HUB_MAX_FOLLOWERS)


def take_turn(integration_id: UUID) -> None:
    run_turn(integration_id, Direction.INBOUND, _read)


def take_polling_turn(integration_id: UUID) -> None:
    """Poll the change feed and do nothing else, or ask to be woken again if too many threads are polling."""
    if not _polling_threads.acquire(blocking=False):
        wake_follower(integration_id)
        return
    try:
        run_turn(integration_id, Direction.INBOUND, _poll)
    finally:
        _polling_threads.release()


def _read(turn: Turn) -> None:
    if not confirm_links(turn):
        return
    if turn.run:
        with ChangeFeed(turn).polling_meanwhile() if _poll_is_due(turn) else nullcontext():
            FullScan(turn, turn.run).advance()
    else:
        _poll(turn)


def _poll(turn: Turn) -> None:
    # A full scan that was queued meanwhile is woken in its own pool as this turn ends.
    if _poll_is_due(turn) and not turn.run and confirm_links(turn):
        ChangeFeed(turn).advance()


def _poll_is_due(turn: Turn) -> bool:
    return turn.lane.follows and turn.lane.poll_at <= timezone.now()
