"""A walk of the whole catalog, a page at a time from a stored cursor, so that any worker can take it up."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone
from more_itertools import chunked

from integrations.connectors.base import Discoverer, Page
from integrations.models import CatalogIntegration, RunScratch
from integrations.sync import runs
from integrations.sync.absorbing import Absorbed, Absorber
from integrations.sync.tables import tables_of
from integrations.sync.turns import Turn
from tenants.assets.models import AssetLink, DataAsset, LinkState

# The phases, in order. The last two also name the scratch rows that they work through.
READING, UNSEEN, DEFERRED = "reading", "unseen", "deferred"
SEEN = "seen"
IDS_AT_A_TIME = 200
ROWS_TO_ANALYZE = 1000


class Walk:
    def __init__(self, turn: Turn) -> None:
        assert turn.run
        assert isinstance(turn.connector, Discoverer)
        self.turn, self.run, self.journal, self.connector = turn, turn.run, turn.journal, turn.connector
        self.absorber = Absorber(turn.integration, turn.connector)

    def advance(self) -> None:
        with self.turn.writing():
            runs.begin(self.journal, READING)
        steps = {READING: self._read_page, UNSEEN: self._ask_after_unseen, DEFERRED: self._retry_deferred}
        while not self.run.finished_at:
            steps[self.run.phase]()
            if not self.turn.has_time():
                return

    def _read_page(self) -> None:
        page, written_before = self.connector.read_page(self.run.cursor), self._written
        with self.turn.writing():
            self._put_aside(DEFERRED, self._absorb(page).deferred)
            self._put_aside(SEEN, [dataset.id for dataset in page.datasets])
            self._note_fetched(page)
            self.run.cursor = page.next_cursor
            if page.next_cursor is None:
                if not self.run.error:
                    self._put_unseen_aside()
                self.run.phase = UNSEEN
        if written_before < ROWS_TO_ANALYZE <= self._written and not self.run.dry_run:
            _analyze()

    @property
    def _written(self) -> int:
        return self.run.counts["created"] + self.run.counts["updated"]

    def _ask_after_unseen(self) -> None:
        """A listing can miss what exists, so only a look-up by id may call a table gone."""
        scratch = self.run.scratch.filter(purpose=UNSEEN).first()
        if scratch is None:
            self.run.phase = DEFERRED
            return
        ids = self._in_scope(scratch.ids)
        page = self.connector.read_datasets(ids) if ids else Page()
        with self.turn.writing():
            self._put_aside(DEFERRED, self._absorb(page).deferred)
            self._note_fetched(page)
            if not page.errors:
                exist = {*page.out_of_scope, *(dataset.id for dataset in page.datasets)}
                with self._undone_in_a_dry_run():
                    gone = self.absorber.mark_gone(set(ids) - exist)
                runs.tally(self.run, missing=len(gone))
                self.journal.list_under("changed", (f"gone: {name}" for name in gone))
            scratch.delete()

    def _retry_deferred(self) -> None:
        scratch = self.run.scratch.filter(purpose=DEFERRED).first()
        page = self.connector.read_datasets(scratch.ids) if scratch else Page()
        with self.turn.writing():
            if scratch is None:
                self._finish()
                return
            for id in self._absorb(page).deferred:
                self.journal.warning(f"{id} was skipped: an asset of its name is linked to another table.")
                runs.tally(self.run, skipped=1)
            scratch.delete()

    def _absorb(self, page: Page) -> Absorbed:
        with self._undone_in_a_dry_run():
            absorbed = self.absorber.absorb(page, in_a_walk=True)
        self.turn.recover()
        for error in page.errors:
            runs.note_error(self.journal, error)
        for warning in (*page.warnings, *absorbed.warnings):
            self.journal.warning(warning)
        for dataset in absorbed.no_datasource:
            skipped = self.run.skipped_platforms.setdefault(dataset.platform, {"count": 0, "example": dataset.id})
            skipped["count"] += 1
        runs.tally(
            self.run,
            created=len(absorbed.created),
            updated=len(absorbed.updated),
            unchanged=absorbed.unchanged,
            skipped=page.skipped + len(absorbed.no_datasource) + len(absorbed.warnings),
        )
        runs.tally_fetched(self.run, "Tables in the hub", len(absorbed.updated) + absorbed.unchanged)
        for change, names in (("created", absorbed.created), ("updated", absorbed.updated)):
            for name in names:
                details = (f"  {each}" for each in absorbed.details.pop(name, ()))
                self.journal.list_under("changed", [f"{change}: {name}", *details])
        return absorbed

    def _note_fetched(self, page: Page) -> None:
        label = self.connector.label
        runs.tally(self.run, seen=len(page.datasets) + page.skipped)
        runs.tally_fetched(self.run, f"Tables in {label}", len(page.datasets))
        runs.tally_fetched(self.run, f"Columns in {label}", sum(len(dataset.columns) for dataset in page.datasets))
        self.journal.debug(f"Read {len(page.datasets):,} tables; {self.run.counts['seen']:,} so far.")
        for dataset in page.datasets:
            # A chosen scope is small enough to list column by column; a whole catalog is not.
            columns = [f"  {dataset.name}.{each.name}" for each in dataset.columns] if dataset.datasource else []
            self.journal.list_under("fetched", [dataset.name, *columns])

    def _finish(self) -> None:
        for platform, skipped in sorted(self.run.skipped_platforms.items()):
            self.journal.warning(
                f"{self.connector.kind}_discover_no_matching_datasource: {skipped['count']:,} {platform} datasets were "
                f"skipped, such as {skipped['example']}. To take them in, add a datasource of type {platform}."
            )
        runs.finish(self.journal)
        if not (self.run.dry_run or self.run.error):
            CatalogIntegration.objects.filter(id=self.run.integration_id).update(last_synced_at=timezone.now())

    @contextmanager
    def _undone_in_a_dry_run(self) -> Iterator[None]:
        """A dry run does the real work and takes it back, so its counts are the real ones."""
        with transaction.atomic(savepoint=self.run.dry_run):
            yield
            if self.run.dry_run:
                transaction.set_rollback(True)

    def _put_aside(self, purpose: str, ids: list[str]) -> None:
        batches = chunked(ids, None if purpose == SEEN else IDS_AT_A_TIME)
        RunScratch.objects.bulk_create(RunScratch(run=self.run, purpose=purpose, ids=some) for some in batches)

    def _put_unseen_aside(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                f"""
                INSERT INTO {RunScratch._meta.db_table} (run_id, purpose, ids)
                SELECT %(run)s, %(unseen)s, array_agg(id) FROM (
                    SELECT id, row_number() OVER () / %(size)s AS chunk FROM (
                        SELECT external_id AS id FROM {AssetLink._meta.db_table}
                        WHERE kind = %(kind)s AND (state = %(confirmed)s OR by_hand)
                        UNION SELECT unnest(%(pinned)s::text[])
                        EXCEPT SELECT unnest(ids) FROM {RunScratch._meta.db_table}
                        WHERE run_id = %(run)s AND purpose = %(seen)s
                    ) AS unseen
                ) AS numbered GROUP BY chunk
                """,
                {
                    "run": self.run.id,
                    "unseen": UNSEEN,
                    "seen": SEEN,
                    "size": IDS_AT_A_TIME,
                    "kind": self.connector.kind,
                    "confirmed": LinkState.CONFIRMED.value,
                    "pinned": list(self.absorber.matcher.pinned),
                },
            )

    def _in_scope(self, ids: list[str]) -> list[str]:
        owners = dict(self.absorber.links.filter(external_id__in=ids).values_list("external_id", "asset_id"))
        owners |= {id: self.absorber.matcher.pinned[id] for id in ids if id in self.absorber.matcher.pinned}
        tables = tables_of(self.turn.integration, DataAsset.objects.slim().filter(id__in=owners.values()))
        wanted = {id for id, each in tables.items() if self.connector.covers(each) and self.connector.looks_up(each)}
        return [id for id, asset_id in owners.items() if asset_id in wanted]


def _analyze() -> None:
    """Autovacuum would take a minute to notice the new rows, and until then each page's look-ups read them all."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"ANALYZE (SKIP_LOCKED) {AssetLink._meta.db_table} (asset_id, kind, external_id), "
            f"{DataAsset._meta.db_table} (datasource_id, folded_name, folded_table)"
        )
