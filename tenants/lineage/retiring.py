"""Removes the edges of a job or a dbt project that no longer runs, at a person's request.

Silence alone removes none. A view is built once and a yearly job is rarely heard from, yet a failure upstream of
either must still stop the gate.
"""

from datetime import timedelta

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from tenants.lineage.edges import Report, Source, StoredName, replace_edges
from tenants.lineage.models import Target

# It is sent with `source` and the `datasource_ids` of the tables that the source built.
source_retired = Signal()


@transaction.atomic
def retire_source(source: Source) -> bool:
    """Remove the source's edges until it next runs, and return whether it had any. A late report brings none back.

    A catalog's edges, which have no time, are left alone: its next sync would not restore them.
    """
    targets = Target.objects.filter(source_kind=source.kind, source_name=source.name)
    times = {StoredName(*table): at for at, *table in targets.values_list("reported_at", *StoredName._fields) if at}
    # A run may be stamped a little ahead of our clock.
    now = max([timezone.now(), *(at + timedelta(microseconds=1) for at in times.values())])
    if had_edges := replace_edges(Report(source, table, (), now) for table in times):
        source_retired.send(Target, source=source, datasource_ids={table.datasource_id for table in times})
    return had_edges
