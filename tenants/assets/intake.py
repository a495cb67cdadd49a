"""Gives an asset to each table that results name: the one it has, a short-named one to complete, or a new one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import ParamSpec, TypeVar
from uuid import UUID

from django.db import IntegrityError, transaction
from more_itertools import map_reduce

from tenants import bulk, locks
from tenants.assets import naming, twins
from tenants.assets.models import AssetLink, DataAsset, FormerName
from tenants.assets.resolve import TableName
from tenants.assets.signals import assets_changed, assets_completed, assets_moved, assets_proposed
from tenants.token_limits import current_limits

P = ParamSpec("P")
T = TypeVar("T")
AssetKey = tuple[UUID, str, str]


class AssetVanished(Exception):
    """An asset that was found by its name was deleted before it could be locked."""


def retried_if_an_asset_vanishes(find_and_lock: Callable[P, T]) -> Callable[P, T]:
    """Start a function again whenever it raises AssetVanished, with its writes undone and its locks released.

    Each retry means that someone else's deletion went through, so it ends when they do.
    """

    @wraps(find_and_lock)
    def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            with suppress(AssetVanished), transaction.atomic():
                return find_and_lock(*args, **kwargs)

    return retrying


@dataclass
class Admitted:
    """The asset that has each wanted name now, and what the sender must be told of it."""

    ids: dict[AssetKey, UUID] = field(default_factory=dict)
    warnings: dict[AssetKey, str] = field(default_factory=dict)


def admit(
    wanted: Sequence[DataAsset], other_names: Collection[str] = (), distinct: Collection[tuple[str, str]] = ()
) -> Admitted:
    """Complete or create an asset for each of these unsaved ones, whose names fit no asset.

    `other_names` are the sender's further tables, which a short name might mean instead. Each pair in `distinct` is
    two folded names that the sender tells apart.
    """
    if not (by_key := {asset.key: asset for asset in wanted}):
        return Admitted()
    lock_names(wanted)
    neighbours = twins.Neighbours(by_key.values())
    rivals = map_reduce({*other_names, *(asset.name for asset in wanted)}, lambda name: naming.last_part(name.lower()))
    completions = {
        short: asset.name
        for asset in by_key.values()
        if (short := short_named(asset, neighbours.of(asset), rivals[naming.last_part(asset.name.lower())]))
        and (short.folded_name, asset.folded_name) not in distinct
    }
    admitted = Admitted()
    for asset, former_name in _rename_unlinked(completions).items():
        admitted.ids[asset.key] = asset.id
        admitted.warnings[asset.key] = f"The asset {former_name} is now called {asset}, the one full name that fits it."
    new = [asset for key, asset in by_key.items() if key not in admitted.ids]
    admitted.ids |= create_missing(new)
    for asset in new:
        if warning := twins.warning_for_a_new_asset(asset, neighbours.of(asset)):
            admitted.warnings[asset.key] = warning
    return admitted


def short_named(new: DataAsset, neighbours: Sequence[DataAsset], rivals: Collection[str]) -> DataAsset | None:
    """Return the asset whose name this one completes, if it completes only that, and no other name could."""
    platform = new.datasource.platform
    short = [
        each for each in neighbours if naming.is_short(each.name, platform) and naming.ends_with(new.name, each.name)
    ]
    if len(short) != 1 or naming.is_in_another_athena_catalog(new.name, platform):
        return None
    fuller = [name for name in (*rivals, *(each.name for each in neighbours)) if naming.ends_with(name, short[0].name)]
    # One of the sender's own shorter names for the new table is no rival.
    is_alone = all(naming.fold(name) == new.folded_name or naming.ends_with(new.name, name) for name in fuller)
    return short[0] if is_alone else None


def update_outdated_names(found: Mapping[TableName, DataAsset]) -> None:
    """Rename the assets that still have a name as a tool writes it, such as a shard's, to the one a catalog has."""
    outdated = {
        naming.fold(name.full): (asset, name.full)
        for name, asset in found.items()
        if asset.folded_name == naming.fold(name.written)
        and not asset.in_a_catalog
        and not naming.is_in_another_athena_catalog(asset.name, name.datasource.platform)
    }
    for asset in _rename_unlinked(dict(outdated.values())):
        outdated[asset.folded_name][0].rename(asset.name)


def _rename_unlinked(names: Mapping[DataAsset, str]) -> dict[DataAsset, str]:
    """Give these assets their names as a catalog has them, and return the former name of each that was renamed.

    An asset that a catalog or a person has linked is a known table, and keeps its name. So does one that the
    sender's token may not write to.
    """
    limits = current_limits()
    if not (names := {asset: name for asset, name in names.items() if limits.allow(*asset.key)}):
        return {}
    lock_names(names)
    locked = DataAsset.objects.slim().select_related("datasource").lock(asset.id for asset in names)
    links = AssetLink.objects.filter(asset__in=list(locked)).only("asset_id", "state", "by_hand")
    linked = {link.asset_id for link in links if link.holds}
    keys = {asset.id: asset.key for asset in names}
    assets = [
        asset
        for asset in locked.values()
        if asset.id not in linked and asset.key == keys[asset.id] and not asset.is_pinned
    ]
    return rename_locked({asset: names[asset] for asset in assets})


def rename_locked(names: Mapping[DataAsset, str]) -> dict[DataAsset, str]:
    """Rename these locked assets, and return the former name of each. Results that use it still reach the asset."""
    if not (assets := list(names)):
        return {}
    former = {asset: FormerName.of(asset) for asset in assets}
    for asset in assets:
        asset.rename(names[asset])
        asset.moves += 1
    assets_proposed.send(DataAsset, assets=assets, links=[])
    try:
        with transaction.atomic():
            bulk.update(assets, ["name", "folded_name", "folded_table", "moves"])
    except IntegrityError:  # Another request has just created an asset of one of these names.
        return {}
    bulk.insert(list(former.values()))
    former_names = {asset: row.name for asset, row in former.items()}
    assets_completed.send(DataAsset, former_names=former_names)
    assets_changed.send(DataAsset, asset_ids=[asset.id for asset in assets])
    assets_moved.send(DataAsset, asset_ids=[asset.id for asset in assets])
    return former_names


def create_missing(assets: Sequence[DataAsset]) -> dict[AssetKey, UUID]:
    """Insert these assets, or find the ones that a concurrent request inserted, and return the id of each."""
    wanted = {asset.key: asset for asset in assets}
    for asset in wanted.values():
        asset.needs_env = asset.env != asset.datasource.default_env
    ids: dict[AssetKey, UUID] = {}
    # One that is neither inserted nor found has been deleted in between, and is tried again.
    while missing := [asset for key, asset in wanted.items() if key not in ids]:
        assets_proposed.send(DataAsset, assets=missing, links=[])
        inserted = insert_assets(missing)
        ids |= {asset.key: asset.id for asset in missing if asset.id in inserted}
        assets_changed.send(DataAsset, asset_ids=list(inserted))
        if others := [asset.folded_name for asset in missing if asset.id not in inserted]:
            ids |= {asset.key: asset.id for asset in DataAsset.objects.slim().filter(folded_name__in=others)}
    return ids


def insert_assets(assets: Sequence[DataAsset]) -> set[UUID]:
    """Insert the assets whose names are free, and return their ids."""
    lock_names(assets)
    return bulk.insert_missing(assets)


def lock_names(assets: Iterable[DataAsset]) -> None:
    """Wait until no other transaction is giving names in these assets' datasources. Do it before locking any asset.

    An upload names its tables in several steps, so no order of inserting could keep it from a deadlock with a list.
    """
    for key in sorted({locks.key_of(asset.datasource_id) for asset in assets}):
        locks.lock(locks.Purpose.NAMING, key)
