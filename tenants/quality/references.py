"""Turning the way a report names its asset into that asset's id."""

from collections.abc import Mapping
from uuid import UUID

from django.core.exceptions import ValidationError

from tenants.assets import lookup, naming
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, DataAsset, Datasource, LinkState
from tenants.inputs import field_path
from tenants.quality.reports import AssetReference


def resolve(references: Mapping[str, AssetReference]) -> dict[str, UUID]:
    """Both maps are keyed by the reference's field path. An unknown name creates its asset."""
    ids = {path: reference.id for path, reference in references.items() if reference.id}
    named = {path: reference for path, reference in references.items() if not reference.id}
    if not named:
        return ids
    datasources = Datasources()
    wanted = {}
    for path, reference in named.items():
        assert reference.datasource
        assert reference.name
        datasource = datasources.get(reference.datasource, field_path(path, "datasource"))
        wanted[path] = datasource, reference.name, datasource.complete(reference.name)
    known = lookup.assets_called(name for _, *names in wanted.values() for name in names)
    finder = Finder(known)

    missing = {}
    for path, (datasource, name, full_name) in wanted.items():
        env = named[path].env
        if asset := finder.find(datasource, [name, full_name], env and naming.spell_env(env), path):
            ids[path] = asset.id
        else:
            missing[path] = _new_asset(datasource, full_name, env, path)
    created = lookup.create_missing(list(missing.values()))
    return ids | {path: created[asset.key] for path, asset in missing.items()}


def _new_asset(datasource: Datasource, name: str, env: str | None, path: str) -> DataAsset:
    if len(name) > naming.MAX_NAME_LENGTH:
        message = f"With its database and schema, this is longer than {naming.MAX_NAME_LENGTH} characters."
        raise ValidationError({field_path(path, "name"): message})
    try:
        return DataAsset.named(datasource, naming.known_env(env or datasource.default_env), name)
    except ValueError as error:
        raise ValidationError({field_path(path, "env"): str(error)}) from None


def _fits_without_env(asset: DataAsset) -> bool:
    return asset.env == naming.DEFAULT_ENV or not asset.needs_env


class Finder:
    def __init__(self, known: Mapping[str, list[DataAsset]]) -> None:
        self.known = known
        self._in_a_catalog: set[UUID] | None = None

    def find(self, datasource: Datasource, names: list[str], env: str | None, path: str) -> DataAsset | None:
        env = env or datasource.config.get("env")
        for name in names:
            alike = [
                asset
                for asset in self.known.get(naming.fold(name), [])
                if asset.datasource_id == datasource.id and (asset.env == env if env else _fits_without_env(asset))
            ]
            for group in ([asset for asset in alike if asset.env == naming.DEFAULT_ENV], alike):
                fits = [asset for asset in group if asset.name == name] or self._spelled_by_a_catalog(group)
                if len(fits) == 1:
                    return fits[0]
                if len({asset.env for asset in fits}) > 1:
                    envs = ", ".join(sorted({asset.env for asset in fits}))
                    raise ValidationError({field_path(path, "env"): f"{name} exists in {envs}. Say which."})
        return None

    def _spelled_by_a_catalog(self, assets: list[DataAsset]) -> list[DataAsset]:
        """Names that differ in case can be two tables, unless a catalog has shown that there is just the one."""
        if assets and self._in_a_catalog is None:
            candidates = [asset.id for same_name in self.known.values() for asset in same_name]
            links = AssetLink.objects.filter(asset_id__in=candidates, state=LinkState.CONFIRMED)
            self._in_a_catalog = set(links.values_list("asset_id", flat=True))
        return [asset for asset in assets if asset.id in (self._in_a_catalog or ())]
