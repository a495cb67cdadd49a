"""Saves and deletes integrations, and brings their lanes, links and queued work in line with the change."""

from collections.abc import Mapping
from typing import Annotated, Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, Value
from django.db.models.functions import Concat, Substr
from django.utils import timezone
from pydantic import Field, StringConstraints

from integrations.connection.factory import address_policy, connect
from integrations.connectors import connectors
from integrations.connectors.base import Capability, InvalidSetting, Publisher, Secrets, Settings
from integrations.http.addresses import Blocked
from integrations.models import CatalogIntegration, DeliveryStatus, Direction, Finding, Lane, RunStatus
from integrations.setup.credentials import check_certificates, patched_secrets, stored_secrets
from integrations.sync import deletion
from integrations.sync.outbox import enqueue
from integrations.sync.outbox.links import unconfirm_links
from integrations.sync.worker import probes, runs
from integrations.sync.worker.wakeup import wake
from tenants.assets.models import AssetLink
from tenants.inputs import Conflict, ConnectorSettings, Input, patched


class IntegrationInput(Input):
    kind: str
    endpoint: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    auth_token: str | None = None
    secrets: ConnectorSettings | None = None
    config: ConnectorSettings = {}
    enabled: bool = True
    same_catalog: bool = Field(
        False,
        description="With a new endpoint: trust the links without reading them back, and go on with any run or job.",
    )


@transaction.atomic
def save_integration(integration: CatalogIntegration, changes: object) -> list[str]:
    """Validate and store a merge patch of the integration, and queue the badges that it affects.

    Saving lifts any hold, so that work which waited for new credentials goes out at once, and contested badges
    are repaired again. It starts no run. Return a note on each setting that it turned on without being asked.
    """
    old = None
    if not integration._state.adding:
        lock(integration)
        old = CatalogIntegration.objects.get(id=integration.id)
    given = _apply(integration, changes)
    notes = [] if old else _apply_needs_of_others(integration)
    moved = old is not None and _identity(old) != _identity(integration)
    if old and moved:
        only_the_address = _differs_only_in_address(old, integration)
        if given.same_catalog and only_the_address:
            _readdress_links(old, integration)
        else:
            _leave_catalog(integration, may_be_the_same=only_the_address)
    try:
        integration.save()
    except IntegrityError:
        raise Conflict(
            {"kind": f"The organization has a {integration} integration already. Change that one."}
        ) from None
    if old and old.config != integration.config:  # An unchanged dataset may now be read differently.
        AssetLink.objects.filter(kind=integration.kind).exclude(fingerprint="").update(fingerprint="")
    integration.placements.filter(finding=Finding.CONTESTED).update(repairs=0, verify_at=timezone.now())
    _reset_lanes(integration)
    notes += _apply_needs_to_others(integration)
    _queue_badges(old, integration, moved=moved)
    return notes


def _queue_badges(old: CatalogIntegration | None, integration: CatalogIntegration, *, moved: bool) -> None:
    enqueue.lock_integrations(integration.organization, to_change=True)
    badges_may_differ = old is None or moved or not old.enabled or _badge_settings(old) != _badge_settings(integration)
    if not (integration.enabled and badges_may_differ):
        return
    if Capability.PUBLISH not in integration.capabilities:
        enqueue.queue_withdrawals(integration)
        return
    enqueue.queue_standings(integration)
    if old and not old.enabled:  # The standings went first, so that no badge waits for the history.
        enqueue.queue_missed_history(integration)


@transaction.atomic
def delete_integration(integration: CatalogIntegration, *, retract_badges: bool = False) -> None:
    """Delete the integration, or with `retract_badges` have a worker delete it once its badges are taken back.

    Meanwhile it does nothing else, and it is resumed if it was paused.
    """
    if not retract_badges:
        deletion.delete_now(integration)
        return
    lock(integration)
    integration.deleting = integration.enabled = True
    integration.save(update_fields=["deleting", "enabled"])
    runs.fail_unfinished(integration, "The integration is being deleted.")
    _reset_lanes(integration)
    enqueue.lock_integrations(integration.organization, to_change=True)
    enqueue.drop_all_but_retractions(integration)
    enqueue.queue_withdrawals(integration)


def lock(integration: CatalogIntegration) -> None:
    """Lock and reload the integration."""
    integration.lock_lanes()
    integration.refresh_from_db(from_queryset=CatalogIntegration.objects.select_for_update(no_key=True))


def _apply(integration: CatalogIntegration, changes: object) -> IntegrationInput:
    """Validate the changes and set them on the integration, without saving it."""
    current = {"kind": integration.kind, "endpoint": integration.endpoint, "enabled": integration.enabled}
    given = patched(IntegrationInput, current if integration.kind else {}, changes)
    assert isinstance(changes, Mapping)
    if given.kind not in connectors():
        raise ValidationError({"kind": f"Unknown kind of catalog. Known: {', '.join(sorted(connectors()))}."})
    if integration.kind not in ("", given.kind):
        raise ValidationError({"kind": "Cannot change. Add another integration for the other kind."})
    integration.kind, integration.enabled = given.kind, given.enabled
    connector_class = integration.connector_class

    patch = changes.get("config", {})
    config = patched(connector_class.settings_class, {} if patch is None else integration.config, patch or {}, "config")
    integration.config = config.model_dump(mode="json", exclude_unset=True, by_alias=True)
    stored = stored_secrets(integration)
    secrets = patched_secrets(integration, stored, changes)
    check_certificates(config, secrets)
    try:
        endpoint = connector_class.clean_endpoint(given.endpoint, config)
        if endpoint and (endpoint != integration.endpoint or integration.enabled):
            address_policy(integration.organization).check_url(endpoint)
    except (ValueError, Blocked) as error:
        raise ValidationError({"endpoint": str(error)}) from None
    except InvalidSetting as error:
        raise ValidationError({error.field: str(error)}) from None
    integration.endpoint = endpoint
    if changes.keys() - {"enabled"} or integration.enabled:  # Pausing must work even with invalid settings.
        _validate(integration, secrets)

    values = {name: value for name, value in secrets.model_dump(mode="json").items() if value}
    if values != stored:
        integration.seal("sealed_secrets", values)
        integration.secret_names = sorted(values)
        integration.sealed_memory = ""  # It may hold tokens that were minted from the old secrets.
    return given


def _validate(integration: CatalogIntegration, secrets: Secrets) -> None:
    try:
        with connect(integration, trial=secrets) as connector:
            connector.validate()
    except InvalidSetting as error:
        raise ValidationError({error.field: str(error)}) from None


def _identity(integration: CatalogIntegration) -> object:
    return integration.connector_class.identity(integration.endpoint, integration.settings)


def _differs_only_in_address(old: CatalogIntegration, new: CatalogIntegration) -> bool:
    return new.connector_class.identity(new.endpoint, old.settings) == _identity(new)


def _badge_settings(integration: CatalogIntegration) -> dict[str, Any]:
    """Return the settings that may change what a badge shows, or where."""
    return integration.settings.model_dump(exclude=set(Settings.model_fields) - {"warnings_fail"})


def _readdress_links(old: CatalogIntegration, new: CatalogIntegration) -> None:
    """Point the links' URLs at the new endpoint.

    A URL that does not start with the old endpoint is corrected by the next full scan.
    """
    under_old = AssetLink.objects.filter(kind=new.kind, url__startswith=f"{old.endpoint}/")
    under_old.update(url=Concat(Value(new.endpoint), Substr("url", len(old.endpoint) + 1)))


def _leave_catalog(integration: CatalogIntegration, *, may_be_the_same: bool) -> None:
    """Drop the state that belongs to the previous catalog, and fail the runs that were under way in it.

    If the new one may be the same catalog, the placements stay until a worker has tried their ids there.
    """
    integration.sealed_memory = ""
    if may_be_the_same and issubclass(integration.connector_class, Publisher):
        integration.relink_after = UUID(int=0)
        integration.placements.update(verify_at=None, verified_at=None, finding=Finding.NONE)
    else:
        integration.relink_after = None
        integration.placements.all().delete()
    integration.deliveries.filter(status=DeliveryStatus.PENDING).update(handle=None, give_up_at=None)
    integration.lanes.update(cursor=None)
    runs.fail_unfinished(integration, "The integration was pointed at another catalog.")
    unconfirm_links(integration)


def _reset_lanes(integration: CatalogIntegration) -> None:
    """Create any missing lane, clear holds and back-offs, and wake the workers if the integration is enabled.

    Clearing an error does not show that it is over, so a worker then tests the connection.
    """
    now = timezone.now()
    had_error = Lane.objects.filter(integration=integration).exclude(error="", poll_error="").exists()
    if had_error or integration.test_at:
        probes.forget_failed_test(integration, test_again=True)
    Lane.objects.bulk_create(
        [Lane(integration=integration, direction=each) for each in Direction], ignore_conflicts=True
    )
    integration.lanes.update(
        generation=F("generation") + 1, not_before=now, failures=0, refusals=0, held=False, error="", failing_since=None
    )
    follows = Capability.FOLLOW in integration.capabilities
    integration.lanes.filter(direction=Direction.INBOUND).update(
        follows=follows, **({} if follows else {"cursor": None})
    )
    integration.lanes.update(poll_at=now, poll_failures=0, poll_held=False, poll_error="")
    unattributed = integration.deliveries.filter(status=DeliveryStatus.PENDING, unattributed_since__isnull=False)
    unattributed.update(due_at=now, unattributed_since=None, server_errors=0)
    if integration.enabled:
        for direction in Direction:
            wake(integration.id, direction)
    else:
        integration.runs.filter(status=RunStatus.RUNNING).update(status=RunStatus.QUEUED)


def _apply_needs_to_others(integration: CatalogIntegration) -> list[str]:
    """Turn on the settings that this integration needs in the organization's other integrations, and say so."""
    needs = integration.connector_class.needs(integration.settings) if integration.enabled else {}
    notes = []
    for other in integration.organization.integrations.filter(kind__in=needs):
        if missing := _notes_on_needs(integration, other, needs[other.kind]):
            notes += missing
            save_integration(other, {"config": needs[other.kind]})
    return notes


def _apply_needs_of_others(new: CatalogIntegration) -> list[str]:
    """Turn on the settings that other integrations need in a new one, so that the order of adding does not matter."""
    notes = []
    for other in new.organization.integrations.filter(enabled=True):
        needed = other.connector_class.needs(other.settings).get(new.kind, {})
        notes += _notes_on_needs(other, new, needed)
        new.config |= needed
    return notes


def _notes_on_needs(taker: CatalogIntegration, source: CatalogIntegration, needed: Mapping[str, Any]) -> list[str]:
    return [
        f"{taker} takes its changes from {source}, so it turns on {name} in the {source} integration."
        for name, value in needed.items()
        if source.config.get(name) != value
    ]
