"""Takes the events of one request: each is stored, kept for later, ignored or refused, whatever becomes of the rest."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils import timezone

from tenants.openlineage import unclaimed
from tenants.openlineage.storing import Refusal, Stored, store_readings
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.openlineage import read_events
from tenants.quality.readers.streaming import Misshapen
from tenants.quality.readers.values import listing
from tenants.quality.reports import CLOCK_TOLERANCE

AHEAD = "It is dated more than 60 seconds ahead, and would hide later results. Check the clock and the time zone."


@dataclass(frozen=True)
class Receipt:
    events: int
    ignored: int  # They have neither checks nor lineage.
    changed: bool
    refused: dict[int, Refusal]  # By each event's index.
    warnings: list[str]


def take_events(body: ResultFile, env: str | None) -> Receipt:
    """Take each event. One that has nothing for the hub costs no query."""
    events, latest = list(read_events(body)), timezone.now() + CLOCK_TOLERANCE
    readings, refused = {}, dict[int, Refusal]()
    for index, event in enumerate(events):
        if isinstance(event, Misshapen):
            refused[index] = ValidationError(event.problem)
        elif event and event.at > latest:
            refused[index] = ValidationError(AHEAD)
        elif event:
            readings[index] = event
    stored = store_readings(readings, env) if readings else Stored[int]()
    if stored.unclaimed:
        refused |= unclaimed.keep(readings, stored.unclaimed, env)
        stored.warnings.insert(
            0,
            f"No datasource takes {listing(sorted(stored.unclaimed))}. Nothing from there counts until an admin "
            "claims it, under OpenLineage in the admin.",
        )
    warnings = list(dict.fromkeys(stored.warnings))
    return Receipt(len(events), events.count(None), stored.changed, refused | stored.refused, warnings)
