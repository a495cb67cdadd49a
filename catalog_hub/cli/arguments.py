"""Converts the text of command-line arguments to values, as functions for argparse's `type=`."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError
from datetime import timedelta

from catalog_hub import durations
from catalog_hub.client import gate


def duration(text: str) -> timedelta:
    """Parse a duration such as `90s`, `1.5h` or `1h30m`. A bare number is in seconds."""
    try:
        return durations.parse_duration(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def age(text: str) -> str:
    """Return the text, if the gate takes it as an age."""
    try:
        gate.age(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    return text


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
