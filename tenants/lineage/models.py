"""Stores lineage by table names, since a table that is no asset must not hide a red one behind it."""

from django.db import models

from tenants.assets import naming
from tenants.assets.models import Datasource
from tenants.ids import new_id

MAX_ENV_LENGTH = 50
MAX_ID_BYTES = 2000  # An index takes no longer value.


class NamedTable(models.Model):
    """A table as a source named it. Which asset that means is decided whenever it is read."""

    # It is null for a catalog's table that belongs to no datasource.
    datasource = models.ForeignKey(Datasource, models.CASCADE, null=True, related_name="+")
    env = models.CharField(max_length=MAX_ENV_LENGTH)
    name = models.CharField(max_length=naming.MAX_NAME_LENGTH, help_text="Completed, but not rewritten.")
    folded_name = models.TextField(help_text="Of the name that its asset would have.")
    folded_table = models.TextField()
    catalog_id = models.TextField(blank=True, help_text="If the source is a catalog.")

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["folded_table"], name="%(class)s_by_table"),
            models.Index(fields=["catalog_id"], name="%(class)s_by_catalog_id"),
        ]

    def __str__(self) -> str:
        return self.name


class Target(NamedTable):
    """A table that one source has spoken of. It outlives its edges, so that a late report cannot bring them back."""

    id = models.UUIDField(primary_key=True, editable=False, help_text="Derived from the source and the table.")
    source_kind = models.CharField(max_length=50)
    source_name = models.TextField(blank=True)
    reported_at = models.DateTimeField(null=True)


class Edge(NamedTable):
    """A table from which the target is built, as the target's source says."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    target = models.ForeignKey(Target, models.CASCADE, related_name="edges")
