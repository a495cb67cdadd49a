"""Lists what a save changes in an integration, old and new, without the values of its secrets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from integrations.models import CatalogIntegration
from integrations.setup.credentials import stored_secrets

STORED, REPLACED = "(a secret)", "(another secret)"


@dataclass(frozen=True)
class Difference:
    kind: str
    setting: str  # It is named as in the API, such as config.mode or secrets.password.
    old: Any  # None if it had no value.
    new: Any


def differences(old: CatalogIntegration | None, new: CatalogIntegration) -> list[Difference]:
    """Compare the settings that are in effect, defaults included. Of a new integration, list the given ones."""
    before = _settings(old, old.settings.model_dump(mode="json", by_alias=True)) if old else {}
    after = _settings(new, new.settings.model_dump(mode="json", by_alias=True) if old else new.config)
    found = [Difference(new.kind, name, before.get(name), after.get(name)) for name in _changed(before, after)]
    before, after = stored_secrets(old) if old else {}, stored_secrets(new)
    for name in _changed(before, after):
        setting = name if name == "auth_token" else f"secrets.{name}"
        shown = None if name not in after else REPLACED if name in before else STORED
        found.append(Difference(new.kind, setting, STORED if name in before else None, shown))
    return found


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [name for name in {**after, **before} if before.get(name) != after.get(name)]


def _settings(integration: CatalogIntegration, config: dict[str, Any]) -> dict[str, Any]:
    values = [("endpoint", integration.endpoint), ("enabled", integration.enabled), *_flattened("config", config)]
    return {name: value for name, value in values if value not in (None, "", [])}


def _flattened(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(f"{path}.{key}", each)
    else:
        yield path, value
