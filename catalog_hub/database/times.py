"""Reads PostgreSQL's times. Django's loader parses each with a regular expression, a third of what a row costs."""

from datetime import UTC, datetime

from psycopg.abc import Buffer
from psycopg.adapt import Loader


class UtcLoader(Loader):
    timezone = UTC  # Django sets the session to this zone, and keeps a loader that has it.

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))
