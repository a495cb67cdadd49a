"""Walks up or down from tables. One graph serves any number of starts, and takes a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

from tenants.assets.datasources import Datasources
from tenants.assets.models import DataAsset
from tenants.lineage.edges import Source, StoredName
from tenants.lineage.matching import Table, match
from tenants.lineage.reach import Direction, load_steps

MAX_DEPTH = 100
MAX_EDGES = 100_000
MAX_EDGES_TO_SHOW = 10_000  # A walk that decides nothing should be quick.

Start = DataAsset | StoredName


@dataclass
class Walk:
    """The tables that a walk reached, the nearest first, without its starts."""

    depths: dict[Table, int] = field(default_factory=dict)
    came_from: dict[Table, Table] = field(default_factory=dict)
    followed: list[Table] = field(default_factory=list)  # The tables whose edges it took, with its starts.
    cut_after: int | None = None  # If a limit cut it short, the depth up to which it has missed nothing.

    @property
    def truncated(self) -> bool:
        return self.cut_after is not None

    def path_from(self, table: Table) -> list[Table]:
        """Return a shortest path from this table back to a start."""
        path = [table]
        while path[-1] in self.came_from:
            path.append(self.came_from[path[-1]])
        return path


class Graph:
    """The lineage on one side of some tables, to a depth or, with None, as far as it goes."""

    def __init__(
        self, starts: Collection[Start], direction: Direction, depth: int | None = None, *, limit: int | None = None
    ) -> None:
        self.direction, self.depth = direction, depth
        limit, datasources = limit or MAX_EDGES, Datasources()
        names = {StoredName.exactly(*each.key) if isinstance(each, DataAsset) else each for each in starts}
        # One more level and one more edge than allowed show whether a limit is in the way.
        steps = load_steps(names, direction, datasources.all, min(depth or MAX_DEPTH + 1, MAX_DEPTH + 1), limit + 1)
        ends = {name for step in steps for name in (step.near, step.far)}
        self._tables = (
            match(ends | {each for each in starts if isinstance(each, StoredName)}, datasources) if steps else {}
        )

        self._next: dict[Table, dict[Table, set[Source]]] = defaultdict(lambda: defaultdict(set))
        for step in sorted(steps, key=lambda step: (step.far.name, step.far.env)):
            for near, far in product(self._tables[step.near], self._tables[step.far]):
                if near != far:
                    self._next[near][far].add(step.source)

        # Where a limit was hit, these are the tables of which all edges are loaded.
        self._complete: set[Table] | None = None
        last = max((step.level for step in steps), default=0)
        if len(steps) > limit or last > MAX_DEPTH:
            self._complete = set(self._tables_of(starts) if last > 1 else ())
            self._complete.update(table for step in steps if step.level < last - 1 for table in self._tables[step.far])

    @property
    def tables(self) -> set[Table]:
        """The tables that a walk may reach."""
        return {far for its in self._next.values() for far in its}

    def dead_ends(self, wanted: Iterable[Table]) -> set[Table]:
        """Return the tables that lead neither to one of these nor to a limit, which a search for these may avoid."""
        before: dict[Table, list[Table]] = defaultdict(list)
        for near, its in self._next.items():
            for far in its:
                before[far].append(near)
        dead = set(before)
        waiting = [*wanted, *(() if self._complete is None else dead - self._complete)]
        while waiting:
            if (table := waiting.pop()) in dead:
                dead.remove(table)
                waiting += before[table]
        return dead

    def has_edges(self, *starts: Start) -> bool:
        return any(table in self._next for table in self._tables_of(starts))

    def walk(self, *starts: Start, avoiding: Container[Table] = ()) -> Walk:
        """Walk from some of the graph's starts at once, as if they were one table."""
        level, walk, depth = self._tables_of(starts), Walk(), 0
        own = set(level)
        while level and depth != self.depth:
            if not (walk.truncated or self._complete is None or self._complete.issuperset(level)):
                walk.cut_after = depth
            depth, reached = depth + 1, []
            walk.followed += level
            for near in level:
                for far in self._next.get(near, ()):
                    if far not in walk.depths and far not in own and far not in avoiding:
                        walk.depths[far], walk.came_from[far] = depth, near
                        reached.append(far)
            level = reached
        return walk

    def edges_of(self, walk: Walk) -> Iterator[tuple[Table, Table, Source]]:
        """Yield the upstream table, the downstream table and the source of each edge that the walk saw."""
        for near in walk.followed:
            for far, sources in self._next.get(near, {}).items():
                upstream, downstream = (far, near) if self.direction == Direction.UPSTREAM else (near, far)
                yield from ((upstream, downstream, source) for source in sorted(sources))

    def _tables_of(self, starts: Iterable[Start]) -> list[Table]:
        tables = ([Table.of(each)] if isinstance(each, DataAsset) else self._tables.get(each, ()) for each in starts)
        return list(dict.fromkeys(table for its in tables for table in its))
