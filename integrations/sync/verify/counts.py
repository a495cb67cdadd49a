"""Counts each integration's badges by what reading them back has found."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Q
from django.utils import timezone

from integrations.models import Finding, Placement

VERIFIED_FOR = timedelta(days=2)  # This outlasts the gap between two daily runs.
REPAIRS_SHOWN_FOR = timedelta(days=1)


class BadgeCounts(NamedTuple):
    total: int = 0
    verified: int = 0
    repaired: int = 0
    contested: int = 0

    def __str__(self) -> str:
        others = {"repaired": self.repaired, "contested": self.contested}
        verified = f"{self.verified:,} of {self.total:,} badge{'s' * (self.total != 1)} verified"
        return ", ".join([verified, *(f"{count:,} {name}" for name, count in others.items() if count)])


def badge_counts(integration_ids: Collection[UUID]) -> dict[UUID, BadgeCounts]:
    now = timezone.now()
    was_repaired = Q(repaired_at__gt=now - REPAIRS_SHOWN_FOR, finding__in=[Finding.NONE, Finding.REPAIRED])
    counted = Placement.objects.shown().filter(integration__in=integration_ids).values_list("integration")
    rows = counted.annotate(
        total=Count("*"),
        verified=Count("id", filter=Q(verified_at__gt=now - VERIFIED_FOR, finding=Finding.NONE)),
        repaired=Count("id", filter=was_repaired),
        contested=Count("id", filter=Q(finding=Finding.CONTESTED)),
    )
    return dict.fromkeys(integration_ids, BadgeCounts()) | {id: BadgeCounts(*counts) for id, *counts in rows}
