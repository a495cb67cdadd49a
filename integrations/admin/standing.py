"""Prepares an asset's standing for its page."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.http import HttpRequest
from django.utils import timezone
from more_itertools import map_reduce

from integrations.admin.results import page_of_checks
from tenants.assets.models import DataAsset
from tenants.quality import judging, verdict
from tenants.quality.check_history import connection_of
from tenants.quality.judging import JudgedCheck
from tenants.quality.models import Retirement

TROUBLE_SHOWN, RETIREMENTS_SHOWN = 5, 10


def standing_of(request: HttpRequest, asset: DataAsset) -> dict[str, Any]:
    """Return the asset's worst checks, one page of all its checks by validation, and what was lately retired."""
    judged = judging.judge_assets([asset.id], verdict.Policy(), timezone.now())[asset.id]
    rows = {each.name: each for each in asset.validations.defer("stored_history")}
    by_validation = map_reduce(judged, lambda each: each.validation)
    page = page_of_checks(
        request, {name: [_as_it_counts(each, rows[name].id) for each in its] for name, its in by_validation.items()}
    )
    shown = map_reduce(page, itemgetter(0), itemgetter(1))
    validations = [
        {
            "id": rows[name].id,
            "name": name,
            "valid_for": rows[name].valid_for,
            "status": verdict.worst(each.status for each in checks),
            "counts": verdict.count(each.status for each in checks),
            "at": max(each.ran_at for each in checks),
            "expires_at": min(
                (each.expires_at for each in checks if each.expires_at and not each.overdue), default=None
            ),
            "overdue": next((each.why_overdue(naturaltime(each.ran_at)) for each in checks if each.overdue), ""),
            "checks": shown[name],
        }
        for name, checks in by_validation.items()
        if name in shown
    ]
    validations.sort(key=lambda each: verdict.WORST_FIRST.index(each["status"]))
    trouble = [each for each in judged if each.status in verdict.TROUBLE]
    trouble.sort(key=lambda each: (verdict.WORST_FIRST.index(each.status), each.since))
    return {
        "counts": verdict.count(each.status for each in judged),
        "trouble": [_as_it_counts(each, rows[each.validation].id) for each in trouble[:TROUBLE_SHOWN]],
        "more_trouble": len(trouble[TROUBLE_SHOWN:]),
        "check_page": page,
        "validations": validations,
        "retirements": _retirements(asset, judged),
    }


def _as_it_counts(judged: JudgedCheck, validation_id: UUID) -> dict[str, Any]:
    return {**judged.check, "status": judged.status, "judged": judged, "validation_id": validation_id}


def _retirements(asset: DataAsset, judged: Sequence[JudgedCheck]) -> list[Retirement]:
    """Return the newest retirements, less those whose checks have all run again."""
    ran = map_reduce((each for each in judged if each.status != "skipped"), lambda each: each.validation)

    def has_run_again(retirement: Retirement) -> bool:
        checks = (each.check for each in ran.get(retirement.validation, ()))
        keys = {check["key"] for check in checks if retirement.connection in (None, connection_of(check))}
        return keys.issuperset(retirement.keys) if retirement.keys else bool(keys)

    newest = asset.retirements.undoable().defer("history_before").order_by("-id")[:RETIREMENTS_SHOWN]
    return [each for each in newest if not has_run_again(each)]
