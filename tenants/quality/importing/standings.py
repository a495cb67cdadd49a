"""Applies an upload to the standings of its tables, as many at a time as fit in memory."""

from collections.abc import Mapping
from uuid import UUID

from tenants.assets.models import DataAsset
from tenants.quality import recording
from tenants.quality.importing import dbt_checks, recoveries, results
from tenants.quality.importing.dbt_projects import ProjectRecord
from tenants.quality.importing.matching import Matches, TableMatcher
from tenants.quality.models import ValidationKey
from tenants.quality.readers.parsed import TableRun
from tenants.quality.recording import Recorded
from tenants.quality.standing import Standings


class StandingChanges:
    """What one upload does to standings. Its attributes say what came of `store`."""

    def __init__(self, matcher: TableMatcher, matches: Matches, project: ProjectRecord | None) -> None:
        self._matcher, self._matches, self._project = matcher, matches, project
        self._parsed, self._options = matcher.parsed, matcher.options
        self._unreported = dbt_checks.unreported_freshness(self._parsed)
        self.recorded: list[Recorded] = []
        self.broken: list[TableRun] = []  # The errors that a freshness file implies.
        self.warnings: list[str] = []
        self.is_news = False

    def store(self, locked: Mapping[UUID, DataAsset]) -> None:
        parsed = self._parsed
        recording.limit_request_checks(sum(len(run.checks) for run in parsed.runs))
        self._matcher.add_name_remainders(parsed.runs, self._matches)
        parsed.recoveries = self._matcher.with_name_remainders(parsed.recoveries, self._matches)
        by_name = {asset.id: asset for asset in sorted(locked.values(), key=lambda asset: asset.name)}
        for standings in Standings.in_batches(by_name, only=self._validations_named()):
            self._store_batch(standings)
        parsed.warnings += dbt_checks.warn_of_missing_freshness(self._unreported, self.broken)

    def _store_batch(self, standings: Standings) -> None:
        parsed, partial = self._parsed, self._options.partial
        asset_ids = {table: each.asset_id for table, each in self._matches.items() if each.asset_id in standings.assets}

        # The results go in with the errors that the files imply, and without those that they end.
        broken = [] if partial else dbt_checks.broken_freshness(self._unreported, asset_ids, standings)
        self._matcher.add_name_remainders(broken, self._matches)
        recoveries.apply_recoveries(parsed, asset_ids, standings)
        runs = [run for run in parsed.runs if run.table in asset_ids]
        recorded = results.store_runs([*runs, *broken], asset_ids, standings, self._options.valid_for)
        dbt_checks.explain_broken_freshness(broken, asset_ids, standings)

        if self._project:
            dbt_checks.retire_deleted_checks(self._project.snapshot, asset_ids, standings, partial=partial)
            self.is_news |= self._project.update_marks(asset_ids, standings)
        self.is_news |= standings.save() or any(each.is_new for each in recorded)
        self.recorded += recorded
        self.broken += broken
        self.warnings += standings.notices.warnings

    def _validations_named(self) -> list[ValidationKey] | None:
        """Return the validations that the upload can change, or None if it has a manifest, which speaks of any."""
        parsed, matches = self._parsed, self._matches
        if parsed.project or parsed.missing_freshness:
            return None
        named = {(each.table, each.validation) for each in parsed.runs}
        named |= {(each.table, each.validation) for each in parsed.recoveries}
        return [(matches[table].asset_id, results.run_name(name)) for table, name in named if table in matches]
