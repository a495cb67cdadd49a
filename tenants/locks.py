"""Takes PostgreSQL's advisory locks that have two numbers, of which the first says what the lock is for.

PostgreSQL keeps them apart from the locks with one number. Each lasts until the transaction ends.
"""

from enum import IntEnum
from uuid import UUID

from django.db import connection


class Purpose(IntEnum):
    MASTER_KEY = 1
    SEALING = 2  # One organization's data keys.
    NAMING = 3  # Giving names to assets in one datasource.
    REVIEWING = 4  # Judging one organization's due standings.
    RESET_REQUESTS = 5  # Counting the requests for a password reset.


def key_of(id: UUID) -> int:
    return id.int % 2**31


def lock(purpose: int, key: int, *, shared: bool = False) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}(%s, %s)", [int(purpose), key])


def try_lock(purpose: int, key: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s, %s)", [int(purpose), key])
        return cursor.fetchone()[0]
