"""Decides what is tried again after a failure, and when. Nothing here reads the clock or the database.

An error's type says what it means (see `integrations/http/errors.py`). The hard part is that an error about a batch
does not say whether one item or the whole catalog is at fault. A failure is *unattributed* until other work gets
through: then the item is to blame. Until then it is treated as an outage, which loses nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from integrations.http import backoff
from integrations.http.errors import CatalogError, Forbidden, Pause, Refused, ServerFault, Temporary
from integrations.models import Health

REFUSALS_TO_HOLD = 10
SERVER_ERRORS_TO_SPLIT = 3
SERVER_ERRORS_TO_LEAVE_A_RUN = 5  # These take about 15 seconds.
FAILURES_TO_SHRINK = 3
# A claim ends by waiting for its slowest batch while the other threads stand idle, so it takes several for each.
BATCHES_FOR_EACH_THREAD = 3
FIRST_PROBE_SECONDS = 10
WAIT_BEFORE_OTHER_WORK = timedelta(seconds=3)
LONGEST_POLL_WAIT = timedelta(seconds=30)
# These are about 15 seconds of failures before a run has read anything, and two minutes after.
MAX_FAILURES_AT_THE_START, MAX_FAILURES_UNDER_WAY = 5, 8
MAX_FAILURES_AT_UNREADABLE_CHANGES = 4
FAILED_RUNS_TO_DOUBT_THE_TEST = 2
# A write that timed out may still be applied for this long.
IN_DOUBT_FOR = timedelta(minutes=5)
# A catalog's index may lag this far behind a write, so a newer badge is not read back.
INDEX_LAG = timedelta(seconds=60)


def back_off(
    health: Health, error: CatalogError, message: str, now: datetime, at_most: timedelta = timedelta.max
) -> Health:
    """Return the health of a lane, or of its change feed, after this error.

    Throttling only delays it. A temporary error doubles the wait, up to `at_most` unless the catalog asks for more.
    Any other error holds it, and it is probed at a slower pace.
    """
    if isinstance(error, Pause):
        return replace(health, next_try_at=now + timedelta(seconds=error.retry_after or 0))
    held = not isinstance(error, Temporary)
    failures = health.failures + 1 if held == health.held else 1
    if isinstance(error, Temporary):
        wait = max(min(backoff.delay(failures), at_most), backoff.delay(1, retry_after=error.retry_after))
    else:
        wait = backoff.delay(failures, first_seconds=FIRST_PROBE_SECONDS)
    return Health(now + wait, failures, held, message)


def claim_size(batch_size: int, threads: int, lane_failures: int) -> int:
    """Return how many deliveries to claim at once.

    A failing lane tries one batch, and then ever smaller ones, in case their size is the trouble.
    """
    if lane_failures:
        return max(batch_size >> max(lane_failures - FAILURES_TO_SHRINK, 0), 1)
    return batch_size * (threads * BATCHES_FOR_EACH_THREAD if threads > 1 else 1)


def is_to_blame(unattributed_since: datetime | None, lane_succeeded_at: datetime | None, others_accepted: bool) -> bool:
    """Say whether an item's failure is its own: other work got through beside it, or since it first failed."""
    return others_accepted or bool(unattributed_since and lane_succeeded_at and unattributed_since <= lane_succeeded_at)


def refusal_fails_the_item(refusal: Refused, *, to_blame: bool, lane_is_stopping: bool) -> bool:
    """Say whether a refused item fails. Otherwise it stays pending, and the lane takes the error.

    A missing privilege may be missing for every item, so it fails only an item that is to blame.
    """
    return to_blame or not (lane_is_stopping or isinstance(refusal, Forbidden))


def refusals_hold_the_lane(earlier: int, unattributed: int, *, others_answered: bool) -> bool:
    """Say whether so many items were refused in a row that the fault is more likely the integration's."""
    return bool(unattributed) and not others_answered and earlier + unattributed >= REFUSALS_TO_HOLD


def server_error_splits_the_batch(error: ServerFault, *, of_the_batch: int, in_a_row: int, batch_size: int) -> bool:
    """Say whether to halve a batch that has had so many server errors, to find a poison message in it.

    One poison message breaks one half at each level, so more errors in a row than there are levels are an outage.
    """
    could_be_one_item = in_a_row <= batch_size.bit_length() + 1 and not error.retry_after
    return of_the_batch >= SERVER_ERRORS_TO_SPLIT and could_be_one_item


class Waits(NamedTuple):
    item: timedelta
    lane_at_most: timedelta | None  # None if the lane need not back off.


def waits_after_server_error(server_errors: int, *, to_blame: bool, others_accepted: bool) -> Waits:
    """Return how long an item and its lane wait after the item's latest server error. It is never given up.

    An item that keeps breaking the catalog backs off by itself, and the lane soon tries other work.
    """
    if server_errors >= SERVER_ERRORS_TO_SPLIT:
        return Waits(backoff.delay(server_errors), None if to_blame else WAIT_BEFORE_OTHER_WORK)
    return Waits(backoff.delay(1) if others_accepted else timedelta(0), None if to_blame else timedelta.max)


def run_stops_waiting(
    server_errors: int, *, sent_alone: bool, to_blame: bool, is_last: bool, catalog_is_up: Callable[[], bool]
) -> bool:
    """Say whether an export's run goes on without an item that keeps breaking the catalog. The item stays pending.

    The run's last item has no other work beside it that could put it to blame. And blame may date from before an
    outage, so the catalog must answer now as well. That takes a request, so it is asked last.
    """
    is_suspect = server_errors >= SERVER_ERRORS_TO_LEAVE_A_RUN and sent_alone and (to_blame or is_last)
    return is_suspect and catalog_is_up()


def run_has_failed(health: Health, *, has_read_something: bool, work_is_queued: bool) -> bool:
    """Say whether a run ends as failed, given its lane's health.

    An export outlasts an outage, since its work is queued. A full scan is simply made again next hour.
    """
    allowed = MAX_FAILURES_UNDER_WAY if has_read_something else MAX_FAILURES_AT_THE_START
    return health.held or (health.failures >= allowed and not work_is_queued)


def is_met_by_test(lane: Health, test: Health) -> bool:
    """Say whether a failing connection test meets the lane's error. An outage tells nothing about a hold."""
    return bool(test.error) and (test.held or not lane.held)


def is_cleared_by_passing_test(lane: Health, *, test_failed_too: bool, failed_runs: int) -> bool:
    """Say whether a passing connection test clears the error of a lane that has no work left.

    The test proves only that the catalog answers and takes the credentials. So if it never failed itself, it cannot
    vouch for a run that was refused, or for `failed_runs` in a row that were more than one short outage.
    """
    return test_failed_too or failed_runs < (1 if lane.held else FAILED_RUNS_TO_DOUBT_THE_TEST)


def retries_unreadable_changes(health: Health) -> bool:
    """Say whether to ask the change feed for the same changes again. Otherwise the next full scan brings them."""
    return health.failures + 1 < MAX_FAILURES_AT_UNREADABLE_CHANGES
