"""Stored results and standings as connectors see them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from integrations.connectors.base import Check, Run, Standing, Table
from integrations.models import CatalogIntegration
from tenants.assets.models import DataAsset
from tenants.quality.models import Validation, ValidationResult
from tenants.quality.standing import from_micros
from tenants.quality.standings import whole_milliseconds


def load_runs(integration: CatalogIntegration, result_ids: Iterable[UUID]) -> dict[UUID, Run]:
    warnings_fail = integration.settings.warnings_fail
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
        for result in ValidationResult.objects.filter(id__in=list(result_ids))
    }


def load_standings(
    integration: CatalogIntegration,
    assets: Mapping[UUID, DataAsset],
    tables: Mapping[UUID, Table],
    runs: Mapping[UUID, Run],
) -> dict[UUID, Standing]:
    """Leaves out the assets on which no check counts."""
    checks: dict[UUID, list[Check]] = defaultdict(list)
    for validation in Validation.objects.filter(asset_id__in=assets).order_by("name"):
        checks[validation.asset_id] += [
            _check(each, validation.name, from_micros(each["at"]), each["run_id"]) for each in validation.checks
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
