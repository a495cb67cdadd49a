"""Provides a model field for large JSON values."""

from typing import Any

from django.db import models


class LargeJSONField(models.JSONField):
    """Is selected as `json`, which the driver parses straight from its bytes.

    Django reads `jsonb` into one string first, and a single emoji would make that four times as large.
    """

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return f"({sql})::json", params

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return value
