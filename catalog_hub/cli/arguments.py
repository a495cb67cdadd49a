"""Types for argparse's `type=`."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
LONGEST_DURATION = 100 * 365 * SECONDS["d"]
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?)([smhdw])"


def duration(text: str) -> float:
    """Seconds, from `90s`, `5m`, `1.5h`, `1h30m`, `2d` or `1w`. A bare number is seconds."""
    spelled = re.sub(r"^[0-9.]+$", r"\g<0>s", text.strip().lower())
    if re.fullmatch(f"(?:{_AMOUNT})+", spelled):
        seconds = sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(_AMOUNT, spelled))
        if seconds <= LONGEST_DURATION:
            return seconds
    raise ArgumentTypeError(f"{text!r} is not a duration. Write it like 90s, 5m, 6h or 2d.")


def dataset(text: str) -> dict[str, str]:
    """`{id}` for a URN, `{file}` for a URL, or `{datasource, table}` with as much of the table's name as was given."""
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
