"""Puts a datasource's new name into the integrations' settings that have its old one."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F
from django.dispatch import receiver

from integrations.setup.integrations import lock
from tenants.assets.signals import datasource_renaming
from tenants.schemas import current_organization


@receiver(datasource_renaming)
def follow_rename(old: str, new: str, **_: Any) -> None:
    for integration in current_organization().integrations.order_by("kind"):
        if not (references := integration.connector_class.datasource_references):
            continue
        lock(integration)
        config = integration.config
        for path in references:
            config = renamed(config, path.split("."), old, new)
        if config != integration.config:
            integration.config = config
            integration.save(update_fields=["config"])
            integration.lanes.update(generation=F("generation") + 1)  # A turn under way has the old settings.


def renamed(value: Any, path: Sequence[str], old: str, new: str) -> Any:
    """Return a copy of the value with the new name at this path. A list stands for each of its items."""
    if isinstance(value, list):
        return [renamed(each, path, old, new) for each in value]
    if not isinstance(value, dict):
        return new if value == old and not path else value
    if path:
        return {key: renamed(each, path[1:], old, new) if key == path[0] else each for key, each in value.items()}
    return {key: each for key, each in value.items() if key != old} | ({new: value[old]} if old in value else {})
