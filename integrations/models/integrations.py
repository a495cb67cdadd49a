from collections.abc import Iterator
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from integrations.connectors import connectors
from integrations.connectors.base import Capability, Connector, Settings
from tenants.ids import new_id
from tenants.keys import Sealing
from tenants.models import Organization


class Direction(models.TextChoices):
    INBOUND = "inbound"
    OUTBOUND = "outbound"


class IntegrationState(models.TextChoices):
    OK = "ok", "OK"
    RETRYING = "retrying", "Retrying"
    NEEDS_ATTENTION = "needs_attention", "Needs attention"
    PAUSED = "paused", "Paused"


GRAVEST_FIRST = (IntegrationState.NEEDS_ATTENTION, IntegrationState.PAUSED, IntegrationState.RETRYING)


class CatalogIntegration(Sealing, models.Model):
    SEALED_PLACE, SEALED_FIELDS = "integration", ("sealed_secrets", "sealed_memory")

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="integrations", db_index=False)
    kind = models.CharField(max_length=50)
    endpoint = models.CharField(max_length=2000, blank=True)
    config = models.JSONField(default=dict, blank=True, help_text="Only the settings that were given.")
    enabled = models.BooleanField(default=True)
    sealed_secrets = models.TextField(editable=False, blank=True)
    secret_names = ArrayField(models.TextField(), default=list, editable=False)
    sealed_memory = models.TextField(editable=False, blank=True)
    last_synced_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        db_table = "catalog_integrations"
        verbose_name = "integration"
        constraints = [models.UniqueConstraint(fields=["organization", "kind"], name="one_integration_for_each_kind")]

    def __str__(self) -> str:
        return self.connector_class.label if self.kind else "integration"

    @property
    def connector_class(self) -> type[Connector[Any]]:
        return connectors()[self.kind]

    @property
    def settings(self) -> Settings:
        return self.connector_class.settings_class.model_validate(self.config)

    @property
    def capabilities(self) -> frozenset[Capability]:
        return self.connector_class.capabilities(self.settings)

    @property
    def _troubles(self) -> dict[IntegrationState, str]:
        return dict(trouble for lane in self.lanes.all() for trouble in lane.troubles())

    @property
    def state(self) -> IntegrationState:
        if not self.enabled:
            return IntegrationState.PAUSED
        return next((state for state in GRAVEST_FIRST if state in self._troubles), IntegrationState.OK)

    @property
    def counters(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for lane in self.lanes.all():
            totals |= {name: totals.get(name, 0) + amount for name, amount in lane.counters.items()}
        return totals

    @property
    def last_error(self) -> str | None:
        return next((self._troubles[state] for state in GRAVEST_FIRST if state in self._troubles), None)


class Lane(models.Model):
    """One direction of one integration: who is working on it, and when it may next be tried."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    integration = models.ForeignKey(CatalogIntegration, models.CASCADE, related_name="lanes", db_index=False)
    direction = models.CharField(max_length=10, choices=Direction)

    lease_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(default=timezone.now)
    generation = models.IntegerField(default=0, help_text="Moves when the integration is saved, which ends a turn.")

    not_before = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0, help_text="In a row.")
    refusals = models.IntegerField(default=0, help_text="Single items refused in a row.")
    held = models.BooleanField(default=False, help_text="It needs a person.")
    paused = models.BooleanField(default=False, help_text="`error` is that there were too many.")
    error = models.TextField(blank=True)
    failing_since = models.DateTimeField(null=True)
    succeeded_at = models.DateTimeField(null=True)

    follows = models.BooleanField(default=False, help_text="It reads live changes, so it always has work.")
    cursor = models.JSONField(null=True, help_text="How far live changes have been read.")
    # Polls for live changes back off on their own, so that their failure holds up no walk.
    poll_at = models.DateTimeField(default=timezone.now)
    poll_failures = models.IntegerField(default=0)
    poll_held = models.BooleanField(default=False)
    poll_error = models.TextField(blank=True)
    counters = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["integration", "direction"], name="one_lane_for_each_direction")]

    def __str__(self) -> str:
        return f"{self.integration}, {self.direction}"

    def troubles(self) -> Iterator[tuple[IntegrationState, str]]:
        if self.poll_error:
            yield IntegrationState.NEEDS_ATTENTION if self.poll_held else IntegrationState.RETRYING, self.poll_error
        if self.error and self.paused:
            yield IntegrationState.PAUSED, self.error
        elif self.error:
            yield IntegrationState.NEEDS_ATTENTION if self.held else IntegrationState.RETRYING, self.error
