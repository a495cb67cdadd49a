"""Writes audit entries as rows are saved and signals are sent, so that no page, route or command can forget to."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver

from catalog_hub.operations.models import AlertChannel, AuditAction, AuditEntry, AuditSubject, NotificationRule
from integrations.models import CatalogIntegration
from tenants import bulk
from tenants.actors import current_actor
from tenants.assets.merge import Merge
from tenants.assets.models import DataAsset, Datasource
from tenants.assets.signals import asset_relinked, assets_deleting, assets_merging
from tenants.keys import CannotUnseal
from tenants.lineage.edges import Source
from tenants.lineage.retiring import source_retired
from tenants.models import SUPER_ADMINS, ApiToken, Membership, Organization
from tenants.quality.check_history import Check, badness
from tenants.quality.models import Waiver
from tenants.quality.signals import checks_restored, checks_retired
from tenants.schemas import current_organization

LONGEST_QUOTED_SETTING = 300
MAX_NAMED_CHECKS = 50


@dataclass(frozen=True)
class Audited:
    subject: AuditSubject
    fields: frozenset[str]
    name: Callable[[Any], str] = str


AUDITED: dict[type[Model], Audited] = {
    CatalogIntegration: Audited(
        AuditSubject.INTEGRATION, frozenset({"endpoint", "enabled", "config", "sealed_secrets", "deleting"})
    ),
    Membership: Audited(AuditSubject.MEMBER, frozenset({"role", "accepted_at"})),
    ApiToken: Audited(
        AuditSubject.TOKEN,
        frozenset({"name", "role", "expires_at", "envs", "datasource_ids", "name_prefixes"}),
        lambda token: f"{token} ({token.prefix})",
    ),
    AlertChannel: Audited(AuditSubject.ALERTS, frozenset({"emails", "webhook_host", "sealed_secrets"})),
    NotificationRule: Audited(
        AuditSubject.NOTIFICATION_RULE,
        frozenset({"name", "enabled", "events", "filter", "emails", "notify_owner", "webhook_host", "sealed_secrets"}),
    ),
    Datasource: Audited(AuditSubject.DATASOURCE, frozenset({"name", "type", "config"})),
    Waiver: Audited(AuditSubject.WAIVER, frozenset({"validation", "check_key", "connection", "reason", "until"})),
}


@dataclass(frozen=True)
class Unquoted:
    """A value that is compared and never written down."""

    value: Any


def entries_for(organization: Organization, role: str) -> QuerySet[AuditEntry]:
    """Return the entries that this role may read. Those on members and tokens are for super admins alone."""
    entries = AuditEntry.objects.filter(organization=organization).order_by("-id")
    return entries if role in SUPER_ADMINS else entries.exclude(subject__in=[AuditSubject.MEMBER, AuditSubject.TOKEN])


def record(
    organization_id: UUID,
    action: AuditAction,
    subject: AuditSubject,
    subject_id: UUID,
    subject_name: str,
    changes: dict[str, Any] | None = None,
) -> None:
    _entry(organization_id, action, subject, subject_id, subject_name, changes).save(force_insert=True)


def record_for_account(user: User, changes: dict[str, Any]) -> None:
    """Record a change to an account in each organization that it has joined."""
    for membership in user.memberships.filter(accepted_at__isnull=False):
        _record_row(membership, AuditAction.CHANGED, changes)


def _entry(
    organization_id: UUID,
    action: AuditAction,
    subject: AuditSubject,
    subject_id: UUID,
    subject_name: str,
    changes: dict[str, Any] | None,
) -> AuditEntry:
    actor = current_actor()
    return AuditEntry(
        organization_id=organization_id,
        actor=f"{actor.name} ({actor.token_prefix})" if actor.token_prefix else actor.name,
        via=actor.via,
        action=action,
        subject=subject,
        subject_id=subject_id,
        subject_name=subject_name,
        changes=json.loads(json.dumps(changes or {}, cls=DjangoJSONEncoder)),
    )


def _asset_entry(action: AuditAction, asset: DataAsset, changes: dict[str, Any] | None = None) -> AuditEntry:
    return _entry(current_organization().id, action, AuditSubject.ASSET, asset.id, f"{asset} ({asset.env})", changes)


@receiver(assets_deleting)
def _on_deleting(assets: Sequence[DataAsset], merged: bool, **_: Any) -> None:
    if not merged:
        bulk.insert([_asset_entry(AuditAction.DELETED, asset) for asset in assets])


@receiver(assets_merging)
def _on_merging(merges: Sequence[Merge], **_: Any) -> None:
    changes = [{"name": {"from": source.name, "to": target.name}} for source, target in merges]
    bulk.insert(
        [_asset_entry(AuditAction.MERGED, merge.source, each) for merge, each in zip(merges, changes, strict=True)]
    )


@receiver(asset_relinked)
def _on_relinked(asset: DataAsset, before: Mapping[str, str], after: Mapping[str, str], **_: Any) -> None:
    changes = {f"external_urn.{kind}": each for kind, each in _differences(dict(before), dict(after)).items()}
    _asset_entry(AuditAction.LINKED, asset, changes).save(force_insert=True)


@receiver(checks_retired)
def _on_retired(asset: DataAsset, validation: str, checks: Sequence[Check], reason: str, **_: Any) -> None:
    changes = _check_changes(validation, checks, counts=False)
    changes |= {"reason": {"from": None, "to": reason}} if reason else {}
    _asset_entry(AuditAction.RETIRED, asset, changes).save(force_insert=True)


@receiver(checks_restored)
def _on_restored(asset: DataAsset, validation: str, checks: Sequence[Check], **_: Any) -> None:
    _asset_entry(AuditAction.CHANGED, asset, _check_changes(validation, checks, counts=True)).save(force_insert=True)


@receiver(source_retired)
def _on_lineage_retired(source: Source, datasource_ids: Collection[UUID], **_: Any) -> None:
    for datasource in Datasource.objects.filter(id__in=datasource_ids):
        _record_row(datasource, AuditAction.CHANGED, {f"lineage from {source}": "removed"})


def _check_changes(validation: str, checks: Sequence[Check], *, counts: bool) -> dict[str, Any]:
    """Describe checks that have begun or ceased to count, the worst first."""
    worst_first, side = sorted(checks, key=badness, reverse=True), "to" if counts else "from"
    changes: dict[str, Any] = {
        f"{validation}: {check['name']}": {"from": None, "to": None, side: check["status"]}
        for check in worst_first[:MAX_NAMED_CHECKS]
    }
    if more := len(worst_first[MAX_NAMED_CHECKS:]):
        changes[f"{validation}: {more:,} more"] = "set" if counts else "removed"
    return changes


def _before_saving(sender: Any, instance: Any, update_fields: Collection[str] | None, **_: Any) -> None:
    if update_fields is None or not AUDITED[sender].fields.isdisjoint(update_fields):
        stored = None if instance._state.adding else sender.objects.filter(pk=instance.pk).first()
        vars(instance)["_audited_values"] = _values(stored) if stored else {}


def _after_saving(instance: Any, created: bool, **_: Any) -> None:
    before = vars(instance).pop("_audited_values", None)
    if before is not None and (changes := _differences(before, _values(instance))):
        _record_row(instance, AuditAction.CREATED if created else AuditAction.CHANGED, changes)


def _after_deleting(instance: Any, origin: object, **_: Any) -> None:
    # A deleted organization's log goes with it, and a deleted asset's entry stands for its waivers.
    if not isinstance(origin, Organization) and (origin is instance or not isinstance(instance, Waiver)):
        _record_row(instance, AuditAction.DELETED)


def _record_row(row: Any, action: AuditAction, changes: dict[str, Any] | None = None) -> None:
    audited = AUDITED[type(row)]
    organization_id = current_organization().id if isinstance(row, Datasource | Waiver) else row.organization_id
    record(organization_id, action, audited.subject, row.pk, audited.name(row), changes)


def _values(row: Any) -> dict[str, Any]:
    values = {field: getattr(row, field) for field in AUDITED[type(row)].fields}
    if not values.get("deleting"):  # Only its being set is news.
        values.pop("deleting", None)
    for name, value in values.pop("config", {}).items():
        # A free-form block, such as a Kafka client's properties, is where a password would be pasted by mistake.
        is_plain = not isinstance(value, dict | list) and len(str(value)) <= LONGEST_QUOTED_SETTING
        values[f"config.{name}"] = value if is_plain else Unquoted(value)
    values |= {f"filter.{name}": value for name, value in values.pop("filter", {}).items()}
    if values.pop("sealed_secrets", ""):
        with suppress(CannotUnseal):
            values |= {name: Unquoted(secret) for name, secret in row.unseal("sealed_secrets").items()}
    return {field: value for field, value in values.items() if value not in (None, "", [])}


def _differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for field in sorted(before.keys() | after.keys()):
        old, new = before.get(field), after.get(field)
        if old == new:
            continue
        if isinstance(old, Unquoted) or isinstance(new, Unquoted):
            changes[field] = "set" if old is None else "removed" if new is None else "changed"
        else:
            changes[field] = {"from": old, "to": new}
    return changes


for model in AUDITED:
    pre_save.connect(_before_saving, model)
    post_save.connect(_after_saving, model)
    post_delete.connect(_after_deleting, model)
