"""Finds, by their lineage, which of some failing tables are root causes, and what each of those affects."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from uuid import UUID

from django.utils import timezone

from tenants.assets.models import DataAsset
from tenants.lineage.graph import MAX_EDGES_TO_SHOW, Graph
from tenants.lineage.matching import Table
from tenants.lineage.reach import Direction
from tenants.lineage.statuses import statuses_of
from tenants.quality.verdict import Policy

MAX_NAMED = 5


class Surroundings:
    """The lineage on both sides of some assets. Making it takes a fixed number of queries, and using it none."""

    def __init__(self, assets: Collection[DataAsset]) -> None:
        self._up = Graph(assets, Direction.UPSTREAM, limit=MAX_EDGES_TO_SHOW)
        self._down = Graph(assets, Direction.DOWNSTREAM, limit=MAX_EDGES_TO_SHOW)
        self._statuses = statuses_of(self._up.tables, Policy(), timezone.now())

    def root_causes(self, failing: Sequence[DataAsset]) -> dict[UUID, UUID]:
        """Return, for each asset downstream of one of these, the one that is furthest upstream of it."""
        # No start leads to a later one, so in reverse order each root comes before all that lies behind it.
        starts, _ = self._walk_from_each(failing)
        _, reached_from = self._walk_from_each(reversed(starts))
        return {table.asset.id: root.id for table, root in reached_from.items() if table.asset}

    def _walk_from_each(self, assets: Iterable[DataAsset]) -> tuple[list[DataAsset], dict[Table, DataAsset]]:
        """Walk down from each asset that is not yet reached. Return those, and which of them reached each table."""
        starts: list[DataAsset] = []
        reached_from: dict[Table, DataAsset] = {}
        for asset in assets:
            if Table.of(asset) not in reached_from:
                starts.append(asset)
                reached_from |= dict.fromkeys(self._down.walk(asset, avoiding=reached_from).depths, asset)
        return starts, reached_from

    def notes_on(self, asset: DataAsset) -> Iterator[str]:
        """Yield a line on what is red upstream of the asset, and one on what is downstream, where there is any."""
        upstream = [(table, self._statuses[table]) for table in self._up.walk(asset).depths]
        if red := [f"{table} ({status.in_words})" for table, status in reversed(upstream) if status.is_red]:
            yield f"Red upstream: {_first_of(red)}"
        below = self._down.walk(asset)
        if count := len(below.depths):
            tables = f"{'at least ' if below.truncated else ''}{count:,} table{'' if count == 1 else 's'}"
            yield f"It affects {tables} downstream: {_first_of(list(below.depths))}"


def _first_of(names: Sequence[object]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(map(str, names[:MAX_NAMED])) + more
