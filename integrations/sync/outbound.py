"""A turn on the outbound lane."""

from uuid import UUID

from django.db import transaction

from integrations.models import Direction, Lane, Purpose
from integrations.sync import exporting, parcels, publishing, queueing, turns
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
            try:
                SENDERS[purpose](turn, group, settlement)
                if not settlement.commit():
                    return
            except turns.TurnOver:
                if purpose == Purpose.BADGE:
                    _make_good_late_writes(turn, group)
                raise
        if not (turn.has_time() and (advanced or claimed is not None)):
            return


@transaction.atomic
def _make_good_late_writes(turn: turns.Turn, group: list[parcels.Parcel]) -> None:
    """If another worker took the lane while we stalled, what we sent may have landed on top of something newer."""
    if Lane.objects.filter(id=turn.lane.id).exclude(lease_token=turn.lane.lease_token).exists():
        queueing.queue_standings(turn.integration, [parcel.asset_id for parcel in group])
