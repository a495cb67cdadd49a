"""Keeping exactly one insight for each asset, although creating one has no idempotency key."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from integrations.connectors.base import (
    CatalogError,
    Context,
    Done,
    Forbidden,
    Location,
    NeedsPerson,
    Outcome,
    Publisher,
    Table,
    Unmatched,
    Update,
)
from integrations.connectors.dataworld import insights
from integrations.connectors.dataworld.api import Api, NoSuchProject
from integrations.connectors.dataworld.settings import DataWorldSettings


class Publishing(Publisher):
    """A table's id is its insight's address, and until there is one its project.

    Its memory has the `insight` that was last written, and while writes are under way, the project of each of those
    `attempts`: any of them may have created an insight that we never heard of.
    """

    def __init__(self, context: Context[DataWorldSettings]) -> None:
        self.api = Api(context)
        self._default_project, self._memory = context.settings.project, context.memory
        self._projects: set[str] = set()  # seen to exist in this turn
        self._signed: dict[str, dict[str, list[str]]] = {}  # addresses, by project and asset
        self._looking = threading.RLock()

    def locate(self, tables: Sequence[Table]) -> Sequence[Location | Unmatched]:
        return [self._locate(table) for table in tables]

    def intend(self, update: Update) -> Mapping[str, Any]:
        if not update.standing or update.table.confirmed:
            return update.memory
        project, earlier = self._project(update.table), update.memory.get("attempts", [])
        return {**update.memory, "attempts": earlier if earlier.count(project) > 1 else [*earlier, project]}

    def publish(self, updates: Sequence[Update]) -> Sequence[Outcome]:
        return [self._publish(update) for update in updates]

    def _locate(self, table: Table) -> Location | Unmatched:
        project = self._project(table)
        try:
            self._require(project)
        except NoSuchProject:
            return self._no_such(project)
        if not table.catalog_id:
            return Location(project, confirmed=False)
        if _project_of(table.catalog_id) != project:
            return Location(table.catalog_id, confirmed=False)  # for `_publish` to refuse
        return Location(table.catalog_id, self.api.page_of(table.catalog_id))

    def _publish(self, update: Update) -> Outcome:
        table, project = update.table, self._project(update.table)
        if not update.standing:
            return self._retract(update)
        if not table.confirmed and table.catalog_id != project:
            self._remove_all_but(None, update)  # it would no longer be kept up to date
            return Unmatched(f"The linked insight is not in the asset's project, {project}. Clear the link.", memory={})
        insight = insights.insight(table, update.standing, self.api.site)
        address = self._known(update)
        if address and self.api.update(address, insight):
            return self._keep(address, update, {})
        if table.confirmed:
            self._remove_all_but(address, update)  # the asset may have left its project, or been linked wrongly
            # The engine drops the link and asks again, and then one is made in the right place.
            return Unmatched(f"data.world no longer has the insight {table.catalog_id}.", gone=True)
        try:
            return self._find_or_create(update, project, insight)
        except NoSuchProject:
            return self._no_such(project)

    def _find_or_create(self, update: Update, project: str, insight: dict[str, Any]) -> Done:
        is_retry = update.memory["attempts"].count(project) > 1
        # Looking means reading every insight of the project, so it is spared where there can be none of ours.
        may_exist = is_retry or (update.resend and self._has_strays(project))
        found = self._ours(project, update.table) if may_exist else []
        address = next((each for each in found if self.api.update(each, insight)), None)
        memory: dict[str, Any] = {}
        if address is None:
            try:
                address = self.api.create(project, insight)
            except CatalogError:
                with self._looking:
                    self._signed.pop(project, None)
                raise
            if is_retry:  # a create that timed out may yet land, so the next write looks once more
                memory["attempts"] = [project, project]
        return self._keep(address, update, memory)

    def _keep(self, address: str, update: Update, memory: dict[str, Any]) -> Done:
        warnings = self._remove_all_but(address, update)
        location = Location(address, self.api.page_of(address))
        return Done(memory=memory | {"insight": address}, location=location, warnings=warnings)

    def _retract(self, update: Update) -> Done:
        # In a project that the token cannot see, a delete is answered as if the insight were gone.
        if _project_of(update.memory.get("insight", "")) == self._default_project:
            try:
                self._require(self._default_project)
            except NoSuchProject:
                raise no_such_project(self._default_project) from None
        self._remove_all_but(None, update)
        return Done(memory={})

    def _remove_all_but(self, kept: str | None, update: Update) -> tuple[str, ...]:
        """What an earlier attempt made twice, or in a project that the asset has left. Returns warnings."""
        attempts = list(update.memory.get("attempts", ()))
        if kept and _project_of(kept) in attempts:
            attempts.remove(_project_of(kept))  # this one
        addresses = {update.memory.get("insight")}
        for project in set(attempts):
            with contextlib.suppress(NoSuchProject, Forbidden):
                addresses.update(self._ours(project, update.table))
        warnings = []
        for address in sorted(filter(None, addresses - {kept})):
            try:
                self.api.delete(address)
            except Forbidden as error:
                if not update.standing:
                    raise
                warnings.append(f"The old insight {address} could not be removed. {error}")
        return tuple(warnings)

    def _known(self, update: Update) -> str | None:
        """The address of its insight, if it has one where it belongs."""
        address = update.table.catalog_id if update.table.confirmed else update.memory.get("insight")
        return address if address and _project_of(address) == self._project(update.table) else None

    def _ours(self, project: str, table: Table) -> list[str]:
        return self._signed_in(project).get(str(table.asset_id), [])

    def _signed_in(self, project: str) -> dict[str, list[str]]:
        with self._looking:
            if (signed := self._signed.get(project)) is None:
                signed = defaultdict(list)
                for record in self.api.insights(project):
                    if asset_id := insights.signed_for(record):
                        signed[asset_id].append(f"{project}/{record['id']}")
                self._signed[project] = signed
            return signed

    def _has_strays(self, project: str) -> bool:
        """Whether it held insights of ours from the start, as when an integration is deleted and added again."""
        with self._looking:
            had_strays = self._memory.get("had_strays", {})
            if project not in had_strays:
                had_strays = {**had_strays, project: bool(self._signed_in(project))}
                self._memory.set("had_strays", had_strays)
            return had_strays[project]

    def _require(self, project: str) -> None:
        """A plain dataset has an address of the same form, and what an insight sent to one does is not documented."""
        with self._looking:
            if project not in self._projects:
                self.api.project(project)
                self._projects.add(project)

    def _project(self, table: Table) -> str:
        return table.config.get("dataworld_project") or self._default_project

    def _no_such(self, project: str) -> Unmatched:
        if project == self._default_project:
            raise no_such_project(project)
        return Unmatched(f"{no_such_project(project)} The asset names it in config.catalog.dataworld_project.")


def no_such_project(project: str) -> NeedsPerson:
    return NeedsPerson(
        f"data.world has no project {project}, or the token may not see it. It must be a project, not a dataset."
    )


def _project_of(address: str) -> str:
    return address.rpartition("/")[0]
