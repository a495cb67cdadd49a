"""Turns stored results and standings into the plain data that connectors publish."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.utils import timezone

from integrations.connection.tables import policy_of
from integrations.connectors.base import Capability, Check, Run, Standing, Table, Update
from integrations.models import CatalogIntegration, DeliveryKind
from integrations.sync.outbox.claim import DeliveryGroup
from integrations.sync.publish.batch import PublishBatch
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.quality import judging, validations, verdict
from tenants.quality.check_history import to_micros
from tenants.quality.models import ValidationResult
from tenants.quality.shares import name_of_run
from tenants.quality.standing import whole_milliseconds


class BadgePayloads:
    """The standings of a batch's assets as they are now, and the update that each group makes of them."""

    def __init__(self, batch: PublishBatch, runs: Mapping[UUID, Run]) -> None:
        self._batch, self._runs = batch, runs
        self.standings = load_standings(batch.turn.integration, batch.assets, batch.tables, runs)

    def aim_removals(self) -> None:
        """Point each asset that has no standing at the table where its badge was put, or drop it if there is none."""
        batch = self._batch
        batch.drop_unless(lambda group: group.asset_id in self.standings or bool(group.placement.catalog_id))
        for group in batch.groups:
            if group.asset_id not in self.standings:
                group.takes_back, table = True, batch.tables[group.asset_id]
                batch.tables[group.asset_id] = replace(table, catalog_id=group.placement.catalog_id, confirmed=True)

    def update_for(self, group: DeliveryGroup) -> Update:
        runs = (self._runs[id] for each in group.deliveries if (id := each.subject_id) and id in self._runs)
        return Update(
            table=self._batch.tables[group.asset_id],
            standing=self.standings.get(group.asset_id),
            runs=tuple(sorted(runs, key=lambda run: run.at)),
            resend=group.tried_before or any(each.kind == DeliveryKind.STANDING for each in group.deliveries),
            **group.item_fields,
        )

    def memory_for(self, group: DeliveryGroup) -> Mapping[str, Any]:
        """Return what the connector wants remembered before it sends this group's update."""
        return self._batch.publisher.intend(self.update_for(group))


def load_runs(integration: CatalogIntegration, result_ids: Iterable[UUID]) -> dict[UUID, Run]:
    """Load stored results, each with the verdict that it had when it ran."""
    policy, runs = policy_of(integration), {}
    results = ValidationResult.objects.filter(id__in=bulk.among(result_ids))
    fields = ("id", "validation", "run_id", "finished_at", "url", "emit_mode", "checks")
    for result in results.values_list(*fields, named=True):
        statuses = [verdict.as_reported(check, policy) for check in result.checks]
        runs[result.id] = Run(
            checks=tuple(
                _check(stored, status, result.validation, result.finished_at, result.run_id)
                for stored, status in zip(result.checks, statuses, strict=True)
            ),
            verdict=verdict.worst(statuses),
            at=result.finished_at,
            url=integration.organization.admin_url(f"quality/validationresult/{result.id}/change/"),
            id=result.id,
            validation=result.validation,
            run_id=result.run_id,
            tool_url=result.url,
            emit_mode=result.emit_mode,
        )
    return runs


def load_standings(
    integration: CatalogIntegration,
    assets: Mapping[UUID, DataAsset],
    tables: Mapping[UUID, Table],
    runs: Mapping[UUID, Run],
) -> dict[UUID, Standing]:
    """Load the standing of each of these assets on which some check has run.

    An integration that no longer publishes gets none, and so takes its badges back.
    """
    if Capability.PUBLISH not in integration.capabilities:
        return {}
    checks, standings = _checks_of_newest_runs(assets, runs), {}
    checks |= _load_checks(integration, assets.keys() - checks.keys())
    for id, asset in assets.items():
        ran_at = [check.at for check in checks.get(id, ()) if check.status != "skipped"]
        if ran_at and asset.standing_at and asset.checked_at:
            newest_run = runs.get(asset.newest_result_id) if asset.newest_result_id else None
            standings[id] = Standing(
                checks=tuple(checks[id]),
                verdict=verdict.worst(check.status for check in checks[id]),
                at=asset.standing_at,
                url=tables[id].hub_url,
                checked_at=max(ran_at),
                newest_run=newest_run,
                told_by_newest_run=bool(newest_run) and asset.standing_at == whole_milliseconds(asset.checked_at),
            )
    return standings


def merged(standings: Sequence[Standing]) -> Standing:
    """Return several assets' standings as one, which links to the asset in most trouble."""
    return replace(
        max(standings, key=lambda each: (len(each.failing), each.counts["warned"])),
        checks=tuple(check for each in standings for check in each.checks),
        verdict=verdict.worst(each.verdict for each in standings),
        at=max(each.at for each in standings),
        checked_at=max(each.checked_at for each in standings),
    )


def _checks_of_newest_runs(assets: Mapping[UUID, DataAsset], runs: Mapping[UUID, Run]) -> dict[UUID, list[Check]]:
    """Return the checks of the assets whose standing is just their newest run, which spares loading them twice."""
    newest = {
        id: run for id, each in assets.items() if each.newest_result_id and (run := runs.get(each.newest_result_id))
    }
    sole_runs = validations.runs_that_tell_all(newest, timezone.now()) if newest else {}
    return {
        id: sorted(run.checks, key=attrgetter("key"))
        for id, run in newest.items()
        if sole_runs.get(id) == (run.validation, name_of_run(run.run_id, to_micros(run.at), len(run.checks)))
    }


def _load_checks(integration: CatalogIntegration, asset_ids: Collection[UUID]) -> dict[UUID, list[Check]]:
    by_asset = judging.judge_assets(asset_ids, policy_of(integration), timezone.now()) if asset_ids else {}
    return {
        id: [
            _check(each.check, each.status, each.validation, each.ran_at, each.check["run_id"], each.note)
            for each in judged
        ]
        for id, judged in by_asset.items()
    }


def _check(stored: Mapping[str, Any], status: str, validation: str, at: datetime, run_id: str, note: str = "") -> Check:
    return Check(
        validation, stored["key"], stored["name"], stored["rule_type"], stored["column"], stored["kwargs"],
        status, stored["status"], at, run_id, note,
    )  # fmt: skip
