"""Makes the connector of an integration, with everything that it may use."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from integrations.connection.log import IntegrationLog
from integrations.connection.state import InMemoryState, StoredState
from integrations.connection.tables import source_of
from integrations.connectors.base import Connector, Context, NeedsPerson, Secrets, Settings
from integrations.http.addresses import AddressPolicy
from integrations.http.client import HttpClient
from integrations.http.proxy import Proxy
from integrations.http.tls import Tls
from integrations.models import CatalogIntegration
from tenants.assets.datasources import Datasources
from tenants.keys import CannotUnseal
from tenants.models import Organization


def address_policy(organization: Organization) -> AddressPolicy:
    return AddressPolicy.from_allowlist(settings.DATASOURCE_NETWORK_ALLOWLIST, organization.slug)


def outbound_proxy() -> Proxy | None:
    url = settings.CATALOG_HUB_OUTBOUND_PROXY
    exempt = settings.CATALOG_HUB_NO_PROXY.replace(",", " ").split()
    return Proxy.from_url(url, exempt) if url else None


def organization_folder(organization: Organization) -> Path:
    return Path(settings.CATALOG_HUB_HOME) / "organizations" / str(organization.id)


def tls_of(config: Settings, secrets: Secrets) -> Tls:
    return Tls(
        config.ca_certificate, secrets.client_certificate, secrets.client_key, not config.disable_ssl_verification
    )


@contextmanager
def connect(
    integration: CatalogIntegration, log: IntegrationLog | None = None, *, trial: Secrets | None = None
) -> Iterator[Connector[Any]]:
    """Yield the integration's connector, and close it afterwards. Call this inside the organization's schema.

    With `trial` secrets, the stored secrets and state are neither used nor changed.
    """
    organization, connector_class, config = integration.organization, integration.connector_class, integration.settings
    log = log or IntegrationLog(integration)
    try:
        secrets = trial or connector_class.secrets_class.model_validate(integration.unseal("sealed_secrets"))
        memory = InMemoryState() if trial else StoredState(integration, log.redactor)
    except CannotUnseal as error:
        raise NeedsPerson(str(error)) from None
    log.redactor.hide(secrets.model_dump())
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
        journal=log,
        organization_id=organization.id,
        sources=[source_of(datasource) for datasource in Datasources().all],
        folder=organization_folder(organization),
        may_use_ambient_credentials=organization.slug in settings.CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS,
    )
    with closing(http), closing(connector_class(context)) as connector:
        yield connector
