"""Builds the demo's organization, or finds the one that was built before."""

import secrets
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from catalog_hub.demo import catalog, history, shop
from catalog_hub.operations.deleting import delete_organization
from integrations.connection.factory import connect, organization_folder
from integrations.connectors.datahub.connector import DataHub
from integrations.gate.checking import run_check
from integrations.models import CatalogIntegration, DeliveryStatus, Direction, RunStatus
from integrations.setup.integrations import save_integration
from integrations.sync import inbound, outbound, retry_policy, verification
from integrations.sync.worker import runs
from tenants.assets.datasources import save_datasource
from tenants.assets.models import DataAsset, Datasource
from tenants.members import account_for
from tenants.models import ApiToken, Membership, Organization, Role
from tenants.organizations import NewOrganization, create_organization
from tenants.quality.models import AssetEvent, Waiver
from tenants.quality.profiles import record_profile
from tenants.quality.recording import read_reports, record_results
from tenants.quality.waivers import save_waiver
from tenants.schemas import inside
from tenants.tokens import revoke_token, save_token

NAME, ADMIN, TOKEN_NAME = "Demo", "demo@example.com", "Demo"
# These files in the organization's folder tell the demo from an organization that someone gave the same name.
BEGUN, FINISHED = "demo.begun", "demo.finished"
WAIT_SECONDS = 120
GATES = {"Mailing list": [shop.CUSTOMERS, shop.PRODUCTS], "Monthly close": [shop.ORDERS, shop.PAYMENTS]}


class DemoFailed(Exception):
    """The demo could not be built. The text says which step failed."""


def find() -> Organization | None:
    return next((each for each in Organization.objects.all() if _marker(each, FINISHED).exists()), None)


def build() -> Organization:
    """Build the demo. An unfinished one is deleted first, which is safe since nobody was told how to sign in to it."""
    for unfinished in Organization.objects.all():
        if _marker(unfinished, BEGUN).exists():
            delete_organization(unfinished)
    with transaction.atomic():
        organization = create_organization(NAME, ADMIN).organization
        organization_folder(organization).mkdir(mode=0o700, parents=True, exist_ok=True)
        _marker(organization, BEGUN).touch()
    with inside(organization):
        _fill(organization)
    for token in ApiToken.objects.filter(organization=organization):
        revoke_token(token)
    for operator in User.objects.filter(is_superuser=True).exclude(username=ADMIN):
        _admit(organization, operator)
    _marker(organization, BEGUN).rename(_marker(organization, FINISHED))
    return organization


@transaction.atomic
def new_credentials(organization: Organization) -> NewOrganization:
    """Replace the demo's token and password, since only hashes of the old ones are stored.

    An account that has access to more than the demo keeps its password.
    """
    user, password = account_for(ADMIN), None
    _admit(organization, user)
    if not (user.is_superuser or Membership.objects.filter(user=user).exclude(organization=organization).exists()):
        password = secrets.token_urlsafe(15)
        user.set_password(password)
        user.save(update_fields=["password"])
    for earlier in ApiToken.objects.filter(organization=organization, name=TOKEN_NAME):
        revoke_token(earlier)
    token = save_token(ApiToken(organization=organization), {"name": TOKEN_NAME, "role": Role.SUPER_ADMIN})
    assert token
    return NewOrganization(organization, token, password)


def _fill(organization: Organization) -> None:
    now = timezone.now().replace(microsecond=0)
    for name, platform in shop.DATASOURCES.items():
        save_datasource(Datasource(), {"name": name, "type": platform})
    integration = CatalogIntegration(organization=organization)
    save_integration(integration, {"kind": DataHub.kind, "config": {"transport": "lite"}})
    with connect(integration) as connector:
        assert isinstance(connector, DataHub)
        connector.sink.write(list(catalog.proposals(now)))

    _run(integration, Direction.INBOUND)
    _record_history(now)
    record_profile(history.profile(now))
    save_waiver(Waiver(), history.waiver(now))
    _work_until(integration, lambda: not integration.deliveries.filter(status=DeliveryStatus.PENDING).exists())
    # A new badge is read back only once a catalog's index has caught up, and a Lite file has no index to wait for.
    integration.placements.update(delivered_at=F("delivered_at") - retry_policy.INDEX_LAG)
    _run(integration, Direction.VERIFY)

    for pipeline, tables in GATES.items():
        run_check(organization, {"datasets": list(map(str, tables)), "max_age": {"value": 6}}, asked_by=pipeline)


def _record_history(now: datetime) -> None:
    """Store the results day by day, and date each change of status as if the hub had been there to see it."""
    status_since = Subquery(DataAsset.objects.filter(id=OuterRef("asset_id")).values("status_since"))
    for results in history.results_by_day(now):
        record_results(read_reports(results))
        AssetEvent.objects.filter(at__gte=now).update(at=Coalesce(status_since, "at"))


def _run(integration: CatalogIntegration, direction: Direction) -> None:
    run = runs.start_run(integration, {"direction": direction})
    _work_until(integration, lambda: not integration.runs.filter(finished_at=None).exists())
    run.refresh_from_db()
    if run.status != RunStatus.SUCCEEDED:
        raise DemoFailed(f"The demo's {run} ended as {run.status}. {run.error}")


def _work_until(integration: CatalogIntegration, is_done: Callable[[], bool]) -> None:
    """Take turns on the lanes until `is_done`. The demo thus needs no worker, and gets in no worker's way."""
    give_up_at = time.monotonic() + WAIT_SECONDS
    while not is_done():
        if time.monotonic() > give_up_at:
            error = CatalogIntegration.objects.get(id=integration.id).last_error or ""
            raise DemoFailed(f"The demo's work was not done within {WAIT_SECONDS} seconds. {error}")
        inbound.take_turn(integration.id)
        outbound.take_turn(integration.id)
        verification.take_turn(integration.id)
        time.sleep(0.05)


def _admit(organization: Organization, user: User) -> None:
    accepted = {"role": Role.SUPER_ADMIN, "accepted_at": timezone.now()}
    Membership.objects.get_or_create(organization=organization, user=user, defaults=accepted)


def _marker(organization: Organization, name: str) -> Path:
    return organization_folder(organization) / name
