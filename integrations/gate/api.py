"""Serves the gate over HTTP."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.gate.checking import run_check
from integrations.gate.inputs import CatalogCheck
from integrations.gate.models import GateLog
from tenants.api.authentication import token_of
from tenants.api.base import OrganizationViewSet
from tenants.models import EVERYONE


class FindingSerializer(serializers.Serializer[Any]):
    check = serializers.ChoiceField(["exists", "deprecation", "age", "assertion", "incident", "checked", "upstream"])
    outcome = serializers.ChoiceField(["passed", "failed", "skipped"])
    reason = serializers.CharField()


class DatasetVerdictSerializer(serializers.Serializer[Any]):
    dataset = serializers.CharField(help_text="As it was named.")
    id = serializers.CharField(allow_null=True, help_text="In the catalog that was asked.")
    url = serializers.CharField(allow_null=True, help_text="Its page there.")
    passed = serializers.BooleanField()
    findings = FindingSerializer(many=True)
    remarks = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="What the reasons name without failing the dataset."
    )


class GateLogSerializer(serializers.ModelSerializer[GateLog]):
    passed = serializers.BooleanField()
    datasets = DatasetVerdictSerializer(many=True)
    url = serializers.SerializerMethodField(help_text="This check's page in the admin.")

    class Meta:
        model = GateLog
        fields = [
            "passed", "skipped", "datasets", "id", "url", "created_at", "asked_by", "catalog", "options", "verdict",
            "error",
        ]  # fmt: skip

    def get_url(self, log: GateLog) -> str:
        return log.organization.admin_url(f"gate/gatelog/{log.id}/change/")


class CheckViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, OrganizationViewSet):
    """Recent checks, the newest first."""

    writers = EVERYONE
    is_about_tables = True  # A check only reads, so a limited token may ask about any table.
    queryset = GateLog.objects.none()
    large_fields = ("datasets",)
    serializer_class = GateLogSerializer
    filterset_fields = ["verdict", "catalog"]

    def get_queryset(self) -> QuerySet[GateLog]:
        return self.organization.gate_logs.order_by("-id")

    @extend_schema(
        request=CatalogCheck,
        responses={
            200: GateLogSerializer,
            400: OpenApiResponse(description="It could not check."),
            429: OpenApiResponse(description="Too many checks are waiting for a catalog. Try again."),
        },
    )
    def create(self, request: Request, **_: Any) -> Response:
        """Ask whether datasets are fit to read. A failed verdict is a 200 too, so test `passed`."""
        log = run_check(self.organization, request.data, token_of(request).name)
        return Response(GateLogSerializer(log).data)
