"""Decides which asset each of a page's datasets is: by its id, else by its name, else a new one.

`tenants.assets.resolve` says which assets a name fits. This adds what only discovery knows: the links.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from integrations.connection.tables import catalog_obj_id, links_of
from integrations.connectors.base import Dataset
from integrations.models import CatalogIntegration
from tenants.assets import naming, resolve
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, DataAsset, Datasource

MAX_ID_BYTES = 2000


@dataclass
class Matches:
    """The asset of each dataset, by the dataset's id, and the datasets that have none."""

    known: dict[str, UUID] = field(default_factory=dict)
    new: dict[str, DataAsset] = field(default_factory=dict)
    # By asset, the dataset that loses it to one that fits it better.
    displaced: dict[UUID, str] = field(default_factory=dict)
    # Datasets whose asset is linked to another table of the very same name, which may turn out to be gone.
    successors: list[str] = field(default_factory=list)
    # How often each asset that was matched by name had moved by then.
    moves: dict[UUID, int] = field(default_factory=dict)
    no_datasource: list[Dataset] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Candidate(NamedTuple):
    asset: DataAsset
    is_exact: bool  # Its name does not even differ in case.


class Matcher:
    def __init__(self, integration: CatalogIntegration) -> None:
        self.integration = integration
        self.datasources = Datasources()
        self.by_platform: dict[str, list[Datasource]] = defaultdict(list)
        for datasource in self.datasources.all:
            self.by_platform[datasource.platform].append(datasource)
        # The assets that name their own id in this catalog, by that id.
        self.pinned: dict[str, UUID] = {}
        if getattr(integration.connector_class, "uses_catalog_obj_id", False):
            configs = DataAsset.objects.filter(config__catalog__has_key="catalog_obj_id").values_list("id", "config")
            for asset_id, config in configs.order_by("-id"):
                if pinned_id := catalog_obj_id(integration, config["catalog"]):
                    self.pinned[pinned_id] = asset_id

    def match(self, datasets: Sequence[Dataset], linked: Mapping[str, UUID]) -> Matches:
        """Match the datasets, given the asset of each one whose link counts. It takes no locks and writes nothing."""
        matches, by_name = Matches(), []
        pinned_assets = set(self.pinned.values())
        for dataset in datasets:
            if dataset.id in self.pinned:
                matches.known[dataset.id] = self.pinned[dataset.id]
            elif dataset.id in linked and linked[dataset.id] not in pinned_assets:
                matches.known[dataset.id] = linked[dataset.id]
            elif not self._candidate_datasources(dataset):
                matches.no_datasource.append(dataset)
            elif not 0 < len(dataset.name) <= naming.MAX_NAME_LENGTH or len(dataset.id.encode()) > MAX_ID_BYTES:
                matches.warnings.append(f"{dataset.id[:200]} was skipped: its name is empty or too long.")
            else:
                by_name.append(dataset)
        self._match_by_name(by_name, matches, taken=pinned_assets | set(matches.known.values()))
        return matches

    def _match_by_name(self, datasets: list[Dataset], matches: Matches, taken: set[UUID]) -> None:
        candidates = self._candidates(datasets)
        matches.moves = assets = {asset.id: asset.moves for fits in candidates.values() for asset, _ in fits}
        links = {link.asset_id: link for link in links_of(self.integration, assets) if link.holds} if assets else {}

        # Exact names go first, so that a dataset that differs only in case cannot take their asset.
        for dataset in datasets:
            for asset, is_exact in candidates[dataset.id]:
                link = links.get(asset.id)
                if is_exact and asset.id not in taken and (link is None or _matched_loosely(link, asset, dataset)):
                    matches.known[dataset.id] = asset.id
                    taken.add(asset.id)
                    if link:
                        matches.displaced[asset.id] = link.external_id
                    break
        for dataset in (each for each in datasets if each.id not in matches.known):
            fits = [asset for asset, _ in candidates[dataset.id]]
            free = [asset for asset in fits if asset.id not in taken and asset.id not in links]
            if dataset.datasource and len(fits) > 1:
                names = ", ".join(sorted(f"{asset.name} ({asset.env})" for asset in fits))
                matches.warnings.append(
                    f"{dataset.name} was skipped: several assets fit it ({names}). Link one by hand."
                )
            elif len(free) == 1:
                matches.known[dataset.id] = free[0].id
                taken.add(free[0].id)
            elif any(asset.id in links and links[asset.id].name == dataset.name for asset in fits):
                matches.successors.append(dataset.id)
            else:
                matches.new[dataset.id] = self._new_asset(dataset)

    def _candidates(self, datasets: list[Dataset]) -> dict[str, list[Candidate]]:
        """Return the assets that each dataset could be, those of its likeliest datasource first."""
        names = {dataset.id: self._names_of(dataset) for dataset in datasets}
        in_scope = (name for each in datasets if each.datasource for name in names[each.id])
        listed = (name for each in datasets if not each.datasource for name in names[each.id])
        fits = resolve.resolve(in_scope, resolve.DISCOVERED_IN_A_SCOPE) | resolve.resolve(listed, resolve.DISCOVERED)
        return {
            id: [Candidate(asset, asset.name == name.full) for name in its_names for asset in fits[name]]
            for id, its_names in names.items()
        }

    def _names_of(self, dataset: Dataset) -> list[resolve.TableName]:
        """Return the name that the dataset would have in each datasource that it could belong to."""
        if dataset.datasource:
            return [resolve.TableName(self.datasources.get(dataset.datasource), dataset.name)]
        return [
            resolve.TableName(datasource, name, dataset.env or datasource.default_env)
            for datasource in self._candidate_datasources(dataset)
            if (name := _name_in(datasource, dataset))
        ]

    def _candidate_datasources(self, dataset: Dataset) -> list[Datasource]:
        """Return the datasources that the dataset could belong to: the best fit first, and of equals the oldest."""
        if dataset.datasource:
            return list(filter(None, [self.datasources.find(dataset.datasource)]))
        found = self.by_platform.get(naming.platform_of(dataset.platform), [])
        return sorted(found, key=lambda each: _mismatch_score(each, dataset)) if len(found) > 1 else found

    def likeliest_name(self, dataset: Dataset) -> resolve.TableName | None:
        """Return the name that a new asset for the dataset would have, or None if it fits no datasource."""
        if not (datasource := next(iter(self._candidate_datasources(dataset)), None)):
            return None
        name = dataset.name if dataset.datasource else _name_in(datasource, dataset) or dataset.name
        return resolve.TableName(datasource, name, dataset.env or datasource.default_env)

    def _new_asset(self, dataset: Dataset) -> DataAsset:
        name = self.likeliest_name(dataset)
        assert name
        return DataAsset.named(name.datasource, name.env or naming.DEFAULT_ENV, name.full)


def _name_in(datasource: Datasource, dataset: Dataset) -> str | None:
    """Return the dataset's name without the datasource's platform instance, or None if it has another instance."""
    if not (datasource.platform_instance and dataset.env):  # A catalog without envs has no instances either.
        return dataset.name
    prefix = f"{datasource.platform_instance}."
    return dataset.name[len(prefix) :] if dataset.name.lower().startswith(prefix.lower()) else None


def _mismatch_score(datasource: Datasource, dataset: Dataset) -> tuple[int, int, int, int]:
    """Score how badly the datasource fits. A setting that contradicts the dataset weighs more than a missing one."""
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
    """Say whether the linked table differs in case from this dataset, or lacks the platform instance that it has."""
    if link.by_hand or link.name == dataset.name:
        return False
    return naming.fold(link.name) in (naming.fold(dataset.name), asset.folded_name)
