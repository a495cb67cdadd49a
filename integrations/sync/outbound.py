"""A turn on the outbound lane."""

from uuid import UUID

from integrations.models import Direction, Purpose
from integrations.sync import exporting, parcels, publishing, turns
from integrations.sync.settling import Settlement

SENDERS = {
    Purpose.BADGE: publishing.send_badges,
    Purpose.PROFILE: publishing.send_profiles,
    Purpose.METADATA: exporting.send_metadata,
}


def take_turn(integration_id: UUID) -> None:
    turns.take_turn(integration_id, Direction.OUTBOUND, _send_due)


def _send_due(turn: turns.Turn) -> None:
    while True:
        advanced = exporting.advance_run(turn)
        claimed = parcels.claim(turn)
        for purpose, group in (claimed or {}).items():
            settlement = Settlement(turn)
            SENDERS[purpose](turn, group, settlement)
            if not settlement.commit():
                return
        if not (turn.has_time() and (advanced or claimed is not None)):
            return
