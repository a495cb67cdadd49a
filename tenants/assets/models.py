from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, OpClass
from django.db import models
from django.db.models.fields.json import DataContains
from django.db.models.functions import Collate
from django.utils import timezone

from tenants import bulk
from tenants.assets import catalog_settings, facts, naming
from tenants.fields import LargeJSONField
from tenants.ids import new_id
from tenants.models import Organization
from tenants.token_limits import current_limits

# The collation keeps look-ups of whole names off the trigram index, which serves them a hundred times slower.
SEARCHED_NAME = Collate("folded_name", "C")
COLUMN_TAGS = models.Func(
    "columns", models.Value("$[*].tags[*]"), function="jsonb_path_query_array", output_field=models.JSONField()
)


class Datasource(models.Model):
    """A warehouse or database, by name. The hub never connects to it."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    name = models.CharField(max_length=200, unique=True)
    type = models.CharField(max_length=200)
    config = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def platform(self) -> str:
        return naming.platform_of(self.type)

    @property
    def platform_instance(self) -> str:
        return self.config.get("platform_instance", "")

    @property
    def default_env(self) -> str:
        return self.config.get("env", naming.DEFAULT_ENV)

    @property
    def name_rewrites(self) -> Mapping[str, str]:
        return self.config.get("name_rewrites", {})

    def complete(self, name: str, database: str | None = None, schema: str | None = None) -> str:
        return naming.complete_name(
            name, self.platform, database or self.config.get("database"), schema or self.config.get("default_schema")
        )


class AssetStatus(models.TextChoices):
    FAILED = "failed"
    ERRORED = "errored"
    WARNED = "warned"
    PASSED = "passed"
    UNKNOWN = "unknown"


class AssetQuerySet(models.QuerySet["DataAsset"]):
    def lock(self, ids: Iterable[UUID]) -> dict[UUID, "DataAsset"]:
        """Lock these assets and return them. Do it first, and once, before changing them, their links or standing.

        One statement in id order cannot deadlock with another. A token can lock only what it may write to.
        """
        return {asset.id: asset for asset in self._locking(ids)}

    def lock_ids(self, ids: Iterable[UUID]) -> set[UUID]:
        """Lock these assets, and return the ids of those that exist."""
        return set(self._locking(ids).values_list("id", flat=True))

    def lock_moves(self, ids: Iterable[UUID]) -> dict[UUID, int]:
        """Lock these assets, and return how often each has moved."""
        return dict(self._locking(ids).values_list("id", "moves"))

    def _locking(self, ids: Iterable[UUID]) -> "AssetQuerySet":
        locking = self.filter(id__in=bulk.among(ids)).order_by("id").select_for_update(no_key=True, of=["self"])
        locking.require_within_limits()
        return locking

    def require_within_limits(self) -> None:
        """Raise OutsideLimits if a token is acting that may not write to one of these assets."""
        current_limits().require(self.select_related(None).defer(None).only("datasource_id", "env", "name"))

    def slim(self) -> "AssetQuerySet":
        """Leave out the metadata, which can be large."""
        return self.defer("hub_metadata", *facts.SHOWN_FIELDS)

    def with_in_a_catalog(self) -> "AssetQuerySet":
        links = AssetLink.objects.filter(asset=models.OuterRef("id"), state=LinkState.CONFIRMED)
        return self.annotate(in_a_catalog=models.Exists(links))

    def search(self, part_of_name: str) -> "AssetQuerySet":
        return self.alias(searched=SEARCHED_NAME).filter(searched__contains=naming.fold(part_of_name.strip()))

    def with_column_tag(self, tag: str) -> "AssetQuerySet":
        return self.filter(DataContains(COLUMN_TAGS, [tag]))


class DataAsset(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    datasource = models.ForeignKey(Datasource, models.PROTECT, related_name="assets", db_index=False)
    env = models.CharField(max_length=50)
    # A result made it by naming its env. Were it found without, a pull request's pass could hide production's failure.
    needs_env = models.BooleanField(default=False, editable=False)
    # Counts the edits that may point it at another table, so that a search begun before one does not link it after.
    moves = models.IntegerField(default=0, editable=False)
    name = models.CharField(max_length=naming.MAX_NAME_LENGTH, help_text="Without the platform instance.")
    # Folded in Python, since PostgreSQL's lower() depends on the server's locale.
    folded_name = models.TextField(editable=False)
    folded_table = models.TextField(editable=False)
    config = models.JSONField(default=dict, blank=True)
    legacy_suite_id = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    hub_metadata = LargeJSONField(default=dict, editable=False, help_text="What users and uploads said.")
    # What is shown: derived from `hub_metadata` and the links by `show`, and stored so that it can be searched.
    description = models.TextField(blank=True)
    owner_email = models.TextField("owner", blank=True)
    domain = models.TextField(blank=True)
    deprecated = models.BooleanField(default=False)
    deprecation_note = models.TextField(blank=True)
    tags = ArrayField(models.TextField(), default=list, blank=True)
    terms = ArrayField(models.TextField(), default=list, blank=True)
    properties = models.JSONField(default=dict, blank=True)
    columns = LargeJSONField(default=list, blank=True)

    # The summary of its standing, kept by tenants.quality.
    status = models.CharField(max_length=10, choices=AssetStatus, default=AssetStatus.UNKNOWN, editable=False)
    status_since = models.DateTimeField(null=True, editable=False)
    overdue = models.BooleanField(default=False, editable=False, help_text="A check that is not waived is overdue.")
    waived = models.BooleanField(default=False, editable=False, help_text="A waiver covers one of its failures.")
    trouble_digest = models.CharField(max_length=32, blank=True, editable=False, help_text="Of what does not pass.")
    checked_at = models.DateTimeField(null=True, editable=False)
    standing_at = models.DateTimeField(null=True, editable=False, help_text="Moves forward with every change.")
    newest_result_id = models.UUIDField(null=True, editable=False)
    data_changed_at = models.DateTimeField(null=True, editable=False)
    data_changed_source = models.CharField(max_length=200, blank=True, editable=False)
    abandoned_at = models.DateTimeField(null=True, editable=False, help_text="When dbt stopped building it.")
    abandoned_reason = models.TextField(blank=True, editable=False)

    objects = AssetQuerySet.as_manager()

    in_a_catalog: bool  # Only where a query has annotated it.

    class Meta:
        verbose_name = "asset"
        constraints = [models.UniqueConstraint(fields=["datasource", "env", "name"], name="one_asset_for_each_name")]
        indexes = [
            models.Index(fields=["folded_name", "id"], name="asset_by_name"),
            models.Index(fields=["folded_table"], name="asset_by_table"),
            models.Index(fields=["status", "folded_name"], name="asset_by_status"),
            models.Index(fields=["owner_email", "folded_name"], name="asset_by_owner"),
            GinIndex(OpClass(SEARCHED_NAME, "gin_trgm_ops"), name="asset_by_part_of_name"),
            GinIndex(OpClass(COLUMN_TAGS, "jsonb_path_ops"), name="asset_by_column_tag"),
            GinIndex(fields=["tags"], name="asset_by_tag"),
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def named(cls, datasource: Datasource, env: str, name: str) -> "DataAsset":
        asset = bulk.new(cls, datasource=datasource, env=env)
        asset.rename(name)
        return asset

    def rename(self, name: str) -> None:
        self.name = name
        self.folded_name = naming.fold(name)
        self.folded_table = naming.last_part(self.folded_name)

    @property
    def key(self) -> tuple[UUID, str, str]:
        return self.datasource_id, self.env, self.name

    @property
    def catalog_config(self) -> dict[str, Any]:
        return self.config.get("catalog", {})

    @property
    def is_pinned(self) -> bool:
        """Whether its settings name its id in a catalog, which then counts whatever the asset is called."""
        return "catalog_obj_id" in self.catalog_config

    def show(self, links: Iterable["AssetLink"]) -> bool:
        """Derive the shown fields again, and say whether any changed."""
        by_catalog = {link.kind: link.catalog_metadata for link in links if link.catalog_metadata}
        hidden = decided_by_catalogs(by_catalog)
        visible: Any = {name: value for name, value in self.hub_metadata.items() if name not in hidden}
        shown = facts.derive(visible, by_catalog)
        if (catalog_config := self._with_copied_facts(by_catalog)) != self.catalog_config:
            shown["config"] = {**self.config, "catalog": catalog_config}
        changed = any(getattr(self, field) != value for field, value in shown.items())
        vars(self).update(shown)
        return changed

    def _with_copied_facts(self, by_catalog: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Return `catalog_config` with the keys that copy a catalog's facts brought up to date."""
        config = dict(self.catalog_config)
        for kind in by_catalog.keys() & catalog_settings.registry.keys():
            for key, fact in catalog_settings.registry[kind].copies.items():
                config.pop(key, None)
                if value := by_catalog[kind].get(fact):
                    config[key] = value
        return config


def decided_by_catalogs(by_catalog: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Return the fields in which a source of truth has or had a value, each with that catalog's kind."""
    registry = catalog_settings.registry
    kinds = [kind for kind in by_catalog if kind in registry and registry[kind].is_source_of_truth]
    return {field: kind for kind in kinds for field in facts.ever_set(by_catalog[kind])}


def asset_page(organization: Organization, asset_id: object) -> str:
    """Return the address of an asset's page. Badges link to it and are recognized by it, so it must not change."""
    return organization.admin_url(f"assets/dataasset/{asset_id}/change/")


class FormerName(models.Model):
    """A name that an asset had before it was completed or merged. Results that use it still reach the asset."""

    # After a merge this is the id of the asset that went, so that results sent to that id arrive too.
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="former_names")
    datasource = models.ForeignKey(Datasource, models.CASCADE, related_name="+")
    name = models.CharField(max_length=naming.MAX_NAME_LENGTH)
    folded_name = models.TextField(db_index=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, asset: DataAsset, **fields: Any) -> "FormerName":
        """Return an unsaved row for the asset's present name."""
        present = {"datasource_id": asset.datasource_id, "name": asset.name, "folded_name": asset.folded_name}
        return cls(**{"asset_id": asset.id} | present | fields)


class LinkState(models.TextChoices):
    CONFIRMED = "confirmed"  # the catalog was seen to have it
    UNCONFIRMED = "unconfirmed"  # we built the id, or a person typed it
    GONE = "gone"


class AssetLink(models.Model):
    """An asset's id in one catalog, verbatim, with that catalog's metadata as it was last read."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="links", db_index=False)
    kind = models.CharField(max_length=50)
    external_id = models.TextField()
    state = models.CharField(max_length=12, choices=LinkState)
    by_hand = models.BooleanField(default=False)
    url = models.TextField(blank=True)
    name = models.TextField(blank=True, help_text="The table's full name there.")
    catalog_metadata = LargeJSONField(default=dict)
    mentions = ArrayField(models.TextField(), default=list, help_text="Other objects that its metadata rests on.")
    fingerprint = models.CharField(max_length=32, blank=True, help_text="Of the last reading; blank forces a new one.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["asset", "kind"], name="one_link_for_each_catalog"),
            models.UniqueConstraint(fields=["external_id", "kind"], name="one_asset_for_each_catalog_id"),
        ]

    def __str__(self) -> str:
        return self.external_id

    @property
    def holds(self) -> bool:
        """Whether the link counts when datasets are matched to assets."""
        return self.by_hand or self.state == LinkState.CONFIRMED


class GlossaryTerm(models.Model):
    """Assets refer to a term by id, so renaming it is one row's change."""

    id = models.TextField(primary_key=True, help_text="The catalog's own id.")
    kind = models.CharField(max_length=50)
    name = models.TextField()
    description = models.TextField(blank=True)
    folders = models.JSONField(default=list, help_text="Each with id, name and description; the root first.")

    def __str__(self) -> str:
        return self.name
