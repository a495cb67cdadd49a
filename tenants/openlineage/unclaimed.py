"""Keeps the events of namespaces that no datasource takes, and stores them once one does."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, Max, Min, QuerySet, Sum, Window
from django.db.models.functions import Rank
from more_itertools import chunked, map_reduce

from tenants import bulk
from tenants.actors import Actor, acting_as, current_actor
from tenants.assets.datasources import Datasources, save_datasource
from tenants.assets.models import Datasource
from tenants.assets.namespaces import listed_by, taker_of
from tenants.openlineage.models import KeptEvent
from tenants.openlineage.storing import Refusal, in_words, store_readings
from tenants.quality.readers.openlineage.findings import Reading
from tenants.quality.readers.values import short_message
from tenants.quality.reports import digest
from tenants.token_limits import OutsideLimits, current_limits

# Of one organization. A claim stores them while the admin waits.
MAX_EVENTS, MAX_BYTES = 10_000, 20 * 1024 * 1024
BATCH_SIZE = 500
FULL = (
    "No datasource takes its namespace, and the hub keeps no more such events. An admin can claim the namespace "
    "under OpenLineage in the admin."
)
_READING = pydantic.TypeAdapter(Reading)


def keep(readings: Mapping[int, Reading], namespaces: Collection[str], env: str | None) -> dict[int, Refusal]:
    """Keep what the events say of these namespaces, and return why any could not be kept.

    A limited token can keep nothing, since nobody knows yet whose tables these are.
    """
    rows = [
        (number, _row(reading, namespace, env))
        for number, reading in readings.items()
        for namespace in reading.namespaces.intersection(namespaces)
    ]
    if current_limits():
        return {
            n: OutsideLimits(f"write to {row.namespace}, which no datasource takes") for n, row in rows if row.checks
        }
    if not _make_room([row for _, row in rows]):
        return {number: ValidationError(FULL) for number, _ in rows}
    bulk.insert_missing(sorted((row for _, row in rows), key=lambda row: row.digest))
    store_those_now_taken(namespaces)  # A claim that was made meanwhile may not have seen these rows.
    return {}


def _row(reading: Reading, namespace: str, env: str | None) -> KeptEvent:
    findings = [each for each in reading.findings if each.table.namespace == namespace]
    content = _READING.dump_json(replace(reading, findings=findings))
    flow = reading.flow
    tables = [*(each.table for each in findings), *([*flow.outputs, *flow.inputs] if flow else [])]
    # A skipped check keeps its earlier outcome, and so cannot take its place.
    about = [
        (each.table, each.validation, each.recovered, [(one["key"], one["status"] == "skipped") for one in each.checks])
        for each in findings
    ]
    return KeptEvent(
        namespace=namespace,
        env=env or "",
        reading=content.decode(),
        size=len(content),
        digest=digest([namespace, env, content.decode()]),
        subject=digest([namespace, env, about, flow and [flow.job, flow.outputs]]),
        at=reading.at,
        table=short_message(next(each.name for each in tables if each.namespace == namespace)),
        checks=sum(len(each.checks) for each in findings),
        sent_by=current_actor().name,
    )


def _make_room(rows: list[KeptEvent]) -> bool:
    """Say whether these rows fit.

    If need be, drop the events that newer ones replace, which changes no standing. Then drop the oldest that have no
    checks, since a job that writes a new path on each run would otherwise shut results out.
    """

    def they_fit() -> bool:
        kept = KeptEvent.objects.aggregate(count=Count("*"), bytes=Sum("size", default=0))
        return kept["count"] + len(rows) <= MAX_EVENTS and kept["bytes"] + sum(row.size for row in rows) <= MAX_BYTES

    by_age = KeptEvent.objects.alias(place=Window(Rank(), partition_by=F("subject"), order_by="-at"))
    without_checks = KeptEvent.objects.filter(checks=0).order_by("at")
    for expendable in (by_age.filter(place__gt=1), without_checks[: max(len(rows), BATCH_SIZE)]):
        if they_fit():
            return True
        KeptEvent.objects.filter(id__in=expendable.values("id")).delete()
    return they_fit()


def store_those_now_taken(namespaces: Collection[str] | None = None) -> None:
    """Store the kept events of each namespace that a datasource takes now. One that is refused stays, and says why."""
    if namespaces is None:
        namespaces = list(KeptEvent.objects.values_list("namespace", flat=True).distinct())
    datasources = Datasources().all if namespaces else []
    if not (taken := [each for each in namespaces if taker_of(each, datasources)]):
        return
    # The newest go first, so that failures which have since passed notify nobody.
    ids = KeptEvent.objects.filter(namespace__in=taken).order_by("-at").values_list("id", flat=True)
    for batch in chunked(ids, BATCH_SIZE):
        rows = KeptEvent.objects.filter(id__in=bulk.among(batch))
        for (env, sent_by), alike in map_reduce(rows, lambda row: (row.env, row.sent_by)).items():
            with acting_as(Actor(sent_by, "api")):
                _store(alike, env or None)


def _store(rows: list[KeptEvent], env: str | None) -> None:
    stored = store_readings({row: _READING.validate_json(row.reading) for row in rows}, env)
    for row, refusal in stored.refused.items():
        row.problem = in_words(refusal)
    bulk.update(list(stored.refused), ["problem"])
    done = (row.id for row in rows if row not in stored.refused and row.namespace not in stored.unclaimed)
    KeptEvent.objects.filter(id__in=bulk.among(done)).delete()


@transaction.atomic
def claim(namespace: str, datasource_name: str) -> Datasource:
    """Add the namespace to those that the datasource lists. Saving that stores its kept events."""
    datasource = Datasource.objects.select_for_update(no_key=True).get(id=Datasources().get(datasource_name).id)
    save_datasource(datasource, {"config": {"openlineage_namespaces": [*listed_by(datasource), namespace]}})
    return datasource


def discard(namespace: str) -> int:
    return KeptEvent.objects.filter(namespace=namespace).delete()[0]


def summaries() -> QuerySet[KeptEvent, Any]:
    """Return a row for each namespace that has kept events. Those with the most checks come first."""
    return (
        KeptEvent.objects.values("namespace")
        .annotate(
            events=Count("*"),
            outcomes=Sum("checks"),
            last_received_at=Max("received_at"),
            example=Min("table"),
            a_problem=Max("problem"),
        )
        .order_by("-outcomes", "namespace")
    )
