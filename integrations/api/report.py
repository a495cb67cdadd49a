"""The API's route for the quality report."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.selection.asset_filters import ALL_ENVS, AssetFilter, reported_assets
from tenants.api.base import OrganizationViewSet
from tenants.api.csv_lists import CSV_REPLY, FORMAT, wants_csv
from tenants.api.filtering import unknown_parameters
from tenants.assets.models import DataAsset
from tenants.reporting.csv_files import csv_response
from tenants.reporting.groups import DEFAULT_GROUPING, GROUPINGS, Group, group_sheet, groups_of

PARAMETERS = ["group_by", "format", *AssetFilter.base_filters]


class GroupSerializer(serializers.Serializer[Group]):
    name = serializers.CharField(allow_null=True, help_text="Null for the assets that have none.")
    assets = serializers.IntegerField()
    checked = serializers.IntegerField(help_text="Those whose status is not unknown.")
    passed = serializers.IntegerField()
    warned = serializers.IntegerField()
    failed = serializers.IntegerField()
    errored = serializers.IntegerField()
    unknown = serializers.IntegerField()
    overdue = serializers.IntegerField(help_text="These count under their status too.")
    waived = serializers.IntegerField(help_text="These count under their status too.")


@extend_schema_serializer(many=False)
class QualityReportSerializer(serializers.Serializer[dict[str, Any]]):
    groups = GroupSerializer(many=True)
    warnings = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Only if a query parameter was not known."
    )


class QualityReportViewSet(OrganizationViewSet):
    queryset = DataAsset.objects.none()
    filterset_class = AssetFilter
    pagination_class = None

    @extend_schema(
        parameters=[
            OpenApiParameter("group_by", enum=list(GROUPINGS), default=DEFAULT_GROUPING),
            OpenApiParameter("env", description=f"PROD by default. `{ALL_ENVS}` is every env."),
            FORMAT,
        ],
        responses={(200, "application/json"): QualityReportSerializer, **CSV_REPLY},
        filters=True,
    )
    def list(self, request: Request, **_: Any) -> HttpResponseBase:
        """Count the assets by status, for each domain, owner, datasource or tag."""
        group_by = request.query_params.get("group_by") or DEFAULT_GROUPING
        if group_by not in GROUPINGS:
            raise ValidationError({"group_by": f"Must be one of: {', '.join(GROUPINGS)}."})
        as_csv = wants_csv(request, PARAMETERS)
        groups = groups_of(reported_assets(dict(request.query_params.lists())), group_by)
        if as_csv:
            return csv_response(group_sheet(groups, group_by))
        report: dict[str, Any] = {"groups": groups}
        if warnings := unknown_parameters(request.query_params, PARAMETERS):
            report["warnings"] = warnings
        return Response(QualityReportSerializer(report).data)
