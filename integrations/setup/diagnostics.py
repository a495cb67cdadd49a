"""Tells an admin whether an integration works: the connection test, and the warnings on its page."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from integrations.connection.factory import connect
from integrations.connection.log import IntegrationLog, as_catalog_error
from integrations.connectors import connectors
from integrations.connectors.base import NeedsPerson
from integrations.models import CatalogIntegration, Finding
from integrations.setup.credentials import patched_secrets, stored_secrets
from tenants.assets.models import DataAsset
from tenants.inputs import ConnectorSettings, Input, parse

TEST_SECONDS = 20
EXPIRY_NOTICE = timedelta(weeks=2)


class TrialInput(Input):
    auth_token: str | None = None
    secrets: ConnectorSettings | None = None


@dataclass(frozen=True)
class TestResult:
    ok: bool
    message: str


def test_connection(integration: CatalogIntegration, unsaved: object) -> TestResult:
    """Make an authenticated call to the catalog, and report the outcome with secrets redacted.

    An `auth_token` or `secrets` in `unsaved` is tried in place of the stored one, and is not saved.
    """
    parse(TrialInput, unsaved)
    assert isinstance(unsaved, Mapping)
    trial = patched_secrets(integration, stored_secrets(integration), unsaved) if unsaved else None
    log = IntegrationLog(integration)
    try:
        with connect(integration, log, trial=trial) as connector:
            connector.context.http.finish_by = time.monotonic() + TEST_SECONDS
            return TestResult(True, log.redactor.redact(connector.test()))
    except Exception as error:
        return TestResult(False, log.redactor.redact(str(as_catalog_error(error, log))))


def warnings_of(integration: CatalogIntegration) -> list[str]:
    """Return what an admin should know even though work is flowing, such as a token that expires soon."""
    needs = integration.connector_class.needs(integration.settings)
    present = {each.kind: each for each in integration.organization.integrations.filter(enabled=True, kind__in=needs)}
    warnings = [
        f"No {connectors()[kind].label} integration is enabled, and {integration} takes its changes from there."
        for kind in needs.keys() - present.keys()
    ]
    warnings += [
        f"The {other} integration has `{name}` off, so changes reach {integration} late. Save this one to turn it on."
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
