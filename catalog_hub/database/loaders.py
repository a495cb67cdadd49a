"""Reads the PostgreSQL types whose usual loaders are slow."""

import json
from datetime import UTC, datetime
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader
from pydantic_core import from_json


class JsonLoader(Loader):
    """Parses with pydantic-core, which is twice as fast as `json` and keeps one copy of each repeated key.

    orjson is not used, since it would round wide integers.
    """

    def load(self, data: Buffer) -> Any:
        try:
            return from_json(bytes(data))
        except ValueError:  # The value is nested past the parser's limit.
            return json.loads(bytes(data))


class UtcLoader(Loader):
    """Reads a time. Django's loader parses each with a regular expression, a third of what a row costs."""

    timezone = UTC  # Django sets the session to this zone, and keeps a loader that has it.

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))
