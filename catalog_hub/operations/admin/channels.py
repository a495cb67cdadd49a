"""Provides what the pages for alerts and for notification rules share."""

from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from unfold.widgets import UnfoldAdminPasswordWidget

from catalog_hub.operations.models import AlertChannel, Channel, Notice, NotificationRule
from tenants.admin.fields import LinesField, switch_field

NOTICES_SHOWN = 20


def _secret_field(label: str, help_text: str) -> forms.CharField:
    widget = UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class ChannelForm(forms.Form):
    """Asks for a channel's addresses and webhook."""

    emails = LinesField(label="E-mail addresses", help_text="One on each line.", required=False)
    webhook_url = _secret_field("Webhook URL", "Slack's incoming webhook, or any URL that takes JSON.")
    webhook_secret = _secret_field("Signing secret", "Only needed if the receiver checks signatures.")
    remove_webhook = switch_field("Remove the webhook")

    def describe(self, channel: Channel) -> None:
        if not settings.EMAIL_HOST:
            self.fields["emails"].help_text = "This hub has no mail server until its operator sets one."
        if channel.webhook_host:
            self.fields["webhook_url"].widget.attrs["placeholder"] = f"Set, at {channel.webhook_host}. Empty keeps it."

    def webhook_changes(self) -> dict[str, Any]:
        """Return the merge patch for the webhook. An empty field keeps its secret."""
        given, names = self.cleaned_data, ("webhook_url", "webhook_secret")
        if given.get("remove_webhook"):
            return dict.fromkeys(names)
        return {name: given[name] for name in names if given[name]}


def recent_notices(channel: AlertChannel | NotificationRule) -> QuerySet[Notice]:
    return channel.notices.defer("assets").order_by("-id")[:NOTICES_SHOWN]
