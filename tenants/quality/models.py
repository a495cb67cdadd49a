"""Results, the standing that they add up to, and its events. Each organization has them in its own schema."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.expressions import RawSQL
from django.utils import timezone
from django.utils.functional import cached_property

from tenants import bulk
from tenants.assets.models import AssetStatus, DataAsset, Datasource
from tenants.fields import LargeJSONField
from tenants.ids import new_id
from tenants.quality import verdict
from tenants.quality.check_history import Check, CheckHistory


class Status(models.TextChoices):
    FAILED = "failed"
    ERRORED = "errored"
    WARNED = "warned"
    PASSED = "passed"
    SKIPPED = "skipped"


class ValidationResult(models.Model):
    """One run of one validation on one asset, as it was reported. It never changes."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="results", db_index=False)
    validation = models.CharField(max_length=255)
    run_id = models.CharField("run", max_length=255)
    finished_at = models.DateTimeField()
    status = models.CharField(max_length=10, choices=Status)
    counts = models.JSONField()
    checks = LargeJSONField()
    partial = models.BooleanField(default=False)
    retired = models.JSONField(default=list)
    url = models.TextField(blank=True)
    emit_mode = models.CharField(max_length=10, blank=True)
    valid_for = models.CharField(max_length=40, blank=True)
    digest = models.CharField(max_length=32, help_text="Tells a repeat from another run under the same id.")
    received_at = models.DateTimeField(default=timezone.now)
    sent_by = models.TextField(blank=True, help_text="The token's name, or the person's address.")

    class Meta:
        verbose_name = "result"
        constraints = [
            models.UniqueConstraint(fields=["asset", "validation", "run_id"], name="one_result_for_each_run")
        ]
        indexes = [
            models.Index(fields=["finished_at", "id"], name="result_by_time"),
            models.Index(fields=["asset", "finished_at"], name="result_by_asset"),
            models.Index(fields=["validation", "finished_at"], name="result_by_validation"),
            models.Index(
                fields=["status", "finished_at"], condition=~models.Q(status="passed"), name="result_by_status"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.validation}, {self.finished_at:%Y-%m-%d %H:%M} UTC"


ValidationKey = tuple[UUID, str]  # An asset's id, and a validation's name.


class ValidationQuerySet(models.QuerySet["Validation"]):
    def of_assets(self, asset_ids: Iterable[UUID]) -> "ValidationQuerySet":
        return self.filter(asset_id__in=bulk.among(asset_ids))

    def with_keys(self, keys: Collection[ValidationKey]) -> "ValidationQuerySet":
        """Return exactly these validations. The ORM would build an OR for each."""
        pairs = "(asset_id, name) IN (SELECT * FROM unnest(%s::uuid[], %s::text[]))"
        values = [bulk.id_array(id for id, _ in keys), [name for _, name in keys]]
        return self.filter(RawSQL(pairs, values, models.BooleanField()))


class Validation(models.Model):
    """One validation's part of an asset's standing."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="validations", db_index=False)
    name = models.CharField(max_length=255)
    stored_history = LargeJSONField(default=dict)
    share = LargeJSONField(null=True, help_text="What its checks last added up to. Clear it if you change the history.")
    valid_for = models.CharField(max_length=40, blank=True, help_text="It wins over its results' and the datasource's.")

    objects = ValidationQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "name"], name="one_validation_for_each_name")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def history(self) -> CheckHistory:
        return CheckHistory(self.stored_history)

    @property
    def checks(self) -> list[Check]:
        return self.history.present()


class WaiverQuerySet(models.QuerySet["Waiver"]):
    def active(self) -> "WaiverQuerySet":
        return self.filter(until__gt=timezone.now())

    def with_asset_names(self) -> "WaiverQuerySet":
        return self.prefetch_related(models.Prefetch("asset", DataAsset.objects.only("name")))


class Waiver(models.Model):
    """An admin's word that a known failure shall count only as a warning, for a reason and until a time."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="waivers")
    validation = models.CharField(max_length=255, blank=True)
    check_key = models.TextField(blank=True)
    connection = models.CharField(max_length=255, blank=True)
    reason = models.TextField()
    until = models.DateTimeField()
    is_over = models.BooleanField(default=False, editable=False, help_text="Its end is among the asset's events.")
    created_by = models.TextField(editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = WaiverQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.asset}: {self.scope}"

    @property
    def scope(self) -> str:
        """What it covers, in words."""
        checks = f"the check {self.check_key}" if self.check_key else "every check"
        validation = f" of {self.validation}" if self.validation else ""
        return checks + validation + (f" on {self.connection}" if self.connection else "")

    @property
    def terms(self) -> verdict.WaiverTerms:
        return verdict.WaiverTerms(
            self.id, self.validation, self.check_key, self.connection, self.reason, self.created_at, self.until
        )


class RetirementQuerySet(models.QuerySet["Retirement"]):
    def undoable(self) -> "RetirementQuerySet":
        return self.filter(created_at__gt=timezone.now() - Retirement.KEPT)


class Retirement(models.Model):
    """Checks that a person took out of a standing, with what it takes to bring them back."""

    KEPT = timedelta(days=14)  # It must be less than the time for which a history remembers later removals.

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="retirements")
    validation = models.CharField(max_length=255)
    keys = ArrayField(models.TextField(), null=True, help_text="Null for all checks.")
    connection = models.TextField(null=True, help_text="Null for all connections.")  # noqa: DJ001
    at = models.DateTimeField(help_text="Outcomes before this time stopped counting.")
    history_before = LargeJSONField()
    description = models.TextField(help_text="The checks' names and statuses, the worst first.")
    reason = models.TextField(blank=True)
    created_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    objects = RetirementQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.validation}: {self.description}"


class EventType(models.TextChoices):
    STATUS_CHANGED = "status_changed"
    CHECK_RETIRED = "check_retired"
    CHECK_RESTORED = "check_restored"  # A person undid its retirement.
    FAILURE_REPLACED = "failure_replaced"  # A run on other rows took its place.
    FAILURE_KEPT = "failure_kept"  # An upload lacked it, and proved nothing.
    ABANDONED = "abandoned"
    ABANDONMENT_CLEARED = "abandonment_cleared"
    RENAMED = "renamed"  # A fuller name completed its own.
    MERGED = "merged"
    WAIVER_STARTED = "waiver_started"
    WAIVER_ENDED = "waiver_ended"
    VALIDITY_CHANGED = "validity_changed"
    BADGE_REPAIRED = "badge_repaired"


class AssetEvent(models.Model):
    """Something that happened to an asset's standing. It is stored in the transaction that caused it."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="events", db_index=False)
    at = models.DateTimeField(default=timezone.now, help_text="When the hub learned of it.")
    type = models.CharField(max_length=30, choices=EventType)
    status = models.CharField(max_length=10, choices=AssetStatus, help_text="The asset's, afterwards.")
    # These three are set on a change of status.
    previous_status = models.CharField(max_length=10, choices=AssetStatus, blank=True)
    overdue = models.BooleanField(default=False, help_text="It fails only because checks are overdue.")
    was_overdue = models.BooleanField(default=False)
    validation = models.CharField(max_length=255, blank=True)
    check_key = models.TextField(blank=True)
    actor = models.TextField(help_text="The token's name, or the person's address.")
    message = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["asset", "id"], name="event_by_asset"),
            models.Index(fields=["asset", "at"], name="event_by_asset_and_time"),
            models.Index(fields=["at"], name="event_by_time"),
        ]

    def __str__(self) -> str:
        return self.message


class UploadReport(models.Model):
    """What the admin's upload page told of one upload, so that it can be opened again and passed on."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    sent_by = models.TextField()
    datasource = models.TextField()
    files = models.TextField(help_text="Their names.")
    changed = models.BooleanField()
    warnings = models.JSONField(default=list)
    tables = models.JSONField(default=list, help_text="The worst first, and only as many as the page shows.")
    counts = models.JSONField(default=dict, help_text="Of all its tables, by their status afterwards.")
    described = models.IntegerField(default=0, help_text="The tables whose columns the files described.")

    class Meta:
        verbose_name = "upload"

    def __str__(self) -> str:
        return f"Upload of {self.created_at:%Y-%m-%d %H:%M:%S} UTC"


class ProfileRun(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="profiles")
    finished_at = models.DateTimeField()
    row_count = models.BigIntegerField(null=True)
    columns = models.JSONField(default=list)

    class Meta:
        indexes = [models.Index(fields=["finished_at", "id"], name="profile_by_time")]

    def __str__(self) -> str:
        return f"Profile, {self.finished_at:%Y-%m-%d %H:%M} UTC"


class DbtProject(models.Model):
    """What a dbt project's manifests have shown in one datasource and env. A project is known by its name alone."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    datasource = models.ForeignKey(Datasource, models.CASCADE, related_name="+", db_index=False)
    env = models.CharField(max_length=50)
    name = models.TextField()
    schemas = ArrayField(models.TextField(), default=list, help_text="Where its own models have lain, in lower case.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["datasource", "env", "name"], name="one_project_for_each_name")]

    def __str__(self) -> str:
        return self.name


class DbtManifest(models.Model):
    """The tables of one manifest's own models. They tell its successors from another project of the same name."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    project = models.ForeignKey(DbtProject, models.CASCADE, related_name="manifests")
    tables = ArrayField(models.TextField(), help_text="Sorted, and in lower case.")

    def __str__(self) -> str:
        return f"{len(self.tables):,} models"


class DbtTable(models.Model):
    """When a project last reported on an asset, and with which manifest."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    asset = models.ForeignKey(DataAsset, models.CASCADE, related_name="dbt_tables", db_index=False)
    project = models.ForeignKey(DbtProject, models.CASCADE, related_name="tables")
    manifest = models.ForeignKey(
        DbtManifest, models.CASCADE, null=True, related_name="+", help_text="Null once the project has dropped it."
    )
    reported_at = models.DateTimeField()
    built_at = models.DateTimeField(null=True, help_text="Null if the project only reads it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "project"], name="one_row_for_each_project")]

    def __str__(self) -> str:
        return f"{self.project}, {self.reported_at:%Y-%m-%d %H:%M} UTC"
