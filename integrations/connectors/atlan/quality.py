"""Decides what a table's quality status and score should be, and who wrote those that it has."""

from contextlib import suppress
from typing import Any

from integrations.connectors.atlan.custom_metadata import DETAILS, PASS_RATE, STATUS, MetadataSet
from integrations.connectors.atlan.locator import RULES_FAILED
from integrations.connectors.atlan.search import Entity
from integrations.connectors.base import Standing, Table
from integrations.connectors.base.wording import PASSED, WARNED, status_word

RESULT, SCORE = "assetDQResult", "assetExternalDQScoreValue"


def result_for(status: str) -> str:
    """Return Atlan's value for a status. It has none for a warning, which fails only under `warnings_fail`."""
    return "PASS" if status in (PASSED, WARNED) else "FAIL"


def quality_for(standing: Standing, table: Entity) -> dict[str, Any]:
    """Return the status and score. The status also rolls up Atlan's own rules, whose failure no pass may hide."""
    return {RESULT: "FAIL" if table[RULES_FAILED] else result_for(status_word(standing)), SCORE: standing.pass_rate}


def is_scored_down(table: Entity) -> bool:
    return table[SCORE] not in (None, 100)


def clearable_attributes(ours: Table, table: Entity, metadata: MetadataSet, hub_sets: list[MetadataSet]) -> list[str]:
    """Return the quality attributes that this organization's set accounts for, and no other organization's does.

    Atlan's own rules, other tools and other organizations write them too, and they do not say who did.
    """
    clearable = accounted_for(table, metadata) if _is_filled_by_us(ours, table, metadata) else set()
    for each in hub_sets:
        if not _is_filled_by_us(ours, table, each):
            clearable -= accounted_for(table, each)
    # One FAIL looks like another, so it stays if there is a sign that someone else has one too.
    scored_down = SCORE not in clearable and is_scored_down(table)
    if table[RESULT] == "FAIL" and (table[RULES_FAILED] or scored_down):
        clearable.discard(RESULT)
    return sorted(clearable)


def _is_filled_by_us(ours: Table, table: Entity, metadata: MetadataSet) -> bool:
    return ours.is_ours(str(metadata.read(table, DETAILS) or ""))


def accounted_for(table: Entity, metadata: MetadataSet) -> set[str]:
    """Return the quality attributes that hold what the hub would write for this set's values."""
    status, pass_rate = metadata.read(table, STATUS), metadata.read(table, PASS_RATE)
    same = {RESULT} if status and table[RESULT] == result_for(status) else set()
    with suppress(TypeError, ValueError):  # Either number may be unset, and a person may have typed the pass rate.
        if abs(table[SCORE] - float(pass_rate)) < 0.001:
            same.add(SCORE)
    return same
