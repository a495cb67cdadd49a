"""Keeps exactly one insight for each asset, although creating one has no idempotency key."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import (
    CatalogError,
    Done,
    Forbidden,
    Location,
    NeedsPerson,
    Outcome,
    Table,
    Unmatched,
    Update,
)
from integrations.connectors.dataworld import insights
from integrations.connectors.dataworld.client import DataWorldClient, NoSuchProject, project_of

PREEXISTING_KEY = "had_strays"  # Stored memory has this spelling.


class DataWorldPublisher:
    """Creates, updates and removes insights, on several threads at once.

    A table's id is its insight's address, or its project until it has one. Its memory has the `insight` that was last
    written, and the name that it gave the `datasource`. While writes are under way it also has the project of each of
    those `attempts`, since any of them may have created an insight whose reply was lost.
    """

    def __init__(self, client: DataWorldClient) -> None:
        self.client = client
        self._default_project, self._memory = client.context.settings.project, client.context.memory
        self._existing_projects: set[str] = set()
        self._signed: dict[str, dict[str, list[str]]] = {}  # These are addresses, by project and asset id.
        self._lock = threading.RLock()

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return [self._locate(table) for table in tables]

    def intend(self, update: Update) -> Mapping[str, Any]:
        """Record an attempt that may create an insight. Two for a project are enough to mark a retry."""
        if not update.standing or update.table.confirmed:
            return update.memory
        project, earlier = self._project(update.table), update.memory.get("attempts", [])
        return {**update.memory, "attempts": earlier if earlier.count(project) > 1 else [*earlier, project]}

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return [self._publish(update) for update in updates]

    def _locate(self, table: Table) -> Location | Unmatched:
        project = self._project(table)
        try:
            self.require_project(project)
        except NoSuchProject:
            return self.missing_project(project)
        if not table.catalog_id:
            return Location(project, confirmed=False)
        if project_of(table.catalog_id) != project:
            return Location(table.catalog_id, confirmed=False)  # `_publish` refuses it.
        return Location(table.catalog_id, self.client.insight_url(table.catalog_id))

    def _publish(self, update: Update) -> Outcome:
        table, project = update.table, self._project(update.table)
        if not update.standing:
            return self._retract(update)
        if not table.confirmed and table.catalog_id != project:
            self._remove_all_but(None, update)  # The old insight would no longer be kept up to date.
            return Unmatched(f"The linked insight is not in the asset's project, {project}. Clear the link.", memory={})
        insight = insights.insight(table, update.standing, self.client.site)
        address = self._known_address(update)
        if address and self.client.update(address, insight):
            return self._keep_only(address, update, {})
        if table.confirmed:
            self._remove_all_but(address, update)  # The asset may have left its project, or been linked wrongly.
            # The engine drops the link and asks again, and then an insight is made in the right place.
            return Unmatched(f"data.world no longer has the insight {table.catalog_id}.", gone=True)
        try:
            return self._find_or_create(update, project, insight)
        except NoSuchProject:
            return self.missing_project(project)

    def _find_or_create(self, update: Update, project: str, insight: dict[str, Any]) -> Done:
        is_retry = update.memory["attempts"].count(project) > 1
        # Looking means reading every insight of the project, so it is skipped where none can be the hub's.
        may_exist = is_retry or (update.resend and self._had_preexisting_insights(project))
        found = self._signed_for(project, update.table) if may_exist else []
        address = next((each for each in found if self.client.update(each, insight)), None)
        memory: dict[str, Any] = {}
        if address is None:
            try:
                address = self.client.create(project, insight)
            except CatalogError:
                with self._lock:
                    self._signed.pop(project, None)
                raise
            if is_retry:  # A create that timed out may yet land, so the next write looks once more.
                memory["attempts"] = [project, project]
        return self._keep_only(address, update, memory)

    def _keep_only(self, address: str, update: Update, memory: dict[str, Any]) -> Done:
        """Make this the asset's only insight."""
        warnings = self._remove_all_but(address, update)
        location = Location(address, self.client.insight_url(address))
        written = {"insight": address, "datasource": update.table.source.name}
        return Done(memory=memory | written, location=location, warnings=warnings)

    def _retract(self, update: Update) -> Done:
        # In a project that the token cannot see, a delete is answered as if the insight were gone.
        if project_of(update.memory.get("insight", "")) == self._default_project:
            try:
                self.require_project(self._default_project)
            except NoSuchProject:
                raise no_such_project(self._default_project) from None
        self._remove_all_but(None, update)
        return Done(memory={})

    def _remove_all_but(self, kept: str | None, update: Update) -> tuple[str, ...]:
        """Delete the asset's other insights, and return a warning for each that had to stay.

        An earlier attempt may have made a duplicate, or the asset may have left a project.
        """
        attempts = list(update.memory.get("attempts", ()))
        if kept and project_of(kept) in attempts:
            attempts.remove(project_of(kept))  # That attempt is the present one.
        addresses = {update.memory.get("insight")}
        for project in set(attempts):
            with contextlib.suppress(NoSuchProject, Forbidden):
                addresses.update(self._signed_for(project, update.table))
        warnings = []
        for address in sorted(filter(None, addresses - {kept})):
            try:
                self.client.delete(address)
            except Forbidden as error:
                if not update.standing:
                    raise
                warnings.append(f"The old insight {address} could not be removed. {error}")
        return tuple(warnings)

    def _known_address(self, update: Update) -> str | None:
        """Return the address of the asset's insight, if it has one in its present project."""
        address = update.table.catalog_id if update.table.confirmed else update.memory.get("insight")
        return address if address and project_of(address) == self._project(update.table) else None

    def _signed_for(self, project: str, table: Table) -> list[str]:
        return self._signed_in(project).get(str(table.asset_id), [])

    def _signed_in(self, project: str) -> dict[str, list[str]]:
        """Return the addresses of the project's signed insights, by asset id. A turn lists each project once."""
        with self._lock:
            if (signed := self._signed.get(project)) is None:
                signed = defaultdict(list)
                for record in self.client.insights(project):
                    if asset_id := insights.signed_asset_id(record):
                        signed[asset_id].append(f"{project}/{record['id']}")
                self._signed[project] = signed
            return signed

    def _had_preexisting_insights(self, project: str) -> bool:
        """Say whether the project had signed insights from the start, as when an integration is added again."""
        with self._lock:
            by_project = self._memory.get(PREEXISTING_KEY, {})
            if project not in by_project:
                by_project = {**by_project, project: bool(self._signed_in(project))}
                self._memory.set(PREEXISTING_KEY, by_project)
            return by_project[project]

    def require_project(self, project: str) -> None:
        """Raise NoSuchProject unless the project exists.

        A plain dataset has an address of the same form, and what an insight sent to one does is not documented.
        """
        with self._lock:
            if project not in self._existing_projects:
                self.client.project(project)
                self._existing_projects.add(project)

    def _project(self, table: Table) -> str:
        return table.config.get("dataworld_project") or self._default_project

    def missing_project(self, project: str) -> Unmatched:
        """Blame the asset for a missing project that it names. A missing default project holds the queue."""
        if project == self._default_project:
            raise no_such_project(project)
        return Unmatched(f"{no_such_project(project)} The asset names it in config.catalog.dataworld_project.")


def no_such_project(project: str) -> NeedsPerson:
    return NeedsPerson(
        f"data.world has no project {project}, or the token may not see it. It must be a project, not a dataset."
    )
