"""Holds the validations of some locked assets: the whole history of those that may change, and the others' shares."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.postgres.aggregates import JSONBAgg
from django.db.models.functions import JSONArray
from django.utils.functional import cached_property

from tenants import bulk
from tenants.fields import LargeJSONField
from tenants.quality import judging, verdict
from tenants.quality.check_history import to_micros
from tenants.quality.models import Validation, ValidationKey
from tenants.quality.shares import Share, name_of_terms
from tenants.sizes import batches_of, memory_for


def runs_that_tell_all(asset_ids: Collection[UUID], now: datetime) -> dict[UUID, tuple[str, str]]:
    """Return the validation and the `sole_run` of each asset whose standing is one run's checks, just as reported."""
    judge = _Judge(judging.load_terms(asset_ids), now)
    outdated = {asset_id for asset_id, _ in _read_shares(judge)}
    found = {}
    for asset_id, shares in judge.shares.items():
        match [(name, each) for name, each in shares.items() if each.since]:
            case [(name, share)] if asset_id not in outdated and not (share.overdue or share.waived):
                found[asset_id] = name, share.sole_run
    return found


class Validations:
    """`only` names all that the caller will read or change. Without it, every validation of the assets is loaded."""

    def __init__(self, asset_ids: Collection[UUID], only: Collection[ValidationKey] | None) -> None:
        self._asset_ids, self._only = asset_ids, None if only is None else set(only)

    @cached_property
    def _loaded(self) -> dict[UUID, dict[str, Validation]]:
        """They are loaded at their first use, by when the batch before them has been let go."""
        rows, loaded = Validation.objects.all(), defaultdict[UUID, dict[str, Validation]](dict)
        if self._only is None or self._only:
            for each in rows.of_assets(self._asset_ids) if self._only is None else rows.with_keys(self._only):
                loaded[each.asset_id][each.name] = each
        return loaded

    def __getitem__(self, asset_id: UUID) -> Mapping[str, Validation]:
        """Return all of an asset's validations, by name."""
        assert self._only is None
        return self._loaded[asset_id]

    def find(self, asset_id: UUID, name: str) -> Validation | None:
        assert self._only is None or (asset_id, name) in self._only
        return self._loaded[asset_id].get(name)

    def find_or_add(self, asset_id: UUID, name: str) -> Validation:
        if (validation := self.find(asset_id, name)) is None:
            validation = self._loaded[asset_id][name] = bulk.new(Validation, asset_id=asset_id, name=name)
        return validation

    def save(
        self, terms: Mapping[UUID, verdict.Terms], changed: Collection[Validation], now: datetime
    ) -> dict[UUID, dict[str, Share]]:
        """Store the changed validations, and return the present share of every validation of the assets in `terms`."""
        judge = _Judge(terms, now)
        bulk.upsert([judge.renew(each) for each in changed], ["stored_history", "valid_for", "share"])

        loaded = (each for id in terms for each in self._loaded[id].values() if each.name not in judge.shares[id])
        outdated = [each for each in loaded if not judge.accept(each.asset_id, each.name, each.valid_for, each.share)]
        bulk.update([judge.renew(each) for each in outdated], ["share"])
        if self._only is not None and (unloaded := _read_shares(judge)):
            for some in batches_of(Validation.objects.with_keys(unloaded), ["stored_history"]):
                bulk.update([judge.renew(each) for each in some], ["share"])
        return judge.shares

    def release(self) -> None:
        """Let go of the loaded histories."""
        vars(self).pop("_loaded", None)


class _Judge:
    """Collects the shares of some assets, as of one moment."""

    def __init__(self, terms: Mapping[UUID, verdict.Terms], now: datetime) -> None:
        self.terms, self.now, self._micros = terms, now, to_micros(now)
        self._names = {id: name_of_terms(each) for id, each in terms.items()}
        self.shares: dict[UUID, dict[str, Share]] = {id: {} for id in terms}

    def accept(self, asset_id: UUID, name: str, valid_for: str, stored: list[Any] | None) -> bool:
        """Take a stored share if it still holds, and return whether it does."""
        if share := Share.if_it_holds(stored, self._names[asset_id], valid_for, self._micros):
            self.shares[asset_id][name] = share
        return share is not None

    def renew(self, validation: Validation) -> Validation:
        """Judge the validation's checks, and bring its share and its stored history up to date, in memory."""
        id, validation.stored_history = validation.asset_id, validation.history.to_json()
        checks = judging.judge_validation(validation, self.terms[id], verdict.Policy(), self.now)
        share = self.shares[id][validation.name] = Share.of(
            checks, self._names[id], validation.valid_for, memory_for(validation.stored_history)
        )
        validation.share = share.to_json()
        return validation


def _read_shares(judge: _Judge) -> list[ValidationKey]:
    """Give the judge the stored shares that it lacks, and return the validations whose share no longer holds."""
    of_assets = Validation.objects.of_assets(judge.terms).values_list("asset_id")
    rows = JSONBAgg(JSONArray("name", "valid_for", "share"), output_field=LargeJSONField())
    return [
        (asset_id, name)
        for asset_id, validations in of_assets.annotate(rows=rows)
        for name, valid_for, share in validations
        if name not in judge.shares[asset_id] and not judge.accept(asset_id, name, valid_for, share)
    ]
