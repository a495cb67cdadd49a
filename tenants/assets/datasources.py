"""Saving, deleting and finding datasources."""

from typing import Annotated

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from pydantic import AfterValidator, Field

from tenants import bulk
from tenants.assets import naming
from tenants.assets.models import AssetLink, DataAsset, Datasource, LinkState
from tenants.assets.signals import assets_moved
from tenants.ids import as_id
from tenants.inputs import Conflict, Input, Label, patched

Env = Annotated[str, AfterValidator(naming.known_env)]


def _usable_as_platform(text: str) -> str:
    if any(character in text for character in "(),␟"):
        raise ValueError("Cannot hold a comma or parentheses. Use the platform's short name, such as postgres.")
    return text


class DatasourceConfig(Input):
    database: Label | None = Field(None, description="Completes table names that lack one.")
    default_schema: Label | None = Field(None, description="Completes table names that lack one.")
    env: Env | None = Field(None, description="Of its assets, unless they name their own. PROD if empty.")
    platform_instance: Label | None = Field(None, description="What DataHub puts before its table names, if anything.")
    alation_ds_id: int | None = Field(None, gt=0, lt=2**63, description="The id of this data source in Alation.")


class DatasourceInput(Input):
    name: Label
    type: Annotated[Label, AfterValidator(_usable_as_platform)]
    config: DatasourceConfig = DatasourceConfig.model_validate({})


@transaction.atomic
def save_datasource(datasource: Datasource, changes: object) -> None:
    is_new = datasource._state.adding
    if not is_new:
        datasource.refresh_from_db(from_queryset=Datasource.objects.select_for_update(no_key=True))
    current = {} if is_new else {"name": datasource.name, "type": datasource.type, "config": datasource.config}
    given = patched(DatasourceInput, current, changes)
    address = _address(datasource)
    datasource.name, datasource.type = given.name, given.type
    datasource.config = given.config.model_dump(exclude_none=True)
    try:
        datasource.save()
    except IntegrityError:
        raise Conflict({"name": "Another datasource has this name."}) from None
    if not is_new and address != _address(datasource):
        _look_for_its_tables_again(datasource, address)


def _address(datasource: Datasource) -> tuple[str, str, int | None]:
    return datasource.platform, datasource.platform_instance, datasource.config.get("alation_ds_id")


def _look_for_its_tables_again(datasource: Datasource, old_address: tuple[str, str, int | None]) -> None:
    ids = list(DataAsset.objects.lock_ids(datasource.assets.values_list("id", flat=True)))
    datasource.assets.filter(id__in=bulk.among(ids)).update(moves=F("moves") + 1)
    old_platform, old_instance, old_ds_id = old_address
    matched = AssetLink.objects.filter(asset__datasource=datasource, by_hand=False)
    if old_platform != datasource.platform:
        matched.update(state=LinkState.UNCONFIRMED)
    if old_instance and old_instance.lower() != datasource.platform_instance.lower():
        of_old_instance = matched.filter(kind="datahub", external_id__icontains=f",{old_instance}.")
        of_old_instance.exclude(asset__name__istartswith=f"{old_instance}.").update(state=LinkState.UNCONFIRMED)
    if old_ds_id not in (None, datasource.config.get("alation_ds_id")):
        matched.filter(kind="alation").update(state=LinkState.UNCONFIRMED)
    assets_moved.send(DataAsset, asset_ids=ids)


@transaction.atomic
def delete_datasource(datasource: Datasource) -> None:
    Datasource.objects.select_for_update().filter(id=datasource.id).first()
    if count := datasource.assets.count():
        raise Conflict(f"This datasource has {count:,} assets. Delete them, or move them to another, first.")
    datasource.delete()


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
