"""Reads a whole catalog, a page at a time from a stored cursor, so that any worker can take the scan up."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import connection, transaction
from django.utils import timezone
from more_itertools import chunked

from integrations.connection.tables import tables_of
from integrations.connectors.base import Dataset, Discoverer, LazyDataset, Page
from integrations.models import CatalogIntegration, RunScratch, SyncRun
from integrations.sync.discover import same_tables
from integrations.sync.discover.page_writer import PageResult, PageWriter
from integrations.sync.discover.read_ahead import ReadAhead
from integrations.sync.worker import runs
from integrations.sync.worker.turn import Turn
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset, LinkState
from tenants.lineage.models import Target

# The phases, in order. The last two also name the scratch rows that they work through.
READING, UNSEEN, DEFERRED = "reading", "unseen", "deferred"
SEEN, PAGES = "seen", "pages"
# A connector may start its listing over, so a page may come twice. One that comes more often shows a circle.
MAX_REPEATS_OF_A_PAGE = 1
IDS_AT_A_TIME = 200
ROWS_TO_ANALYZE = 1000


class FullScan:
    """An inbound run: it lists every dataset, looks up the linked ones that it did not see, and retries the rest."""

    def __init__(self, turn: Turn, run: SyncRun) -> None:
        self.turn, self.run, self.log, self.report = turn, run, turn.log, turn.report
        self.discoverer = turn.connector.as_a(Discoverer)
        self.writer, self.pages = PageWriter(turn.integration, turn.connector), ReadAhead(self.discoverer)

    def advance(self) -> None:
        """Take steps until the run ends or the turn does."""
        with self.turn.writing():
            runs.begin(self.run, self.log, READING)
        steps = {READING: self._read_page, UNSEEN: self._look_up_unseen, DEFERRED: self._retry_deferred}
        with self.pages:
            while not self.run.finished_at:
                steps[self.run.phase]()
                if not (self.turn.has_time() or self.pages.is_under_way):
                    return

    def _read_page(self) -> None:
        page, written_before = self.pages.read(self.run.cursor), self._assets_written
        with self.turn.writing():
            self._write_and_list(page, meanwhile=partial(self._read_ahead, page.next_cursor))
            self._put_aside(SEEN, [dataset.id for dataset in page.datasets])
            self.run.cursor = page.next_cursor
            if page.next_cursor is not None and self._count_repeats(page) > MAX_REPEATS_OF_A_PAGE:
                circle = (
                    f"{self.turn.connector.label}'s pages go round in a circle, so the sync may have missed tables."
                )
                runs.note_error(self.run, self.log, circle)
                self.run.cursor = None
            if self.run.cursor is None:
                if not self.run.error:
                    self._put_unseen_aside()
                self.run.phase = UNSEEN
        if self.run.phase != READING:
            self.pages.discard()
        if written_before < ROWS_TO_ANALYZE <= self._assets_written and not self.run.dry_run:
            _analyze()

    def _read_ahead(self, cursor: Any) -> None:
        """Start on the next page, unless most pages are unchanged, which leaves no time in which to do so.

        A change feed's edits wait for the turn to end, and should not wait for two pages.
        """
        is_mostly_writing = self._assets_written >= self.run.counts["unchanged"]
        if cursor is not None and is_mostly_writing and self.turn.has_time() and not self.turn.lane.follows:
            self.pages.start(cursor)

    def _count_repeats(self, page: Page) -> int:
        """Remember the page by its cursor and datasets, and return how often the run has had it before."""
        contents = json.dumps([page.next_cursor, [dataset.id for dataset in page.datasets]], sort_keys=True)
        digest = [hashlib.sha256(contents.encode()).hexdigest()]
        self._put_aside(PAGES, digest)
        return self.run.scratch.filter(purpose=PAGES, ids=digest).count() - 1

    @property
    def _assets_written(self) -> int:
        return self.run.counts["created"] + self.run.counts["updated"]

    def _look_up_unseen(self) -> None:
        """Read some of the unseen datasets by id. A listing can miss what exists, so only this may mark one gone."""
        scratch = self.run.scratch.filter(purpose=UNSEEN).first()
        if scratch is None:
            self.run.phase = DEFERRED
            return
        ids = self._in_scope(scratch.ids)
        page = self.discoverer.read_datasets(ids) if ids else Page()
        with self.turn.writing():
            self._write_and_list(page)
            if not page.errors:
                existing = {*page.out_of_scope, *(dataset.id for dataset in page.datasets)}
                with self._undone_in_a_dry_run():
                    gone = self.writer.mark_gone(set(ids) - existing)
                self.report.count(missing=len(gone))
                for name in gone:
                    self.report.changed("gone", name)
            scratch.delete()

    def _retry_deferred(self) -> None:
        """Read again some of the datasets whose name was taken, or end the run if none is left."""
        scratch = self.run.scratch.filter(purpose=DEFERRED).first()
        page = self.discoverer.read_datasets(scratch.ids) if scratch else Page()
        with self.turn.writing():
            if scratch is None:
                self._finish()
                return
            for id in self._write(page).deferred:
                self.log.warning(f"{id} was skipped: an asset of its name is linked to another table.")
                self.report.count(skipped=1)
            scratch.delete()

    def _write(self, page: Page, meanwhile: Callable[[], None] = lambda: None) -> PageResult:
        """Write the page, and add what that did to the run's report."""
        with self._undone_in_a_dry_run():
            result = self.writer.write(page, in_a_full_scan=True, meanwhile=meanwhile)
        self.turn.recover()
        for error in page.errors:
            runs.note_error(self.run, self.log, error)
        for warning in (*page.warnings, *result.warnings):
            self.log.warning(warning)
        for dataset in result.no_datasource:
            skipped = self.run.skipped_platforms.setdefault(dataset.platform, {"count": 0, "example": dataset.id})
            skipped["count"] += 1
        self.report.count(
            created=len(result.created),
            updated=len(result.updated),
            unchanged=result.unchanged,
            skipped=page.skipped + len(result.no_datasource) + len(result.warnings),
        )
        self.report.count_fetched("Tables in the hub", len(result.updated) + result.unchanged)
        for change, names in (("created", result.created), ("updated", result.updated)):
            for name in names:
                self.report.changed(change, name, result.details.pop(name, ()))
        return result

    def _write_and_list(self, page: Page, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Write a page whose datasets the run has not read before, and list them as fetched."""
        result, label = self._write(page, meanwhile), self.turn.connector.label
        self._put_aside(DEFERRED, result.deferred)
        self.report.count(seen=len(page.datasets) + page.skipped)
        self.report.count_fetched(f"Tables in {label}", len(page.datasets))
        self.report.count_fetched(f"Columns in {label}", result.columns)
        self.log.debug(f"Read {len(page.datasets):,} tables; {self.run.counts['seen']:,} so far.")
        self.report.list_fetched(line for dataset in page.datasets for line in _listed(dataset))

    def _finish(self) -> None:
        if not self.run.error:  # A listing with a gap cannot prove that a name fits only one table.
            with self._undone_in_a_dry_run():
                reunited = same_tables.reunite(self.turn.integration, since=self.run.created_at)
            for asset, arrival, _ in reunited:
                self.report.changed("updated", asset.name, [f"It follows its table, which is now {arrival}."])
        for platform, skipped in sorted(self.run.skipped_platforms.items()):
            self.log.warning(
                f"{self.turn.integration.kind}_discover_no_matching_datasource: {skipped['count']:,} {platform} "
                f"datasets were skipped, such as {skipped['example']}. To take them in, add a datasource of type "
                f"{platform}."
            )
        runs.finish(self.run, self.log)
        if not (self.run.dry_run or self.run.error):
            CatalogIntegration.objects.filter(id=self.run.integration_id).update(last_synced_at=timezone.now())

    @contextmanager
    def _undone_in_a_dry_run(self) -> Iterator[None]:
        """Roll the block back in a dry run. It does the real work, so that its counts are the real ones."""
        with transaction.atomic(savepoint=self.run.dry_run):
            yield
            if self.run.dry_run:
                transaction.set_rollback(True)

    def _put_aside(self, purpose: str, ids: list[str]) -> None:
        """Store ids in scratch rows, so that the scan's memory does not grow with the catalog."""
        batches = chunked(ids, None if purpose == SEEN else IDS_AT_A_TIME)
        bulk.insert([RunScratch(run=self.run, purpose=purpose, ids=some) for some in batches])

    def _put_unseen_aside(self) -> None:
        """Store the ids that have a link, a pin or edges but that the listing did not show, without loading them."""
        with connection.cursor() as cursor:
            cursor.execute(
                f"""
                INSERT INTO {RunScratch._meta.db_table} (run_id, purpose, ids)
                SELECT %(run)s, %(unseen)s, array_agg(id) FROM (
                    SELECT id, row_number() OVER () / %(size)s AS chunk FROM (
                        SELECT external_id AS id FROM {AssetLink._meta.db_table}
                        WHERE kind = %(kind)s AND (state = %(confirmed)s OR by_hand)
                        UNION SELECT unnest(%(pinned)s::text[])
                        UNION SELECT catalog_id FROM {Target._meta.db_table} WHERE source_kind = %(kind)s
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
                    "kind": self.turn.integration.kind,
                    "confirmed": LinkState.CONFIRMED.value,
                    "pinned": list(self.writer.matcher.pinned),
                },
            )

    def _in_scope(self, ids: list[str]) -> list[str]:
        """Return the ids whose assets the integration covers and looks up, and those that have edges but no asset."""
        pinned, connector = self.writer.matcher.pinned, self.turn.connector
        owners = dict(self.writer.links.filter(external_id__in=ids).values_list("external_id", "asset_id"))
        owners |= {id: pinned[id] for id in ids if id in pinned}
        tables = tables_of(self.turn.integration, DataAsset.objects.slim().filter(id__in=owners.values()))
        wanted = {id for id, table in tables.items() if connector.covers(table) and self.discoverer.looks_up(table)}
        with_edges = Target.objects.filter(catalog_id__in=set(ids) - owners.keys()).values_list("catalog_id", flat=True)
        return [*(id for id, asset_id in owners.items() if asset_id in wanted), *with_edges]


def _listed(dataset: Dataset | LazyDataset) -> list[str]:
    """Return the dataset's lines in the log. A chosen scope is small enough to list column by column."""
    columns = dataset.columns if isinstance(dataset, Dataset) and dataset.datasource else ()
    return [dataset.name, *[f"  {dataset.name}.{each.name}" for each in columns]]


def _analyze() -> None:
    """Update the planner's statistics. Until autovacuum did, each page's look-ups would read all the new rows."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"ANALYZE (SKIP_LOCKED) {AssetLink._meta.db_table} (asset_id, kind, external_id, state, by_hand), "
            f"{DataAsset._meta.db_table} (id, datasource_id, env, folded_name, folded_table)"
        )
