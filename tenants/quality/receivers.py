"""Follows what happens to assets: results, standings and events move with a merge, and a new name is an event."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.dispatch import receiver
from django.utils import timezone

from tenants import bulk
from tenants.assets.merge import Merge
from tenants.assets.models import DataAsset
from tenants.assets.signals import assets_completed, assets_deleting, assets_merging, validity_changed
from tenants.quality import capacity, due
from tenants.quality.importing.dbt_projects import forget_emptied_schemas
from tenants.quality.models import AssetEvent, DbtTable, EventType, ProfileRun, ValidationResult, Waiver
from tenants.quality.notices import Notices
from tenants.quality.reports import RUN_NAME_LENGTH, shortened
from tenants.quality.standing import Standings


@receiver(assets_completed)
def note_new_names(former_names: Mapping[DataAsset, str], **_: Any) -> None:
    notices = Notices()
    for asset, name in former_names.items():
        notices.event(asset, EventType.RENAMED, f"It was called {name}. Results that use that name still reach it.")
    notices.save()


@receiver(validity_changed)
def judge_again_soon(asset_ids: Sequence[UUID], **_: Any) -> None:
    due.schedule(dict.fromkeys(asset_ids, timezone.now()))


@receiver(assets_deleting)
def forget_schemas(assets: Sequence[DataAsset], merged: bool, **_: Any) -> None:
    if not merged:
        forget_emptied_schemas(assets)


@receiver(assets_merging)
def move_results(merges: Sequence[Merge], cause: str, **_: Any) -> None:
    for some in capacity.batches(merges, lambda merge: (merge.source.id, merge.target.id)):
        _move_results(some, cause)


def _move_results(merges: Sequence[Merge], cause: str) -> None:
    new_owners = {source.id: target.id for source, target in merges}
    standings = Standings({asset.id: asset for merge in merges for asset in merge})
    for source, target in merges:
        standings.take_over(source.id, target.id, cause)
        _keep_the_newer_build(source, target)
    _tell_shared_runs_apart(merges)
    _keep_the_newer_dbt_rows(new_owners)
    for model in (ValidationResult, ProfileRun, AssetEvent, DbtTable, Waiver):
        bulk.repoint(model, "asset_id", new_owners)
    standings.save()
    bulk.update([target for _, target in merges], ["data_changed_at", "data_changed_source"])


def _keep_the_newer_build(source: DataAsset, target: DataAsset) -> None:
    if source.data_changed_at and (not target.data_changed_at or source.data_changed_at > target.data_changed_at):
        target.data_changed_at, target.data_changed_source = source.data_changed_at, source.data_changed_source


def _tell_shared_runs_apart(merges: Sequence[Merge]) -> None:
    """Add the source's name to the id of each of its runs that the target has too, so that both results stay."""
    checked = [merge for merge in merges if merge.source.checked_at and merge.target.checked_at]
    results = ValidationResult.objects.only("asset_id", "validation", "run_id")
    stored = results.filter(asset_id__in=bulk.among(asset.id for merge in checked for asset in merge))
    by_run = {(each.asset_id, each.validation, each.run_id): each for each in stored}
    merge_of, shared = {merge.source.id: merge for merge in checked}, []
    for (asset_id, validation, run_id), result in by_run.items():
        if (merge := merge_of.get(asset_id)) and (merge.target.id, validation, run_id) in by_run:
            result.run_id = shortened(f"{run_id} ({merge.source})", RUN_NAME_LENGTH)
            shared.append(result)
    bulk.update(shared, ["run_id"])


def _keep_the_newer_dbt_rows(new_owners: Mapping[UUID, UUID]) -> None:
    """Delete the older row where one dbt project has reported on both assets of a merge."""
    rows = DbtTable.objects.filter(asset_id__in=bulk.among([*new_owners, *new_owners.values()]))
    newest = {
        (new_owners.get(row.asset_id, row.asset_id), row.project_id): row.id for row in rows.order_by("reported_at")
    }
    rows.exclude(id__in=bulk.among(newest.values())).delete()
