"""An organization's connection to one catalog."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from integrations.connectors import connectors
from integrations.connectors.base import Capability, Connector, Settings
from integrations.models.health import GRAVEST_FIRST, Health, IntegrationState, Trouble
from tenants.ids import new_id
from tenants.keys import Sealing
from tenants.models import Organization

if TYPE_CHECKING:
    from integrations.models.lanes import Lane


class Direction(models.TextChoices):
    INBOUND = "inbound"
    OUTBOUND = "outbound"
    VERIFY = "verify"  # It reads the badges back.


class CatalogIntegration(Sealing, models.Model):
    SEALED_PLACE, SEALED_FIELDS = "integration", ("sealed_secrets", "sealed_memory")
    TEST_HEALTH_FIELDS = ("test_at", "test_failures", "test_held", "test_error")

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
    # These say how the connection test of the stored settings has been failing, if it has.
    test_at = models.DateTimeField(null=True, editable=False, help_text="When a worker is to test the connection.")
    test_failures = models.IntegerField(default=0, editable=False)
    test_held = models.BooleanField(default=False, editable=False)
    test_error = models.TextField(blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        db_table = "catalog_integrations"
        verbose_name = "integration"
        constraints = [models.UniqueConstraint(fields=["organization", "kind"], name="one_integration_for_each_kind")]

    def __str__(self) -> str:
        return self.connector_class.label if self.kind else "integration"

    def lock_lanes(self) -> list["Lane"]:
        """Lock the lanes in one order. Call it before locking the integration, as a turn does, or they can deadlock."""
        return list(self.lanes.order_by("direction").select_for_update(no_key=True))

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
    def test_health(self) -> Health:
        return Health(self.test_at or timezone.now(), self.test_failures, self.test_held, self.test_error)

    @test_health.setter
    def test_health(self, health: Health) -> None:
        self.test_at, self.test_failures, self.test_held, self.test_error = astuple(health)

    @property
    def trouble(self) -> Trouble | None:
        """The gravest error of the lanes and of the last connection test. Whatever shows the state reads this."""
        troubles = [trouble for lane in self.lanes.all() for trouble in lane.troubles()]
        if self.test_error:
            troubles.append(Trouble(self.test_health.state, self.test_error, self.test_at))
        return min(troubles, key=lambda each: GRAVEST_FIRST.index(each.state), default=None)

    @property
    def state(self) -> IntegrationState:
        if not self.enabled:
            return IntegrationState.PAUSED
        return trouble.state if (trouble := self.trouble) else IntegrationState.OK

    @property
    def counters(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for lane in self.lanes.all():
            totals |= {name: totals.get(name, 0) + amount for name, amount in lane.counters.items()}
        return totals

    @property
    def last_error(self) -> str | None:
        return trouble.error if (trouble := self.trouble) else None
