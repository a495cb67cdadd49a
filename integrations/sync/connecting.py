"""Making a connector from an integration."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from integrations.connectors.base import Connector, Context, NeedsPerson, Secrets, Settings
from integrations.http.addresses import AddressPolicy
from integrations.http.client import HttpClient
from integrations.http.proxy import Proxy
from integrations.http.tls import Tls
from integrations.models import CatalogIntegration
from integrations.sync.journal import RunJournal
from integrations.sync.memory import PassingMemory, StoredMemory
from integrations.sync.tables import source_of
from tenants.assets.datasources import Datasources
from tenants.keys import CannotUnseal
from tenants.models import Organization


def address_policy(organization: Organization) -> AddressPolicy:
    return AddressPolicy.from_allowlist(settings.DATASOURCE_NETWORK_ALLOWLIST, organization.slug)


def outbound_proxy() -> Proxy | None:
    url = os.environ.get("CATALOG_HUB_OUTBOUND_PROXY", "").strip()
    exempt = os.environ.get("CATALOG_HUB_NO_PROXY", "").replace(",", " ").split()
    return Proxy.from_url(url, exempt) if url else None


def organization_folder(organization: Organization) -> Path:
    return Path(settings.CATALOG_HUB_HOME) / "organizations" / str(organization.id)


def tls_of(config: Settings, secrets: Secrets) -> Tls:
    return Tls(
        config.ca_certificate, secrets.client_certificate, secrets.client_key, not config.disable_ssl_verification
    )


@contextmanager
def connect(
    integration: CatalogIntegration, journal: RunJournal | None = None, *, trial: Secrets | None = None
) -> Iterator[Connector[Any]]:
    """Call this inside the organization's schema. With `trial` secrets, nothing stored is used or changed."""
    organization, connector_class, config = integration.organization, integration.connector_class, integration.settings
    journal = journal or RunJournal(integration)
    try:
        secrets = trial or connector_class.secrets_class.model_validate(integration.unseal("sealed_secrets"))
        memory = PassingMemory() if trial else StoredMemory(integration, journal.hide)
    except CannotUnseal as error:
        raise NeedsPerson(str(error)) from None
    journal.hide(secrets.model_dump())
    policy = address_policy(organization)
    http = HttpClient(
        policy,
        peer=connector_class.label,
        max_reply_bytes=settings.CATALOG_HUB_MAX_REPLY_BYTES,
        timeout=config.timeout_sec,
        tls=tls_of(config, secrets),
        extra_headers=secrets.extra_headers,
        proxy=outbound_proxy(),
    )
    context = Context(
        endpoint=integration.endpoint,
        settings=config,
        secrets=secrets,
        http=http,
        policy=policy,
        memory=memory,
        journal=journal,
        sources=[source_of(datasource) for datasource in Datasources().all],
        folder=organization_folder(organization),
        may_use_ambient_credentials=organization.slug in settings.CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS,
    )
    with closing(http), closing(connector_class(context)) as connector:
        yield connector
