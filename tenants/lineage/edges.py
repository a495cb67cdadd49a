"""Stores what a source says that tables are built from. dbt, OpenLineage and discovery all call `replace_edges`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, UUID, uuid5

from django.db import transaction
from more_itertools import map_reduce

from tenants import bulk
from tenants.assets import naming, resolve
from tenants.assets.models import FormerName
from tenants.assets.resolve import TableName
from tenants.inputs import CONTROL_CHARACTERS
from tenants.lineage.models import MAX_ENV_LENGTH, MAX_ID_BYTES, Edge, Target
from tenants.token_limits import current_limits


class Source(NamedTuple):
    """Who speaks: `dbt` and a project, `openlineage` and a job, or a kind of catalog alone."""

    kind: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind


class StoredName(NamedTuple):
    """The columns of a `NamedTable`."""

    datasource_id: UUID | None
    env: str
    name: str
    folded_name: str
    folded_table: str
    catalog_id: str

    @classmethod
    def of(cls, table: TableName, catalog_id: str = "") -> "StoredName":
        env, folded = table.env or table.datasource.default_env, naming.fold(table.full)
        return cls(table.datasource.id, env, table.written or table.full, folded, naming.last_part(folded), catalog_id)

    @classmethod
    def exactly(cls, datasource_id: UUID | None, env: str, name: str, catalog_id: str = "") -> "StoredName":
        """Return the columns of a name that needs no completing or rewriting, such as an asset's `key`."""
        return cls(datasource_id, env, name, naming.fold(name), naming.last_part(naming.fold(name)), catalog_id)

    @property
    def is_storable(self) -> bool:
        fits = len(self.env) <= MAX_ENV_LENGTH and len(self.catalog_id.encode()) <= MAX_ID_BYTES
        return fits and 0 < len(self.name) <= naming.MAX_NAME_LENGTH and not CONTROL_CHARACTERS.search(self.name)


class Report(NamedTuple):
    """All that one source says that one table is built from. With no upstreams, it removes the source's edges."""

    source: Source
    table: TableName | StoredName
    upstreams: Collection[TableName | StoredName]
    at: datetime | None = None  # It is None if the source's reports can only arrive in order.


def replace_edges(reports: Iterable[Report]) -> bool:
    """Replace each source's edges into the tables that it reports on, and return whether an edge changed.

    The newest report of a source and a table wins, in whatever order they arrive, and reports of the same time add
    up. A repeat writes nothing, and a newer report of the same edges writes only its time. It takes a fixed number of
    statements. A table that the token may not write to is left out. Call it after locking any assets.
    """
    wanted = _newest(list(reports))
    # A later time is a change in itself, so only the other targets' edges have to be compared before locking.
    times = dict(Target.objects.filter(id__in=bulk.among(wanted)).values_list("id", "reported_at")) if wanted else {}
    later = {id for id, new in wanted.items() if new.at and (not (at := times.get(id)) or new.at > at)}
    others = {id: state for id, state in wanted.items() if id not in later}
    if not (ids := sorted(later.union(_changes(others, _load(others.keys() & times.keys()))))):
        return False
    with transaction.atomic():
        # Another writer may have changed these since, so they are locked in id order and compared again.
        bulk.insert_missing([replace(wanted[id], at=None).as_target(id) for id in ids if id not in times])
        stored = _load(ids, lock=True)
        return _write(_changes({id: wanted[id] for id in ids}, stored), stored)


def with_edges(kind: str, catalog_ids: Iterable[str]) -> set[str]:
    """Return those of a catalog's datasets of which it has said what they are built from."""
    targets = Target.objects.filter(source_kind=kind, catalog_id__in=bulk.among_texts(catalog_ids))
    return set(targets.values_list("catalog_id", flat=True))


def forget_catalog(kind: str, catalog_ids: Collection[str] | None = None) -> None:
    """Delete what a catalog said of these datasets, or of all."""
    targets = Target.objects.filter(source_kind=kind)
    (targets if catalog_ids is None else targets.filter(catalog_id__in=catalog_ids)).only("id").delete()


@dataclass
class _State:
    """A target with its edges, as it is stored or as it should be."""

    source: Source
    table: StoredName
    at: datetime | None
    upstreams: set[StoredName]

    def after(self, earlier: "_State | None") -> "_State":
        """Return what holds once this has arrived after `earlier`."""
        if not (earlier and earlier.at and self.at) or self.at > earlier.at:
            return self
        return replace(earlier, upstreams=earlier.upstreams | self.upstreams) if self.at == earlier.at else earlier

    def as_target(self, id: UUID) -> Target:
        kind, name = self.source
        return bulk.new(Target, id=id, source_kind=kind, source_name=name, reported_at=self.at, **self.table._asdict())


def _newest(reports: Collection[Report]) -> dict[UUID, _State]:
    """Return what these reports say together, by the id of each target."""
    names = _stored_names({table for report in reports for table in (report.table, *report.upstreams)})
    states: dict[UUID, _State] = {}
    limits = current_limits()
    for report in reports:
        table = names[report.table]
        if table.is_storable and (
            not table.datasource_id or limits.allow(table.datasource_id, table.env, table.folded_name)
        ):
            upstreams = {names[each] for each in report.upstreams if names[each].is_storable} - {table}
            identity = table.catalog_id or f"{table.datasource_id} {table.env} {table.folded_name}"
            id = uuid5(NAMESPACE_URL, f"{report.source}\n{identity}")
            states[id] = _State(report.source, table, report.at, upstreams).after(states.get(id))
    return states


def _stored_names(tables: Collection[TableName | StoredName]) -> dict[TableName | StoredName, StoredName]:
    """Return each table's columns. A name that states no env takes that of the asset which its results would reach."""
    names = {each: StoredName.of(each) if isinstance(each, TableName) else each for each in tables}
    unstated = [each for each in tables if isinstance(each, TableName) and not each.stated_env]
    fits = resolve.resolve((each for each in unstated if names[each].is_storable), resolve.UPLOADED)
    return names | {each: names[each]._replace(env=its[0].env) for each, its in fits.items() if len(its) == 1}


def _load(ids: Collection[UUID], *, lock: bool = False) -> dict[UUID, _State]:
    if not ids:
        return {}
    targets = Target.objects.filter(id__in=bulk.among(ids))
    targets = targets.order_by("id").select_for_update(no_key=True) if lock else targets
    rows = targets.values_list("id", "source_kind", "source_name", "reported_at", *StoredName._fields)
    states = {id: _State(Source(kind, name), StoredName(*table), at, set()) for id, kind, name, at, *table in rows}
    edges = Edge.objects.filter(target_id__in=bulk.among(states))
    for target_id, *table in edges.values_list("target_id", *StoredName._fields) if states else ():
        states[target_id].upstreams.add(StoredName(*table))
    return states


def _changes(wanted: Mapping[UUID, _State], stored: Mapping[UUID, _State]) -> dict[UUID, _State]:
    """Return the new state of each target that changes. One with neither edges nor a time is not worth a row."""
    states = {id: state.after(stored.get(id)) for id, state in wanted.items()}
    return {id: new for id, new in states.items() if (new != stored[id] if id in stored else new.upstreams or new.at)}


def _write(changed: Mapping[UUID, _State], stored: Mapping[UUID, _State]) -> bool:
    bulk.upsert([state.as_target(id) for id, state in changed.items()], ["reported_at", *StoredName._fields])
    _delete_under_earlier_names(changed)
    rewired = [id for id, new in changed.items() if id not in stored or new.upstreams != stored[id].upstreams]
    if outdated := [id for id in rewired if id in stored and stored[id].upstreams]:
        Edge.objects.filter(target_id__in=bulk.among(outdated)).delete()
    bulk.insert([bulk.new(Edge, target_id=id, **table._asdict()) for id in rewired for table in changed[id].upstreams])
    return bool(rewired)


def _delete_under_earlier_names(newer: Mapping[UUID, _State]) -> None:
    """Delete what the same sources said of these tables before they were completed, rewritten or merged."""
    if not (timed := [(state.source, state.table, state.at) for state in newer.values() if state.at]):
        return
    former = FormerName.objects.filter(asset__folded_name__in={table.folded_name for _, table, _ in timed})
    former_names: Mapping[tuple[object, ...], list[str]] = map_reduce(
        former.values_list("asset__datasource_id", "asset__env", "asset__folded_name", "folded_name"),
        lambda row: row[:3],
        lambda row: row[3],
    )
    replaced_at: dict[tuple[Any, ...], datetime] = {
        (*source, table.datasource_id, table.env, name): at
        for source, table, at in timed
        for name in (
            *naming.endings(table.folded_name),
            *former_names.get((table.datasource_id, table.env, table.folded_name), ()),
            naming.fold(table.name),
        )
        if name != table.folded_name
    }
    alike = Target.objects.filter(folded_table__in={naming.last_part(key[-1]) for key in replaced_at})
    rows = alike.exclude(id__in=bulk.among(newer)).values_list(
        "id", "reported_at", "source_kind", "source_name", "datasource_id", "env", "folded_name"
    )
    if ids := [id for id, at, *key in rows if at and at < replaced_at.get(tuple(key), at)]:
        # One that another writer holds is left for the next report, since waiting for it could deadlock.
        free = Target.objects.filter(id__in=bulk.among(ids)).select_for_update(skip_locked=True).values("id")
        Target.objects.filter(id__in=free).delete()
