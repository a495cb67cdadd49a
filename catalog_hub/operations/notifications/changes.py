"""Notes each table that turns failing, overdue or recovered, in the transaction that changes its status."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.dispatch import receiver
from django.utils import timezone

from catalog_hub.operations.models import AlertChannel, TableChange, TableEvent
from tenants import bulk
from tenants.assets.models import AssetStatus
from tenants.models import Organization
from tenants.quality.judging import JudgedCheck, summarize_each
from tenants.quality.models import AssetEvent
from tenants.quality.readers.dbt.results import BUILD_RULE, SKIPPED_BEHIND_A_FAILURE
from tenants.quality.readers.values import listing
from tenants.quality.signals import statuses_changed
from tenants.quality.verdict import FAILING, TROUBLE, Policy
from tenants.schemas import current_organization

MAX_CHECKS = 50
MAX_NOTES = 3


@receiver(statuses_changed)
def note_changes(events: Sequence[AssetEvent], **_: Any) -> None:
    """Store the changes that someone may want to hear of. Each asset has one of these events."""
    turns = {event.asset_id: turn for event in events if (turn := turn_of(event))}
    if not turns:
        return
    organization, statuses = current_organization(), {event.asset_id: event.status for event in events}
    listeners = _listeners(organization)

    def change_of(asset_id: UUID, judged: Sequence[JudgedCheck]) -> TableChange:
        return TableChange(
            organization=organization,
            channel_ids=listeners[turns[asset_id]],
            asset_id=asset_id,
            event=turns[asset_id],
            status=statuses[asset_id],
            **_explain(turns[asset_id], judged),
        )

    heard = [asset_id for asset_id, turn in turns.items() if listeners[turn]]
    bulk.insert(list(summarize_each(heard, change_of, Policy(), timezone.now())))


def turn_of(event: AssetEvent) -> TableEvent | None:
    """Return what a change of status means to people, or None if it is no news, like a failure that goes on."""
    was_failing = event.previous_status in FAILING
    if event.status not in FAILING:
        return TableEvent.RECOVERED if was_failing and event.status != AssetStatus.UNKNOWN else None
    if event.overdue:
        return None if was_failing else TableEvent.OVERDUE
    return None if was_failing and not event.was_overdue else TableEvent.FAILING


def _listeners(organization: Organization) -> dict[TableEvent, list[UUID]]:
    """Return the ids of the channels that want each event. Only an organization with no rule uses its alerts' own."""
    if rules := list(organization.notification_rules.only("organization", "enabled", "events")):
        return {turn: [rule.id for rule in rules if rule.enabled and turn in rule.events] for turn in TableEvent}
    alert_channels = AlertChannel.objects.filter(organization=organization)
    return {turn: [channel.id for channel in alert_channels if channel.media] for turn in TableEvent}


def _explain(turn: TableEvent, judged: Sequence[JudgedCheck]) -> dict[str, Any]:
    """Return the fields of a change that say why. They never hold a check's message or what it observed."""
    if turn == TableEvent.FAILING:
        causes = [each for each in judged if each.status in FAILING and not each.has_lapsed]
        return {
            "checks": _names(causes),
            "reason": listing(f"{each.check['name']} {each.status}" for each in causes),
            "run_id": max(causes, key=lambda each: each.ran_at).check["run_id"] if causes else "",
            "skipped": bool(causes) and all(map(_was_skipped_by_dbt, causes)),
        }
    if turn == TableEvent.OVERDUE:
        overdue = [each for each in judged if each.overdue and each.status in FAILING]
        return {"checks": _names(overdue), "reason": _notes(overdue)}
    remaining = [each for each in judged if each.status in TROUBLE]
    if any(each.waiver for each in remaining):
        return {
            "checks": _names(remaining),
            "reason": f"It is waived, not fixed. {_notes([each for each in remaining if each.waiver])}",
            "waived": True,
        }
    warnings = f", with warnings from {listing(each.check['name'] for each in remaining)}" if remaining else ""
    return {"checks": _names(remaining), "reason": f"It passes{warnings}."}


def _was_skipped_by_dbt(judged: JudgedCheck) -> bool:
    return judged.check["rule_type"] == BUILD_RULE and judged.check["message"] == SKIPPED_BEHIND_A_FAILURE


def _names(checks: Sequence[JudgedCheck]) -> list[str]:
    return list(dict.fromkeys(each.check["name"] for each in checks))[:MAX_CHECKS]


def _notes(checks: Sequence[JudgedCheck]) -> str:
    return " ".join(list(dict.fromkeys(each.note for each in checks if each.note))[:MAX_NOTES])
