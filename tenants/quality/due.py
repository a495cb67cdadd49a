"""Keeps the times at which standings are due to be judged again."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from tenants import bulk
from tenants.models import DueReview
from tenants.schemas import current_organization

_KEEP_THE_EARLIER = (
    f"ON CONFLICT (id) DO UPDATE SET due_at = excluded.due_at WHERE excluded.due_at < {DueReview._meta.db_table}.due_at"
)


def schedule(times: Mapping[UUID, datetime]) -> None:
    """Have each of these assets reviewed by its time. An earlier time stays, so most results write nothing."""
    organization_id = current_organization().id
    rows = [bulk.new(DueReview, id=id, organization_id=organization_id, due_at=at) for id, at in sorted(times.items())]
    bulk.insert(rows, on_conflict=_KEEP_THE_EARLIER)
