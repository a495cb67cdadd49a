from typing import Any

from django.db import models
from pydantic_core import from_json


class LargeJSONField(models.JSONField):
    """Read twice as fast as by `json`, with one copy of each repeated key. orjson would round wide integers."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        try:
            return from_json(value)
        except (TypeError, ValueError):  # NULL, or nesting past its own limit
            return super().from_db_value(value, expression, connection)
