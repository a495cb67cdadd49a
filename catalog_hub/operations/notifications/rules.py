"""Validates and saves notification rules, and says which tables a rule covers."""

from collections.abc import Mapping
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from pydantic import Field

from catalog_hub.operations.alerts import channels, sending
from catalog_hub.operations.models import NotificationRule, TableEvent
from integrations.setup.diagnostics import TestResult
from tenants.assets.datasources import Datasources, Env
from tenants.assets.models import DataAsset
from tenants.assets.naming import MAX_NAME_LENGTH, fold
from tenants.assets.signals import datasource_renaming
from tenants.ids import as_id
from tenants.inputs import Email, Input, Label, SingleLine, at_most, line, patched
from tenants.schemas import current_organization

OWN_FIELDS = ("name", "enabled", "events", "filter", "notify_owner")

Name = Annotated[str, line(MAX_NAME_LENGTH), SingleLine]


class TableFilter(Input):
    datasource: Label | None = Field(None, description="Its name or id.")
    env: Env | None = Field(None, description="Such as PROD.")
    domain: Name | None = None
    tag: Name | None = None
    owner_email: Email | None = Field(None, title="Owner's e-mail")
    name_prefix: Name | None = Field(None, description="The start of the table's full name, such as shop.finance.")


class RuleInput(channels.ChannelInput):
    name: Label
    enabled: bool = True
    events: Annotated[list[TableEvent], at_most(20)] = Field(list(TableEvent), min_length=1)
    filter: TableFilter = Field(TableFilter.model_validate({}), description="A table must fit every key.")
    notify_owner: bool = Field(False, description="E-mails each owner about their own tables.")


@transaction.atomic
def save_rule(rule: NotificationRule, changes: object) -> None:
    current = {}
    if not rule._state.adding:
        rule.refresh_from_db(from_queryset=NotificationRule.objects.select_for_update(no_key=True))
        current = {name: getattr(rule, name) for name in OWN_FIELDS} | channels.stored_destinations(rule)
    given = patched(RuleInput, current, changes)
    if given.filter.datasource and given.filter.datasource != rule.filter.get("datasource"):
        Datasources().get(given.filter.datasource, "filter.datasource")  # A misspelled name would silence the rule.
    if given.notify_owner and not rule.notify_owner:
        channels.require_mail_server("notify_owner")
    channels.set_destinations(rule, given, current)
    if given.enabled and not (rule.media or given.notify_owner):
        raise ValidationError("An enabled rule must reach someone. Give it e-mail addresses, the owners or a webhook.")
    rule.name, rule.enabled, rule.notify_owner = given.name, given.enabled, given.notify_owner
    rule.events = [event.value for event in dict.fromkeys(given.events)]
    rule.filter = given.filter.model_dump(exclude_none=True)
    rule.save()


def send_test(rule: NotificationRule, *, is_stored: bool = True) -> TestResult:
    if not rule.media:
        return TestResult(False, "A test goes to the rule's own addresses and webhook, and it has neither.")
    page = f"{rule.id}/change/" if is_stored else ""
    url = rule.organization.admin_url(f"operations/notificationrule/{page}")
    return sending.send_test(rule, headline=f"The notifications of {rule} will arrive here", url=url, assets=[])


def covers(table_filter: Mapping[str, str], asset: DataAsset) -> bool:
    """Return whether the asset fits every key of the filter. Only a datasource's name must match in case."""
    return all(_fits(asset, key, wanted) for key, wanted in table_filter.items())


def _fits(asset: DataAsset, key: str, wanted: str) -> bool:
    match key:
        case "datasource":
            return wanted == asset.datasource.name or as_id(wanted) == asset.datasource_id
        case "tag":
            return fold(wanted) in map(fold, asset.tags)
        case "name_prefix":
            return fold(asset.name).startswith(fold(wanted))
        case _:
            return fold(wanted) == fold(getattr(asset, key))


@receiver(datasource_renaming)
def follow_renamed_datasource(old: str, new: str, **_: Any) -> None:
    """Put a datasource's new name into the rules that have its old one, which would otherwise fall silent."""
    naming_it = current_organization().notification_rules.filter(filter__datasource=old)
    for rule in naming_it.select_for_update(no_key=True):
        rule.filter["datasource"] = new
        rule.save(update_fields=["filter"])
