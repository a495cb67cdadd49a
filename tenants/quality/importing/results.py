"""Turns an upload's runs into results, one for each asset, validation and run, and merges them into the standing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone
from more_itertools import map_reduce

from tenants.assets.models import DataAsset
from tenants.inputs import CONTROL_CHARACTERS
from tenants.quality import recording
from tenants.quality.check_history import CheckId, id_of, to_micros
from tenants.quality.merging import Absence, Run
from tenants.quality.models import ValidationResult
from tenants.quality.readers.parsed import TableRun
from tenants.quality.readers.values import listing
from tenants.quality.recording import Recorded
from tenants.quality.reports import CLOCK_TOLERANCE, RUN_NAME_LENGTH, digest, shortened
from tenants.quality.standing import Standings
from tenants.sizes import loaded_in_batches

# An unsaved result, with the runs in the files that it was made of.
Made = tuple[ValidationResult, list[TableRun]]


def store_runs(
    runs: Sequence[TableRun], asset_ids: Mapping[str | None, UUID], standings: Standings, valid_for: str | None
) -> list[Recorded]:
    """Insert the runs that are new, and merge each validation's runs into `standings` together."""
    now = timezone.now()
    alike = map_reduce(runs, lambda run: (asset_ids[run.table], run_name(run.validation), run.run_id))
    made = [
        (_result(standings.assets[asset_id], validation, parts, now, valid_for), parts)
        for (asset_id, validation, _), parts in alike.items()
    ]
    made.sort(key=lambda each: (each[0].asset.name, each[0].validation, each[0].finished_at))
    _recognize_nameless_repeats([result for result, parts in made if not parts[0].run_id])
    _recognize_former_ids([each for each in made if each[1][0].former_run_id])
    recorded = recording.insert_results([("", result) for result, _ in made], is_repeat=_tells_nothing_new)

    by_validation = defaultdict(list)
    for (sent, parts), each in zip(made, recorded, strict=True):
        by_validation[sent.asset_id, sent.validation].append((each.result, _run(sent, parts, each)))
    not_counted = defaultdict(list)
    for (asset_id, validation), pairs in by_validation.items():
        if why := standings.add([result for result, _ in pairs], [run for _, run in pairs]):
            not_counted[why].append(f"{standings.assets[asset_id]} ({validation})")
    standings.notices.warnings += [f"The run on {listing(where)} {why}." for why, where in not_counted.items()]
    return recorded


def run_name(text: str) -> str:
    """Return a validation's name or a run's id from a file, as it is stored."""
    return shortened(CONTROL_CHARACTERS.sub(" ", text).strip(), RUN_NAME_LENGTH)


def _result(
    asset: DataAsset, validation: str, parts: list[TableRun], now: datetime, valid_for: str | None
) -> ValidationResult:
    """Build one run's result. A run that came twice, as in a checkpoint's file and in the store's, counts once."""
    distinct = {digest(part.checks): part for part in parts}.values() if len(parts) > 1 else parts
    checks = _with_distinct_keys([check for part in distinct for check in part.checks])
    if len(checks) > (limit := settings.CATALOG_HUB_MAX_CHECKS):
        message = f"{parts[0].file} has more than the limit of {limit:,} checks in one run on {asset}."
        raise ValidationError({"files": f"{message} Split the validation."})
    run_id = parts[0].run_id
    return recording.new_result(
        asset,
        validation,
        checks,
        now,
        run_id=run_id and run_name(run_id),
        finished_at=max((part.finished_at for part in parts if part.finished_at), default=None),
        partial=any(part.partial for part in parts),
        valid_for=valid_for,
    )


def _run(sent: ValidationResult, parts: list[TableRun], recorded: Recorded) -> Run:
    if sent.partial:
        absence = Absence.REMOVES_NOTHING
    else:
        absence = Absence.REMOVES_EVERYTHING if all(part.is_named for part in parts) else Absence.REMOVES_PASSES
    rows = {part.rows for part in parts}
    return Run(
        id=recorded.result.run_id,
        at=to_micros(recorded.result.finished_at),
        checks=sent.checks,
        absence=absence,
        is_new=recorded.is_new,
        rows=rows.pop() if len(rows) == 1 else "",
        valid_for=sent.valid_for,
        teaches=all(part.teaches for part in parts),
    )


def _with_distinct_keys(checks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Number the later checks of a key that one run has several times, as on several batches."""
    seen: Counter[CheckId] = Counter()
    distinct = []
    for check in checks:
        seen[id := id_of(check)] += 1
        distinct.append(check if seen[id] == 1 else check | {"key": f"{check['key']}#{seen[id]}"})
    return distinct


def _recognize_nameless_repeats(nameless: list[ValidationResult]) -> None:
    """Give a run with no id that of the newest stored run, if it equals that. One like an older run is news again."""
    if not nameless:
        return
    newest = (
        ValidationResult.objects.filter(
            asset_id__in={result.asset_id for result in nameless},
            validation__in={result.validation for result in nameless},
        )
        .order_by("asset_id", "validation", "-finished_at", "-id")
        .distinct("asset_id", "validation")
    )
    sent = map_reduce(nameless, lambda result: (result.asset_id, result.validation))
    for last in loaded_in_batches(newest, ["checks", "retired"]):
        for result in sent.get((last.asset_id, last.validation), ()):
            if _measurements(last) == _measurements(result):
                result.run_id = last.run_id


def _measurements(result: ValidationResult) -> str:
    return digest(sorted(digest([each[name] for name in ("key", "status", "observed")]) for each in result.checks))


def _recognize_former_ids(made: list[Made]) -> None:
    """Give a run the id under which the first release stored it, if it did.

    Those ids did not tell apart all runs, so a run that took place after that result arrived is another one.
    """
    by_former_run = defaultdict(list)
    for result, parts in made:
        by_former_run[result.asset_id, result.validation, run_name(parts[0].former_run_id or "")].append(result)
    for earlier in recording.stored_runs(by_former_run):
        for result in by_former_run[recording.run_of(earlier)]:
            if result.finished_at <= earlier.received_at + CLOCK_TOLERANCE and _tells_nothing_new(earlier, result):
                result.run_id = earlier.run_id


def _tells_nothing_new(stored: ValidationResult, sent: ValidationResult) -> bool:
    """Say whether every outcome that was sent is stored.

    The details may differ, since dbt's results stay in `target` while later commands rewrite their manifest.
    """
    outcomes = {(check["key"].partition("#")[0], check["status"]) for check in stored.checks}
    return all((check["key"].partition("#")[0], check["status"]) in outcomes for check in sent.checks)
