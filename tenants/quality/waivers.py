"""Starts, changes and ends waivers. The API and the admin both come through here."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from tenants.actors import current_actor
from tenants.assets import naming, resolve
from tenants.assets.datasources import Datasources
from tenants.assets.models import DataAsset
from tenants.inputs import Input, Moment, patched
from tenants.quality.by_hand import Reason
from tenants.quality.models import EventType, Waiver
from tenants.quality.readers.values import listing
from tenants.quality.reports import Asset, AssetReference, Key, RunName
from tenants.quality.standing import Standings, lock_for_standing

LONGEST = timedelta(days=90)


class WaiverInput(Input):
    asset: Asset
    validation: RunName | None = Field(None, description="If empty, it covers all of the asset's validations.")
    check: Key | None = Field(None, description="A check's key. If empty, it covers all checks.")
    connection: RunName | None = Field(None, description="If empty, it covers all connections.")
    reason: Reason = Field(description="The gate and the badge show it.")
    until: Moment = Field(description="At most 90 days ahead.")


@transaction.atomic
def save_waiver(waiver: Waiver, changes: object) -> None:
    """Create or patch a waiver, and judge its asset again."""
    is_new = waiver._state.adding
    given = patched(WaiverInput, {} if is_new else _as_input(waiver), changes)
    standings = _locked(_find_asset(given.asset) if is_new else waiver.asset)
    [asset], now = standings.assets.values(), timezone.now()
    if not is_new and given.asset.id != asset.id:
        raise ValidationError({"asset": "A waiver cannot move to another asset. Add one there."})
    if not now < given.until <= now + LONGEST:
        raise ValidationError({"until": "Give a time in the next 90 days. To end a waiver now, delete it."})

    scope_before = waiver.scope
    waiver.asset, waiver.reason, waiver.until, waiver.is_over = asset, given.reason, given.until, False
    waiver.validation, waiver.check_key, waiver.connection = (
        given.validation or "",
        given.check or "",
        given.connection or "",
    )
    if is_new or waiver.scope != scope_before:
        _refuse_a_scope_that_fits_nothing(waiver, standings)
    waiver.created_by = waiver.created_by or current_actor().name
    waiver.save()
    message = f"{current_actor().name} waived {waiver.scope} {waiver.terms.in_words}"
    standings.notices.event(asset, EventType.WAIVER_STARTED, message, waiver.validation, waiver.check_key)
    standings.save()


@transaction.atomic
def end_waiver(waiver: Waiver) -> None:
    """Delete a waiver, so that what it covered counts again at once."""
    standings = _locked(waiver.asset)
    if Waiver.objects.filter(id=waiver.id, is_over=False).exists():
        standings.notices.waiver_ended(standings.assets[waiver.asset_id], waiver, f"{current_actor().name} ended it.")
    waiver.delete()
    standings.save()


def _locked(asset: DataAsset) -> Standings:
    if not (locked := lock_for_standing([asset.id])):
        raise ValidationError({"asset": f"{asset} has just been deleted."})
    standings = Standings(locked)
    standings.judge_again(locked)
    return standings


def _as_input(waiver: Waiver) -> dict[str, Any]:
    scope = {"validation": waiver.validation, "check": waiver.check_key, "connection": waiver.connection}
    given = {"asset": str(waiver.asset_id), "reason": waiver.reason, "until": waiver.until.isoformat()}
    return given | {name: value for name, value in scope.items() if value}


def _find_asset(reference: AssetReference) -> DataAsset:
    if reference.id:
        fits = list(DataAsset.objects.slim().filter(id=reference.id))
    else:
        datasource, text = Datasources().get(reference.datasource or "", "asset.datasource"), reference.name or ""
        name = resolve.TableName.parse(datasource, text, reference.env and naming.spell_env(reference.env), given=text)
        fits = resolve.resolve([name], resolve.LOOKED_UP)[name]
    if len(fits) != 1:
        raise ValidationError(
            {"asset": resolve.ambiguity(reference.name or "", fits) if fits else "There is no such asset."}
        )
    return fits[0]


def _refuse_a_scope_that_fits_nothing(waiver: Waiver, standings: Standings) -> None:
    """Raise ValidationError for a misspelt name, which would leave the table red and its admin puzzled."""
    validations = {name: each.checks for name, each in standings.validations[waiver.asset_id].items() if each.checks}
    if waiver.validation and waiver.validation not in validations:
        raise ValidationError(
            {"validation": f"The asset has no such validation. It has: {listing(sorted(validations))}."}
        )
    checks = [(name, check) for name, each in validations.items() if waiver.validation in ("", name) for check in each]
    if (waiver.check_key or waiver.connection) and not any(waiver.terms.covers(*each) for each in checks):
        keys = listing(f"{check['key']} ({check['name']})" for _, check in checks)
        raise ValidationError({"check": f"No check fits this key and connection. The keys are: {keys}."})
