"""Finding assets by name, many at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from uuid import UUID

from tenants import bulk
from tenants.assets import naming
from tenants.assets.models import DataAsset, Datasource
from tenants.assets.signals import assets_changed, assets_proposed

AssetKey = tuple[UUID, str, str]
MAX_LISTED = 50


def assets_called(names: Iterable[str]) -> dict[str, list[DataAsset]]:
    """Assets of every datasource and env, by folded name."""
    found = defaultdict(list)
    for asset in DataAsset.objects.slim().filter(folded_name__in={naming.fold(name) for name in names}):
        found[asset.folded_name].append(asset)
    return found


def match_names(datasource: Datasource, names: Iterable[str], env: str | None) -> dict[str, list[DataAsset]]:
    """For each name, the assets that fit it best: exactly, else ignoring case, else as the end of their name.

    More than one means that the name is ambiguous. With no `env`, every env is searched, and among
    equally good fits the datasource's own env wins.
    """
    names = set(names)
    candidates = datasource.assets.slim().filter(folded_table__in={naming.last_part(naming.fold(n)) for n in names})
    by_ending = defaultdict(list)
    for asset in candidates.filter(env=env) if env else candidates:
        parts = asset.folded_name.split(".")
        for start in range(len(parts)):
            by_ending[".".join(parts[start:])].append(asset)
    return {name: _best_fits(name, by_ending[naming.fold(name)], datasource.default_env) for name in names}


def _best_fits(name: str, endings: list[DataAsset], default_env: str) -> list[DataAsset]:
    preferences: list[Callable[[DataAsset], bool]] = [
        lambda asset: asset.folded_name == naming.fold(name),
        lambda asset: asset.env == default_env,
        lambda asset: asset.name == name,
    ]
    for prefers in preferences:
        endings = [asset for asset in endings if prefers(asset)] or endings
    return endings


def ambiguity(name: str, fits: Sequence[DataAsset]) -> str:
    choices = sorted(f"{asset.name} ({asset.env})" for asset in fits)
    more = f" and {len(choices) - MAX_LISTED:,} more" if len(choices) > MAX_LISTED else ""
    return f"{name} fits several assets: {', '.join(choices[:MAX_LISTED])}{more}."


def create_missing(assets: Sequence[DataAsset]) -> dict[AssetKey, UUID]:
    """Insert these, or find the ones that a concurrent request inserted. Key order prevents deadlocks."""
    wanted = sorted({asset.key: asset for asset in assets}.values(), key=lambda asset: asset.key)
    if not wanted:
        return {}
    for asset in wanted:
        asset.needs_env = asset.env != asset.datasource.default_env
    assets_proposed.send(DataAsset, assets=wanted, links=[])
    inserted = bulk.insert_missing(wanted)
    ids = {asset.key: asset.id for asset in wanted if asset.id in inserted}
    assets_changed.send(DataAsset, asset_ids=list(ids.values()))
    if others := [asset.name for asset in wanted if asset.id not in inserted]:
        ids |= {asset.key: asset.id for same_name in assets_called(others).values() for asset in same_name}
    return ids
