"""Loads what the hub itself knows of the datasets in a check, in a fixed number of statements."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import Any
from uuid import UUID

from django.utils import timezone
from more_itertools import map_reduce, take

from integrations.connection.tables import policy_of
from integrations.connectors.base.checking import (
    Address,
    Assertion,
    DataChange,
    DatasetFacts,
    Deprecation,
)
from integrations.gate import same_name
from integrations.gate.addresses import AssetKey, address_of, addresses_of, asset_keys
from integrations.gate.evidence import HubValidation, Record, SameName
from integrations.gate.judging import MAX_NAMED, Rules
from integrations.gate.same_name import Spelling
from integrations.gate.targets import Target
from integrations.gate.upstream import look_upstream, starts_of
from integrations.models import CatalogIntegration, Placement, Purpose
from tenants.assets import twins
from tenants.assets.models import AssetLink, DataAsset, LinkState
from tenants.ids import as_id
from tenants.models import Organization
from tenants.quality import capacity, judging, verdict
from tenants.quality.check_history import connection_of
from tenants.quality.judging import JudgedCheck
from tenants.quality.notices import retire_command
from tenants.quality.readers.values import listing
from tenants.validity import in_words

FIELDS = (
    "name", "folded_name", "folded_table", "env", "datasource", "deprecated", "deprecation_note", "abandoned_reason",
    "standing_at", "data_changed_at", "data_changed_source",
)  # fmt: skip


class Records:
    """Finds each dataset's assets. Several can publish on one table, and a new one is not linked to it yet."""

    def __init__(self, organization: Organization, integration: CatalogIntegration | None, rules: Rules) -> None:
        self.integration, self.rules = integration, rules
        self.links = AssetLink.objects.only("asset_id", "kind", "external_id", "state", "by_hand")
        self.placements = Placement.objects.filter(integration__organization=organization, purpose=Purpose.BADGE)
        if integration:
            self.links = self.links.filter(kind=integration.kind)
            self.placements = self.placements.filter(integration=integration)

    def beside(
        self, targets: Sequence[Target], facts: Sequence[DatasetFacts], spellings: Sequence[Sequence[Spelling]]
    ) -> tuple[list[DatasetFacts], Iterator[Record]]:
        """Return the facts of each dataset with those of its spellings that count, and the hub's record of it.

        The records are loaded as they are taken, since a thousand standings need not fit in memory together.
        """
        counted = [[each for each in its if same_name.is_one_table(each.platform)] for its in spellings]
        named = [[each for each in its if not same_name.is_one_table(each.platform)] for its in spellings]
        facts = [reduce(same_name.counting, others, own) for own, others in zip(facts, counted, strict=True)]
        apart = [each for its in named for each in its]
        ids = [{each.id, *each.sibling_ids} for each in (*facts, *(each.facts for each in apart))]
        groups = self._assets([*targets, *(Target(each.name, each.facts.id) for each in apart)], ids)
        own, of_others = groups[: len(targets)], iter(groups[len(targets) :])
        starts = starts_of(targets, ids[: len(targets)], own)
        upstream = look_upstream(starts, policy_of(self.integration), timezone.now(), decides=self.rules.upstream)
        records = self._records(
            [group for first, its in zip(own, named, strict=True) for group in (first, *take(len(its), of_others))]
        )
        return facts, (
            replace(
                next(records),
                also_spelled=tuple(each.name for each in its_counted if each.facts.exists is True),
                same_name=tuple(SameName(each.name, each.facts, next(records)) for each in its_named),
                upstream=its_upstream,
            )
            for its_counted, its_named, its_upstream in zip(counted, named, upstream, strict=True)
        )

    def alone(self, targets: Sequence[Target]) -> tuple[list[DatasetFacts], Iterator[Record]]:
        """Return the facts that discovery left and the hub's records, for when there is no catalog to ask."""
        named = self._assets(targets, [set() for _ in targets])
        links: dict[UUID, list[AssetLink]] = defaultdict(list)
        for link in self.links.filter(asset_id__in=[asset.id for group in named for asset in group]):
            links[link.asset_id].append(link)
        own_links = [[link for asset in group for link in links[asset.id]] for group in named]
        own_ids = [{link.external_id for link in each} for each in own_links]
        groups = self._assets(targets, own_ids)
        facts = [
            replace(_discovered(group, its_links), sibling_ids=tuple(ids)) if group else _absent(target)
            for target, group, its_links, ids in zip(targets, groups, own_links, own_ids, strict=True)
        ]
        spellings = [
            [
                Spelling(asset.name, asset.datasource.platform, _discovered([asset], asset.links.all()))
                for asset in alike
                if own.exists and asset not in group and _is_live(asset.links.all())
            ]
            for own, group, alike in zip(facts, groups, self.named_like(targets), strict=True)
        ]
        return self.beside(targets, facts, spellings)

    def named_like(self, targets: Sequence[Target]) -> list[list[DataAsset]]:
        return same_name.assets_named_like(targets, self.links)

    def _assets(self, targets: Sequence[Target], catalog_ids: Sequence[set[str]]) -> list[list[DataAsset]]:
        ids = [(each | {target.catalog_id}) - {""} for target, each in zip(targets, catalog_ids, strict=True)]
        addresses = [addresses_of(target, each) for target, each in zip(targets, ids, strict=True)]
        on_id, at_address = self._publishing_on(set().union(*ids)), self._named(set().union(*addresses))
        groups = [
            [
                *filter(None, [target.asset_id]),
                *(asset_id for id in sorted(its_ids) for asset_id in on_id[id]),
                *(asset_id for address in its_addresses for asset_id in at_address[address]),
            ]
            for target, its_ids, its_addresses in zip(targets, ids, addresses, strict=True)
        ]
        assets = (
            DataAsset.objects.only(*FIELDS)
            .select_related("datasource")
            .in_bulk({id for group in groups for id in group})
        )
        return [[assets[id] for id in dict.fromkeys(group) if id in assets] for group in groups]

    def _publishing_on(self, ids: Collection[str]) -> dict[str, list[UUID]]:
        found: dict[str, list[UUID]] = defaultdict(list)
        if not self.integration:  # the hub's own id for a dataset is its asset's
            found |= {id: [asset_id] for id in ids if (asset_id := as_id(id))}
        for id, asset_id in (
            *self.links.filter(external_id__in=ids).values_list("external_id", "asset_id"),
            *self.placements.filter(catalog_id__in=ids).values_list("catalog_id", "asset_id"),
        ):
            found[id].append(asset_id)
        return found

    def _named(self, addresses: Collection[Address]) -> dict[Address, list[UUID]]:
        """Find the assets at these addresses by name, in any case. One that is linked to another is left out."""
        wanted: dict[AssetKey, list[Address]] = defaultdict(list)
        for address, its_keys in asset_keys(addresses).items():
            for key in its_keys:
                wanted[key].append(address)
        alike = DataAsset.objects.filter(folded_name__in={name for _, _, name in wanted})
        rows = alike.values_list("id", "datasource_id", "env", "folded_name")
        keys = {id: (datasource_id, env, name) for id, datasource_id, env, name in rows}
        links = (link for link in self.links.filter(asset_id__in=keys) if link.holds)
        linked_to = {link.asset_id: spelled for link in links if (spelled := address_of(link.external_id))}
        found: dict[Address, list[UUID]] = defaultdict(list)
        for asset_id, key in keys.items():
            for address in wanted.get(key, ()):
                if linked_to.get(asset_id, address) == address:
                    found[address].append(asset_id)
        return found

    def _records(self, groups: Sequence[Sequence[DataAsset]]) -> Iterator[Record]:
        likely_twins, now = twins.twins_of_each({asset for group in groups for asset in group}), timezone.now()
        for some in capacity.batches(groups, lambda group: (asset.id for asset in group)):
            ids = {asset.id for group in some for asset in group}
            checks = judging.judge_assets(ids, policy_of(self.integration), now)
            yield from (_record(group, checks, likely_twins, now) for group in some)
            checks.clear()


def _record(
    assets: Sequence[DataAsset],
    checks: Mapping[UUID, Sequence[JudgedCheck]],
    likely_twins: Mapping[UUID, Sequence[DataAsset]],
    now: datetime,
) -> Record:
    validations = [
        (asset, name, _named(its_checks))
        for asset in assets
        for name, its_checks in map_reduce(checks[asset.id], lambda each: each.validation).items()
    ]
    every_check = [pair for _, _, named in validations for pair in named]
    names = {asset.folded_name for asset in assets}  # A twin in another case is `same_name`'s to name.
    return Record(
        asset_ids=tuple(str(asset.id) for asset in assets),
        validations=tuple(
            HubValidation(validation, tuple(_assertion(name, each) for name, each in named if each.status != "skipped"))
            for _, validation, named in validations
        ),
        warned=tuple(name for name, each in every_check if each.status == "warned" and not each.waiver),
        waived=tuple(f"{name}, {each.waiver.in_words}" for name, each in every_check if each.waiver),
        overdue=tuple(
            filter(None, (_overdue(asset, [each for _, each in named], now) for asset, _, named in validations))
        ),
        failing_twins=tuple(
            twin.name
            for asset in assets
            for twin in likely_twins[asset.id]
            if twin.status in verdict.FAILING and twin.folded_name not in names
        ),
        never_ran=tuple(name for name, each in every_check if each.status == "skipped"),
        abandoned=next((asset.abandoned_reason for asset in assets if asset.abandoned_reason), ""),
        changes=tuple(
            DataChange(each.data_changed_at, each.data_changed_source) for each in assets if each.data_changed_at
        ),
        standing_at={str(asset.id): asset.standing_at for asset in assets if asset.standing_at},
    )


def _named(checks: Sequence[JudgedCheck]) -> list[tuple[str, JudgedCheck]]:
    """Name one validation's checks. Where it runs on several connections, each names its own."""
    on_several = len({connection_of(each.check) for each in checks}) > 1
    suffixes = [f" on {on}" if on_several and (on := connection_of(each.check)) else "" for each in checks]
    return [(f"{each.validation}: {each.check['name']}{on}", each) for each, on in zip(checks, suffixes, strict=True)]


def _assertion(name: str, check: JudgedCheck) -> Assertion:
    """Return the check as it ran. `Record.overdue` tells of one that fails only since it has not run again."""
    fails = check.status == "failed" or (check.status == "errored" and not check.has_lapsed)
    outcome: Any = check.status if fails else "passed"
    return Assertion(name, outcome, check.ran_at)


def _overdue(asset: DataAsset, checks: Sequence[JudgedCheck], now: datetime) -> str:
    """Say why one validation's passes no longer count, and what to do about it. It is empty if they do."""
    if not (lapsed := [each for each in checks if each.has_lapsed and not each.waiver]):
        return ""
    newest = max(lapsed, key=lambda each: each.ran_at)
    some = [each.check for each in lapsed if connection_of(each.check) == connection_of(newest.check)]
    is_whole = len(lapsed) == len(checks)
    which = "" if is_whole else f" This is about {listing(check['name'] for check in some)}."
    command = retire_command(asset.datasource, asset, newest.validation, () if is_whole else some[:MAX_NAMED])
    return (
        f"Overdue: {newest.why_overdue(f'{in_words(now - newest.ran_at)} ago')}{which} Run it, set its validity on the "
        f"table's page, or retire it: {command}"
    )


def _absent(target: Target) -> DatasetFacts:
    return DatasetFacts(id=target.catalog_id, exists=False)


def _is_live(links: Iterable[AssetLink]) -> bool:
    states = {link.state for link in links}
    return LinkState.CONFIRMED in states or LinkState.GONE not in states


def _discovered(assets: Sequence[DataAsset], links: Iterable[AssetLink]) -> DatasetFacts:
    deprecated = next((asset for asset in assets if asset.deprecated), None)
    return DatasetFacts(
        id=str(assets[0].id),
        exists=_is_live(links),
        note="Its catalog no longer has it.",
        deprecation=Deprecation(True, deprecated.deprecation_note) if deprecated else Deprecation(False),
        changes=(),
        assertions=(),
    )
