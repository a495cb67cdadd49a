"""Saves, deletes and finds datasources."""

from copy import copy
from functools import cache
from typing import Annotated

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from pydantic import AfterValidator, Field

from tenants import bulk, validity
from tenants.assets import catalog_settings, naming
from tenants.assets.models import AssetLink, DataAsset, Datasource, LinkState
from tenants.assets.namespaces import listed_by, plain_namespace
from tenants.assets.signals import assets_moved, datasource_renaming, validity_changed
from tenants.ids import as_id
from tenants.inputs import Conflict, Input, Label, at_most, line, patched

Env = Annotated[str, AfterValidator(naming.known_env)]
Namespace = Annotated[str, line(2000), AfterValidator(plain_namespace)]


def _usable_as_platform(text: str) -> str:
    if any(character in text for character in "(),␟"):
        raise ValueError("Cannot hold a comma or parentheses. Use the platform's short name, such as postgres.")
    return text


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(texts))


class DatasourceConfig(Input):
    database: Label | None = Field(None, description="Completes table names that lack one.")
    default_schema: Label | None = Field(None, description="Completes table names that lack one.")
    env: Env | None = Field(None, description="Of its assets, unless they name their own. PROD if empty.")
    platform_instance: Label | None = Field(
        None, description="What the catalog puts before its table names, if anything."
    )
    valid_for: validity.ValidFor | None = Field(None, description=validity.HELP)
    name_rewrites: dict[Label, Label] | None = Field(
        None,
        max_length=100,
        description='Prefixes to replace in the names that results bring, such as {"shop_stage.": "shop."}, for tables '
        "that are built in one place and read in another.",
    )
    openlineage_namespaces: Annotated[list[Namespace], at_most(100), AfterValidator(_distinct)] | None = Field(
        None,
        title="OpenLineage namespaces",
        description="Whose events it takes, such as postgres://db.example.com:5432. If empty, all of its platform, "
        "while it is that platform's only datasource.",
    )


class DatasourceInput(Input):
    name: Label
    type: Annotated[Label, AfterValidator(_usable_as_platform)]
    config: DatasourceConfig = DatasourceConfig.model_validate({})


@cache
def datasource_config() -> type[DatasourceConfig]:
    """Return the model of a datasource's `config`, with the keys that the connectors add."""
    added = (each.datasource for each in catalog_settings.registry.values())
    return catalog_settings.with_fields_of(DatasourceConfig, added)


@cache
def datasource_input() -> type[DatasourceInput]:
    return catalog_settings.with_field(DatasourceInput, "config", datasource_config())


@transaction.atomic
def save_datasource(datasource: Datasource, changes: object) -> None:
    """Create or patch a datasource. If that may point its assets at other tables, they are looked for again."""
    is_new = datasource._state.adding
    if not is_new:
        datasource.refresh_from_db(from_queryset=Datasource.objects.select_for_update(no_key=True))
    current = {} if is_new else {"name": datasource.name, "type": datasource.type, "config": datasource.config}
    given = patched(datasource_input(), current, changes)
    old = copy(datasource)
    datasource.name, datasource.type = given.name, given.type
    datasource.config = given.config.model_dump(exclude_none=True)
    _refuse_namespaces_of_others(datasource)
    if not is_new and old.name != datasource.name:
        datasource_renaming.send(Datasource, old=old.name, new=datasource.name)
    try:
        datasource.save()
    except IntegrityError:
        raise Conflict({"name": "Another datasource has this name."}) from None
    if not is_new and _address(old) != _address(datasource):
        _look_for_its_tables_again(old, datasource)
    if not is_new and old.config.get("valid_for") != datasource.config.get("valid_for"):
        checked = datasource.assets.exclude(checked_at=None)
        validity_changed.send(DataAsset, asset_ids=list(checked.values_list("id", flat=True)))


def _refuse_namespaces_of_others(datasource: Datasource) -> None:
    for other in Datasource.objects.exclude(id=datasource.id) if listed_by(datasource) else ():
        if shared := set(listed_by(datasource)).intersection(listed_by(other)):
            raise Conflict({"config.openlineage_namespaces": f"{other} takes {min(shared)}. Remove it there first."})


def _address(datasource: Datasource) -> tuple[object, ...]:
    """Return the settings that say where its tables are in the catalogs."""
    added = (name for each in catalog_settings.registry.values() for name in each.datasource.model_fields)
    return datasource.platform, datasource.platform_instance, *map(datasource.config.get, added)


def _look_for_its_tables_again(old: Datasource, new: Datasource) -> None:
    """Mark as unconfirmed the matched links that the change puts in doubt, and announce that the assets moved."""
    ids = list(DataAsset.objects.lock_ids(new.assets.values_list("id", flat=True)))
    new.assets.filter(id__in=bulk.among(ids)).update(moves=F("moves") + 1)
    matched = AssetLink.objects.filter(asset__datasource=new, by_hand=False)
    if old.platform == new.platform:
        kinds = catalog_settings.registry
        rows = matched.filter(kind__in=kinds).values_list("id", "kind", "external_id", "asset__name")
        in_doubt = [id for id, kind, its_id, name in rows if not kinds[kind].link_survives(old, new, its_id, name)]
        matched = matched.filter(id__in=bulk.among(in_doubt))
    matched.update(state=LinkState.UNCONFIRMED)
    assets_moved.send(DataAsset, asset_ids=ids)


@transaction.atomic
def delete_datasource(datasource: Datasource) -> None:
    Datasource.objects.select_for_update().filter(id=datasource.id).first()
    refuse_if_in_use(datasource)
    datasource.delete()


def refuse_if_in_use(datasource: Datasource) -> None:
    if count := datasource.assets.count():
        raise Conflict(
            f"This datasource has {count:,} asset{'s' * (count > 1)}. Delete them, or move them to another, first."
        )


class Datasources:
    """All of the organization's datasources, read once, oldest first."""

    def __init__(self) -> None:
        self.all = list(Datasource.objects.order_by("created_at", "id"))
        self._by_name = {datasource.name: datasource for datasource in self.all}
        self.by_id = {datasource.id: datasource for datasource in self.all}

    def find(self, name_or_id: str) -> Datasource | None:
        return self._by_name.get(name_or_id) or self.by_id.get(as_id(name_or_id))  # type: ignore[arg-type]

    def get(self, name_or_id: str, field: str = "datasource") -> Datasource:
        if datasource := self.find(name_or_id):
            return datasource
        known = f"Known: {', '.join(sorted(self._by_name))}." if self.all else "There is none yet; add one first."
        raise ValidationError({field: f"No datasource is called {name_or_id!r}. {known}"})
