"""Keeps what events said of namespaces that no datasource takes. Each organization has them in its own schema."""

from django.db import models
from django.utils import timezone

from tenants.assets.namespaces import MAX_LENGTH
from tenants.ids import new_id


class KeptEvent(models.Model):
    """What was read from one event for one namespace. The event itself, with its SQL, is not stored."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    namespace = models.CharField(max_length=MAX_LENGTH, db_index=True)
    env = models.CharField(max_length=50, blank=True, help_text="If the sender named one.")
    reading = models.TextField(help_text="As JSON.")
    size = models.IntegerField(help_text="Of the reading, in bytes.")
    digest = models.CharField(max_length=32, unique=True, help_text="Tells a repeat.")
    subject = models.CharField(max_length=32, help_text="Of events with one subject, only the newest counts.")
    at = models.DateTimeField(help_text="The event's own time.")
    table = models.TextField(help_text="One of its tables, by which a person may know the namespace.")
    checks = models.IntegerField()
    problem = models.TextField(blank=True, help_text="Why it could not be stored once its namespace was taken.")
    sent_by = models.TextField()
    received_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.table} in {self.namespace}"
