"""An organization's connection to one catalog."""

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
    VERIFY = "verify"  # It reads the badges back.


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
    relink_after = models.UUIDField(
        null=True,
        editable=False,
        help_text="The endpoint has changed, and the links of the assets after this id are yet to be confirmed.",
    )
    deleting = models.BooleanField(default=False, editable=False, help_text="It goes once its badges are taken back.")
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
        return frozenset() if self.deleting else self.connector_class.capabilities(self.settings)

    @property
    def verifies_by_itself(self) -> bool:
        return Capability.VERIFY in self.capabilities and self.settings.verify_badges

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
