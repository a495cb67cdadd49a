"""Remembers where each dbt project's tables are, to refuse a pull request's run and to find abandoned tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q
from more_itertools import map_reduce

from tenants import bulk
from tenants.assets import naming
from tenants.assets.models import DataAsset
from tenants.quality import abandonment
from tenants.quality.check_history import from_micros
from tenants.quality.importing.dbt_checks import checks_of
from tenants.quality.importing.dbt_lineage import store_edges
from tenants.quality.importing.matching import TableMatcher
from tenants.quality.models import DbtManifest, DbtProject, DbtTable
from tenants.quality.readers.parsed import ProjectSnapshot
from tenants.quality.readers.values import listing
from tenants.quality.standing import Standings
from tenants.quality.verdict import TROUBLE
from tenants.token_limits import current_limits


class ProjectRecord:
    """The hub's record of the project that an upload is of. Making one locks it until the transaction ends.

    Make it before any asset is created or locked, so that two uploads of one project cannot deadlock.
    """

    def __init__(self, snapshot: ProjectSnapshot, matcher: TableMatcher) -> None:
        self.snapshot, self.matcher = snapshot, matcher
        self._limits, env = current_limits(), matcher.env or naming.DEFAULT_ENV
        self._limits.require_place(matcher.datasource, env)
        self.project, _ = DbtProject.objects.select_for_update().get_or_create(
            datasource=matcher.datasource, env=env, name=snapshot.name
        )
        self._rows = {row.asset_id: row for row in self.project.tables.all()}
        self._models = sorted({self._folded(table) for table in snapshot.own_models})
        self._tables = {self._folded(table) for table in snapshot.tables}
        self._dropped: dict[UUID, DbtTable] = {}

    def refuse_another_target(self) -> None:
        """Refuse a run that names no env, if most of its models lie outside the schemas that the project has used."""
        known = set(self.project.schemas)
        outside = [schema for schema in map(_schema_of, self._models) if schema not in known]
        if known and not self.matcher.options.env and 2 * len(outside) > len(self._models):
            message = (
                f"The models of {self.snapshot.file} lie in {listing(outside)}, but the dbt project "
                f"{self.project} has so far used {listing(sorted(known))} in {self.matcher.datasource} "
                f"({self.project.env}), so nothing was stored. If this is a pull request's or a developer's run, push "
                f"it with --env DEV. If the project has really moved, push it once with --env {self.project.env}."
            )
            raise ValidationError({"env": message})

    def find_dropped_tables(self, listed: set[UUID], warnings: list[str]) -> set[UUID]:
        """Return the assets that the project has reported on, and that this newer manifest of it no longer has."""
        at = self.snapshot.at
        rows = [row for id, row in self._rows.items() if row.manifest_id and id not in listed]
        if not (rows := [row for row in rows if at and at > row.reported_at]):
            return set()
        names = dict(
            self.project.tables.filter(id__in=[row.id for row in rows]).values_list("id", "asset__folded_name")
        )
        manifests = self.project.manifests.in_bulk({row.manifest_id for row in rows})
        models = {id: set(manifest.tables) for id, manifest in manifests.items()}
        still_here = {id: len(tables & self._tables) for id, tables in models.items()}
        schemas, in_doubt = set(map(_schema_of, self._tables)), []
        # Outside production, each branch has schemas of its own.
        has_moved = self.project.env == naming.DEFAULT_ENV and not set(map(_schema_of, self._models)).issubset(
            self.project.schemas
        )
        for row in (row for row in rows if names[row.id] not in self._tables):
            name, kept = names[row.id], still_here[row.manifest_id]
            others = len(models[row.manifest_id]) - (name in models[row.manifest_id])
            # Two projects of one name, or one that is deployed twice, have few of each other's tables.
            if 2 * kept > others if others else _schema_of(name) in schemas:
                self._dropped[row.asset_id] = row
            elif (kept or has_moved) and row.built_at:
                in_doubt.append(name)
        if in_doubt:
            warnings.append(
                f"{self.snapshot.file} lacks tables that a dbt project of its name built, but also half or more of "
                f"that project's other models, so they keep their checks: {listing(sorted(in_doubt))}. If they are "
                "gone or have moved, delete or merge them in the hub."
            )
        if self._limits:
            self._spare_tables_outside_the_limits(warnings)
        return set(self._dropped)

    def _spare_tables_outside_the_limits(self, warnings: list[str]) -> None:
        dropped = DataAsset.objects.slim().filter(id__in=bulk.among(self._dropped))
        if spared := [asset for asset in dropped if not self._limits.allow(*asset.key)]:
            for asset in spared:
                del self._dropped[asset.id]
            warnings.append(
                f"{self.snapshot.file} no longer has these tables, but this token may not write to them, so they "
                f"keep their checks: {listing(sorted(map(str, spared)))}."
            )

    def update_marks(self, asset_ids: Mapping[str | None, UUID], standings: Standings) -> bool:
        """Mark the batch's tables that are abandoned, and clear those that are back. Return whether any changed."""
        reported_at = _by_asset(self.snapshot.reported_at, asset_ids)
        cleared = abandonment.clear_if_reported(reported_at, self.snapshot.name, standings)
        return self._let_go_of_dropped_tables(standings) or cleared

    def remember(self, asset_ids: Mapping[str | None, UUID], locked: Mapping[UUID, DataAsset]) -> None:
        """Store where the project's tables are and what they are built from, once the marks are up to date."""
        if self.matcher.options.env or not self.snapshot.read_another_target:
            self._remember_schemas()
        reported_at, owned_at = (
            _by_asset(each, asset_ids) for each in (self.snapshot.reported_at, self.snapshot.owned_at)
        )
        self._remember_tables(reported_at, owned_at)
        abandoned = [each for id in self._dropped if (each := locked.get(id)) and each.abandoned_at]
        store_edges(self.snapshot, self.matcher, asset_ids, locked, abandoned)

    def _remember_schemas(self) -> None:
        models = [
            name for name in self._models if self._limits.allow(self.project.datasource_id, self.project.env, name)
        ]
        if new := set(map(_schema_of, models)).difference(self.project.schemas):
            self.project.schemas = sorted([*self.project.schemas, *new])
            self.project.save(update_fields=["schemas"])

    def _remember_tables(self, reported_at: Mapping[UUID, datetime], owned_at: Mapping[UUID, datetime]) -> None:
        newer = {id: at for id, at in reported_at.items() if id not in self._rows or at > self._rows[id].reported_at}
        if newer:
            manifest, _ = DbtManifest.objects.only("id").get_or_create(project=self.project, tables=self._models)
            rows = [self._rows.get(id) or bulk.new(DbtTable, asset_id=id, project=self.project) for id in newer]
            for row in rows:
                row.manifest, row.reported_at = manifest, newer[row.asset_id]
                row.built_at = owned_at.get(row.asset_id) or row.built_at
            bulk.upsert(rows, ["manifest_id", "reported_at", "built_at"])
        in_use = DbtTable.objects.filter(manifest=OuterRef("id"))
        DbtManifest.objects.filter(~Exists(in_use), project=self.project).only("id").delete()

    def _let_go_of_dropped_tables(self, standings: Standings) -> bool:
        """Abandon each dropped table that this project was the last to build. Of the others, retire only passes."""
        if not ((dropped := [row for id, row in self._dropped.items() if id in standings.assets]) and self.snapshot.at):
            return False
        at, others = self.snapshot.at, defaultdict(list)
        for other in DbtTable.objects.filter(asset_id__in=[row.asset_id for row in dropped]).exclude(
            project=self.project
        ):
            others[other.asset_id].append(other)
        abandoned, released = [], []
        for row in dropped:
            if any(other.reported_at > at for other in others[row.asset_id]):
                continue  # A manifest never undoes a newer run. The next one decides.
            built_since = any(
                other.built_at and row.built_at and other.built_at > row.built_at for other in others[row.asset_id]
            )
            is_abandoned = row.built_at is not None and not built_since
            abandoned += [row.asset_id] if is_abandoned else []
            if self._retire_checks(row.asset_id, at, standings, failures_too=is_abandoned):
                row.manifest, row.reported_at, row.built_at = None, at, None
                released.append(row)
        bulk.update(released, ["manifest_id", "reported_at", "built_at"])
        abandonment.mark(abandoned, self.snapshot.name, at, standings)
        return bool(abandoned)

    def _retire_checks(self, asset_id: UUID, at: datetime, standings: Standings, *, failures_too: bool) -> bool:
        """Retire the project's checks on a table that it has dropped, and return whether none is left."""
        cause = f"The dbt project {self.project} no longer has this table."
        checks = [each for each in checks_of(self.snapshot, asset_id, standings) if from_micros(each[1]["at"]) < at]
        is_clear = True
        for validation, its_checks in map_reduce(checks, lambda each: each[0], lambda each: each[1]).items():
            kept = [] if failures_too else [check for check in its_checks if check["status"] in TROUBLE]
            standings.retire_these(asset_id, validation, [each for each in its_checks if each not in kept], at, cause)
            if kept:
                why = f"{cause} It was not the last to build it, so the table may well be in use."
                standings.notices.left_standing(standings.assets[asset_id], validation, kept, why)
                is_clear = False
        return is_clear

    def _folded(self, table: str) -> str:
        return naming.fold(self.matcher.names[table].full)


def forget_emptied_schemas(deleted: Sequence[DataAsset]) -> None:
    """Take each schema whose last checked table is being deleted out of those that projects are known to use.

    That is how an admin undoes a pull request's run that got into production, so that the next one is refused.
    """
    places = map_reduce(
        deleted, lambda asset: (asset.datasource_id, asset.env), lambda asset: _schema_of(asset.folded_name), set
    )
    remaining = DataAsset.objects.exclude(id__in=bulk.among(asset.id for asset in deleted))
    in_use = remaining.filter(Q(checked_at__isnull=False) | Q(dbt_tables__isnull=False))
    projects = DbtProject.objects.filter(datasource__in={id for id, _ in places})
    for project in projects.order_by("id").select_for_update():
        if schemas := places.get((project.datasource_id, project.env), set()).intersection(project.schemas):
            names = in_use.filter(datasource=project.datasource_id, env=project.env).values_list(
                "folded_name", flat=True
            )
            emptied = schemas.difference(map(_schema_of, names))
            project.schemas = [schema for schema in project.schemas if schema not in emptied]
            project.save(update_fields=["schemas"])


def _by_asset(times: Mapping[str, datetime], asset_ids: Mapping[str | None, UUID]) -> dict[UUID, datetime]:
    """Return the latest of these tables' times for each asset."""
    return {asset_ids[table]: at for table, at in sorted(times.items(), key=lambda pair: pair[1]) if table in asset_ids}


def _schema_of(folded_name: str) -> str:
    return folded_name.rpartition(".")[0]
