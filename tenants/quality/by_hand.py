"""Changes a standing at a person's request: retires checks, undoes that, or sets how long outcomes hold."""

from collections.abc import Collection
from typing import Annotated
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from more_itertools import map_reduce
from pydantic import Field

from tenants import bulk, validity
from tenants.actors import current_actor
from tenants.inputs import Conflict, Input, SingleLine, line, parse
from tenants.quality import judging, verdict
from tenants.quality.check_history import Check, badness, connection_of, from_micros
from tenants.quality.models import EventType, Retirement, Validation, ValidationResult
from tenants.quality.notices import with_status
from tenants.quality.signals import checks_restored, checks_retired
from tenants.quality.standing import Standings, lock_for_standing

LONGEST_REASON = 500
Reason = Annotated[str, line(LONGEST_REASON), SingleLine]


class RetirementInput(Input):
    reason: Reason | None = Field(None, description="The asset's events and the audit log keep it.")


@transaction.atomic
def retire_validation(
    asset_id: UUID, name: str, keys: Collection[str] | None = None, connection: str | None = None, reason: str = ""
) -> bool:
    """Take a validation, or some of its checks, out of the standing at a person's request, until it runs again.

    Return whether the standing had the validation.
    """
    reason = parse(RetirementInput, {"reason": reason.strip() or None}).reason or ""
    standings = Standings(lock_for_standing([asset_id]), only=[(asset_id, name)])
    if not standings.checks(asset_id, name):
        return False
    if retirement := _retire(standings, asset_id, name, keys, connection, reason):
        bulk.insert([retirement])
    standings.save()
    return True


@transaction.atomic
def retire_in_bulk(
    asset_ids: Collection[UUID], validation: str | None = None, only_overdue: bool = False, reason: str = ""
) -> int:
    """Retire these assets' checks, or one validation's, at a person's request. Return how many assets lost any."""
    return sum(
        _retire_chosen(standings, validation, only_overdue, reason)
        for standings in Standings.in_batches(lock_for_standing(asset_ids))
    )


def _retire_chosen(standings: Standings, validation: str | None, only_overdue: bool, reason: str) -> int:
    retirements, now = [], timezone.now()
    for id, terms in judging.load_terms(standings.assets).items():
        for name, stored in standings.validations[id].items():
            judged = (
                judging.judge_validation(stored, terms, verdict.Policy(), now) if validation in (None, name) else []
            )
            chosen = (each.check for each in judged if each.overdue or not only_overdue)
            for connection, keys in map_reduce(chosen, connection_of, lambda check: check["key"]).items():
                if retirement := _retire(standings, id, name, keys, connection, reason):
                    retirements.append(retirement)
    bulk.insert(retirements)
    standings.save()
    return len({each.asset_id for each in retirements})


def _retire(
    standings: Standings, asset_id: UUID, name: str, keys: Collection[str] | None, connection: str | None, reason: str
) -> Retirement | None:
    """Retire the checks in memory, and return the unsaved record of that if any of them counted."""
    if not ((validation := standings.validations.find(asset_id, name)) and (checks := validation.checks)):
        return None
    actor, before = current_actor().name, validation.history.to_json()
    # A run may be stamped a little ahead of our clock.
    at = max([timezone.now(), *(from_micros(check["at"] + 1) for check in checks)])
    cause = f"{actor} retired it: {reason}" if reason else f"{actor} retired it."
    if not (retired := standings.retire(asset_id, name, keys, at, cause, connection)):
        return None
    checks_retired.send(Validation, asset=standings.assets[asset_id], validation=name, checks=retired, reason=reason)
    return Retirement(
        asset_id=asset_id,
        validation=name,
        keys=None if keys is None else list(keys),
        connection=connection,
        at=at,
        history_before=before,
        description=with_status(sorted(retired, key=badness, reverse=True)),
        reason=reason,
        created_by=actor,
    )


@transaction.atomic
def undo_retirement(retirement: Retirement) -> list[Check]:
    """Let retired checks count again, except those that have run or were removed since, and return them."""
    standings = Standings(lock_for_standing([retirement.asset_id]), only=[(retirement.asset_id, retirement.validation)])
    if not (stored := Retirement.objects.undoable().filter(id=retirement.id).first()):
        raise Conflict("This retirement has been undone already, or is too old for that.")
    _refuse_after_a_late_result(retirement)
    if not (checks := standings.undo(stored)):
        raise Conflict("There is nothing to bring back: these checks have run again, or were removed again, since.")
    asset, key = standings.assets[retirement.asset_id], checks[0]["key"] if len(checks) == 1 else ""
    message = f"Counting again: {with_status(checks)}. {current_actor().name} undid the retirement."
    standings.notices.event(asset, EventType.CHECK_RESTORED, message, retirement.validation, key)
    checks_restored.send(Validation, asset=asset, validation=retirement.validation, checks=checks)
    stored.delete()
    standings.save()
    return checks


def _refuse_after_a_late_result(retirement: Retirement) -> None:
    """Raise Conflict if the retirement kept a result from counting, as what it saved may be older than that result."""
    results = ValidationResult.objects.filter(asset_id=retirement.asset_id, validation=retirement.validation)
    if results.filter(received_at__gt=retirement.created_at, finished_at__lt=retirement.at).exists():
        raise Conflict(
            f"A run of {retirement.validation} from before the retirement has arrived since, so the retired outcomes "
            "may be stale. Run it again, and its checks count."
        )


class ValidationInput(Input):
    valid_for: validity.ValidFor | None = Field(description=f"{validity.HELP} Null clears it.")


@transaction.atomic
def set_validity(validation: Validation, changes: object) -> None:
    """Set or clear how long a validation's outcomes hold, at a person's request."""
    valid_for = parse(ValidationInput, changes).valid_for or ""
    locked = lock_for_standing([validation.asset_id])
    if Validation.objects.filter(id=validation.id).exclude(valid_for=valid_for).update(valid_for=valid_for):
        standings, validation.valid_for = Standings(locked, only=()), valid_for
        message = (
            f"{current_actor().name} {f'set its validity to {valid_for}' if valid_for else 'cleared its validity'}."
        )
        standings.notices.event(locked[validation.asset_id], EventType.VALIDITY_CHANGED, message, validation.name)
        standings.judge_again(locked)
        standings.save()
