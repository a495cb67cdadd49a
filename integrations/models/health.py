"""Describes how an integration's work has been going."""

from dataclasses import dataclass
from datetime import datetime

from django.db import models


class IntegrationState(models.TextChoices):
    OK = "ok", "OK"
    RETRYING = "retrying", "Retrying"
    NEEDS_ATTENTION = "needs_attention", "Needs attention"
    PAUSED = "paused", "Paused"


GRAVEST_FIRST = (IntegrationState.NEEDS_ATTENTION, IntegrationState.PAUSED, IntegrationState.RETRYING)


@dataclass(frozen=True)
class Health:
    """How a lane's work, a change feed or the connection test has been going, and when it may next be tried."""

    next_try_at: datetime
    failures: int = 0  # In a row.
    held: bool = False  # A person must act, so it is only probed now and then.
    error: str = ""

    @property
    def state(self) -> IntegrationState:
        if not self.error:
            return IntegrationState.OK
        return IntegrationState.NEEDS_ATTENTION if self.held else IntegrationState.RETRYING


@dataclass(frozen=True)
class Trouble:
    """One error that an integration has now."""

    state: IntegrationState
    error: str
    next_try_at: datetime | None  # None if only new work will show whether it is over.
