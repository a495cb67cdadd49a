"""Gives the statuses of a graph's tables as of now, without judging the many that plainly pass."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from tenants import bulk
from tenants.assets.models import AssetStatus, DataAsset
from tenants.lineage.matching import Table
from tenants.models import DueReview
from tenants.quality import verdict
from tenants.quality.judging import JudgedCheck, summarize_each


class Status(NamedTuple):
    name: str  # One of `AssetStatus`.
    only_overdue: bool = False  # All that fails would pass, had it run in time.

    @property
    def is_red(self) -> bool:
        return self.name in verdict.FAILING

    @property
    def in_words(self) -> str:
        return "overdue" if self.only_overdue else self.name


def statuses_of(tables: Collection[Table], policy: verdict.Policy, now: datetime) -> dict[Table, Status]:
    """Return each table's status. A stored pass holds under every policy until its review is due."""
    statuses = {table: Status(table.asset.status if table.asset else AssetStatus.UNKNOWN.value) for table in tables}
    if not (by_id := {table.asset.id: table for table in tables if table.asset}):
        return statuses
    # One statement reads both, since a review changes the status and the due time together.
    due = DueReview.objects.filter(id__in=bulk.among(by_id), due_at__lte=now).values_list("id", flat=True)
    in_trouble = DataAsset.objects.filter(id__in=bulk.among(by_id), status__in=verdict.TROUBLE)
    in_doubt = list(due.union(in_trouble.values_list("id", flat=True)))
    return statuses | dict(summarize_each(in_doubt, lambda id, judged: (by_id[id], _status_of(judged)), policy, now))


def _status_of(judged: Sequence[JudgedCheck]) -> Status:
    worst = verdict.worst(each.status for each in judged)
    lapsed = [each.has_lapsed for each in judged if each.status in verdict.FAILING]
    name = AssetStatus.UNKNOWN.value if worst == "skipped" else worst
    return Status(name, only_overdue=bool(lapsed) and all(lapsed))
