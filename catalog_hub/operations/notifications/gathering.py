"""Turns an organization's waiting changes into notices, once its run seems to be over."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Max, Min, Q
from django.utils import timezone
from more_itertools import map_reduce

from catalog_hub.operations.models import AlertChannel, Medium, Notice, NotificationRule, TableChange, TableEvent
from catalog_hub.operations.notifications import messages
from catalog_hub.operations.notifications.causes import Surroundings
from catalog_hub.operations.notifications.messages import Table
from catalog_hub.operations.notifications.rules import covers
from tenants import bulk
from tenants.assets.models import DataAsset
from tenants.models import Organization
from tenants.schemas import inside

QUIET = timedelta(seconds=5)  # A run may send its results one by one.
LONGEST_WAIT = timedelta(minutes=2)
MAX_CHANGES = 20_000  # The next round takes the rest, so that a worker's memory stays bounded.
WITHOUT_A_RULE = {"env": "PROD"}
ASSET_FIELDS = ("name", "env", "domain", "tags", "owner_email", "datasource__name")


def organizations_due() -> list[UUID]:
    """Return the organizations whose changes have stopped coming, or have waited long enough. It costs one query."""
    now = timezone.now()
    waiting = TableChange.objects.values("organization").annotate(oldest=Min("at"), newest=Max("at"))
    due = waiting.filter(Q(newest__lte=now - QUIET) | Q(oldest__lte=now - LONGEST_WAIT))
    return [row["organization"] for row in due]


def gather(organization_id: UUID) -> set[UUID]:
    """Replace the organization's changes with notices, in one transaction. Return the channels that got any."""
    if (organization := Organization.objects.filter(id=organization_id).first()) is None:
        return set()
    with inside(organization), transaction.atomic():
        batches = _batches(_take_changes(organization))
        channels: list[AlertChannel | NotificationRule] = [
            *organization.notification_rules.filter(enabled=True),
            *AlertChannel.objects.filter(organization=organization).select_related("organization"),
        ]
        notices: list[Notice] = []
        for batch in batches:
            surroundings = Surroundings([each.asset for each in batch if each.change.event != TableEvent.RECOVERED])
            notices += [notice for channel in channels for notice in _notices(channel, batch, surroundings)]
        Notice.objects.bulk_create(notices, batch_size=500)
    return {notice.via.id for notice in notices}


def _take_changes(organization: Organization) -> list[Table]:
    """Delete the oldest changes, and return those whose asset still exists. A second worker waits, and finds none."""
    waiting = TableChange.objects.filter(organization=organization)
    changes = list(waiting.order_by("id").select_for_update()[:MAX_CHANGES])
    waiting.filter(id__in=bulk.among(change.id for change in changes)).delete()
    changed = DataAsset.objects.filter(id__in=bulk.among(change.asset_id for change in changes))
    assets = {asset.id: asset for asset in changed.select_related("datasource").only(*ASSET_FIELDS)}
    return [Table(assets[change.asset_id], change) for change in changes if change.asset_id in assets]


def _batches(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the changes by event. A table's second change goes in a later group, so its last message is the truth."""
    seen: Counter[UUID] = Counter()
    batches: dict[tuple[int, str], list[Table]] = {}
    for table in tables:
        seen[table.asset.id] += 1
        batches.setdefault((seen[table.asset.id], table.change.event), []).append(table)
    return [batches[key] for key in sorted(batches)]


def _notices(
    channel: AlertChannel | NotificationRule, batch: Sequence[Table], surroundings: Surroundings
) -> Iterator[Notice]:
    table_filter = channel.filter if isinstance(channel, NotificationRule) else WITHOUT_A_RULE
    tables = [each for each in batch if channel.id in each.change.channel_ids and covers(table_filter, each.asset)]
    if not tables:
        return
    for medium in channel.media:
        yield _notice(channel, medium, tables, surroundings)
    if isinstance(channel, NotificationRule) and channel.notify_owner:
        told = {address.lower() for address in channel.emails}
        for owner, owned in map_reduce(tables, lambda table: table.asset.owner_email.lower()).items():
            if owner not in told and _is_address(owner):
                yield _notice(channel, Medium.EMAIL, owned, surroundings, owned[0].asset.owner_email)


def _notice(
    channel: AlertChannel | NotificationRule,
    medium: str,
    tables: Sequence[Table],
    surroundings: Surroundings,
    owner: str = "",
) -> Notice:
    tables = messages.with_root_causes(tables, surroundings)
    return Notice.through(
        channel,
        medium=medium,
        owner=owner,
        event=tables[0].change.event,
        headline=messages.headline(tables),
        detail=messages.detail(tables, surroundings),
        url=messages.link(channel.organization, tables),
        assets=messages.listed_assets(channel.organization, tables) if medium == Medium.WEBHOOK else None,
    )


def _is_address(owner: str) -> bool:
    try:
        validate_email(owner)
    except ValidationError:
        return False
    return True
