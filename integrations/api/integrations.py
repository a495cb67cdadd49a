"""Provides the API's routes for integrations."""

from functools import reduce
from operator import or_
from typing import Any, Literal

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view, inline_serializer
from pydantic import RootModel, create_model
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.api.work import RunSerializer
from integrations.connectors import connectors
from integrations.models import CatalogIntegration, DeliveryStatus, IntegrationState
from integrations.setup import diagnostics, integrations
from integrations.sync.outbox import enqueue
from integrations.sync.verify.counts import badge_counts
from integrations.sync.worker import delays, runs
from tenants.admission import admitted
from tenants.api.base import ServiceViewSet
from tenants.models import ADMINS


class IntegrationSerializer(serializers.ModelSerializer[CatalogIntegration]):
    has_auth_token = serializers.SerializerMethodField()
    secrets_set = serializers.SerializerMethodField()
    state = serializers.ChoiceField(IntegrationState.choices)
    last_error = serializers.CharField(allow_null=True)
    advice = serializers.SerializerMethodField()
    pending_deliveries = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()
    counters = serializers.ReadOnlyField()
    badges = serializers.SerializerMethodField()

    class Meta:
        model = CatalogIntegration
        fields = [
            "id", "kind", "endpoint", "config", "enabled", "has_auth_token", "secrets_set", "state", "last_error",
            "advice", "warnings", "pending_deliveries", "badges", "counters", "last_synced_at", "created_at",
            "deleting",
        ]  # fmt: skip

    def get_has_auth_token(self, integration: CatalogIntegration) -> bool:
        return "auth_token" in integration.secret_names

    def get_secrets_set(self, integration: CatalogIntegration) -> list[str]:
        return [name for name in integration.secret_names if name != "auth_token"]

    def get_advice(self, integration: CatalogIntegration) -> str | None:
        """Unless the state is `ok`: when the next try is, and what to check."""
        return delays.advice_on(integration)

    def get_pending_deliveries(self, integration: CatalogIntegration) -> int:
        return integration.deliveries.filter(status=DeliveryStatus.PENDING).count()

    def get_badges(self, integration: CatalogIntegration) -> dict[str, int]:
        """How many badges it should show (`total`), and how many of them are `verified`, `repaired` and `contested`."""
        return badge_counts([integration.id])[integration.id]._asdict()

    def get_warnings(self, integration: CatalogIntegration) -> list[str]:
        return diagnostics.warnings_of(integration)


class DeletionOptions(serializers.Serializer[Any]):
    retract_badges = serializers.BooleanField(default=False, help_text="Take the badges back, and only then delete it.")


def _body_of_any_kind() -> Any:
    """Return the OpenAPI schema's model of a new integration, with each connector's own settings and secrets."""
    bodies = []
    for kind, connector in connectors().items():
        name = connector.__name__
        secrets: dict[str, Any] = {
            field: (info.annotation, info) for field, info in connector.secrets_class.model_fields.items()
        }
        del secrets["auth_token"]
        bodies.append(
            create_model(
                f"{name}Integration",
                __base__=integrations.IntegrationInput,
                kind=(Literal[kind], ...),
                config=(connector.settings_class, None),
                secrets=(create_model(f"{name}SecretValues", **secrets), None),
            )
        )
    return create_model("NewIntegration", __base__=RootModel[reduce(or_, bodies)])  # type: ignore[misc,call-overload]


@extend_schema_view(create=extend_schema(request=_body_of_any_kind()))
class IntegrationViewSet(ServiceViewSet):
    readers = writers = ADMINS
    queryset = CatalogIntegration.objects.none()
    serializer_class = IntegrationSerializer
    input_model = integrations.IntegrationInput
    write_only = frozenset({"auth_token", "secrets", "same_catalog"})
    filterset_fields = ["kind"]

    def get_queryset(self) -> QuerySet[CatalogIntegration]:
        return self.organization.integrations.prefetch_related("lanes").order_by("id")

    def blank(self) -> CatalogIntegration:
        return CatalogIntegration(organization=self.organization)

    def save(self, instance: CatalogIntegration, changes: object) -> None:
        integrations.save_integration(instance, changes)

    @extend_schema(parameters=[DeletionOptions], responses={202: IntegrationSerializer, 204: None})
    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Delete the integration. Its badges stay in the catalog, unless they are to be taken back first."""
        integration, options = self.get_object(), DeletionOptions(data=request.query_params)
        options.is_valid(raise_exception=True)
        integrations.delete_integration(integration, **options.validated_data)
        if options.validated_data["retract_badges"]:
            return Response(self.get_serializer(integration).data, status=status.HTTP_202_ACCEPTED)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        request=diagnostics.TrialInput,
        responses=inline_serializer("Tested", {"ok": serializers.BooleanField(), "message": serializers.CharField()}),
    )
    @action(detail=True, methods=["post"])
    def test(self, request: Request, **_: Any) -> Response:
        """Make an authenticated call to the catalog, with the stored secrets or with those in the body."""
        with admitted(self.organization.id):
            return Response(diagnostics.test_connection(self.get_object(), request.data).as_reply())

    @extend_schema(request=runs.SyncInput, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def sync(self, request: Request, **_: Any) -> Response:
        """Start a run. If a run of the same kind is under way, return that one instead."""
        run = runs.start_run(self.get_object(), request.data)
        return Response(RunSerializer(run).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(request=runs.VerifyInput, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def verify(self, request: Request, **_: Any) -> Response:
        """Start a run that reads the badges back, and repairs those that have drifted."""
        run = runs.start_verify_run(self.get_object(), request.data)
        return Response(RunSerializer(run).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(
        request=enqueue.ReplayInput,
        responses={202: inline_serializer("Replayed", {"queued": serializers.IntegerField()})},
    )
    @action(detail=True, methods=["post"])
    def replay(self, request: Request, **_: Any) -> Response:
        """Send failed and unmatched deliveries again, or all of them."""
        return Response({"queued": enqueue.replay(self.get_object(), request.data)}, status=status.HTTP_202_ACCEPTED)
