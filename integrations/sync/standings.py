"""Stored results and standings as connectors see them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any
from uuid import UUID

from integrations.connectors.base import Check, Run, Standing, Table
from integrations.models import CatalogIntegration
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.quality.models import Validation, ValidationResult
from tenants.quality.standing import Ledger, from_micros
from tenants.quality.standings import whole_milliseconds


def load_runs(integration: CatalogIntegration, result_ids: Iterable[UUID]) -> dict[UUID, Run]:
    warnings_fail = integration.settings.warnings_fail
    results = ValidationResult.objects.filter(id__in=bulk.among(result_ids))
    fields = ("id", "validation", "run_id", "finished_at", "url", "emit_mode", "checks")
    return {
        result.id: Run(
            checks=tuple(_check(each, result.validation, result.finished_at, result.run_id) for each in result.checks),
            at=result.finished_at,
            url=integration.organization.admin_url(f"quality/validationresult/{result.id}/change/"),
            warnings_fail=warnings_fail,
            id=result.id,
            validation=result.validation,
            run_id=result.run_id,
            tool_url=result.url,
            emit_mode=result.emit_mode,
        )
        for result in results.values_list(*fields, named=True)
    }


def load_standings(
    integration: CatalogIntegration,
    assets: Mapping[UUID, DataAsset],
    tables: Mapping[UUID, Table],
    runs: Mapping[UUID, Run],
) -> dict[UUID, Standing]:
    """Leaves out the assets on which no check counts."""
    checks: dict[UUID, list[Check]] = defaultdict(list)
    moment = cache(from_micros)  # the checks of one run share theirs
    validations = Validation.objects.filter(asset_id__in=bulk.among(assets))
    # Sorted here, since PostgreSQL would drag every row's checks through its sort.
    for asset_id, name, entries in sorted(validations.values_list("asset_id", "name", "entries"), key=itemgetter(1)):
        checks[asset_id] += [
            _check(each, name, moment(each["at"]), each["run_id"]) for each in Ledger(entries).present()
        ]
    standings, warnings_fail = {}, integration.settings.warnings_fail
    for id, asset in assets.items():
        ran = [check.at for check in checks[id] if check.status != "skipped"]
        if ran and asset.standing_at and asset.checked_at:
            standings[id] = Standing(
                checks=tuple(checks[id]),
                at=asset.standing_at,
                url=tables[id].hub_url,
                warnings_fail=warnings_fail,
                checked_at=max(ran),
                newest_run=runs.get(asset.newest_result_id) if asset.newest_result_id else None,
                told_by_newest_run=asset.newest_result_id in runs
                and asset.standing_at == whole_milliseconds(asset.checked_at),
            )
    return standings


def _check(stored: Mapping[str, Any], validation: str, at: datetime, run_id: str) -> Check:
    return Check(
        validation, stored["key"], stored["name"], stored["rule_type"], stored["column"], stored["kwargs"],
        stored["status"], at, run_id,
    )  # fmt: skip
