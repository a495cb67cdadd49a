"""Takes a turn on an integration's verify lane: advances its run, and reads back the badges that are due."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from integrations.connectors.base import Capability
from integrations.models import Direction
from integrations.sync.verify.reading import BadgePage
from integrations.sync.verify.run import advance_run
from integrations.sync.worker import delays, runs
from integrations.sync.worker.turn import Turn, run_turn

GIVE_WAY_FOR = timedelta(seconds=3)  # Reading waits this long while publishing is behind.
# Badges come due one by one, so a rest lets them share a request.
REST_BETWEEN_READINGS = timedelta(seconds=10)


def take_turn(integration_id: UUID) -> None:
    run_turn(integration_id, Direction.VERIFY, _verify)


def _verify(turn: Turn) -> None:
    while turn.has_time():
        if turn.run and turn.run.finished_at:
            turn.load_run()
        if delays.publishing_is_behind(turn.integration):
            with turn.writing():
                turn.rest(GIVE_WAY_FOR)
        elif not turn.run:
            _read_due(turn)
        elif Capability.VERIFY in turn.integration.capabilities:
            advance_run(turn, turn.run)
        else:
            with turn.writing():
                runs.finish(turn.run, turn.log, failure=f"{turn.integration} shows no badges any more.")


def _read_due(turn: Turn) -> None:
    """Read a page of the badges whose last write may not have had its effect."""
    placements = turn.integration.placements
    if not turn.integration.verifies_by_itself:
        with turn.writing():
            placements.exclude(verify_at=None).update(verify_at=None)
        turn.cut_short()
        return
    page = BadgePage(turn, placements.filter(verify_at__lte=timezone.now()).order_by("verify_at"))
    with turn.writing():
        page.judge()
        page.store()
        if page.readings:
            turn.recover()
        if not placements.filter(verify_at__lte=timezone.now()).exists():
            turn.rest(REST_BETWEEN_READINGS if page.placements else timedelta(0))
