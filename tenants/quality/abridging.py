"""Cuts a check's free-form values down to what is stored. A rule may list a million allowed values."""

from collections.abc import Mapping
from typing import Any

from tenants.sizes import json_size

MAX_BYTES = 2000
# Each list or object leaves this much room to say how much of it was left out.
NOTE_BYTES = 40
WIDEST_CHARACTER = len(r"\u001f")


def abridged_check(check: Mapping[str, Any]) -> Any:
    """Return the check with at most MAX_BYTES of JSON in each of `kwargs` and `observed`. Its key stays."""
    if json_size([check.get("kwargs"), check.get("observed")]) <= MAX_BYTES:
        return check
    return {**check, **{name: _abridged(check[name], MAX_BYTES) for name in ("kwargs", "observed") if name in check}}


def _abridged(value: Any, room: int) -> Any:
    if json_size(value) <= room:
        return value
    if isinstance(value, list):
        return _first_items(value, room - NOTE_BYTES)
    if isinstance(value, dict):
        return _smallest_members(value, room - NOTE_BYTES)
    return f"{str(value)[: (room - NOTE_BYTES) // WIDEST_CHARACTER]}…"


def _first_items(items: list[Any], room: int) -> list[Any]:
    kept = []
    for item in items:
        if (room := room - json_size(item) - 1) < 0:
            break
        kept.append(item)
    return [*kept, f"… and {len(items) - len(kept):,} more"]


def _smallest_members(members: dict[str, Any], room: int) -> dict[str, Any]:
    """Keep the short members, such as `column`, whole. Each long one gets half of the room that is left."""
    kept: dict[str, Any] = {}
    for name in sorted(members, key=lambda name: len(name) + json_size(members[name])):
        room -= json_size(name) + 2
        if room < 2 * NOTE_BYTES:
            return kept | {"…": f"and {len(members) - len(kept):,} more"}
        value = members[name]
        kept[name] = value if json_size(value) <= room else _abridged(value, room // 2)
        room -= json_size(kept[name])
    return kept
