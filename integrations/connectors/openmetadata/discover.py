"""Reads OpenMetadata's tables, with their columns, owners, domains, tags and terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from integrations.connectors.base import Column, Dataset, Forbidden, Page, TimedOut
from integrations.connectors.openmetadata import labels, names
from integrations.connectors.openmetadata.client import Entity, OpenMetadataClient, read_each
from integrations.connectors.openmetadata.descriptions import description_of
from integrations.connectors.openmetadata.locator import OpenMetadataLocator
from integrations.connectors.openmetadata.services import Service

PAGE_SIZE, SMALL_PAGE_SIZE = 100, 10
SEVERAL_DOMAINS_SINCE = (1, 9)
MASKED_EMAIL = "********@"  # Only bots and admins may read users' addresses.


class OpenMetadataDiscoverer:
    def __init__(self, client: OpenMetadataClient, locator: OpenMetadataLocator) -> None:
        self.client, self.locator, self.services = client, locator, locator.services
        self.settings = client.context.settings
        self._emails: dict[str, str] = {}  # These are by the owner's path in the API.

    def read_page(self, cursor: Any) -> Page:
        query = {"fields": self._fields(), "after": cursor}
        try:
            tables, paging = self.client.page("/tables", limit=PAGE_SIZE, **query)
        except TimedOut:  # A few very wide tables can make a page too slow or too large.
            tables, paging = self.client.page("/tables", limit=SMALL_PAGE_SIZE, **query)
        reasons = [self._reason_to_skip(table) for table in tables]
        page = self._page([table for table, reason in zip(tables, reasons, strict=True) if not reason])
        return replace(
            page,
            next_cursor=paging.get("after") or None,
            warnings=sorted(set(filter(None, reasons))),
            skipped=len(tables) - len(page.datasets),
        )

    def read_datasets(self, ids: Sequence[str]) -> Page:
        fields = self._fields()
        return self._page(list(filter(None, read_each(lambda fqn: self.client.table(fqn, fields), ids))))

    def _fields(self) -> str:
        """Return the fields to ask for. A column has its tags only if both `columns` and `tags` are among them."""
        release = self.client.supported_release()
        return f"columns,tags,owners,{'domain' if release and release < SEVERAL_DOMAINS_SINCE else 'domains'}"

    def _reason_to_skip(self, table: Entity) -> str:
        """Return why no datasource can take a listed table, or "". The engine reports a platform that has none."""
        service = _service_of(table)
        if not self.services.sources_of(service) and self._has_a_datasource_of_its_platform(service):
            return f"Tables of {service.name} were skipped: `services` gives each datasource another service."
        if self.locator.tables_named(_name_of(table), self.services.rivals_of(service)):
            return (
                f"Tables of {service.name} were skipped as ambiguous: another service has tables of the same names. "
                "Name each datasource's service in `services`, or link their assets by hand."
            )
        return ""

    def _has_a_datasource_of_its_platform(self, service: Service) -> bool:
        return any(each.platform == names.platform_of(service.type) for each in self.services.sources)

    def _datasource_of(self, table: Entity) -> str:
        """Return the name of the table's datasource, or "" if the engine may choose among those of its platform."""
        service, name = _service_of(table), _name_of(table).lower()
        sources, platform = self.services.sources_of(service), names.platform_of(service.type)
        if not sources or sources == [each for each in self.services.sources if each.platform == platform]:
            return ""
        of_its_database = (each for each in sources if name.startswith(f"{each.config.get('database')}.".lower()))
        of_any_database = (each for each in sources if not each.config.get("database"))
        return next(of_its_database, next(of_any_database, sources[0])).name

    def _page(self, tables: list[Entity]) -> Page:
        errors = []
        try:
            unread = sorted({owner for table in tables for owner in _owners_of(table)} - self._emails.keys())
            self._emails |= zip(unread, read_each(self._read_email, unread), strict=True)
        except Forbidden as error:  # Taking those tables in would clear their owners.
            errors.append(f"Tables that have owners were left out, since their addresses cannot be read. {error}")
            tables = [table for table in tables if not _owners_of(table)]
        labelled = (each for table in tables for each in (table, *(column for _, column in _columns_of(table))))
        terms = {term.id: term for each in labelled for term in labels.terms_of(each)}
        return Page(datasets=[self._dataset(table) for table in tables], terms=list(terms.values()), errors=errors)

    def _read_email(self, path: str) -> str:
        email = (self.client.find(path) or {}).get("email") or ""
        if email.startswith(MASKED_EMAIL):
            raise Forbidden("OpenMetadata masks them for a person's token. Save a bot's token.")
        return email

    def _dataset(self, table: Entity) -> Dataset:
        fqn, namespace = table["fullyQualifiedName"], self.settings.tag_namespace
        domain = (table.get("domains") or [table.get("domain") or {}])[0]
        return Dataset(
            id=fqn,
            name=_name_of(table),
            url=self.client.table_url(fqn),
            datasource=self._datasource_of(table),
            platform=names.platform_of(table["serviceType"]),
            description=description_of(table),
            owner_email=next(filter(None, (self._emails[owner] for owner in _owners_of(table))), ""),
            domain=domain.get("displayName") or domain.get("name") or "",
            deprecated=labels.is_deprecated(table, self.settings.deprecated_tag),
            tags=labels.tags_of(table, namespace),
            terms=tuple(term.id for term in labels.terms_of(table)),
            columns=tuple(
                Column(
                    name=name,
                    type=column.get("dataTypeDisplay") or column["dataType"],
                    description=description_of(column),
                    tags=labels.tags_of(column, namespace),
                    terms=tuple(term.id for term in labels.terms_of(column)),
                )
                for name, column in _columns_of(table)
            ),
        )


def _service_of(table: Entity) -> Service:
    return Service(names.parts_of(table["fullyQualifiedName"])[0], table["serviceType"])


def _name_of(table: Entity) -> str:
    return names.hub_name(table["fullyQualifiedName"], table["serviceType"])


def _owners_of(table: Entity) -> list[str]:
    """Return the path of each owner in the API, with people before teams. A table's own record has no address."""
    owners = [each for each in table.get("owners") or () if not each.get("deleted")]
    return [f"/{kind}s/{each['id']}" for kind in ("user", "team") for each in owners if each["type"] == kind]


def _columns_of(parent: Entity, prefix: str = "") -> Iterator[tuple[str, Entity]]:
    """Yield each column of a table with its name. A nested one follows its parent, and is named `parent.child`."""
    for column in parent.get("children" if prefix else "columns") or ():
        name = prefix + names.unmarked(column["name"])
        yield name, column
        yield from _columns_of(column, f"{name}.")
