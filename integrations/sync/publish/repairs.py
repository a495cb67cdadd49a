"""Tells an asset's timeline that its badge was repaired, once the catalog has taken the repair."""

from integrations.models import Finding, Placement
from integrations.sync.outbox.outcomes import OutcomeRecorder
from tenants import bulk
from tenants.actors import acting_as_the_hub, current_actor
from tenants.assets.models import DataAsset
from tenants.quality.models import AssetEvent, EventType


def record_repairs(recorder: OutcomeRecorder) -> None:
    placements = (group.placement for group in recorder.delivered)
    if not (repaired := {each.asset_id: each for each in placements if each.finding == Finding.REPAIRING}):
        return
    Placement.objects.filter(id__in=[each.id for each in repaired.values()]).update(finding=Finding.REPAIRED)
    with acting_as_the_hub():
        actor = current_actor().name
    bulk.insert(
        [
            AssetEvent(
                asset_id=id,
                type=EventType.BADGE_REPAIRED,
                status=status,
                actor=actor,
                message=f"Repaired in {recorder.turn.integration}. {repaired[id].finding_note}",
            )
            for id, status in DataAsset.objects.filter(id__in=repaired).values_list("id", "status")
        ]
    )
