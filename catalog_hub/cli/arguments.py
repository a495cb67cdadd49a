"""Converts the text of command-line arguments to values, as functions for argparse's `type=`."""

from __future__ import annotations

import contextlib
import re
from argparse import ArgumentTypeError
from typing import Any

from catalog_hub import durations

AGE_UNITS = ("minutes", "hours", "days")  # The gate's API takes no others.


def duration(text: str) -> float:
    """Return the seconds in a duration such as `90s`, `1.5h` or `1h30m`. A bare number is in seconds."""
    try:
        return durations.parse_duration(text).total_seconds()
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def age(text: str) -> dict[str, Any]:
    """Return an age such as `90m` as the gate's API takes it: a whole number and a unit. A bare number is in hours."""
    with contextlib.suppress(ValueError):
        [(amount, unit)] = durations.parse_terms(text, default_unit="hours")
        if amount > 0 and amount.is_integer() and unit in AGE_UNITS:
            return {"value": int(amount), "unit": unit}
    raise ArgumentTypeError(f"{text!r} is not a whole number above 0. Write it like 90m, 6h or 2d.")


def depth(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0.")
    return int(text)


def dataset(text: str) -> dict[str, str]:
    """Return the query that finds a dataset: `{id}` for a URN, `{file}` for a URL, or else `{datasource, table}`."""
    text = text.strip()
    if text.startswith("urn:"):
        return {"id": text}
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", text):
        return {"file": text}
    datasource, _, table = text.partition(":")
    if not (datasource and all(table.split("."))):
        raise ArgumentTypeError(
            f"{text!r} is not a dataset. Write DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, a URN or a file's URL."
        )
    return {"datasource": datasource, "table": table}
