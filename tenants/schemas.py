"""Which organization's schema this thread's connection is in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.db import connection as default_connection

if TYPE_CHECKING:
    from tenants.models import Organization

connection: Any = default_connection  # django-tenants adds methods that Django's types do not know


def enter_organization(organization: "Organization") -> None:
    connection.set_tenant(organization)


def leave_organization() -> None:
    connection.set_schema_to_public()


@contextmanager
def inside(organization: "Organization") -> Iterator[None]:
    """Use this, never `with organization:`, which shares its state between threads."""
    previous = active_organization()
    enter_organization(organization)
    try:
        yield
    finally:
        if previous:
            enter_organization(previous)
        else:
            leave_organization()


def active_organization() -> "Organization | None":
    return connection.tenant if hasattr(connection.tenant, "slug") else None


def current_organization() -> "Organization":
    if organization := active_organization():
        return organization
    raise RuntimeError("This must run inside an organization's schema.")
