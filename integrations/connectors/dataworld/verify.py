"""Reads insights back from data.world: from a listing of their project, and singly where that leaves a doubt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from more_itertools import map_reduce

from integrations.connectors.base import Location, Reading, Table, Taken, Unmatched, Unreadable, Update
from integrations.connectors.base.readings import (
    Answer,
    fingerprint,
    hub_page,
    links_to_another_organization,
    parts,
    unless_forbidden,
)
from integrations.connectors.base.survey import MarkPage, Survey
from integrations.connectors.dataworld import insights
from integrations.connectors.dataworld.client import DataWorldClient, NoSuchProject, project_of
from integrations.connectors.dataworld.publish import DataWorldPublisher, no_such_project

Item = TypeVar("Item")
Result = TypeVar("Result")
Listed = Mapping[str, str]  # It has the fingerprint of each insight that is signed for one asset, by address.


class DataWorldVerifier:
    def __init__(self, client: DataWorldClient, publisher: DataWorldPublisher) -> None:
        self.client, self.publisher = client, publisher

    def read_badges(self, updates: Sequence[Update]) -> list[Answer]:
        def read(project: str, some: Sequence[Update]) -> Sequence[Answer]:
            return unless_forbidden(partial(self._read_project, project), some)

        return _by_project(updates, [update.table for update in updates], read)

    def confirm(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        """Keep each link whose insight exists. Another environment may well have a project of the same name."""
        return _by_project(tables, tables, self._confirm_project)

    def _read_project(self, project: str, updates: Sequence[Update]) -> list[Answer]:
        try:
            listed = self._listed(project, [update.table for update in updates])
            return [self._read(update, listed.get(str(update.table.asset_id))) for update in updates]
        except NoSuchProject:
            return [Unreadable(str(no_such_project(project)))] * len(updates)

    def _read(self, update: Update, listed: Listed | None) -> Answer:
        address, wanted = update.table.catalog_id, self._wanted(update)
        if listed == ({address: fingerprint(wanted)} if wanted else {}):
            return Reading(wanted=wanted, shown=wanted)

        record = self._insight(update.table)
        if record and not (record.get("title") and isinstance(record.get("body"), dict)):
            return Unreadable(f"data.world sent the insight {address} without its title or its body.")
        is_signed = bool(record and insights.signed_asset_id(record) == str(update.table.asset_id))
        if (
            wanted
            and record
            and not is_signed
            and links_to_another_organization(record.get("sourceLink"), update.table)
        ):
            return Taken("Another organization has linked one of its assets to this insight, and written to it.")
        shown = _parts(record) if record and (wanted or is_signed) else {}

        # A create that landed late, or a restored backup, leaves an insight that no result would ever update.
        if strays := (listed or {}).keys() - {address}:
            shown["number of insights"] = str(len(strays) + bool(shown))
            wanted = wanted and wanted | {"number of insights": "1"}
        must_remove = strays or (shown and not wanted)
        return Reading(wanted=wanted, shown=shown, memory=_memory_to_remove_strays(update) if must_remove else None)

    def _wanted(self, update: Update) -> dict[str, str]:
        """Return the parts of the asset's insight. Renaming a datasource rewrites none, so its old name is no drift."""
        if not update.standing:
            return {}
        source = replace(update.table.source, name=update.memory.get("datasource", update.table.source.name))
        return _parts(insights.insight(replace(update.table, source=source), update.standing, self.client.site))

    def _confirm_project(self, project: str, tables: Sequence[Table]) -> list[Location | Unmatched]:
        def confirm(table: Table) -> Location | Unmatched:
            if table.catalog_id == project:  # It has no insight yet.
                return Location(project, confirmed=False)
            if table.catalog_id in listed.get(str(table.asset_id), ()) or self._insight(table):
                return Location(table.catalog_id, self.client.insight_url(table.catalog_id))
            return Unmatched(f"data.world has no insight {table.catalog_id}.", gone=True)

        try:
            listed = self._listed(project, tables)
            return [confirm(table) for table in tables]
        except NoSuchProject:
            return [self.publisher.missing_project(project)] * len(tables)

    def _insight(self, table: Table) -> dict[str, Any] | None:
        """Return the table's insight as it is now. Raise NoSuchProject if it only seems gone since that is hidden."""
        record = None if table.catalog_id == _project(table) else self.client.insight(table.catalog_id)
        if record is None:
            self.publisher.require_project(_project(table))
        return record

    def _listed(self, project: str, tables: Sequence[Table]) -> dict[str, Listed]:
        """Return by asset id what a recent listing of the project had, for the assets that it tells of."""
        survey = Survey(self.client.context.memory.store, f"insights {project}", partial(self._list_marks, project))
        marks = survey.marks({str(table.asset_id) for table in tables})
        return {id: dict(mark.rsplit(" ", 1) for mark in each) for id, each in marks.items()}

    def _list_marks(self, project: str) -> Iterator[MarkPage]:
        for records, is_last in self.client.insight_pages(project):
            signed = ((insights.signed_asset_id(record), record) for record in records)
            marks = [(id, f"{project}/{record['id']} {fingerprint(_parts(record))}") for id, record in signed if id]
            yield MarkPage(marks, is_last)


def _parts(insight: dict[str, Any]) -> dict[str, str]:
    text = insights.comparable_text(insight)
    return parts(
        {
            "description": insight.get("description"),
            "title": insight.get("title"),
            "text's fingerprint": text and fingerprint(text),
            "link": hub_page(insight.get("sourceLink")),
            "dataset": " and ".join(map(str, insight.get("dataSourceLinks") or ())),
        }
    )


def _memory_to_remove_strays(update: Update) -> dict[str, Any]:
    """Return a memory with two attempts in the project, which makes `publish` look for all of the asset's insights."""
    project = _project(update.table)
    elsewhere = [each for each in update.memory.get("attempts", ()) if each != project]
    return {**update.memory, "attempts": [*elsewhere, project, project]}


def _project(table: Table) -> str:
    """Return the project that the table's id names, which is that of an insight or the project itself."""
    return table.catalog_id if table.catalog_id.count("/") == 1 else project_of(table.catalog_id)


def _by_project(
    items: Sequence[Item], tables: Sequence[Table], answer: Callable[[str, Sequence[Item]], Sequence[Result]]
) -> list[Result]:
    """Have each project's items answered together, and return the answers in the items' order."""
    answers: dict[int, Result] = {}
    for project, positions in map_reduce(range(len(items)), lambda at: _project(tables[at])).items():
        answers.update(zip(positions, answer(project, [items[at] for at in positions]), strict=True))
    return [answers[at] for at in range(len(items))]
