"""Stores alerts, notifications and the audit log.

The tables are in the public schema, so always filter them by organization.
"""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from integrations.models import CatalogIntegration
from tenants.ids import new_id
from tenants.keys import Sealing
from tenants.models import Organization


class AuditSubject(models.TextChoices):
    INTEGRATION = "integration"
    MEMBER = "member"
    TOKEN = "token"
    ALERTS = "alerts"
    KEY = "key"
    DATASOURCE = "datasource"
    ASSET = "asset"
    WAIVER = "waiver"
    NOTIFICATION_RULE = "notification_rule"


class AuditAction(models.TextChoices):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"
    ROTATED = "rotated"
    LINKED = "linked"
    MERGED = "merged"
    RETIRED = "retired"


class AuditOrigin(models.TextChoices):
    ADMIN = "admin"
    API = "api", "API"
    COMMAND = "command"


class AuditEntry(models.Model):
    """Records one change. The actor and the subject are stored as text, so that the entry outlives both."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="audit_entries", db_index=False)
    at = models.DateTimeField("time", default=timezone.now)
    actor = models.TextField("who")
    via = models.CharField(max_length=10, choices=AuditOrigin)
    action = models.CharField(max_length=10, choices=AuditAction)
    subject = models.CharField(max_length=20, choices=AuditSubject)
    subject_id = models.UUIDField()
    subject_name = models.TextField("name")
    changes = models.JSONField(default=dict, help_text="By field: `from` and `to`, or a word in place of the values.")

    class Meta:
        verbose_name_plural = "audit log"
        indexes = [models.Index(fields=["organization", "id"], name="audit_by_time")]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject} {self.subject_name}"


class Medium(models.TextChoices):
    EMAIL = "email", "E-mail"
    WEBHOOK = "webhook"


class Channel(Sealing, models.Model):
    """Holds the addresses and the webhook that some messages go to."""

    SEALED_FIELDS = ("sealed_secrets",)

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    emails = ArrayField(models.TextField(), default=list)
    webhook_host = models.TextField(blank=True, help_text="The rest of the URL is a secret.")
    sealed_secrets = models.TextField(blank=True)

    class Meta:
        abstract = True

    def destinations(self, medium: str) -> list[str]:
        """Return the addresses for e-mail, or the word "webhook" if the channel has one."""
        if medium == Medium.EMAIL:
            return self.emails
        return [Medium.WEBHOOK.value] if self.webhook_host else []

    @property
    def media(self) -> list[Medium]:
        return [medium for medium in Medium if self.destinations(medium)]


class AlertChannel(Channel):
    """Says where an organization's alerts go."""

    SEALED_PLACE = "alerts"

    organization = models.OneToOneField(Organization, models.CASCADE, related_name="alert_channel")

    def __str__(self) -> str:
        return "Alerts"


class TableEvent(models.TextChoices):
    FAILING = "failing"
    RECOVERED = "recovered"
    OVERDUE = "overdue"


class NotificationRule(Channel):
    """Says who hears when which tables turn failing, overdue or recovered."""

    SEALED_PLACE = "notification-rules"

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="notification_rules")
    name = models.CharField(max_length=200)
    enabled = models.BooleanField(default=True)
    events = ArrayField(models.CharField(max_length=10, choices=TableEvent))
    filter = models.JSONField(default=dict, help_text="A table must fit every key.")
    notify_owner = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class TableChange(models.Model):
    """Holds what a message will say of one table, while the rest of its run arrives."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    channel_ids = ArrayField(models.UUIDField(), help_text="The rules that wanted this event, or the alert channel.")
    at = models.DateTimeField(default=timezone.now)
    asset_id = models.UUIDField()
    event = models.CharField(max_length=10, choices=TableEvent)
    status = models.CharField(max_length=10)
    checks = ArrayField(models.TextField(), help_text="Names only, since a check's message may quote a cell.")
    reason = models.TextField(blank=True)
    run_id = models.TextField(blank=True, help_text="Of the run that failed it.")
    skipped = models.BooleanField(default=False, help_text="It fails only because dbt skipped it behind a failure.")
    waived = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.asset_id} {self.event}"


class Watch(models.Model):
    """Records which alerts are open for one integration, so that each is sent only once."""

    integration = models.OneToOneField(CatalogIntegration, models.CASCADE, primary_key=True, related_name="watch")
    trouble_since = models.DateTimeField(null=True, help_text="When the alert that has had no all-clear was raised.")
    expiry_announced = models.BooleanField(default=False)
    partial_announced = models.BooleanField(default=False)
    contested_announced = models.BooleanField(default=False)
    review_at = models.DateTimeField(default=timezone.now, help_text="When to look, even if its lanes do not change.")

    def __str__(self) -> str:
        return str(self.integration)


class Notice(models.Model):
    """Holds one message for one medium. The table is the queue, so a message outlasts an outage of its receiver."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    channel = models.ForeignKey(AlertChannel, models.CASCADE, null=True, related_name="notices")
    rule = models.ForeignKey(NotificationRule, models.CASCADE, null=True, related_name="notices")
    owner = models.TextField(blank=True, help_text="The tables' owner, if this e-mail is for that address alone.")
    medium = models.CharField(max_length=10, choices=Medium)
    event = models.CharField(max_length=10, help_text="alert, all_clear, test, or a table's event")
    kind = models.CharField(max_length=50, blank=True, help_text="Of the integration.")
    headline = models.TextField()
    detail = models.TextField(blank=True)
    url = models.TextField()
    assets = models.JSONField(null=True, help_text="The tables that a notification's webhook lists.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Empty once it is sent or given up.")
    attempts = models.IntegerField(default=0)
    settled = models.JSONField(default=dict, help_text="By destination: empty if it got this, or its final refusal.")
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="notice_due")]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(channel=None) ^ models.Q(rule=None), name="notice_has_a_channel_or_a_rule"
            )
        ]

    def __str__(self) -> str:
        return self.headline

    @classmethod
    def through(cls, channel: AlertChannel | NotificationRule, **fields: Any) -> "Notice":
        return cls(**{"rule" if isinstance(channel, NotificationRule) else "channel": channel}, **fields)

    @property
    def via(self) -> AlertChannel | NotificationRule:
        channel = self.rule or self.channel
        assert channel
        return channel

    @property
    def destinations(self) -> list[str]:
        """Return where it goes as its channel stands now, so that a mended address gets what is still waiting."""
        if self.owner:
            return [self.owner] if self.rule and self.rule.notify_owner else []
        return self.via.destinations(self.medium)
