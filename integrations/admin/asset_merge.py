"""Provides the page on which an admin merges one asset into another."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from integrations.connectors import connectors
from tenants.admin.links import page_of
from tenants.admin.site import organization_site
from tenants.assets import merge, twins
from tenants.assets.models import DataAsset, LinkState
from tenants.ids import as_id
from tenants.inputs import UNSTORABLE

MAX_CHOICES = 20


def merge_page(request: HttpRequest, object_id: UUID) -> HttpResponse:
    """Let the admin choose the other asset, show what the merge will do, and do it on a POST."""
    assets = DataAsset.objects.slim().select_related("datasource")
    source = get_object_or_404(assets, id=object_id)
    if request.method == "POST":
        try:
            target = merge.merge_asset(source.id, {"into": request.POST.get("into")})
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        else:
            messages.success(request, f"{source} is now part of {target}.")
            return redirect(page_of(target))

    others = assets.filter(env=source.env).exclude(id=source.id)
    context: dict[str, Any] = {"title": f"Merge {source}", "source": source}
    if (into := as_id(request.GET.get("into"))) and (chosen := others.filter(id=into).first()):
        context |= {"target": chosen, "catalogs_with_both": _catalogs_with_both(source, chosen)}
    elif search := UNSTORABLE.sub("", request.GET.get("q", "")).strip():
        context |= {"search": search, "choices": others.search(search).order_by("folded_name")[:MAX_CHOICES]}
    else:
        context["choices"] = twins.twins_of(source)[:MAX_CHOICES]
    return organization_site.render(request, "admin/assets/merge.html", **context)


def _catalogs_with_both(source: DataAsset, target: DataAsset) -> list[str]:
    """Return the names of the catalogs in which the two assets are two tables."""
    kinds = [
        set(each.links.filter(state=LinkState.CONFIRMED).values_list("kind", flat=True)) for each in (source, target)
    ]
    return [connectors()[kind].label for kind in sorted(kinds[0] & kinds[1] & connectors().keys())]
