"""Finds the failing tables upstream of a check's datasets, in a fixed number of queries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime

from integrations.connectors.base import Table
from integrations.gate.addresses import address_of, addresses_of, asset_keys
from integrations.gate.evidence import RedTable, Upstream
from integrations.gate.judging import MAX_NAMED
from integrations.gate.targets import Target
from tenants.assets.models import DataAsset
from tenants.lineage import matching
from tenants.lineage.edges import StoredName
from tenants.lineage.graph import MAX_EDGES_TO_SHOW, Graph, Start, Walk
from tenants.lineage.reach import Direction
from tenants.lineage.statuses import statuses_of
from tenants.quality.verdict import Policy


def starts_of(
    targets: Sequence[Target], catalog_ids: Sequence[Collection[str]], assets: Sequence[Sequence[DataAsset]]
) -> list[Sequence[Start]]:
    """Return where to start for each dataset: at its assets, or if it has none, at every name that it is known by."""
    unknown = [(target, ids) for target, ids, its in zip(targets, catalog_ids, assets, strict=True) if not its]
    keys = asset_keys({address for target, ids in unknown for address in addresses_of(target, ids)})

    def names(target: Target, ids: Collection[str]) -> Iterator[StoredName]:
        if isinstance(table := target.subject, Table):
            yield StoredName.exactly(table.source.id, table.env, table.name)
        yield from (StoredName.exactly(*key) for address in addresses_of(target, ids) for key in keys[address])
        yield from (StoredName.exactly(None, each.env, each.name, id) for id in ids if (each := address_of(id)))

    return [its or [*names(target, ids)] for target, ids, its in zip(targets, catalog_ids, assets, strict=True)]


def look_upstream(starts: Sequence[Sequence[Start]], policy: Policy, now: datetime, *, decides: bool) -> list[Upstream]:
    """Return what lies upstream of each dataset. A walk that only names failures gives up sooner."""
    every_start = [start for its in starts for start in its]
    graph = Graph(every_start, Direction.UPSTREAM, limit=None if decides else MAX_EDGES_TO_SHOW)
    statuses = statuses_of(graph.tables, policy, now)
    red = {table: status.in_words for table, status in statuses.items() if status.is_red}
    dead_ends = graph.dead_ends(red)
    return [_upstream(graph.walk(*its, avoiding=dead_ends), red, graph.has_edges(*its)) for its in starts]


def _upstream(walk: Walk, red: Mapping[matching.Table, str], is_known: bool) -> Upstream:
    found = [table for table in walk.depths if table in red]
    # Only the first few can be named, so the others need no path.
    paths = {table: tuple(map(str, walk.path_from(table))) for table in found[:MAX_NAMED]}
    return Upstream(
        is_known=is_known,
        red=tuple(RedTable(red[table], walk.depths[table], paths.get(table, ())) for table in found),
        cut_after=walk.cut_after,
    )
