"""Serves the organization's pages for notification rules."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from catalog_hub.operations.admin.channels import ChannelForm, recent_notices
from catalog_hub.operations.models import NotificationRule, TableEvent
from catalog_hub.operations.notifications import rules
from integrations.admin.form_tests import TestableAdmin
from integrations.setup.diagnostics import TestResult
from tenants.admin.base import ServiceForm
from tenants.admin.fields import fields_for, switch_field, text_field
from tenants.admin.site import MenuItem, organization_site
from tenants.middleware import membership_of
from tenants.models import ADMINS
from tenants.schemas import current_organization

PLAIN_FIELDS = ("name", "enabled", "events", "emails", "notify_owner")
FILTER_FIELDS = {f"filter__{key}": key for key in rules.TableFilter.model_fields}


class RuleForm(ServiceForm, ChannelForm):
    name = text_field("Name", required=True)
    enabled = switch_field("Enabled")
    events = forms.MultipleChoiceField(
        label="When tables turn", choices=TableEvent.choices, widget=UnfoldAdminCheckboxSelectMultipleWidget
    )
    notify_owner = switch_field("E-mail the owners", "Each owner hears of their own tables only.")

    def add_fields(self) -> None:
        self.fields |= fields_for(rules.TableFilter, "filter", self.instance.filter)
        self.initial = {"enabled": True, "events": TableEvent.values}
        self.describe(self.instance)

    def load(self, rule: NotificationRule) -> None:
        self.initial = {name: getattr(rule, name) for name in PLAIN_FIELDS}

    def apply(self, instance: NotificationRule) -> None:
        changes = {name: self.cleaned_data[name] for name in PLAIN_FIELDS} | self.webhook_changes()
        changes["filter"] = {key: self.cleaned_data[field] or None for field, key in FILTER_FIELDS.items()}
        instance.organization = current_organization()
        rules.save_rule(instance, changes)


@admin.register(NotificationRule, site=organization_site)
class RuleAdmin(TestableAdmin):
    readers = writers = ADMINS
    menu = MenuItem("Organization", 25, "Notification rules", "campaign")
    form = RuleForm
    list_display = ["name", "enabled", "when", "tables", "goes_to"]
    test_label, test_under_fieldset = "Send a test message", 3
    summary_template = "admin/operations/notices.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[NotificationRule]:
        return membership_of(request).organization.notification_rules.order_by("name", "id")

    def get_fieldsets(self, request: HttpRequest, obj: NotificationRule | None = None) -> Any:
        destinations = ["emails", "notify_owner", "webhook_url", "webhook_secret"]
        if obj and obj.webhook_host:
            destinations.append("remove_webhook")
        which = "A table must fit every field that you fill in. With none, the rule covers all tables."
        return [
            (None, {"fields": ["name", "enabled", "events"]}),
            ("Which tables", {"fields": list(FILTER_FIELDS), "description": which}),
            ("Who hears", {"fields": destinations}),
        ]

    def when(self, rule: NotificationRule) -> str:
        return ", ".join(rule.events)

    def tables(self, rule: NotificationRule) -> str:
        return ", ".join(f"{key}: {value}" for key, value in rule.filter.items()) or "All"

    def goes_to(self, rule: NotificationRule) -> str:
        owners = "the owners" if rule.notify_owner else ""
        return ", ".join(filter(None, [*rule.emails, owners, rule.webhook_host]))

    def summary(self, request: HttpRequest, instance: NotificationRule) -> dict[str, Any]:
        return {"notices": recent_notices(instance)}

    def test_form(self, form: RuleForm) -> TestResult:
        return rules.send_test(form.trial, is_stored=not form.instance._state.adding)

    def consequences(self, instance: NotificationRule) -> list[str]:
        lost = ["Its messages that are still waiting are not sent."]
        if instance.organization.notification_rules.count() == 1:
            lost.append("With no rule left, messages on tables in PROD go where alerts go.")
        return lost

    def remove(self, instance: NotificationRule) -> None:
        instance.delete()
