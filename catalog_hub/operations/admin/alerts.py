"""Serves the organization's page for alerts."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from catalog_hub.operations.admin.channels import ChannelForm, recent_notices
from catalog_hub.operations.alerts import channels, sending
from catalog_hub.operations.models import AlertChannel
from integrations.admin.form_tests import render_test
from tenants.admin.fields import ask_for_secrets_again
from tenants.admin.site import MenuItem, organization_site
from tenants.inputs import check_storable
from tenants.models import ADMINS
from tenants.schemas import current_organization


class AlertsForm(ChannelForm):
    trial: AlertChannel  # Once the form is valid, this is the channel as it would be saved.

    def __init__(self, request: HttpRequest) -> None:
        self.channel = channels.channel_of(current_organization())
        super().__init__(request.POST if request.method == "POST" else None, initial={"emails": self.channel.emails})
        self.describe(self.channel)
        self.fields["emails"].show_hidden_initial = True
        if not self.channel.webhook_host:
            del self.fields["remove_webhook"]

    def save(self) -> AlertChannel:
        changes = self.webhook_changes()
        if "emails" in self.changed_data:  # A page that was left open must not undo someone else's change.
            changes["emails"] = self.cleaned_data["emails"]
        check_storable(changes)
        return channels.save_channel(current_organization(), changes)

    def _post_clean(self) -> None:
        """Validate with a save that is rolled back, as a ServiceForm does."""
        try:
            with transaction.atomic():
                if not self.errors:
                    self.trial = self.save()
                transaction.set_rollback(True)
        except ValidationError as error:
            for path, texts in error.message_dict.items():
                self.add_error(path.partition(".")[0], texts)
        ask_for_secrets_again(self)


@organization_site.page("alerts/", "alerts", ADMINS, MenuItem("Organization", 30, "Alerts", "notifications"))
def alerts(request: HttpRequest) -> HttpResponse:
    form = AlertsForm(request)
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("admin:alerts")
    has_rules = current_organization().notification_rules.exists()
    context: dict[str, Any] = {"form": form, "notices": recent_notices(form.channel), "has_rules": has_rules}
    return organization_site.render(request, "admin/operations/alerts.html", title="Alerts", **context)


@organization_site.page("alerts/test/", "alerts_test", ADMINS)
@require_POST
def test_alerts(request: HttpRequest) -> HttpResponse:
    form = AlertsForm(request)
    return render_test(request, form, lambda: sending.send_test_alert(form.trial))
