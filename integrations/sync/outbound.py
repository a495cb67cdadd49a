"""Takes a turn on an integration's outbound lane: claims the deliveries that are due, and sends them."""

from uuid import UUID

from integrations.models import Direction, Purpose
from integrations.sync.deletion import delete_once_withdrawn
from integrations.sync.export.run import advance_run, export_metadata
from integrations.sync.outbox.claim import claim
from integrations.sync.publish.badges import publish_badges
from integrations.sync.publish.in_doubt import resend_after_lost_lease
from integrations.sync.publish.profiles import publish_profiles
from integrations.sync.relinking import confirm_links
from integrations.sync.worker.turn import LeaseLost, Turn, run_turn

# Each returns whether the lane may go on at once.
SENDERS = {Purpose.BADGE: publish_badges, Purpose.PROFILE: publish_profiles, Purpose.METADATA: export_metadata}


def take_turn(integration_id: UUID) -> None:
    run_turn(integration_id, Direction.OUTBOUND, _work)


def _work(turn: Turn) -> None:
    if confirm_links(turn):
        _send_due(turn)
        if turn.integration.deleting:
            delete_once_withdrawn(turn)


def _send_due(turn: Turn) -> None:
    while True:
        advanced = advance_run(turn)
        claimed = claim(turn)
        for purpose, groups in (claimed or {}).items():
            try:
                if not SENDERS[purpose](turn, groups):
                    return
            except LeaseLost:
                if purpose == Purpose.BADGE:
                    resend_after_lost_lease(turn, groups)
                raise
        if not (turn.has_time() and (advanced or claimed is not None)):
            return
