"""Builds the admin's menus. Unfold calls these functions by the paths in `settings/admin.py`."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from catalog_hub.admin.platform import platform_site
from tenants.admin.site import MenuItem, has_role, organization_site
from tenants.middleware import membership_of
from tenants.models import Organization

SECTIONS = ("Quality", "Catalogs", "Organization", "Platform")


def organizations_of(user: Any) -> list[Organization]:
    """Return the organizations that the user has joined, oldest first."""
    joined = Organization.objects.filter(memberships__user_id=user.id, memberships__accepted_at__isnull=False)
    return list(joined.order_by("created_at"))


def places(request: HttpRequest) -> list[dict[str, str]]:
    """Return the links of the site's drop-down menu: the user's organizations, the platform and the API reference."""
    if not request.user.is_authenticated:
        return []
    found = [{"icon": "domain", "title": each.name, "link": each.admin_path} for each in organizations_of(request.user)]
    if request.user.is_superuser:
        found.append({"icon": "settings", "title": "Platform administration", "link": "/admin/"})
    return [*found, {"icon": "api", "title": "API reference", "link": "/api/v1/docs"}]


def organization_name(request: HttpRequest) -> str:
    return membership_of(request).organization.name


def organization_badge(request: HttpRequest) -> list[str]:
    return [membership_of(request).organization.slug, "info"]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    """Return the sidebar's sections, with the pages that the member's role may see."""
    entries = [(page.menu, page.roles, f"admin:{page.name}") for page in organization_site.pages]
    entries += [(admin.menu, admin.readers, _list_of(model)) for model, admin in organization_site._registry.items()]
    return _groups(request, [(menu, name) for menu, roles, name in entries if menu and has_role(request, roles)])


def platform_sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    return _groups(request, [(admin.menu, _list_of(model)) for model, admin in platform_site._registry.items()])


def _list_of(model: Any) -> str:
    return f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"


def _groups(request: HttpRequest, entries: list[tuple[MenuItem, str]]) -> list[dict[str, Any]]:
    visible = sorted(entries, key=lambda entry: entry[0].position)
    home = reverse("admin:index")
    groups: list[dict[str, Any]] = [
        {"items": [{"title": "Overview", "icon": "home", "link": home, "active": request.path == home}]}
    ]
    for section in SECTIONS:
        items = [
            {"title": menu.title, "icon": menu.icon, "link": reverse(name)}
            for menu, name in visible
            if menu.section == section
        ]
        if items:
            groups.append({"title": section, "separator": True, "items": items})
    return groups
