"""Writing a page of a catalog's datasets: in a fixed number of statements, and only the rows that changed."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import orjson

from integrations.connectors.base import Capability, Connector, Dataset, Discoverer, Exporter, Page
from integrations.models import CatalogIntegration, Purpose
from integrations.sync import glossary, queueing, run_logs
from integrations.sync.matching import Matcher, Matches
from integrations.sync.sharing import call_namesakes
from tenants import bulk
from tenants.assets.facts import SHOWN_FIELDS
from tenants.assets.models import AssetLink, DataAsset, LinkState
from tenants.assets.signals import assets_changed

LINK_FIELDS = ("external_id", "state", "by_hand", "url", "name", "said", "mentions", "fingerprint")
NOTHING: dict[str, Any] = {"columns": []}


@dataclass
class Absorbed:
    created: list[str] = field(default_factory=list)  # names
    updated: list[str] = field(default_factory=list)
    details: dict[str, list[str]] = field(default_factory=dict)  # by name: what changed, in a chosen scope
    unchanged: int = 0
    # Ids whose name is taken by another dataset's asset. It may be free once what is gone is marked so.
    deferred: list[str] = field(default_factory=list)
    no_datasource: list[Dataset] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # one for each dataset that was skipped


class Absorber:
    """Call its methods inside a transaction."""

    def __init__(self, integration: CatalogIntegration, connector: Connector[Any]) -> None:
        assert isinstance(connector, Discoverer)
        self.integration, self.connector = integration, connector
        self.matcher = Matcher(integration)
        self.links = AssetLink.objects.filter(kind=integration.kind)

    def absorb(self, page: Page, *, in_a_walk: bool = False) -> Absorbed:
        renamed_on = glossary.store_terms(self.integration.kind, page.terms)
        datasets = {dataset.id: dataset for dataset in page.datasets}
        readings = {id: orjson.dumps(dataset) for id, dataset in datasets.items()}
        outcome, linked = Absorbed(), {}
        stored = self.links.filter(external_id__in=list(datasets))
        for id, asset_id, state, by_hand, fingerprint in stored.values_list(
            "external_id", "asset_id", "state", "by_hand", "fingerprint"
        ):
            is_current = state == LinkState.CONFIRMED and fingerprint == _fingerprint(readings[id])
            if is_current and self.matcher.pinned.get(id, asset_id) == asset_id:
                outcome.unchanged += 1
                del datasets[id]
            elif by_hand or state != LinkState.UNCONFIRMED:
                linked[id] = asset_id
        changed: set[UUID] = set()
        if datasets:
            matches = self.matcher.match(list(datasets.values()), linked)
            outcome.no_datasource, outcome.warnings = matches.no_datasource, matches.warnings
            changed = self._write(matches, {id: (dataset, readings[id]) for id, dataset in datasets.items()}, outcome)
            if in_a_walk and changed:
                changed -= self._there_all_along(changed - set(linked.values()))
        assets_changed.send(DataAsset, asset_ids=list(changed | renamed_on))
        return outcome

    def _there_all_along(self, newly_linked: set[UUID]) -> set[UUID]:
        """What a datasource's first walk finds is new to the hub, but is no edit in the catalog."""
        if not (walked_at := self.integration.last_synced_at):
            return newly_linked
        unwalked = DataAsset.objects.filter(id__in=newly_linked, datasource__created_at__gt=walked_at)
        return set(unwalked.values_list("id", flat=True))

    def mark_gone(self, ids: Collection[str]) -> list[str]:
        """Return the names of the assets that lost their table. Nothing is deleted: results outlive it."""
        links = self.links.filter(external_id__in=list(ids), state=LinkState.CONFIRMED)
        locked = DataAsset.objects.only("name").lock(links.values_list("asset_id", flat=True))
        links.filter(asset_id__in=locked).update(state=LinkState.GONE)
        return [asset.name for asset in locked.values()]

    def _write(self, matches: Matches, read: Mapping[str, tuple[Dataset, bytes]], outcome: Absorbed) -> set[UUID]:
        fresh = {id: self._link(asset, *read[id]) for id, asset in matches.new.items()}
        for id, asset in matches.new.items():
            asset.show([fresh[id]])
        inserted = bulk.insert_missing(sorted(matches.new.values(), key=lambda asset: asset.key))
        written = [link for link in fresh.values() if link.asset_id in inserted]
        outcome.created = [asset.name for asset in matches.new.values() if asset.id in inserted]
        outcome.deferred = [id for id, asset in matches.new.items() if asset.id not in inserted]
        outcome.deferred += matches.successors

        # Other assets' links to these ids did not count in matching, and make way.
        owners = {link.external_id: link.asset_id for link in written} | matches.known
        same_ids = self.links.filter(external_id__in=list(owners)).values_list("id", "external_id", "asset_id")
        stale = {link_id: asset_id for link_id, id, asset_id in same_ids if owners[id] != asset_id}
        assets = DataAsset.objects.lock([*matches.known.values(), *stale.values()])
        if stale:
            self.links.filter(id__in=stale).delete()
        links: dict[UUID, dict[str, AssetLink]] = defaultdict(dict)
        for link in AssetLink.objects.filter(asset_id__in=assets):
            links[link.asset_id][link.kind] = link

        wrote = self._what_we_wrote(assets)
        relinked, rewritten, touched = [], {}, set()
        arrived = {asset.folded_name for asset in matches.new.values()} & matches.names_in_use
        for id, asset_id in matches.known.items():
            old = links[asset_id].get(self.integration.kind)
            if asset_id not in assets or not self._still_fits(assets[asset_id], old, id, matches):
                outcome.deferred.append(id)
                continue
            asset = assets[asset_id]
            links[asset_id][self.integration.kind] = link = self._link(asset, *read[id], old, wrote.get(asset_id))
            written.append(link)
            if self._drop_own_word(asset):
                rewritten[asset_id] = asset
            if old is None or (old.external_id, old.state) != (id, link.state):
                relinked.append(link)
                touched.add(asset_id)
            if old is None or not old.name or asset_id in touched:  # a link with no name was made by a send
                arrived.add(asset.folded_name)
        # A chosen scope is small enough to tell tag by tag; a whole catalog is not.
        before = {asset.id: (asset, NOTHING) for id, asset in matches.new.items() if read[id][0].datasource}
        before |= {
            id: (assets[id], _told_of(assets[id]))
            for dataset_id, id in matches.known.items()
            if id in assets and read[dataset_id][0].datasource
        }
        shown_anew = {id: asset for id, asset in assets.items() if asset.show(links[id].values())}
        bulk.upsert(written, LINK_FIELDS)
        bulk.update(list((rewritten | shown_anew).values()), ["own", "config", *SHOWN_FIELDS])

        matched = {link.asset_id for link in written} - inserted
        updated = matched & (touched | shown_anew.keys())
        outcome.updated = [assets[id].name for id in updated]
        outcome.details = {each.name: list(run_logs.differences(old, _told_of(each))) for each, old in before.values()}
        outcome.unchanged += len(matched - updated)
        outcome.deferred += [id for asset_id, id in matches.displaced.items() if asset_id in matched]
        self._move_badges(relinked)
        if arrived and Capability.PUBLISH in self.integration.capabilities:
            call_namesakes(self.integration, arrived)
        return inserted | shown_anew.keys()

    def _still_fits(self, asset: DataAsset, old: AssetLink | None, id: str, matches: Matches) -> bool:
        """Matching read without locks, so a person or a send may have moved, linked or unlinked the asset since."""
        if id in self.matcher.pinned or (old and old.external_id == id and (old.holds or old.state == LinkState.GONE)):
            return True
        if matches.moves.get(asset.id) != asset.moves:
            return False
        return old is None or not old.holds or old.external_id == matches.displaced.get(asset.id)

    def _link(
        self, asset: DataAsset, dataset: Dataset, reading: bytes, old: AssetLink | None = None, wrote: Any = None
    ) -> AssetLink:
        everything = orjson.loads(reading)
        said = {name: everything[name] for name in SHOWN_FIELDS}
        if wrote:
            _leave_out_echoes(said, wrote)
        link = AssetLink(
            asset_id=asset.id,
            kind=self.integration.kind,
            external_id=dataset.id,
            state=LinkState.CONFIRMED,
            url=dataset.url,
            name=dataset.name,
            said=said,
            mentions=everything["mentions"],
            fingerprint=_fingerprint(reading),
        )
        if old:
            link.id, link.by_hand = old.id, old.by_hand and old.external_id == dataset.id
        return link

    def _what_we_wrote(self, asset_ids: Collection[UUID]) -> dict[UUID, Any]:
        if not (asset_ids and isinstance(self.connector, Exporter)):
            return {}
        placements = self.integration.placements.filter(purpose=Purpose.METADATA, asset_id__in=asset_ids)
        return dict(placements.values_list("asset_id", "memory__wrote"))

    def _drop_own_word(self, asset: DataAsset) -> bool:
        """Take from the hub's own facts what is this catalog's to say, and return whether there was any."""
        prefixes = tuple(f"{namespace}." for namespace in self.connector.tag_namespaces)
        before = orjson.dumps(asset.own)
        if self.connector.is_source_of_truth:
            for name in ("description", "owner_email", "tags"):
                asset.own.pop(name, None)
        for holder in (asset.own, *asset.own.get("columns", ())):
            if holder.get("tags"):
                holder["tags"] = [tag for tag in holder["tags"] if not tag.startswith(prefixes)]
        return orjson.dumps(asset.own) != before

    def _move_badges(self, relinked: Sequence[AssetLink]) -> None:
        if not relinked:
            return
        ids = [link.asset_id for link in relinked]
        queueing.retry_unmatched(self.integration, ids)
        if Capability.PUBLISH in self.integration.capabilities:
            placements = self.integration.placements.filter(purpose=Purpose.BADGE, asset_id__in=ids)
            placed = dict(placements.values_list("asset_id", "catalog_id"))
            moved = [link.asset_id for link in relinked if placed.get(link.asset_id) != link.external_id]
            queueing.queue_standings(self.integration, moved)


def _told_of(asset: DataAsset) -> dict[str, Any]:
    return {"description": asset.description, "tags": asset.tags, "columns": asset.columns}


def _fingerprint(reading: bytes) -> str:
    return hashlib.blake2b(reading, digest_size=16).hexdigest()


def _leave_out_echoes(said: dict[str, Any], wrote: Mapping[str, Any]) -> None:
    """A description that we exported is not the catalog's word, or the hub's next edit would lose to it."""
    if said["description"] == wrote.get("description"):
        said["description"] = ""
    ours = {name.lower(): text for name, text in wrote.get("columns", {}).items()}
    for column in said["columns"]:
        if column["description"] == ours.get(column["name"].lower()):
            column["description"] = ""
