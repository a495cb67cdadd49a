"""Reads back the test cases that the hub keeps for its assets."""

from collections.abc import Sequence

from integrations.connectors.base import Reading, Refused, Unreadable, Update
from integrations.connectors.openmetadata.badges import cases_of_asset, wanted_cases
from integrations.connectors.openmetadata.cases import MASKED, Cases, Result
from integrations.connectors.openmetadata.client import datetime_of, read_each


class OpenMetadataVerifier:
    def __init__(self, cases: Cases) -> None:
        self.cases, self.settings = cases, cases.client.context.settings

    def read_badges(self, updates: Sequence[Update]) -> list[Reading | Unreadable]:
        return read_each(self._read, updates)

    def _read(self, update: Update) -> Reading | Unreadable:
        try:
            cases = cases_of_asset(update.table, self.cases.on_table(update.table.catalog_id))
        except Refused as error:
            return Unreadable(str(error))
        if any(case.is_masked for case in cases):
            return Unreadable(MASKED)

        wanted = {each.name: each for each in wanted_cases(update, self.settings)}
        shown: dict[str, str] = {}
        for case in cases:
            if (ours := wanted.get(case.name)) and (label := _label(ours.title, ours.name)) not in shown:
                shown[label] = _in_words(ours.result if case.result and case.result.shows(ours.result) else case.result)
            else:
                shown[_label(case.title, case.id)] = _in_words(case.result)
        return Reading(
            wanted={_label(each.title, each.name): _in_words(each.result) for each in wanted.values()}, shown=shown
        )


def _label(title: str, identifier: str) -> str:
    """Name a case for people. Two checks may have one title, so the end of an identifier tells them apart."""
    return f"test case {title} (…{identifier[-8:]})"


def _in_words(result: Result | None) -> str:
    if result is None:
        return "no result"
    at = datetime_of(result.at)
    return f"{result.status} at {at.isoformat(' ', 'milliseconds') if at else result.at}: {result.text}"
