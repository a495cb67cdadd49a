"""Writes a page of a catalog's datasets to assets, links and edges, in a fixed number of statements.

Only the rows that changed are written.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import orjson

from integrations.connectors.base import Capability, Connector, Dataset, Discoverer, Exporter, Page
from integrations.models import CatalogIntegration, Purpose
from integrations.sync.discover import differences, glossary
from integrations.sync.discover.fingerprints import Fetched, Fingerprints
from integrations.sync.discover.matching import Matcher, Matches
from integrations.sync.outbox import enqueue
from tenants import bulk
from tenants.assets import naming
from tenants.assets.facts import CLEARED, SHOWN_FIELDS, ever_set
from tenants.assets.intake import insert_assets
from tenants.assets.models import AssetLink, DataAsset, LinkState
from tenants.assets.signals import assets_changed
from tenants.lineage.edges import Report, Source, StoredName, forget_catalog, replace_edges, with_edges

LINK_FIELDS = ("external_id", "state", "by_hand", "url", "name", "catalog_metadata", "mentions", "fingerprint")


@dataclass
class PageResult:
    """What writing a page did. Assets are given by name, and datasets by id."""

    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    details: dict[str, list[str]] = field(default_factory=dict)  # What changed in each asset of a chosen scope.
    unchanged: int = 0
    columns: int = 0  # Of all the page's datasets.
    # Datasets whose name another dataset's asset has. It may be free once the tables that are gone are marked so.
    deferred: list[str] = field(default_factory=list)
    no_datasource: list[Dataset] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # One for each dataset that was skipped.


class PageWriter:
    """Writes the pages that one connector reads. Call its methods inside a transaction."""

    def __init__(self, integration: CatalogIntegration, connector: Connector[Any]) -> None:
        self.integration, self.discoverer = integration, connector.as_a(Discoverer)
        self.matcher = Matcher(integration)
        self.links = AssetLink.objects.filter(kind=integration.kind)
        self._is_exporter = isinstance(connector, Exporter)
        self._fingerprints = Fingerprints(self.matcher)

    def write(
        self, page: Page, *, in_a_full_scan: bool = False, meanwhile: Callable[[], None] = lambda: None
    ) -> PageResult:
        """Match the page's new and changed datasets to assets, store them, and announce the assets that changed.

        `meanwhile` is called just before PostgreSQL gets most of its work, if there is any, to start other work.
        """
        using_changed_terms = glossary.store_terms(self.integration.kind, page.terms)
        compared = self._fingerprints.compare(page.datasets)
        result = PageResult(unchanged=compared.unchanged, columns=compared.columns)
        changed: set[UUID] = set()
        if fetched := compared.changed:
            matches = self.matcher.match([each.dataset for each in fetched.values()], compared.linked)
            result.no_datasource, result.warnings = matches.no_datasource, matches.warnings
            new_links = self._describe_new_assets(matches, fetched)
            meanwhile()
            changed = self._store(matches, new_links, fetched, result)
            self._store_edges([each.dataset for each in fetched.values()])
            if in_a_full_scan and changed:
                changed -= self._preexisting(changed - set(compared.linked.values()))
        assets_changed.send(DataAsset, asset_ids=list(changed | using_changed_terms))
        return result

    def mark_gone(self, ids: Collection[str]) -> list[str]:
        """Mark these datasets' links as gone, and return their assets' names. Results outlive the table."""
        links = self.links.filter(external_id__in=list(ids), state=LinkState.CONFIRMED)
        locked = DataAsset.objects.only("name").lock(links.values_list("asset_id", flat=True))
        links.filter(asset_id__in=locked).update(state=LinkState.GONE)
        forget_catalog(self.integration.kind, ids)
        return [asset.name for asset in locked.values()]

    def _store_edges(self, datasets: Sequence[Dataset]) -> None:
        source = Source(self.integration.kind)
        had_edges = with_edges(source.kind, (each.id for each in datasets if not each.upstreams))
        replace_edges(
            Report(source, self._name_of(each), [*map(self._name_of, each.upstreams)])
            for each in datasets
            if each.upstreams or each.id in had_edges
        )

    def _name_of(self, dataset: Dataset) -> StoredName:
        """Return what lineage calls the dataset. One of no datasource still joins the tables on either side of it."""
        if name := self.matcher.likeliest_name(dataset):
            return StoredName.of(name, dataset.id)
        return StoredName.exactly(None, dataset.env or naming.DEFAULT_ENV, dataset.name, dataset.id)

    def _preexisting(self, newly_linked: set[UUID]) -> set[UUID]:
        """Return the assets that their datasource's first full scan found: new to the hub, but no edit there."""
        if not (scanned_at := self.integration.last_synced_at):
            return newly_linked
        unscanned = DataAsset.objects.filter(id__in=newly_linked, datasource__created_at__gt=scanned_at)
        return set(unscanned.values_list("id", flat=True))

    def _store(
        self, matches: Matches, links_of_new: Sequence[AssetLink], fetched: Mapping[str, Fetched], result: PageResult
    ) -> set[UUID]:
        """Create and update the matched assets and their links, and return the assets that now show something new."""
        new_links = self._create_assets(matches, links_of_new, result)
        assets = self._lock_known_assets(matches, new_links)
        links: dict[UUID, dict[str, AssetLink]] = defaultdict(dict)
        for link in AssetLink.objects.filter(asset_id__in=assets):
            links[link.asset_id][link.kind] = link
        exported = self._exported_descriptions(assets)

        updated_links, relinked, overridden, came_back = [], [], set(), set()
        names_found = {asset.folded_name for asset in matches.new.values()}
        for id, asset_id in matches.known.items():
            asset, old = assets.get(asset_id), links[asset_id].get(self.integration.kind)
            if asset is None or not self._still_matches(asset, old, id, matches):
                result.deferred.append(id)
                continue
            links[asset_id][self.integration.kind] = link = self._link(asset, fetched[id], old, exported.get(asset_id))
            updated_links.append(link)
            if self._drop_its_tags_from_the_hub(asset):
                overridden.add(asset_id)
            if is_relinked := old is None or (old.external_id, old.state) != (id, link.state):
                relinked.append(link)
            if old and old.state == LinkState.GONE:
                came_back.add(asset_id)
            if is_relinked or not (old and old.name):  # A link with no name was made by a send.
                names_found.add(asset.folded_name)

        described = _chosen_scope_before(matches, fetched, assets)
        showing_more = {id for id, asset in assets.items() if asset.show(links[id].values())}
        bulk.upsert(updated_links, LINK_FIELDS)
        bulk.insert(new_links)
        bulk.update([assets[id] for id in overridden | showing_more], ["hub_metadata", "config", *SHOWN_FIELDS])

        matched = {link.asset_id for link in updated_links}
        updated = matched & (showing_more | {link.asset_id for link in relinked})
        result.updated = [assets[id].name for id in updated]
        result.unchanged += len(matched - updated)
        result.details = {asset.name: list(differences.since(before, asset)) for asset, before in described}
        result.deferred += [id for asset_id, id in matches.displaced.items() if asset_id in matched]
        self._queue_badges(relinked, came_back, names_found)
        return {link.asset_id for link in new_links} | showing_more

    def _describe_new_assets(self, matches: Matches, fetched: Mapping[str, Fetched]) -> list[AssetLink]:
        """Give the unsaved assets what they show, and return their unsaved links."""
        links = [self._link(asset, fetched[id]) for id, asset in matches.new.items()]
        for asset, link in zip(matches.new.values(), links, strict=True):
            asset.show([link])
        return links

    def _create_assets(self, matches: Matches, links: Sequence[AssetLink], result: PageResult) -> list[AssetLink]:
        """Insert the new assets, and return their links. A dataset whose name is taken is deferred."""
        inserted = insert_assets(list(matches.new.values()))
        result.created = [asset.name for asset in matches.new.values() if asset.id in inserted]
        result.deferred = [id for id, asset in matches.new.items() if asset.id not in inserted] + matches.successors
        return [link for link in links if link.asset_id in inserted]

    def _lock_known_assets(self, matches: Matches, new_links: Sequence[AssetLink]) -> dict[UUID, DataAsset]:
        """Lock and return the matched assets. Delete other assets' links to their ids, which did not count."""
        owners = {link.external_id: link.asset_id for link in new_links} | matches.known
        same_ids = self.links.filter(external_id__in=bulk.among_texts(owners)).values_list(
            "id", "external_id", "asset_id"
        )
        stale = {link_id: asset_id for link_id, id, asset_id in same_ids if owners[id] != asset_id}
        assets = DataAsset.objects.lock([*matches.known.values(), *stale.values()]) if matches.known or stale else {}
        if stale:
            self.links.filter(id__in=stale).delete()
        return assets

    def _still_matches(self, asset: DataAsset, old: AssetLink | None, id: str, matches: Matches) -> bool:
        """Check a match again under the lock, since a person or a send may have moved or linked the asset since."""
        if id in self.matcher.pinned or (old and old.external_id == id and (old.holds or old.state == LinkState.GONE)):
            return True
        if matches.moves.get(asset.id) != asset.moves:
            return False
        return old is None or not old.holds or old.external_id == matches.displaced.get(asset.id)

    def _link(
        self, asset: DataAsset, fetched: Fetched, old: AssetLink | None = None, exported: Any = None
    ) -> AssetLink:
        dataset, metadata = fetched.dataset, _metadata_of(fetched.dataset)
        if exported:
            _blank_exported_descriptions(metadata, exported)
        if (
            old
            and self.discoverer.is_source_of_truth
            and (cleared := ever_set(old.catalog_metadata) - ever_set(metadata))
        ):
            metadata[CLEARED] = sorted(cleared)
        link = bulk.new(
            AssetLink,
            asset_id=asset.id,
            kind=self.integration.kind,
            external_id=dataset.id,
            state=LinkState.CONFIRMED,
            url=dataset.url,
            name=dataset.name,
            catalog_metadata=metadata,
            mentions=list(dataset.mentions),
            fingerprint=fetched.fingerprint,
        )
        if old:
            link.id, link.by_hand = old.id, old.by_hand and old.external_id == dataset.id
        return link

    def _exported_descriptions(self, asset_ids: Collection[UUID]) -> dict[UUID, Any]:
        if not (asset_ids and self._is_exporter):
            return {}
        placements = self.integration.placements.filter(purpose=Purpose.METADATA, asset_id__in=asset_ids)
        return dict(placements.values_list("asset_id", "memory__wrote"))

    def _drop_its_tags_from_the_hub(self, asset: DataAsset) -> bool:
        """Remove from the hub metadata the tags in this catalog's namespaces, and return whether there were any."""
        prefixes = tuple(f"{namespace}." for namespace in self.discoverer.tag_namespaces)
        metadata, before = asset.hub_metadata, orjson.dumps(asset.hub_metadata)
        for tagged in (metadata, *metadata.get("columns", ())):
            if tagged.get("tags"):
                tagged["tags"] = [tag for tag in tagged["tags"] if not tag.startswith(prefixes)]
        return orjson.dumps(metadata) != before

    def _queue_badges(self, relinked: Sequence[AssetLink], came_back: set[UUID], names_found: Collection[str]) -> None:
        """Queue the badges that may belong on the tables that were just found. A deleted one lost its badge."""
        ids = [link.asset_id for link in relinked]
        if ids:
            enqueue.retry_unmatched(self.integration, ids)
        if Capability.PUBLISH not in self.integration.capabilities:
            return
        if ids:
            placements = self.integration.placements.filter(purpose=Purpose.BADGE, asset_id__in=ids)
            placed = dict(placements.values_list("asset_id", "catalog_id"))
            moved = [link.asset_id for link in relinked if placed.get(link.asset_id) != link.external_id]
            enqueue.queue_standings(self.integration, list(came_back.union(moved)))
        if names_found:
            enqueue.requeue_same_name_assets(self.integration, names_found)


def _metadata_of(dataset: Dataset) -> dict[str, Any]:
    """Return the dataset's `Facts`, just as they come back from the database."""
    return {
        "description": dataset.description,
        "owner_email": dataset.owner_email,
        "domain": dataset.domain,
        "deprecated": dataset.deprecated,
        "deprecation_note": dataset.deprecation_note,
        "tags": [*dataset.tags],
        "terms": [*dataset.terms],
        "properties": {name: [*values] for name, values in dataset.properties.items()},
        "columns": [
            {"name": name, "type": type, "description": description, "tags": [*tags], "terms": [*terms]}
            for name, type, description, tags, terms in dataset.columns
        ],
    }


def _chosen_scope_before(
    matches: Matches, fetched: Mapping[str, Fetched], known: Mapping[UUID, DataAsset]
) -> list[tuple[DataAsset, differences.Snapshot]]:
    """Return each asset of a chosen scope with what it showed before. A whole catalog is too large to report so."""
    new = [(asset, differences.NOTHING) for id, asset in matches.new.items() if fetched[id].dataset.datasource]
    return new + [
        (known[asset_id], differences.snapshot(known[asset_id]))
        for id, asset_id in matches.known.items()
        if asset_id in known and fetched[id].dataset.datasource
    ]


def _blank_exported_descriptions(metadata: dict[str, Any], exported: Mapping[str, Any]) -> None:
    """Blank the descriptions that the hub itself exported, or the hub's next edit would lose to its own echo."""
    if metadata["description"] == exported.get("description"):
        metadata["description"] = ""
    ours = {name.lower(): text for name, text in exported.get("columns", {}).items()}
    for column in metadata["columns"]:
        if column["description"] == ours.get(column["name"].lower()):
            column["description"] = ""
