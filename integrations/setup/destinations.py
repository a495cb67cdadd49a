"""Keeps an imported file, or a test of unsaved settings, from sending stored secrets to another host.

Whoever saves an endpoint sees the address, and the audit log names them. Whoever imports a file may not have read it,
and a test leaves no record.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from integrations.models import CatalogIntegration
from integrations.setup.credentials import stored_secrets
from integrations.setup.integrations import save_integration

HEADERS = "extra_headers"


@transaction.atomic
def save_imported(integration: CatalogIntegration, changes: Mapping[str, Any]) -> list[str]:
    """Save an import's changes, and return the save's notes and a warning for each secret that had to be removed.

    If they name a new host, they must bring credentials for it, and those of the old host are removed.
    """
    stored = stored_secrets(integration)
    before = _destinations(integration) if stored else {}
    warnings = save_integration(integration, changes)
    after = _destinations(integration)
    signs_in_to = {after[name] for name in _brought(changes).keys() - {HEADERS}}

    removal: dict[str, Any] = {}
    for (old, new), secrets in _left_behind(stored, _brought(changes), before, after).items():
        names, old_address = ", ".join(secrets), old or "no address"
        if new not in signs_in_to:
            problem = (
                f"This would send the stored {names} to {new} instead of {old_address}. Import credentials for {new} "
                "too, or change the address on the integration first."
            )
            raise ValidationError({"files": problem})
        warnings.append(f"Removed the stored {names} of {old_address}, since the address is now {new}.")
        removal |= secrets
    if removal:
        token = {"auth_token": removal.pop("auth_token")} if "auth_token" in removal else {}
        save_integration(integration, {**token, "secrets": removal})
    return warnings


def refuse_redirected_secrets(old: CatalogIntegration, new: CatalogIntegration, changes: Mapping[str, Any]) -> None:
    """Raise ValidationError if `new` would send a secret of `old`, which `changes` do not bring, to another host."""
    if not (stored := stored_secrets(old)):
        return
    kept = {name: value for name, value in stored.items() if name in new.secret_names}
    for (_, address), secrets in _left_behind(kept, _brought(changes), _destinations(old), _destinations(new)).items():
        labels = ", ".join(new.connector_class.secrets_class.model_fields[name].title or name for name in secrets)
        raise ValidationError(
            f"A test sends no stored secret to a new address. To test {address}, fill in {labels} too, or save first."
        )


def _brought(changes: Mapping[str, Any]) -> dict[str, Any]:
    given = {**changes.get("secrets", {}), "auth_token": changes.get("auth_token")}
    return {name: value for name, value in given.items() if value}


def _left_behind(
    stored: Mapping[str, Any], brought: Mapping[str, Any], before: Mapping[str, str], after: Mapping[str, str]
) -> dict[tuple[str, str], dict[str, Any]]:
    """Return, by old and new address, the patch that removes the stored secrets which would go to the new one."""
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for name in sorted(stored.keys() & after.keys()):
        if after[name] in ("", before[name]):
            continue
        if name not in brought:
            found[before[name], after[name]][name] = None
        elif name == HEADERS and (others := stored[name].keys() - brought[name].keys()):  # Headers are merged.
            found[before[name], after[name]][name] = dict.fromkeys(others)
    return found


def _destinations(integration: CatalogIntegration) -> dict[str, str]:
    addresses = integration.connector_class.secret_destinations(integration.endpoint, integration.settings)
    return {name: _origin(address) for name, address in addresses.items()}


def _origin(address: str) -> str:
    """Return a URL's scheme, host and port. Any other address, such as a list of brokers, counts whole."""
    scheme, is_url, rest = address.lower().partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}" if is_url else address.lower()
