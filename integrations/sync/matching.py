"""Deciding which asset each of a page's datasets is: by its id, else by its name, else a new one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from integrations.connectors.base import Dataset
from integrations.models import CatalogIntegration
from integrations.sync.tables import catalog_obj_id, links_of
from tenants.assets import lookup, naming
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, DataAsset, Datasource

MAX_ID_BYTES = 2000


@dataclass
class Matches:
    """By dataset id."""

    known: dict[str, UUID] = field(default_factory=dict)
    new: dict[str, DataAsset] = field(default_factory=dict)
    # Links that lose their asset to a dataset that fits it better.
    displaced: dict[UUID, str] = field(default_factory=dict)
    # Those whose asset is linked to a table of their very name, which may turn out to be gone.
    successors: list[str] = field(default_factory=list)
    # Of the assets that were matched by name: how often each had moved by then.
    moves: dict[UUID, int] = field(default_factory=dict)
    # The folded names that an asset with results had already, in whichever datasource and env.
    names_in_use: set[str] = field(default_factory=set)
    no_datasource: list[Dataset] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Matcher:
    def __init__(self, integration: CatalogIntegration) -> None:
        self.integration = integration
        self.datasources = Datasources()
        self.by_platform: dict[str, list[Datasource]] = defaultdict(list)
        for datasource in self.datasources.all:
            self.by_platform[datasource.platform].append(datasource)
        # Assets that name their own id in this catalog, by that id.
        self.pinned: dict[str, UUID] = {}
        if getattr(integration.connector_class, "uses_catalog_obj_id", False):
            configs = DataAsset.objects.filter(config__catalog__has_key="catalog_obj_id").values_list("id", "config")
            for asset_id, config in configs.order_by("-id"):
                if pinned_id := catalog_obj_id(integration, config["catalog"]):
                    self.pinned[pinned_id] = asset_id

    def match(self, datasets: Sequence[Dataset], linked: Mapping[str, UUID]) -> Matches:
        """`linked` has the asset of each dataset whose link counts."""
        matches, by_name = Matches(), []
        pinned_assets = set(self.pinned.values())
        for dataset in datasets:
            if dataset.id in self.pinned:
                matches.known[dataset.id] = self.pinned[dataset.id]
            elif dataset.id in linked and linked[dataset.id] not in pinned_assets:
                matches.known[dataset.id] = linked[dataset.id]
            elif not self._homes(dataset):
                matches.no_datasource.append(dataset)
            elif not 0 < len(dataset.name) <= naming.MAX_NAME_LENGTH or len(dataset.id.encode()) > MAX_ID_BYTES:
                matches.warnings.append(f"{dataset.id[:200]} was skipped: its name is empty or too long.")
            else:
                by_name.append(dataset)
        self._match_by_name(by_name, matches, taken=pinned_assets | set(matches.known.values()))
        return matches

    def _match_by_name(self, datasets: list[Dataset], matches: Matches, taken: set[UUID]) -> None:
        candidates = self._candidates(datasets, matches.names_in_use)
        matches.moves = assets = {asset.id: asset.moves for fits in candidates.values() for asset, _ in fits}
        held = {link.asset_id: link for link in links_of(self.integration, assets) if link.holds} if assets else {}
        # Exact names go first, so that a twin that differs in case cannot take their asset.
        for dataset in datasets:
            for asset, exact in candidates[dataset.id]:
                link = held.get(asset.id)
                if exact and asset.id not in taken and (link is None or _matched_loosely(link, asset, dataset)):
                    matches.known[dataset.id] = asset.id
                    taken.add(asset.id)
                    if link:
                        matches.displaced[asset.id] = link.external_id
                    break
        for dataset in (each for each in datasets if each.id not in matches.known):
            free = [asset for asset, _ in candidates[dataset.id] if asset.id not in taken and asset.id not in held]
            if dataset.datasource and len(candidates[dataset.id]) > 1:
                names = ", ".join(sorted(f"{asset.name} ({asset.env})" for asset, _ in candidates[dataset.id]))
                matches.warnings.append(
                    f"{dataset.name} was skipped: several assets fit it ({names}). Link one by hand."
                )
            elif len(free) == 1:
                matches.known[dataset.id] = free[0].id
                taken.add(free[0].id)
            elif any(asset.id in held and held[asset.id].name == dataset.name for asset, _ in candidates[dataset.id]):
                matches.successors.append(dataset.id)
            else:
                matches.new[dataset.id] = self._new_asset(dataset)

    def _candidates(self, datasets: list[Dataset], in_use: set[str]) -> dict[str, list[tuple[DataAsset, bool]]]:
        """The assets that each dataset could be, the likeliest first, and whether the name is exact.

        It adds to `in_use` the names of those with results, whether they fit or not.
        """
        found: dict[str, list[tuple[DataAsset, bool]]] = {dataset.id: [] for dataset in datasets}
        assigned: dict[str, list[Dataset]] = defaultdict(list)
        places = []
        for dataset in datasets:
            if dataset.datasource:
                assigned[dataset.datasource].append(dataset)
            else:
                places += [(dataset, home, name) for home in self._homes(dataset) if (name := _name_in(home, dataset))]
        for datasource, group in assigned.items():
            fits = lookup.match_names(self.datasources.get(datasource), [each.name for each in group], env=None)
            for dataset in group:
                found[dataset.id] = [(asset, asset.name == dataset.name) for asset in fits[dataset.name]]
        called = lookup.assets_called(name for _, _, name in places) if places else {}
        in_use.update(name for name, alike in called.items() if any(asset.standing_at for asset in alike))
        for dataset, home, name in places:
            alike = [asset for asset in called.get(naming.fold(name), ()) if asset.datasource_id == home.id]
            env = dataset.env or home.default_env
            found[dataset.id] += [(asset, asset.name == name) for asset in alike if asset.env == env]
        return found

    def _homes(self, dataset: Dataset) -> list[Datasource]:
        """The datasources that it could belong to: those that fit it best first, and of those the oldest."""
        if dataset.datasource:
            return list(filter(None, [self.datasources.find(dataset.datasource)]))
        homes = self.by_platform.get(naming.platform_of(dataset.platform), [])
        return sorted(homes, key=lambda home: _misfit(home, dataset)) if len(homes) > 1 else homes

    def _new_asset(self, dataset: Dataset) -> DataAsset:
        home = self._homes(dataset)[0]
        name = dataset.name if dataset.datasource else _name_in(home, dataset) or dataset.name
        return DataAsset.named(home, dataset.env or home.default_env, name)


def _name_in(datasource: Datasource, dataset: Dataset) -> str | None:
    """An asset's name leaves out its datasource's platform instance. None if the dataset is of another."""
    if not (datasource.platform_instance and dataset.env):  # a catalog without envs has no instances either
        return dataset.name
    prefix = f"{datasource.platform_instance}."
    return dataset.name[len(prefix) :] if dataset.name.lower().startswith(prefix.lower()) else None


def _misfit(datasource: Datasource, dataset: Dataset) -> tuple[int, int, int, int]:
    """Lower is better. A setting that contradicts the dataset weighs more than one that is missing."""
    name = _name_in(datasource, dataset)
    database, env = datasource.config.get("database"), datasource.config.get("env")
    fits = [
        (name or dataset.name).lower().startswith(f"{database.lower()}.") if database else None,
        env == dataset.env if env and dataset.env else None,
    ]
    other_instance = name is None
    lacks_instance = not (datasource.platform_instance and dataset.env)
    return other_instance, lacks_instance, fits.count(False), fits.count(None)


def _matched_loosely(link: AssetLink, asset: DataAsset, dataset: Dataset) -> bool:
    """The linked table differs in case from this one, or lacks the platform instance that this one has."""
    if link.by_hand or link.name == dataset.name:
        return False
    return naming.fold(link.name) in (naming.fold(dataset.name), asset.folded_name)
