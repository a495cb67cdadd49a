"""Stores results, whether they were posted as JSON or read from a tool's files."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from more_itertools import flatten, map_reduce

from tenants import bulk
from tenants.actors import current_actor
from tenants.assets.models import DataAsset
from tenants.ids import new_id
from tenants.inputs import Conflict, field_path, parse
from tenants.quality import references, verdict
from tenants.quality.abridging import abridged_check
from tenants.quality.check_history import to_micros
from tenants.quality.merging import Absence, Run
from tenants.quality.models import ValidationResult
from tenants.quality.name_remainder import NameRemainder
from tenants.quality.reports import Report, digest
from tenants.quality.standing import Standings
from tenants.redaction import link_without_credentials
from tenants.sizes import loaded_in_batches


@dataclass(frozen=True)
class Recorded:
    result: ValidationResult  # For a repeat, this is the result that was stored the first time.
    is_new: bool
    warnings: list[str] = field(default_factory=list)


def read_reports(data: object) -> dict[str, Report]:
    """Parse one report or a list of them, and return each by the field path that an error about it starts with."""
    if not isinstance(data, list):
        return {"": parse(Report, data)}
    if not 0 < len(data) <= settings.CATALOG_HUB_MAX_RESULTS:
        limit = settings.CATALOG_HUB_MAX_RESULTS
        raise ValidationError(f"A list takes from 1 to {limit:,} results, and this one has {len(data):,}.")
    reports, checks = {}, 0
    for index, item in enumerate(data):
        report = reports[str(index)] = parse(Report, item, at=str(index))
        limit_request_checks(checks := checks + len(report.checks) + len(report.retired))
    return reports


def limit_request_checks(count: int) -> None:
    if count > (limit := settings.CATALOG_HUB_MAX_REQUEST_CHECKS):
        raise ValidationError(f"More than the limit of {limit:,} checks in one request. Send the results in parts.")


@transaction.atomic
def record_results(reports: Mapping[str, Report]) -> list[Recorded]:
    """Store all of these posted results or none, and with them the standing and whatever is queued for catalogs."""
    found = references.lock_assets({field_path(path, "asset"): report.asset for path, report in reports.items()})
    now = timezone.now()
    results = []
    for index, ((path, report), referenced) in enumerate(zip(reports.items(), found.values(), strict=True)):
        # Reports with no time of their own count in the order of their list.
        result = _result_of(report, referenced.asset, now + timedelta(microseconds=index), path)
        if referenced.name:
            result.checks = NameRemainder.of(referenced.name, referenced.asset.name).add_to(result.checks)
        results.append((path, result))
    recorded = insert_results(results)
    for each, referenced in zip(recorded, found.values(), strict=True):
        each.warnings.extend(filter(None, [referenced.warning]))
    by_asset = map_reduce(recorded, lambda each: each.result.asset_id)
    locked = {each.result.asset_id: each.result.asset for each in recorded}
    for standings in Standings.in_batches(
        locked, {(each.result.asset_id, each.result.validation) for each in recorded}
    ):
        for each in flatten(map(by_asset.__getitem__, standings.assets)):
            each.warnings.extend(_add_to_standing(each, standings))
        standings.save()
    return recorded


def _add_to_standing(recorded: Recorded, standings: Standings) -> list[str]:
    """Merge one posted result, and return its warnings. Its sender always names the validation."""
    result, earlier_warnings = recorded.result, len(standings.notices.warnings)
    absence = Absence.REMOVES_NOTHING if result.partial else Absence.REMOVES_EVERYTHING
    at = to_micros(result.finished_at)
    run = Run(result.run_id, at, result.checks, absence, result.retired, recorded.is_new, valid_for=result.valid_for)
    not_counted = standings.add([result], [run])
    return [*standings.notices.warnings[earlier_warnings:], *([f"This run {not_counted}."] if not_counted else [])]


def _result_of(report: Report, asset: DataAsset, now: datetime, path: str) -> ValidationResult:
    try:
        checks = report.stored_checks()
    except ValueError as error:
        raise ValidationError({field_path(path, "checks"): str(error)}) from None
    retired = sorted(set(report.retired))
    if both := set(retired).intersection(check["key"] for check in checks):
        raise ValidationError({field_path(path, "retired"): f"{min(both)!r} is among this result's checks too."})
    given = report.model_dump(include={"run_id", "finished_at", "partial", "url", "emit_mode", "valid_for"})
    return new_result(asset, report.validation, checks, now, retired=retired, **given)


def new_result(
    asset: DataAsset,
    validation: str,
    checks: list[dict[str, Any]],
    now: datetime,
    *,
    run_id: str | None,
    finished_at: datetime | None,
    partial: bool,
    retired: Sequence[str] = (),
    url: str | None = None,
    emit_mode: str | None = None,
    valid_for: str | None = None,
) -> ValidationResult:
    """Build an unsaved result. Its digest, of the unabridged checks, must stay as it is: stored ones are compared."""
    statuses = [check["status"] for check in checks]
    by_key = sorted(checks, key=lambda check: check["key"])
    result_id = new_id()
    return bulk.new(
        ValidationResult,
        id=result_id,
        asset=asset,
        validation=validation,
        run_id=run_id or str(result_id),
        finished_at=finished_at or now,
        status=verdict.worst(statuses),
        counts=verdict.count(statuses),
        checks=[abridged_check(check) for check in checks],
        partial=partial,
        retired=list(retired),
        url=link_without_credentials(url or ""),
        emit_mode=emit_mode or "",
        valid_for=valid_for or "",
        digest=digest([finished_at, url or "", partial, retired, by_key]),
        received_at=now,
        sent_by=current_actor().name,
    )


def _same_content(stored: ValidationResult, sent: ValidationResult) -> bool:
    return stored.digest == sent.digest


def insert_results(
    results: Sequence[tuple[str, ValidationResult]],
    is_repeat: Callable[[ValidationResult, ValidationResult], bool] = _same_content,
) -> list[Recorded]:
    """Insert the runs that are new, each given with its field path. Raise Conflict if one is stored otherwise."""
    inserted = bulk.insert_missing([result for _, result in results])
    conflicting = map_reduce((result for _, result in results if result.id not in inserted), run_of)
    repeated = {
        result.id: _repeated(first, result)
        for first in stored_runs(conflicting)
        for result in conflicting[run_of(first)]
        if is_repeat(first, result)
    }
    recorded = []
    for path, result in results:
        if result.id not in inserted and result.id not in repeated:
            message = (
                f"The run {result.run_id!r} of {result.validation!r} on {result.asset} is stored with other content."
            )
            raise Conflict({field_path(path, "run_id"): f"{message} Give a new run its own run_id."})
        recorded.append(Recorded(repeated.get(result.id, result), is_new=result.id in inserted))
    return recorded


def _repeated(stored: ValidationResult, sent: ValidationResult) -> ValidationResult:
    """Return the stored result. If it has other checks, it shows those that were sent, since its own may be vast."""
    result = copy(stored)
    result.asset = sent.asset
    if stored.digest != sent.digest:
        result.checks = sent.checks
    return result


def run_of(result: ValidationResult) -> tuple[UUID, str, str]:
    """Return what identifies a run: its asset, validation and run id."""
    return result.asset_id, result.validation, result.run_id


def stored_runs(runs: Collection[tuple[UUID, str, str]]) -> Iterator[ValidationResult]:
    """Yield the results of those runs that are stored, and load only a few megabytes at a time."""
    if not runs:
        return
    asset_ids, validations, run_ids = map(set, zip(*runs, strict=True))
    alike = ValidationResult.objects.filter(asset_id__in=asset_ids, validation__in=validations, run_id__in=run_ids)
    found = alike.values_list("id", "asset_id", "validation", "run_id")
    ids = [row[0] for row in found if row[1:] in runs]
    yield from loaded_in_batches(ValidationResult.objects.filter(id__in=ids), ["checks", "retired"])
