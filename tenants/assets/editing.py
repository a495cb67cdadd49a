"""Creates, changes and deletes an asset at the request of a person or a script."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Self, cast

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from tenants.assets import catalog_settings, naming
from tenants.assets.datasources import Datasources
from tenants.assets.facts import Facts
from tenants.assets.models import AssetLink, DataAsset, FormerName, LinkState
from tenants.assets.signals import (
    asset_relinked,
    asset_renaming,
    assets_changed,
    assets_deleting,
    assets_moved,
    assets_proposed,
    validity_changed,
)
from tenants.inputs import Conflict, Email, FewFields, Input, Label, SingleLine, at_most, line, patched
from tenants.token_limits import OutsideLimits, current_limits

MAX_CONFIG_CHARACTERS = 100_000
MAX_COLUMN_TAGS = 50_000

Tags = Annotated[list[Label], at_most(1000)]
AssetName = Annotated[str, line(naming.MAX_NAME_LENGTH), SingleLine]
CatalogId = Annotated[str, line(600), SingleLine]
Identifier = Annotated[Label, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class CatalogConfig(Input):
    catalog_obj_id: Identifier | None = None


class AssetConfig(Input):
    model_config = ConfigDict(extra="allow")

    catalog: CatalogConfig = CatalogConfig()

    @model_validator(mode="after")
    def is_small(self) -> Self:
        if len(json.dumps(self.model_extra, ensure_ascii=False)) > MAX_CONFIG_CHARACTERS:
            raise ValueError(f"Longer than the limit of {MAX_CONFIG_CHARACTERS:,} characters of JSON.")
        return self


class ColumnInput(Input):
    name: Annotated[str, line(1000)]
    type: Annotated[str, StringConstraints(max_length=10_000)] | None = None
    description: str | None = None
    tags: Tags | None = None
    terms: Any = Field(None, exclude=True, description="Read-only.")


class Abandonment(Input):
    abandoned: bool | None = Field(None, description="An admin can send false, if the table is kept up to date.")


class AssetInput(Abandonment):
    datasource: Label
    name: AssetName
    env: Label | None = None
    description: str = ""
    owner_email: Email | None = None
    tags: Tags = []
    columns: Annotated[list[ColumnInput], at_most(20_000)] = []
    config: AssetConfig = AssetConfig()
    external_urn: Annotated[dict[str, CatalogId], FewFields] = Field(
        {}, description="By catalog kind. Writing one sets the link by hand."
    )
    legacy_suite_id: Identifier | None = None

    @field_validator("owner_email", "legacy_suite_id", mode="before")
    @classmethod
    def blank_is_none(cls, value: object) -> object:
        return None if value == "" else value

    @field_validator("columns")
    @classmethod
    def names_differ(cls, columns: list[ColumnInput]) -> list[ColumnInput]:
        for name, times in Counter(column.name for column in columns).most_common(1):
            if times > 1:
                raise ValueError(f"The column {name!r} is listed more than once.")
        return columns

    @field_validator("columns")
    @classmethod
    def have_few_tags(cls, columns: list[ColumnInput]) -> list[ColumnInput]:
        if sum(len(column.tags or ()) for column in columns) > MAX_COLUMN_TAGS:
            raise ValueError(f"They have more than the limit of {MAX_COLUMN_TAGS:,} tags together.")
        return columns


class LinkTaken(Conflict):
    """Another asset is linked to the id, as is usual after a sync. Clearing its link would leave an empty twin."""

    def __init__(self, kind: str, holder: DataAsset) -> None:
        self.holder = holder
        message = (
            f"The asset {holder} is linked to this id. If the two are one table, an admin can merge this asset into "
            f"it ({holder.id}), which keeps the results of both."
        )
        super().__init__({f"external_urn.{kind}": message})


@cache
def asset_input() -> type[AssetInput]:
    """Return the model of what may be sent for an asset, with the keys that connectors add to `config.catalog`."""
    catalog = catalog_settings.with_fields_of(
        CatalogConfig, (each.asset for each in catalog_settings.registry.values())
    )
    return catalog_settings.with_field(
        AssetInput, "config", catalog_settings.with_field(AssetConfig, "catalog", catalog)
    )


@transaction.atomic
def save_asset(asset: DataAsset, changes: object) -> None:
    """Create or patch an asset. Links that the change puts in doubt are dropped, and its badges then move."""
    is_new = asset._state.adding
    links: dict[str, AssetLink] = {}
    if not is_new:
        DataAsset.objects.lock_ids([asset.id])
        asset.columns = []  # They are derived again, so the old ones need not be kept or loaded.
        asset.refresh_from_db(from_queryset=DataAsset.objects.defer("columns"))
        links = {link.kind: link for link in AssetLink.objects.filter(asset=asset)}
    given = patched(asset_input(), {} if is_new else _as_input(asset, links), changes)
    assert isinstance(changes, Mapping)

    old_key, old_pin, old_address = asset.key, _pin(asset), _address(asset, links)
    old_name, old_pointers = FormerName.of(asset), _pointers(asset)
    _set_identity(asset, given, changes)
    _refuse_a_shared_key(asset)
    asset.hub_metadata = _hub_metadata(asset, given, changes, links)
    # A link that was matched in another datasource or env, or by an earlier `catalog_obj_id`, names another table.
    relocated, unpinned = old_key[:2] != asset.key[:2], old_pin != _pin(asset) and old_pin
    urns = {
        kind: id
        for kind, id in given.external_urn.items()
        if _set_by_hand(links.get(kind), id) or not (relocated or id == unpinned)
    }
    del given  # Its columns can take tens of megabytes, which saving needs.
    by_hand = [
        AssetLink(asset=asset, kind=kind, external_id=id, state=LinkState.UNCONFIRMED, by_hand=True)
        for kind, id in urns.items()
        if kind not in links or links[kind].external_id != id
    ]
    if current_limits() and (by_hand or _pointers(asset) != old_pointers):
        raise OutsideLimits("say where an asset is in a catalog, which could put its badge on any table")
    assets_proposed.send(DataAsset, assets=[asset] if old_key != asset.key else [], links=by_hand)
    kept = [link for kind, link in links.items() if urns.get(kind) == link.external_id]

    moved = not is_new and old_address != _address(asset, {link.kind: link for link in kept + by_hand})
    asset.moves += moved
    asset.show(kept)
    if not is_new and old_key != asset.key:
        asset_renaming.send(DataAsset, asset=asset)
    try:
        asset.save()
    except IntegrityError:
        raise Conflict({"name": f"{asset.datasource} has an asset of this name in {asset.env} already."}) from None
    _replace_links(asset, kept, by_hand)
    if relocated:
        asset.former_names.all().delete()
        validity_changed.send(DataAsset, asset_ids=[asset.id] if asset.checked_at else [])
    elif naming.ends_with(asset.name, old_name.name):  # Any other new name may leave the old one to another table.
        old_name.save()
    before = {kind: link.external_id for kind, link in links.items()}
    if before != urns:
        asset_relinked.send(DataAsset, asset=asset, before=before, after=urns)
    assets_changed.send(DataAsset, asset_ids=[asset.id])
    if moved:
        assets_moved.send(DataAsset, asset_ids=[asset.id])


@transaction.atomic
def delete_assets(assets: list[DataAsset]) -> None:
    """Delete the assets with their results, and have their badges retracted."""
    locked = DataAsset.objects.slim().select_related("datasource").lock(asset.id for asset in assets)
    assets_deleting.send(DataAsset, assets=list(locked.values()), merged=False)
    DataAsset.objects.only("id").filter(id__in=locked).delete()


def _as_input(asset: DataAsset, links: dict[str, AssetLink]) -> dict[str, Any]:
    return {
        "datasource": str(asset.datasource_id),
        "name": asset.name,
        "env": asset.env,
        "config": asset.config,
        "external_urn": {kind: link.external_id for kind, link in links.items()},
        "legacy_suite_id": asset.legacy_suite_id,
    }


def _address(asset: DataAsset, links: dict[str, AssetLink]) -> tuple[object, ...]:
    """Return everything that says where the asset's badges belong."""
    copied = {key for each in catalog_settings.registry.values() for key in each.copies}
    settings = {name: value for name, value in asset.catalog_config.items() if name not in copied}
    return asset.key, asset.legacy_suite_id, settings, {kind: link.external_id for kind, link in links.items()}


def _pointers(asset: DataAsset) -> tuple[object, ...]:
    """Return the settings that can send the asset's badges to another table than its name and env say."""
    harmless = {key for each in catalog_settings.registry.values() for key in (each.env_alias, *each.copies)}
    return asset.legacy_suite_id, {name: value for name, value in asset.catalog_config.items() if name not in harmless}


def _pin(asset: DataAsset) -> str:
    return asset.catalog_config.get("catalog_obj_id", "").lower()


def _set_by_hand(link: AssetLink | None, external_id: str) -> bool:
    return link is None or link.by_hand or link.external_id != external_id


def _set_identity(asset: DataAsset, given: AssetInput, changes: Mapping[str, Any]) -> None:
    asset.datasource = Datasources().get(given.datasource)
    asset.rename(given.name)
    asset.legacy_suite_id = given.legacy_suite_id or ""

    catalog = given.config.catalog.model_dump(exclude_none=True)
    aliases = [each.env_alias for each in catalog_settings.registry.values() if each.env_alias]
    env, field = _chosen_env(asset, given, changes, {alias: catalog.get(alias) for alias in aliases})
    if env != asset.env:  # An env that a catalog gave stays valid, known to us or not.
        asset.needs_env = False
        try:
            asset.env = naming.known_env(env or asset.datasource.default_env)
        except ValueError as error:
            raise ValidationError({field: str(error)}) from None
    catalog |= {alias: asset.env for alias in aliases if alias in catalog}
    asset.config = {**(given.config.model_extra or {}), **({"catalog": catalog} if catalog else {})}


def _chosen_env(
    asset: DataAsset, given: AssetInput, changes: Mapping[str, Any], aliases: Mapping[str, str | None]
) -> tuple[str | None, str]:
    """Return the env that was asked for, or None for the default, and its field.

    A connector's setting may be another name for `env`. Whichever of the two was changed wins.
    """
    env = given.env and naming.spell_env(given.env)
    for alias, text in aliases.items():
        value, field = text and naming.spell_env(text), f"config.catalog.{alias}"
        if value and value != asset.catalog_config.get(alias):
            if changes.get("env") and env not in (value, asset.env):
                raise ValidationError({"env": f"Differs from {field}, which is another name for it."})
            return value, field
        if not value and alias in asset.catalog_config and "env" not in changes:
            return None, "env"
    return env, "env"


def _refuse_a_shared_key(asset: DataAsset) -> None:
    """Two assets of one table would write to one assertion, where the pass of one hides the failure of the other."""
    if not asset.legacy_suite_id:
        return
    alike = DataAsset.objects.slim().filter(
        folded_name=asset.folded_name, env=asset.env, legacy_suite_id=asset.legacy_suite_id
    )
    place = asset.datasource.platform, asset.datasource.platform_instance
    for other in alike.exclude(datasource=asset.datasource, name=asset.name).exclude(id=asset.id):
        if (other.datasource.platform, other.datasource.platform_instance) == place:
            raise Conflict({"legacy_suite_id": f"{other} on {other.datasource} has it. Clear it there first."})


def _hub_metadata(
    asset: DataAsset, given: AssetInput, changes: Mapping[str, Any], links: dict[str, AssetLink]
) -> Facts:
    """Return the hub metadata after these changes, without values that only repeat a catalog's.

    A client may send back all that it read, and a copy in the hub metadata would outlive the catalog's value.
    """
    of_catalogs = [link.catalog_metadata for link in links.values()]
    metadata = dict(asset.hub_metadata)
    for field in changes.keys() & {"description", "owner_email"}:
        value = getattr(given, field) or ""
        if not (value and any(facts.get(field) == value for facts in of_catalogs)):
            metadata[field] = value
    if "tags" in changes:
        metadata["tags"] = _without(given.tags, [facts.get("tags", []) for facts in of_catalogs])
    if "columns" in changes:
        theirs: dict[str, list[Any]] = {}
        for column in (column for facts in of_catalogs for column in facts.get("columns", [])):
            theirs.setdefault(column["name"], []).append(column)
        metadata["columns"] = [_hub_column(column, theirs.get(column.name, [])) for column in given.columns]
    return cast(Facts, metadata)


def _hub_column(column: ColumnInput, theirs: list[Any]) -> dict[str, Any]:
    quoted = any(column.description == other.get("description") for other in theirs)
    return {
        "name": column.name,
        "type": column.type or "",
        "description": "" if quoted else column.description or "",
        "tags": _without(column.tags or [], [other.get("tags", []) for other in theirs]),
        "terms": [],
    }


def _without(tags: list[str], others: list[list[str]]) -> list[str]:
    return sorted(set(tags).difference(*others))


def _replace_links(asset: DataAsset, kept: list[AssetLink], by_hand: list[AssetLink]) -> None:
    links = AssetLink.objects.filter(asset=asset)
    links.exclude(id__in=[link.id for link in kept]).delete()
    links.update(fingerprint="")  # The next sync then removes any tag that is in a catalog's own namespace.
    for link in by_hand:
        same_id = AssetLink.objects.filter(kind=link.kind, external_id=link.external_id)
        same_id.filter(by_hand=False).exclude(state=LinkState.CONFIRMED).delete()
        try:
            with transaction.atomic():
                link.save()
        except IntegrityError:
            raise LinkTaken(link.kind, DataAsset.objects.slim().get(links__in=same_id)) from None
