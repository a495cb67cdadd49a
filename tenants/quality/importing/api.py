"""Serves the API's route for uploading result files."""

from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent, ValidationError
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers, status
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import OrganizationViewSet
from tenants.assets.models import asset_page
from tenants.models import REPORTERS
from tenants.quality.api import AssetNameSerializer, ResultSerializer
from tenants.quality.importing import Imported, import_files
from tenants.quality.importing.options import ImportOptions
from tenants.quality.readers.errors import NothingRan, OverLimit
from tenants.quality.readers.formats import formats


class TableSerializer(serializers.Serializer[Any]):
    table = serializers.CharField(allow_null=True, help_text="As its file names it.")
    asset = AssetNameSerializer()
    env = serializers.CharField()
    match = serializers.CharField(help_text="How the asset was found: exact, case or suffix; or new.")
    status = serializers.CharField(help_text="The table's, after this upload, with every validation counted.")
    url = serializers.CharField(allow_null=True)


class ImportSerializer(serializers.Serializer[Any]):
    format = serializers.CharField(help_text=f"{', '.join(each.name for each in formats())}, or mixed.")
    dry_run = serializers.BooleanField()
    results = ResultSerializer(many=True)
    tables = TableSerializer(many=True)
    registered = serializers.IntegerField(help_text="How many tables a dbt catalog described.")
    warnings = serializers.ListField(child=serializers.CharField())
    url = serializers.CharField(help_text="Where to see it in the admin.")


def _form_schema() -> dict[str, Any]:
    schema = ImportOptions.model_json_schema()
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    return schema | {"properties": {"files": files, **schema["properties"]}, "required": ["files", "datasource"]}


class ImportViewSet(OrganizationViewSet):
    writers = REPORTERS
    is_about_tables = True
    parser_classes = [MultiPartParser]

    def max_body_bytes(self) -> int:
        return settings.CATALOG_HUB_MAX_UPLOAD_BYTES

    @extend_schema(
        request={"multipart/form-data": _form_schema()},
        responses={
            201: ImportSerializer,
            200: OpenApiResponse(ImportSerializer, "A repeat, or a dry run: nothing changed."),
            422: OpenApiResponse(description="The files are sound, but nothing ran."),
        },
    )
    def create(self, request: Request, **_: Any) -> Response:
        """Store a tool's result files, OpenLineage's events or results as JSON: all of it or nothing."""
        try:
            imported = import_files(*_form(request))
        except NothingRan as error:
            return Response(error.message_dict, status=status.HTTP_422_UNPROCESSABLE_ENTITY)
        except OverLimit as error:
            return Response(error.message_dict, status=status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
        is_new = imported.changed and not imported.dry_run
        return Response(self._shown(imported), status=status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)

    def _shown(self, imported: Imported) -> dict[str, Any]:
        """Return the reply. What a dry run made has been rolled back, so its ids are null."""
        tables: list[dict[str, Any]] = []
        ids = {}
        for match in imported.tables:
            exists = not (imported.dry_run and match.how == "new")
            ids[str(match.asset_id)] = id = str(match.asset_id) if exists else None
            page = id and asset_page(self.organization, id)
            asset = {"id": id, "name": match.name}
            how_found = {"table": match.table, "asset": asset, "env": match.env, "match": match.how}
            tables.append(how_found | {"status": imported.statuses[match.asset_id], "url": page})
        results = ResultSerializer(imported.results, many=True).data
        for result in results if imported.dry_run else ():
            result["id"], result["asset"]["id"] = None, ids[result["asset"]["id"]]
        listing = "quality/validationresult/" if results else "assets/dataasset/"
        return {
            "format": imported.format,
            "dry_run": imported.dry_run,
            "results": results,
            "tables": tables,
            "registered": imported.registered,
            "warnings": imported.warnings,
            "url": (len(tables) == 1 and tables[0]["url"]) or self.organization.admin_url(listing),
        }


def _form(request: Request) -> tuple[list[Any], dict[str, Any]]:
    """Return the files and the options, which may also stand in the query and be spelled as on the command line."""
    try:
        fields, files = request.query_params.dict() | request.POST.dict(), request.FILES
    except UnsupportedMediaType:
        advice = "Send multipart/form-data, as in: curl -F files=@results.json -F datasource=NAME"
        raise UnsupportedMediaType("", advice) from None
    except TooManyFilesSent:
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        raise ValidationError({"files": f"More than the limit of {limit} files. Send them in parts."}) from None
    if stray := sorted(files.keys() - {"files"}):
        raise ValidationError({stray[0]: "Unknown field. Send each file as `files`."})
    if "files" in fields:
        raise ValidationError({"files": "This is text, not a file. With curl, put @ before the file's name."})
    return files.getlist("files"), {name.replace("-", "_"): value for name, value in fields.items()}
