"""The outbox. Assets and results live in other schemas, so they are named by id, with no foreign key."""

from datetime import datetime

from django.db import models
from django.utils import timezone

from integrations.models.integrations import CatalogIntegration
from tenants.ids import new_id


class DeliveryKind(models.TextChoices):
    RESULT = "result"
    PROFILE = "profile"
    STANDING = "standing"  # The standing is read when the delivery is sent.
    METADATA = "metadata"  # So is the metadata.
    RETRACT = "retract"  # It takes a deleted asset's badge back.


class Purpose(models.TextChoices):
    """Deliveries of one asset and purpose are sent together, and never overtake each other."""

    BADGE = "badge"
    PROFILE = "profile"
    METADATA = "metadata"


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    SUPERSEDED = "superseded"
    UNMATCHED = "unmatched"
    FAILED = "failed"


class Delivery(models.Model):
    """One thing that is to be sent to one catalog for one asset. The pending ones are the queue."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    integration = models.ForeignKey(CatalogIntegration, models.CASCADE, related_name="deliveries", db_index=False)
    kind = models.CharField(max_length=10, choices=DeliveryKind)
    asset_id = models.UUIDField()
    asset_name = models.TextField("asset")
    subject_id = models.UUIDField(null=True, help_text="The result or profile.")
    run_id = models.UUIDField(null=True, help_text="The export or verify run that queued it.")
    snapshot = models.JSONField(null=True, help_text="Of a deleted asset.")

    status = models.CharField(max_length=10, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.IntegerField(default=0)
    server_errors = models.IntegerField(default=0, help_text="How often the catalog broke on a batch that held it.")
    unattributed_since = models.DateTimeField(null=True, help_text="It failed, and the fault may be its own or not.")
    handle = models.JSONField(null=True, help_text="Of the catalog's job that it waits for.")
    give_up_at = models.DateTimeField(null=True)

    catalog_id = models.TextField(blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["integration", "due_at", "id"], condition=models.Q(status="pending"), name="delivery_due"
            ),
            models.Index(fields=["integration", "id"], name="delivery_by_time"),
            models.Index(fields=["asset_id", "status"], name="delivery_by_asset"),
            models.Index(
                fields=["integration", "status", "id"],
                condition=models.Q(status__in=["failed", "unmatched"]),
                name="delivery_undelivered",
            ),
            models.Index(
                fields=["run_id"], condition=models.Q(status="pending", run_id__isnull=False), name="delivery_in_run"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} of {self.asset_name}"

    @property
    def purpose(self) -> Purpose:
        return Purpose(self.kind) if self.kind in (DeliveryKind.PROFILE, DeliveryKind.METADATA) else Purpose.BADGE

    @property
    def delivered_at(self) -> datetime | None:
        return self.finished_at if self.status == DeliveryStatus.DELIVERED else None


class StoreEntry(models.Model):
    """One value in a connector's store, such as the id that the catalog gave a glossary term."""

    id = models.UUIDField(primary_key=True, editable=False, help_text="Made from the integration and the key.")
    integration = models.ForeignKey(CatalogIntegration, models.CASCADE, related_name="store_entries")
    key = models.TextField()
    value = models.JSONField()

    class Meta:
        verbose_name_plural = "store entries"

    def __str__(self) -> str:
        return self.key
