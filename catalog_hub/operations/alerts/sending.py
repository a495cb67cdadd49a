"""Sends the queued notices, in order for each destination, and tries again after a failure."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from catalog_hub.operations.alerts import media
from catalog_hub.operations.models import AlertChannel, Notice, NotificationRule, TableEvent
from integrations.http import backoff
from integrations.setup.diagnostics import TestResult
from tenants.admission import admitted

logger = logging.getLogger(__name__)

CLAIM_STEP = timedelta(minutes=1)  # A claim lasts one step to connect, and one more for each destination.
GIVE_UP_AFTER = timedelta(days=1)


def channels_with_notices_due() -> set[UUID]:
    """Return the ids of the alert channels and notification rules that have something to send."""
    due = Notice.objects.filter(due_at__lte=timezone.now())
    return set(due.values_list(Coalesce("channel_id", "rule_id"), flat=True).distinct())


def send_due(channel_id: UUID) -> None:
    """Send a channel's due notices.

    A destination that still waits for one notice gets no later one, so no all-clear overtakes its alert.
    """
    waiting = Notice.objects.filter(Q(channel=channel_id) | Q(rule=channel_id)).exclude(due_at=None).defer("assets")
    behind: set[str] = set()
    for notice in waiting.select_related("channel__organization", "rule__organization").order_by("id"):
        owed = _owed(notice)
        must_wait = owed and behind.issuperset(owed)
        if not must_wait and _claim(notice):
            _attempt(notice, leaving_out=behind)
        if notice.due_at:
            behind.update(_owed(notice))


def send_test_alert(channel: AlertChannel) -> TestResult:
    if not channel.media:
        return TestResult(False, "Alerts have nowhere to go yet. Give an e-mail address or a webhook first.")
    return send_test(channel, headline="Alerts will arrive here", url=channel.organization.admin_url("alerts/"))


def send_test(channel: AlertChannel | NotificationRule, **content: Any) -> TestResult:
    """Send a notice with this content to each of the channel's destinations at once, without queuing it."""
    outcomes: dict[str, media.Outcome] = {}
    with admitted(channel.organization_id):
        for medium in channel.media:
            notice = Notice.through(channel, medium=medium, event="test", **content)
            outcomes |= media.send(notice, notice.destinations)
    errors = _join(outcome.error for outcome in outcomes.values())
    return TestResult(not errors, errors or "The test message was sent.")


def _owed(notice: Notice) -> list[str]:
    """Return the destinations that have neither taken the notice nor refused it for good."""
    return [to for to in notice.destinations if to not in notice.settled]


def _claim(notice: Notice) -> bool:
    """Return whether the notice is due and this worker got it. If so, reload what another worker may have changed."""
    now = timezone.now()
    until = now + CLAIM_STEP * (1 + len(_owed(notice)))
    if not Notice.objects.filter(id=notice.id, due_at__lte=now).update(due_at=until, attempts=F("attempts") + 1):
        return False
    notice.refresh_from_db(fields=["attempts", "settled"])
    return True


def _attempt(notice: Notice, leaving_out: set[str]) -> None:
    """Send the notice to the other destinations that it is owed to, and save whether and when to try again."""
    ready = [to for to in _owed(notice) if to not in leaving_out]
    outcomes = media.send(notice, ready) if ready else {}
    notice.settled |= {to: outcome.error for to, outcome in outcomes.items() if outcome.is_final}
    notice.error = _shortfall(notice, outcomes.values())
    if notice.error:
        what = "A notification" if notice.event in TableEvent.values else "An alert"
        logger.warning("%s was not sent: %s", what, notice.error, extra={"organization": notice.via.organization.slug})
    now = timezone.now()
    will_retry = _owed(notice) and now - notice.created_at <= GIVE_UP_AFTER
    notice.due_at = now + backoff.delay(notice.attempts, first_seconds=5) if will_retry else None
    notice.sent_at = None if notice.error else now
    Notice.objects.filter(id=notice.id).update(
        settled=notice.settled, error=notice.error, due_at=notice.due_at, sent_at=notice.sent_at
    )


def _shortfall(notice: Notice, outcomes: Iterable[media.Outcome]) -> str:
    """Return what has kept the notice from any of its destinations, or "" if all of them have it."""
    owed = _owed(notice)
    if not (notice.settled or owed):
        return "Its destination was removed."
    errors = _join([*notice.settled.values(), *(outcome.error for outcome in outcomes)])
    if owed and not errors:
        errors = "It waits for an earlier message."
    reached = [to for to, error in notice.settled.items() if not error]
    if errors and reached:
        return f"{errors} It went only to {', '.join(reached)}."
    return errors


def _join(errors: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, errors)))
