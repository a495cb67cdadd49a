"""Provides the API's route that imports other tools' configuration files."""

from contextlib import suppress
from typing import Any

import orjson
from django.urls import re_path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.api.integrations import IntegrationSerializer
from integrations.setup import config_import
from integrations.setup.differences import Difference
from tenants.api.base import OrganizationViewSet


class ConfigFilesSerializer(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField(), help_text="Recognised by content, not by name.")
    datasource = serializers.CharField(required=False, help_text="For Collibra's scope, if there are several.")
    variables = serializers.JSONField(
        required=False, binary=True, help_text="A JSON object with the value of each ${VARIABLE} in a recipe."
    )
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would change.")


class DifferenceSerializer(serializers.Serializer[Difference]):
    kind = serializers.CharField()
    setting = serializers.CharField()
    old = serializers.JSONField(allow_null=True, help_text="A secret's value is never given.")
    new = serializers.JSONField(allow_null=True)


class ImportedSerializer(serializers.Serializer[config_import.Imported]):
    integrations = IntegrationSerializer(many=True)
    changes = DifferenceSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class ConfigImportViewSet(OrganizationViewSet):
    parser_classes = [MultiPartParser]

    def max_body_bytes(self) -> int:
        return config_import.MAX_BYTES

    @extend_schema(request=ConfigFilesSerializer, responses={200: ImportedSerializer, 201: ImportedSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Create or update integrations from a DataHub recipe, or from Okera's files for Collibra or Alation."""
        if unknown := {*request.POST, *request.FILES} - ConfigFilesSerializer().fields.keys():
            raise serializers.ValidationError({name: ["Unknown field."] for name in sorted(unknown)})
        files = config_import.read_uploads(request.FILES.getlist("files"))
        datasource, variables, dry_run = request.POST.get("datasource", ""), _variables(request), _is_dry_run(request)
        imported = config_import.import_config(self.organization, files, datasource, variables, dry_run=dry_run)
        code = status.HTTP_201_CREATED if imported.created and not dry_run else status.HTTP_200_OK
        return Response(ImportedSerializer(imported).data, status=code)


def _is_dry_run(request: Request) -> bool:
    try:
        return serializers.BooleanField().to_internal_value(request.POST.get("dry_run", "false"))
    except serializers.ValidationError as error:
        raise serializers.ValidationError({"dry_run": error.detail}) from None


def _variables(request: Request) -> dict[str, str] | None:
    if "variables" not in request.data:
        return None
    with suppress(orjson.JSONDecodeError):
        variables = orjson.loads(request.POST.get("variables", ""))
        if isinstance(variables, dict) and all(isinstance(value, str) for value in variables.values()):
            return variables
    raise serializers.ValidationError({"variables": ['Must be a JSON object of texts, like {"NAME": "value"}.']})


urlpatterns = [
    re_path("^catalog-integrations/import/?$", ConfigImportViewSet.as_view({"post": "create"}), name="config-import")
]
