"""Tells which of a page's datasets have changed. Each link keeps a fingerprint of its dataset as it was last read."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

import orjson
from django.db.models import Func, IntegerField
from django.db.models.fields.json import KeyTransform

from integrations.connectors.base import Dataset, LazyDataset
from integrations.sync.discover.matching import Matcher
from tenants import bulk
from tenants.assets.models import AssetLink, LinkState

COLUMNS = Func(KeyTransform("columns", "catalog_metadata"), function="jsonb_array_length", output_field=IntegerField())


class Fetched(NamedTuple):
    dataset: Dataset
    fingerprint: str


@dataclass
class Compared:
    changed: dict[str, Fetched] = field(default_factory=dict)  # The new ones too, by id.
    linked: dict[str, UUID] = field(default_factory=dict)  # The asset of each of those whose link counts.
    unchanged: int = 0
    columns: int = 0  # Of all the datasets.


class Fingerprints:
    def __init__(self, matcher: Matcher) -> None:
        self._links, self._pinned = AssetLink.objects.filter(kind=matcher.integration.kind), matcher.pinned
        # Each fingerprint starts with the datasources, since what lineage calls a dataset's upstreams depends on them.
        datasources = [(each.id, each.name, each.type, each.config) for each in matcher.datasources.all]
        self._start = hashlib.sha256(bulk.to_json(datasources))

    def compare(self, datasets: Sequence[Dataset | LazyDataset]) -> Compared:
        """Compare the datasets with their links, and build only those that are new or changed."""
        compared, listed = Compared(), {each.id: each for each in datasets}
        fingerprints = {id: self._fingerprint(each) for id, each in listed.items()}
        stored = self._links.filter(external_id__in=bulk.among_texts(listed))
        rows = stored.values_list("external_id", "asset_id", "state", "by_hand", "fingerprint", COLUMNS)
        for id, asset_id, state, by_hand, fingerprint, columns in rows:
            is_current = state == LinkState.CONFIRMED and fingerprint == fingerprints[id]
            if is_current and self._pinned.get(id, asset_id) == asset_id:
                compared.unchanged += 1
                compared.columns += columns or 0
                del listed[id]
            elif by_hand or state != LinkState.UNCONFIRMED:
                compared.linked[id] = asset_id
        for id, each in listed.items():
            dataset = each.build() if isinstance(each, LazyDataset) else each
            compared.changed[id] = Fetched(dataset, fingerprints[id])
            compared.columns += len(dataset.columns)
        return compared

    def _fingerprint(self, dataset: Dataset | LazyDataset) -> str:
        digest = self._start.copy()
        digest.update(dataset.version if isinstance(dataset, LazyDataset) else orjson.dumps(dataset, default=list))
        return digest.hexdigest()[:32]
