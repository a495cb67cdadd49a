"""What the hub has written in each catalog, and what it found on reading that back."""

from django.db import models

from integrations.models.deliveries import Purpose
from integrations.models.integrations import CatalogIntegration
from tenants.ids import new_id


class Finding(models.TextChoices):
    """What was amiss when a badge was last read back."""

    NONE = ""
    REPAIRING = "repairing"  # It had drifted, and its repair is queued.
    REPAIRED = "repaired"  # The repair was sent, and is yet to be seen.
    CONTESTED = "contested"  # It has drifted again after several repairs, so it is left alone.
    TAKEN = "taken"  # Its place holds someone else's value.
    UNREADABLE = "unreadable"


class PlacementQuerySet(models.QuerySet["Placement"]):
    def written(self) -> "PlacementQuerySet":
        """Filter to the badges that were ever sent to a table, including those that have been taken back."""
        return self.filter(purpose=Purpose.BADGE, delivered_at__isnull=False).exclude(catalog_id="")

    def shown(self) -> "PlacementQuerySet":
        """Filter to the badges that their catalogs should show."""
        return self.written().filter(taken_back=False)


class Placement(models.Model):
    """The record of what the hub wrote in one catalog for one asset.

    Unlike a link, two assets can have their placements on one table.
    """

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    integration = models.ForeignKey(CatalogIntegration, models.CASCADE, related_name="placements", db_index=False)
    asset_id = models.UUIDField()
    purpose = models.CharField(max_length=10, choices=Purpose)
    catalog_id = models.TextField(blank=True)
    memory = models.JSONField(default=dict, help_text="The connector's own.")
    delivered_at = models.DateTimeField(null=True)
    not_found = models.TextField(blank=True, help_text="Why the table was not found in the catalog.")
    refusal = models.TextField(blank=True, help_text="Why the catalog refused the last write.")
    in_doubt_until = models.DateTimeField(null=True, help_text="A write timed out, and may yet be applied.")
    taken_back = models.BooleanField(default=False, help_text="The last write removed the badge.")

    verify_at = models.DateTimeField(null=True, help_text="When to read the badge back, without waiting for a run.")
    verified_at = models.DateTimeField(null=True, help_text="When the catalog was last seen to show it as it should.")
    finding = models.CharField(max_length=10, choices=Finding, blank=True)
    finding_note = models.TextField(blank=True)
    repairs = models.IntegerField(default=0, help_text="Those that followed closely on each other.")
    repaired_at = models.DateTimeField(null=True)

    objects = PlacementQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["integration", "catalog_id"], name="placement_by_table"),
            models.Index(
                fields=["integration", "verify_at"],
                condition=models.Q(verify_at__isnull=False),
                name="placement_to_verify",
            ),
            models.Index(fields=["integration"], condition=models.Q(finding="contested"), name="placement_contested"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["asset_id", "integration", "purpose"], name="one_placement_for_each_purpose"
            )
        ]

    def __str__(self) -> str:
        return self.catalog_id
