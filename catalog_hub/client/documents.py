"""Defines a file that is held in memory, and writes a pipeline's values as JSON."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Document:
    name: str
    content: bytes = field(repr=False)  # It may hold a secret.


def as_json(value: Any) -> bytes:
    """Encode the value. A measurement may be NaN or infinite, which JSON lacks, so those become null."""
    return json.dumps(json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)).encode()


def _plain(value: Any) -> Any:
    """Convert what a database driver or a dataframe returns, so that no result is lost for the type of a value."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's numbers and arrays have it.
