"""Provides the template filters and tags that the admin's pages share."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from tenants.admin.links import page_of
from tenants.quality.check_history import connection_of
from tenants.quality.verdict import WORST_FIRST

register = template.Library()
register.filter(page_of)

COLORS = {
    "success": ("passed", "ok", "succeeded", "delivered", "confirmed", "done"),
    "warning": ("warned", "retrying", "partial", "unmatched", "unconfirmed"),
    "danger": ("failed", "errored", "needs_attention", "gone"),
    "info": ("pending", "queued", "running"),
}


@register.filter
def status_label(status: str) -> SafeString:
    color = next((color for color, statuses in COLORS.items() if status in statuses), "")
    return render_to_string("unfold/helpers/label.html", {"text": status.replace("_", " "), "variant": color})


@register.filter
def counts_in_words(counts: Mapping[str, int]) -> str:
    """Return a text such as "1 failed, 9 passed", with the worst first and without the zeros."""
    names = sorted(counts, key=lambda name: WORST_FIRST.index(name) if name in WORST_FIRST else name != "seen")
    return ", ".join(f"{counts[name]:,} {name}" for name in names if counts[name])


@register.filter
def is_web_url(url: str | None) -> bool:
    """Say whether a URL is safe to link to. One that came from a catalog could be a `javascript:` URL."""
    return bool(url and url.startswith(("http://", "https://")))


@register.filter
def as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@register.filter
def without_filter(changelist: Any, spec: Any) -> str:
    """Return the query of a list with one of its filters taken off."""
    return changelist.get_query_string({spec.parameter_name: None})


@register.filter
def check_query(check: Mapping[str, Any]) -> str:
    """Return the query that names a check of a standing to the pages of its history and its retirement."""
    return urlencode({"validation": check["validation_id"], "check": check["key"], "connection": connection_of(check)})


@register.inclusion_tag("admin/parts/post_button.html", takes_context=True)
def post_button(context: Any, url: str, label: str, variant: str = "default", **fields: object) -> dict[str, Any]:
    """Render a button that posts `fields` to `url`. It is a form, so it cannot be placed inside another form."""
    return {"csrf_token": context.get("csrf_token"), "url": url, "label": label, "variant": variant, "fields": fields}
