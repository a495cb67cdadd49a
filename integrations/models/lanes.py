"""The queue state of each integration, in each direction."""

from collections.abc import Iterator
from dataclasses import astuple

from django.db import models
from django.utils import timezone

from integrations.models.health import Health, IntegrationState, Trouble
from integrations.models.integrations import CatalogIntegration, Direction
from tenants.ids import new_id


class Lane(models.Model):
    """One direction of one integration: who is working on it, and when it may next be tried."""

    HEALTH_FIELDS = ("not_before", "failures", "held", "error")
    POLL_HEALTH_FIELDS = ("poll_at", "poll_failures", "poll_held", "poll_error")

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    integration = models.ForeignKey(CatalogIntegration, models.CASCADE, related_name="lanes", db_index=False)
    direction = models.CharField(max_length=10, choices=Direction)

    lease_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(default=timezone.now)
    generation = models.IntegerField(default=0, help_text="Moves when the integration is saved, which ends a turn.")

    not_before = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0, help_text="In a row.")
    held = models.BooleanField(default=False, help_text="It needs a person.")
    error = models.TextField(blank=True)
    refusals = models.IntegerField(default=0, help_text="Single items refused in a row.")
    circuit_open = models.BooleanField(default=False, help_text="The connector stopped after too many errors.")
    failing_since = models.DateTimeField(null=True)
    succeeded_at = models.DateTimeField(null=True)
    probed = models.BooleanField(default=False, help_text="It has no work, and the connection was tested since.")
    test_fails_too = models.BooleanField(default=False, help_text="The connection test meets its error too.")

    follows = models.BooleanField(default=False, help_text="It reads a change feed, so it always has work.")
    cursor = models.JSONField(null=True, help_text="How far the change feed has been read.")
    # The change feed backs off by itself, so that its failure holds up no full scan.
    poll_at = models.DateTimeField(default=timezone.now)
    poll_failures = models.IntegerField(default=0)
    poll_held = models.BooleanField(default=False)
    poll_error = models.TextField(blank=True)

    counters = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["integration", "direction"], name="one_lane_for_each_direction")]

    def __str__(self) -> str:
        return f"{self.integration}, {self.direction}"

    @property
    def health(self) -> Health:
        return Health(self.not_before, self.failures, self.held, self.error)

    @health.setter
    def health(self, health: Health) -> None:
        self.not_before, self.failures, self.held, self.error = astuple(health)

    @property
    def poll_health(self) -> Health:
        return Health(self.poll_at, self.poll_failures, self.poll_held, self.poll_error)

    @poll_health.setter
    def poll_health(self, health: Health) -> None:
        self.poll_at, self.poll_failures, self.poll_held, self.poll_error = astuple(health)

    def troubles(self) -> Iterator[Trouble]:
        """Yield the error of the lane's work and that of its change feed, where they have one."""
        if self.error:
            state = IntegrationState.PAUSED if self.circuit_open else self.health.state
            yield Trouble(state, self.error, self.integration.test_at if self.probed else self.not_before)
        if self.poll_error:
            yield Trouble(self.poll_health.state, self.poll_error, self.poll_at)
