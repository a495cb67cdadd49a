"""Live changes: hear what was edited, read it again, and only then store how far we have heard."""

import logging
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from more_itertools import chunked

from integrations.connectors.base import CatalogError, Discoverer, ServerFault, Temporary
from integrations.connectors.base.following import Changes, Follower
from integrations.sync import backoff, glossary
from integrations.sync.absorbing import Absorber
from integrations.sync.turns import FIRST_PROBE_SECONDS, Turn, TurnOver, as_catalog_error, from_thread
from tenants.assets.models import LinkState

logger = logging.getLogger(__name__)

IDS_AT_A_TIME = 200
TRIES_AT_UNREADABLE = 4  # then the rest goes on, and the next walk brings what was left
LONGEST_WAIT = timedelta(seconds=30)
POLL_FIELDS = ("poll_at", "poll_failures", "poll_held", "poll_error")


@dataclass
class Cursor:
    """The lane's. A renamed tag can touch every dataset, so those are read in slices, between polls."""

    since: str  # when following was turned on
    position: Any = None  # the connector's own
    mentioned: list[str] = field(default_factory=list)  # the datasets that mention these are being read again,
    read_up_to: str = ""  # in the order of their ids
    mentioned_next: list[str] = field(default_factory=list)


class Following:
    def __init__(self, turn: Turn) -> None:
        assert isinstance(turn.connector, Discoverer)
        assert isinstance(turn.connector, Follower)
        self.turn, self.lane, self.connector = turn, turn.lane, turn.connector
        self.absorber = Absorber(turn.integration, turn.connector)
        # Saving the integration set `poll_at`, so no edit since then is missed, however late the first poll works.
        self.lane.cursor = self.lane.cursor or asdict(Cursor(since=self.lane.poll_at.isoformat()))

    def advance(self) -> None:
        while self._deal_with(self._poll) and self.turn.has_time():
            pass

    @contextmanager
    def beside_a_walk(self) -> Iterator[None]:
        """Poll while the walk reads, and end its turn once there is an answer.

        Only the waiting overlaps. Reading and writing take turns, or an older page could overwrite a newer edit.
        """
        with ThreadPoolExecutor(1) as pool:
            poll = pool.submit(from_thread, self._poll)
            poll.add_done_callback(lambda _: self.turn.cut_short())
            yield
        self._deal_with(poll.result)

    def _poll(self) -> Changes:
        cursor = Cursor(**self.lane.cursor)
        return self.connector.read_changes(cursor.position, datetime.fromisoformat(cursor.since))

    def _deal_with(self, poll: Callable[[], Changes]) -> bool:
        """Returns whether there is more to do at once."""
        cursor = Cursor(**self.lane.cursor)
        try:
            changes = poll()
            self._apply(changes, cursor)
        except TurnOver:
            raise
        except Exception as error:
            self._back_off(as_catalog_error(error, self.turn.journal))
            return False
        cursor.position = changes.position
        self.lane.cursor = asdict(cursor)
        self._save(timezone.now())
        return changes.more or bool(cursor.mentioned or cursor.mentioned_next)

    def _apply(self, changes: Changes, cursor: Cursor) -> None:
        errors = self._read_terms(changes.glossary) + self._read_datasets(changes.datasets)
        cursor.mentioned_next = sorted(changes.mentioned.union(cursor.mentioned_next))
        errors += self._read_mentioning(cursor)
        if errors and self.lane.poll_failures + 1 < TRIES_AT_UNREADABLE:
            raise ServerFault(errors[0])
        if errors or changes.left_out:
            self._log(f"Some changes are left to the next walk. {changes.left_out or errors[0]}")

    def _read_terms(self, changed: Collection[str]) -> list[str]:
        if not (ids := glossary.terms_touched_by(self.connector.kind, changed)):
            return []
        page = self.connector.read_terms(ids)
        with self.turn.writing():
            self.absorber.absorb(page)
        return list(page.errors)

    def _read_datasets(self, changed: Collection[str], last_try: bool = False) -> list[str]:
        deferred: list[str] = []
        errors: list[str] = []
        for some in chunked(sorted(changed), IDS_AT_A_TIME):
            page = self.connector.read_datasets(some)
            with self.turn.writing():
                deferred += self.absorber.absorb(page).deferred
            if not page.errors and (gone := set(some) - {dataset.id for dataset in page.datasets}):
                with self.turn.writing():
                    self.absorber.mark_gone(gone)
            errors += page.errors
        # Their names may be free now that what is gone is marked so.
        return errors if last_try else errors + self._read_datasets(deferred, last_try=True)

    def _read_mentioning(self, cursor: Cursor) -> list[str]:
        """Read datasets again for as long as the turn lasts, and move `cursor` past them."""
        errors: list[str] = []
        while cursor.mentioned or cursor.mentioned_next:
            if not cursor.mentioned:
                cursor.mentioned, cursor.mentioned_next, cursor.read_up_to = cursor.mentioned_next, [], ""
            links = self.absorber.links.filter(
                mentions__overlap=cursor.mentioned, external_id__gt=cursor.read_up_to, state=LinkState.CONFIRMED
            )
            ids = list(links.order_by("external_id").values_list("external_id", flat=True)[:IDS_AT_A_TIME])
            errors += self._read_datasets(ids)
            if len(ids) < IDS_AT_A_TIME:
                cursor.mentioned = []
            else:
                cursor.read_up_to = ids[-1]
            if not self.turn.has_time():
                break
        return errors

    def _back_off(self, error: CatalogError) -> None:
        failures = self.lane.poll_failures + 1
        if isinstance(error, Temporary):
            wait = max(min(backoff.delay(failures), LONGEST_WAIT), backoff.delay(1, retry_after=error.retry_after))
        else:
            wait = backoff.delay(failures, first_seconds=FIRST_PROBE_SECONDS)
        message = self.turn.journal.redact(
            f"Changes are not being followed, so they come with the hourly walk. {error}"
        )
        if message != self.lane.poll_error:
            self._log(message)
        self._save(timezone.now() + wait, failures, not isinstance(error, Temporary), message)

    def _save(self, next_poll: datetime, failures: int = 0, held: bool = False, error: str = "") -> None:
        lane = self.lane
        lane.poll_at, lane.poll_failures, lane.poll_held, lane.poll_error = next_poll, failures, held, error
        with self.turn.writing():
            lane.save(update_fields=POLL_FIELDS)

    def _log(self, message: str) -> None:
        """Not in the journal, which belongs to the walk under way."""
        integration = self.turn.integration
        logger.warning("%s/%s: %s", integration.organization.slug, integration.kind, self.turn.journal.redact(message))
