"""Handles the writes whose fate is unknown, since they may land on top of a newer one.

One that timed out has its badge read back soon after the next write, and again when it can no longer land.
"""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from integrations.models import Lane
from integrations.sync import retry_policy
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.outbox.outcomes import OutcomeRecorder
from integrations.sync.worker.turn import Turn


def mark(timed_out: Sequence[DeliveryGroup], recorder: OutcomeRecorder) -> None:
    """Record until when each of these writes may still be applied."""
    until = timezone.now() + retry_policy.IN_DOUBT_FOR
    for group in timed_out:
        if group.handle is None:  # Asking after a job writes nothing.
            group.placement.in_doubt_until = until
            recorder.include(group)


@transaction.atomic
def resend_after_lost_lease(turn: Turn, groups: Sequence[DeliveryGroup]) -> None:
    """Queue these assets' standings if another worker took the lane while this one stalled in sending them."""
    if Lane.objects.filter(id=turn.lane.id).exclude(lease_token=turn.lane.lease_token).exists():
        enqueue.queue_standings(turn.integration, [group.asset_id for group in groups])
