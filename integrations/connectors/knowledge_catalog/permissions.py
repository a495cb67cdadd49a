"""Tests a connection. The test may write nothing, so it asks Google which permissions the account has."""

from collections.abc import Sequence

from integrations.connectors.base import CatalogError, NeedsPerson
from integrations.connectors.knowledge_catalog.client import RESOURCE_MANAGER, Denied, GoogleRefusal, NotFound
from integrations.connectors.knowledge_catalog.prerequisites import Prerequisite, prerequisites_for
from integrations.connectors.knowledge_catalog.session import ExportSession
from integrations.connectors.knowledge_catalog.settings import KnowledgeCatalogSettings

MOST_PROJECTS_TESTED = 20
SEE_PROJECT = "resourcemanager.projects.get"
FOR_ANY_TABLE = ("bigquery.datasets.get", "dataplex.entries.get")
FOR_ASPECTS = ("dataplex.entries.update",)
FOR_LINKS = (
    SEE_PROJECT,
    "bigquery.tables.get",  # Listing a table's links takes read access in BigQuery.
    "dataplex.entries.link",
    "dataplex.entryGroups.useDefinitionEntryLink",
    "dataplex.entryLinks.create",
    "dataplex.entryLinks.delete",
)
FOR_ASPECT_TYPES = ("dataplex.aspectTypes.use",)
FOR_THE_GLOSSARY = (
    "dataplex.glossaryTerms.get",  # Without it, a listed link does not say which term it leads to.
    "dataplex.glossaryTerms.use",
    *(f"dataplex.glossary{kind}.{verb}" for kind in ("Categories", "Terms") for verb in ("create", "list", "update")),
)


def check_permissions(session: ExportSession, table_projects: Sequence[str]) -> str:
    """Return the message of a test that passed, or raise NeedsPerson with each missing permission."""
    settings, account = session.settings, session.client.credentials.account
    needed = {project: list(_for_tables(settings)) for project in table_projects or [settings.project_id]}
    needed_in_own_project = needed.setdefault(settings.project_id, [])
    needed_in_own_project.append(SEE_PROJECT)
    lacking: dict[str, list[str]] = {}
    for prerequisite in prerequisites_for(settings):
        needed_in_own_project += FOR_ASPECT_TYPES if prerequisite.map_field else FOR_THE_GLOSSARY
        try:
            session.client.dataplex("GET", prerequisite.name, None)
        except NotFound:
            needed_in_own_project.append(_permission(prerequisite, "create"))
        except Denied as denial:
            lacking.setdefault(settings.project_id, []).append(f"{_permission(prerequisite, 'get')} ({denial})")

    untested = []
    for project, permissions in needed.items():
        if (missing := _missing(session, project, list(dict.fromkeys(permissions)))) is None:
            untested.append(project)
        elif missing:
            lacking.setdefault(project, []).extend(missing)
    if lacking:
        listed = "; ".join(f"in {project}: {', '.join(each)}" for project, each in lacking.items())
        advice = "" if table_projects else " If the tables are in other projects, list those in project_ids."
        raise NeedsPerson(f"Signed in as {account}, which lacks these permissions {listed}.{advice}")
    if untested:
        session.journal.warning(f"Google would not say which permissions it has in {', '.join(untested)}.")
        return f"Signed in as {account}."
    return f"Signed in as {account}, which has the permissions that it needs in {', '.join(needed)}."


def _for_tables(settings: KnowledgeCatalogSettings) -> tuple[str, ...]:
    writes_aspects = settings.sync_tags or settings.sync_properties
    return (*FOR_ANY_TABLE, *(FOR_ASPECTS if writes_aspects else ()), *(FOR_LINKS if settings.sync_terms else ()))


def _permission(prerequisite: Prerequisite, verb: str) -> str:
    return f"dataplex.{prerequisite.name.split('/')[-2]}.{verb}"


def _missing(session: ExportSession, project: str, permissions: list[str]) -> list[str] | None:
    """Return the permissions that the account lacks in a project.

    The result is None if Google does not say, as behind a gateway that passes on only what an export needs.
    """
    url = f"{RESOURCE_MANAGER}projects/{project}"
    try:
        session.client.resource("GET", url)
        is_visible = True
    except GoogleRefusal:  # Google answers the same if there is no such project.
        is_visible = False
    try:
        asked = {"permissions": sorted({*permissions, SEE_PROJECT})}
        answer = session.client.listing("POST", f"{url}:testIamPermissions", "permissions", asked)
        granted = answer.get("permissions", ())
    except CatalogError:
        granted = ()
    if is_visible and SEE_PROJECT not in granted:
        return None
    return [each for each in permissions if each not in granted]
