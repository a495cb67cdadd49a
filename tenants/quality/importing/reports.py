"""Applies an upload's options to results in the API's own form, which are then stored as if they had been posted."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from tenants.assets import naming
from tenants.assets.models import Datasource
from tenants.inputs import field_path, parse
from tenants.quality import recording
from tenants.quality.importing.options import ImportOptions
from tenants.quality.reports import Report


def with_options(written: Mapping[str, Any], datasource: Datasource, options: ImportOptions) -> dict[str, Report]:
    """Return the reports by their field paths. The options fill in a table's place, and replace the other fields."""
    replacing = options.model_dump(include={"validation", "valid_for", "partial"}, exclude_defaults=True)
    reports, checks = {}, 0
    for path, fields in written.items():
        asset = _placed(fields.get("asset", {}), datasource, options, field_path(path, "asset"))
        report = reports[path] = parse(Report, fields | replacing | {"asset": asset}, at=path)
        recording.limit_request_checks(checks := checks + len(report.checks) + len(report.retired))
    return reports


def _placed(asset: object, datasource: Datasource, options: ImportOptions, path: str) -> object:
    """Complete a reference by name. One that contradicts the options is refused, since either may be the mistake."""
    if not isinstance(asset, dict) or asset.get("id"):
        return asset
    given = {name: value for name, value in asset.items() if value is not None}
    placed = {"datasource": datasource.name, "env": options.env, "name": options.asset} | given
    agreements = {
        "datasource": placed["datasource"] in (datasource.name, str(datasource.id)),
        "env": options.env in (None, naming.spell_env(str(placed["env"]))),
        "name": options.asset in (None, placed["name"]),
    }
    if field := next((name for name, agrees in agreements.items() if not agrees), None):
        option = "--asset" if field == "name" else f"--{field}"
        raise ValidationError({field_path(path, field): f"This differs from {option}. Change one, or leave one out."})
    if isinstance(placed["name"], str) and (options.database or options.schema_name):
        placed["name"] = datasource.complete(placed["name"], options.database, options.schema_name)
    return placed
