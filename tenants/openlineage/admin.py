"""Provides the page on which an admin claims the namespaces that no datasource takes."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from tenants.admin.site import MenuItem, organization_site
from tenants.assets.datasources import Datasources
from tenants.assets.namespaces import listed_by, platform_of
from tenants.inputs import check_storable
from tenants.models import ADMINS
from tenants.openlineage import unclaimed
from tenants.openlineage.models import KeptEvent

MAX_ROWS = 100


@organization_site.page("openlineage/", "openlineage", ADMINS, MenuItem("Quality", 35, "OpenLineage", "move_to_inbox"))
def namespaces(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        try:
            check_storable(request.POST.dict())
            _act(request, request.POST.get("namespace", ""))
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        return redirect("admin:openlineage")
    return organization_site.render(
        request,
        "admin/openlineage/namespaces.html",
        title="OpenLineage",
        unclaimed=namespace_rows(MAX_ROWS),
        url=settings.CATALOG_HUB_PUBLIC_URL,
    )


def namespace_rows(limit: int, *, only_with_checks: bool = False) -> list[dict[str, Any]]:
    """Return the unclaimed namespaces, each with the datasources to offer. Those of its platform come first."""
    found = [row for row in unclaimed.summaries()[:limit] if row["outcomes"] or not only_with_checks]
    datasources = Datasources().all if found else []
    for row in found:
        platform = platform_of(row["namespace"])
        row["choices"] = sorted(datasources, key=lambda each: (each.platform != platform, each.name))
    return found


def _act(request: HttpRequest, namespace: str) -> None:
    kept = KeptEvent.objects.filter(namespace=namespace)
    if not kept.exists():
        messages.info(request, "That namespace has no kept events any more.")
    elif "discard" in request.POST:
        messages.success(request, f"Discarded the events of {namespace}: {unclaimed.discard(namespace):,}.")
    else:
        datasource = unclaimed.claim(namespace, request.POST.get("datasource", ""))
        takes = f"The datasource {datasource} takes {namespace}"
        if left := kept.count():
            messages.warning(request, f"{takes}. Events that could not be stored: {left:,}.")
        else:
            messages.success(request, f"{takes}, and its results count.")
        if listed_by(datasource) == [namespace]:
            messages.info(request, "It now takes only the namespaces that it lists. Any other will show here.")
