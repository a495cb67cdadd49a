"""Gives the API and the admin the status of each asset's badges, with the next try of those that an error holds up."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from integrations.sync.publish.badge_status import BadgeStatus, badge_statuses
from integrations.sync.worker import delays
from tenants.assets.models import DataAsset
from tenants.models import Organization


def badges_of(organization: Organization, assets: Sequence[DataAsset]) -> dict[UUID, dict[str, BadgeStatus]]:
    found = badge_statuses(organization, assets)
    behind = [id for id, badges in found.items() if any(each.reason for each in badges.values())]
    for (id, kind), next_try in delays.next_tries(organization, behind).items():
        if (badge := found[id].get(kind)) and badge.reason:
            found[id][kind] = replace(badge, reason=f"{badge.reason} {next_try}")
    return found
