"""Merges assets that are one table. The apps that store more about an asset move it on `assets_merging`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from tenants import bulk
from tenants.actors import current_actor
from tenants.assets import signals
from tenants.assets.facts import SHOWN_FIELDS
from tenants.assets.models import AssetLink, DataAsset, FormerName
from tenants.inputs import Input, parse

MERGED_FIELDS = ("hub_metadata", "config", "legacy_suite_id", "needs_env", "moves", *SHOWN_FIELDS)


class MergeInput(Input):
    into: UUID


class Merge(NamedTuple):
    source: DataAsset  # This one goes.
    target: DataAsset


@transaction.atomic
def merge_asset(source_id: UUID, options: object) -> DataAsset:
    """Merge an asset into another at a person's request, and return the one that remains."""
    into = parse(MergeInput, options).into
    if into == source_id:
        raise ValidationError({"into": "An asset cannot be merged into itself."})
    locked = DataAsset.objects.defer("columns").lock([source_id, into])
    if len(locked) < 2:
        raise ValidationError(
            {"into": "No asset has this id." if source_id in locked else "The asset to merge is gone."}
        )
    merge = Merge(locked[source_id], locked[into])
    if merge.source.env != merge.target.env:
        raise ValidationError(
            {
                "into": f"{merge.source} is in {merge.source.env} and {merge.target} in {merge.target.env}. A pass in "
                "one env must not end a failure in another. If its env is wrong, change that first."
            }
        )
    merge.target.columns = []  # They are derived again, so the old ones need not be loaded.
    merge_locked([merge], f"{current_actor().name} merged them.")
    return merge.target


def merge_locked(merges: Sequence[Merge], cause: str) -> None:
    """Merge locked and loaded assets, in a fixed number of statements. No asset may be in two of the merges.

    Where both have a value or a link, the target's stays. `cause` is a sentence that says who or what did it.
    """
    if not merges:
        return
    sources, targets = [each.source for each in merges], [each.target for each in merges]
    new_owners = {each.source.id: each.target.id for each in merges}
    signals.assets_merging.send(DataAsset, merges=merges, cause=cause)
    signals.assets_deleting.send(DataAsset, assets=sources, merged=True)

    links = _move_links(merges)
    bulk.repoint(FormerName, "asset_id", new_owners)
    bulk.insert([FormerName.of(each.source, id=each.source.id, asset_id=each.target.id) for each in merges])
    DataAsset.objects.only("id").filter(id__in=bulk.among(new_owners)).delete()
    for source, target in merges:
        target.hub_metadata = _merged_metadata(source.hub_metadata, target.hub_metadata)
        target.config = _merged_config(source, target)
        target.legacy_suite_id = target.legacy_suite_id or source.legacy_suite_id
        target.needs_env &= source.needs_env
        target.moves += 1
        target.show(links[target.id])
    bulk.update(targets, MERGED_FIELDS)
    signals.assets_changed.send(DataAsset, asset_ids=list(new_owners.values()))
    signals.assets_moved.send(DataAsset, asset_ids=list(new_owners.values()))


def _move_links(merges: Sequence[Merge]) -> dict[UUID, list[AssetLink]]:
    """Give each target the better of the two links to each catalog, and return its links."""
    stored: dict[UUID, dict[str, AssetLink]] = defaultdict(dict)
    for link in AssetLink.objects.filter(asset_id__in=bulk.among(asset.id for merge in merges for asset in merge)):
        stored[link.asset_id][link.kind] = link
    moved, replaced = [], []
    for source, target in merges:
        for kind, link in stored[source.id].items():
            own = stored[target.id].get(kind)
            if own is None or (link.holds and not own.holds):
                replaced += [own.id] if own else []
                link.asset_id, stored[target.id][kind] = target.id, link
                moved.append(link)
    AssetLink.objects.filter(id__in=bulk.among(replaced)).delete()
    bulk.update(moved, ["asset_id"])
    return {target.id: list(stored[target.id].values()) for _, target in merges}


def _merged_metadata(source: Mapping[str, Any], target: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**source, **{name: value for name, value in target.items() if value}}
    if tags := {*source.get("tags", ()), *target.get("tags", ())}:
        merged["tags"] = sorted(tags)
    return merged


def _merged_config(source: DataAsset, target: DataAsset) -> dict[str, Any]:
    catalog = source.catalog_config | target.catalog_config
    return source.config | target.config | ({"catalog": catalog} if catalog else {})
