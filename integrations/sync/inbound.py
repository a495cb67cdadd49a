"""A turn on the inbound lane."""

from uuid import UUID

from integrations.models import Direction
from integrations.sync import turns
from integrations.sync.walking import Walk


def take_turn(integration_id: UUID) -> None:
    turns.take_turn(integration_id, Direction.INBOUND, _read)


def _read(turn: turns.Turn) -> None:
    if turn.run:
        Walk(turn).advance()
