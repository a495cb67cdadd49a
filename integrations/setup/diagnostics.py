"""Tells an admin whether an integration works: the connection test, and the warnings on its page."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from integrations.connection.factory import connect
from integrations.connectors import connectors
from integrations.connectors.base import NeedsPerson
from integrations.models import CatalogIntegration, Direction, Finding
from integrations.setup.credentials import patched_secrets, stored_secrets
from integrations.setup.destinations import refuse_redirected_secrets
from integrations.sync.worker import probes
from integrations.sync.worker.wakeup import wake
from tenants.assets.models import DataAsset
from tenants.inputs import ConnectorSettings, Input, parse

EXPIRY_NOTICE = timedelta(weeks=2)


class TrialInput(Input):
    auth_token: str | None = None
    secrets: ConnectorSettings | None = None


@dataclass(frozen=True)
class TestResult:
    ok: bool
    message: str
    has_warning: bool = False  # It passed, but its message also says what is amiss.

    def as_reply(self) -> dict[str, object]:
        return {"ok": self.ok, "message": self.message}


def test_connection(integration: CatalogIntegration, unsaved: object) -> TestResult:
    """Make an authenticated call to the catalog, and report the outcome with secrets redacted.

    An `auth_token` or `secrets` in `unsaved` is tried in place of the stored one, and then nothing changes. Otherwise
    the outcome shows in the integration's state, and after a pass the work that waits is tried at once.
    """
    parse(TrialInput, unsaved)
    assert isinstance(unsaved, Mapping)
    if unsaved:
        trial = patched_secrets(integration, stored_secrets(integration), unsaved)
        return _result(probes.try_connection(integration, trial))
    probe = probes.probe_stored_settings(integration)
    if not probe.error:
        probes.hurry(integration)
        for direction in Direction:
            wake(integration.id, direction)
    return _result(probe)


def test_changes(stored: CatalogIntegration, changed: CatalogIntegration, changes: Mapping[str, Any]) -> TestResult:
    """Test an integration as it would be after a save. `changed` is a copy whose save of `changes` was rolled back."""
    if _connection_of(stored) == _connection_of(changed) and not stored._state.adding:
        return test_connection(stored, {})
    refuse_redirected_secrets(stored, changed, changes)
    return _result(probes.try_connection(changed, patched_secrets(changed, stored_secrets(changed), {})))


def _connection_of(integration: CatalogIntegration) -> tuple[object, ...]:
    return integration.endpoint, integration.config, stored_secrets(integration)


def _result(probe: probes.Probe) -> TestResult:
    return TestResult(not probe.error, " ".join([probe.message, *probe.warnings]), bool(probe.warnings))


def warnings_of(integration: CatalogIntegration) -> list[str]:
    """Return what an admin should know even though work is flowing, such as a token that expires soon."""
    needs = integration.connector_class.needs(integration.settings)
    present = {each.kind: each for each in integration.organization.integrations.filter(enabled=True, kind__in=needs)}
    warnings = [
        f"No {connectors()[kind].label} integration is enabled, and {integration} takes its changes from there."
        for kind in needs.keys() - present.keys()
    ]
    warnings += [
        f"The {other} integration has {name} off, so changes reach {integration} late. Save this one to turn it on."
        for kind, other in present.items()
        for name, value in needs[kind].items()
        if other.config.get(name) != value
    ]
    warnings += filter(None, [contested_badges(integration)])
    try:
        with connect(integration) as connector:
            expires_at = connector.credentials_expire_at()
            warnings += connector.warnings()
    except NeedsPerson as error:
        return [*warnings, str(error)]
    if expires_at and expires_at < timezone.now() + EXPIRY_NOTICE:
        tense = "expired" if expires_at < timezone.now() else "expires"
        warnings.append(f"The token {tense} on {expires_at:%Y-%m-%d at %H:%M} UTC. Save a new one.")
    return warnings


def contested_badges(integration: CatalogIntegration) -> str:
    """Return what to tell an admin of the badges that are no longer repaired, or nothing if there is none."""
    contested = integration.placements.filter(finding=Finding.CONTESTED).order_by("catalog_id")
    if (first := contested.defer("memory").first()) is None:
        return ""
    asset = DataAsset.objects.only("name").filter(id=first.asset_id).first()
    others = f" and {count:,} more" if (count := contested.count() - 1) else ""
    return (
        f"Something keeps changing the badge of {asset or first.catalog_id}{others} in {integration}, so the hub has "
        f"stopped repairing {'them' if others else 'it'}. {first.finding_note} Stop what writes there, and then save "
        "the integration."
    )
