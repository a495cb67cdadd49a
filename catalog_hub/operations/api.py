"""Serves the API of alerts, notification rules and the audit log."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from catalog_hub.operations.alerts import channels, sending
from catalog_hub.operations.audit.recording import entries_for
from catalog_hub.operations.models import AlertChannel, AuditEntry, NotificationRule
from catalog_hub.operations.notifications import rules
from tenants.api.authentication import token_of
from tenants.api.base import OrganizationViewSet, ServiceViewSet
from tenants.models import ADMINS

TESTED = inline_serializer("AlertsTested", {"ok": serializers.BooleanField(), "message": serializers.CharField()})


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "via", "action", "subject", "subject_id", "subject_name", "changes"]


class AuditViewSet(mixins.ListModelMixin, OrganizationViewSet):
    """Lists who changed which integration, token, member, datasource or asset, newest first."""

    readers = writers = ADMINS
    queryset = AuditEntry.objects.none()
    serializer_class = AuditEntrySerializer
    filterset_fields = ["subject", "subject_id", "action", "via", "actor"]

    def get_queryset(self) -> QuerySet[AuditEntry]:
        return entries_for(self.organization, token_of(self.request).role)


class AlertsSerializer(serializers.ModelSerializer[AlertChannel]):
    class Meta:
        model = AlertChannel
        fields = ["emails", "webhook_host"]


class AlertsViewSet(OrganizationViewSet):
    """Shows and sets where the organization's alerts go."""

    readers = writers = ADMINS
    serializer_class = AlertsSerializer

    def retrieve(self, request: Request, **_: Any) -> Response:
        return Response(AlertsSerializer(channels.channel_of(self.organization)).data)

    @extend_schema(request=channels.ChannelInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        changes = request.data
        if isinstance(changes, dict):  # A client may send back what a GET showed it.
            changes = {name: value for name, value in changes.items() if name != "webhook_host"}
        return Response(AlertsSerializer(channels.save_channel(self.organization, changes)).data)

    @extend_schema(request=None, responses=TESTED)
    def test(self, request: Request, **_: Any) -> Response:
        """Send a test message to each destination."""
        return Response(sending.send_test_alert(channels.channel_of(self.organization)).as_reply())


class NotificationRuleSerializer(serializers.ModelSerializer[NotificationRule]):
    class Meta:
        model = NotificationRule
        fields = ["id", "name", "enabled", "events", "filter", "emails", "notify_owner", "webhook_host"]


class RuleViewSet(ServiceViewSet):
    """Sets who hears when which tables turn failing, overdue or recovered."""

    readers = writers = ADMINS
    queryset = NotificationRule.objects.none()
    serializer_class = NotificationRuleSerializer
    input_model = rules.RuleInput
    write_only = frozenset({"webhook_url", "webhook_secret"})

    def get_queryset(self) -> QuerySet[NotificationRule]:
        return self.organization.notification_rules.order_by("-id")

    def blank(self) -> NotificationRule:
        return NotificationRule(organization=self.organization)

    def save(self, instance: NotificationRule, changes: object) -> None:
        rules.save_rule(instance, changes)

    @extend_schema(request=None, responses=TESTED)
    @action(["POST"], detail=True)
    def test(self, request: Request, **_: Any) -> Response:
        """Send a test message to the rule's addresses and its webhook."""
        return Response(rules.send_test(self.get_object()).as_reply())
