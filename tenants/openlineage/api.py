"""Serves the route to which OpenLineage's HTTP transport sends by default."""

from io import BytesIO
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers, status
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import OrganizationViewSet
from tenants.api.parsing import TooLarge
from tenants.assets import naming
from tenants.models import REPORTERS
from tenants.openlineage.intake import Receipt, take_events
from tenants.openlineage.storing import in_words
from tenants.quality.readers.errors import OverLimit, Unusable
from tenants.quality.readers.files import Allowance, ResultFile

MAX_LISTED = 200


class RefusedEventSerializer(serializers.Serializer[Any]):
    index = serializers.IntegerField(help_text="Its place in the list, from 0.")
    reason = serializers.CharField()


class ReceiptSerializer(serializers.Serializer[Any]):
    events = serializers.IntegerField()
    ignored = serializers.IntegerField(help_text="How many have neither checks nor lineage.")
    refused = serializers.IntegerField(help_text="How many could not be stored in full.")
    reasons = RefusedEventSerializer(many=True, help_text=f"For the first {MAX_LISTED} of those.")
    warnings = serializers.ListField(child=serializers.CharField())


class OpenLineageViewSet(OrganizationViewSet):
    writers = REPORTERS
    is_about_tables = True

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Take the organization from the token, since OpenLineage's clients are given only the hub's address."""
        super().initial(request, organization_id=getattr(request.auth, "organization_id", None))

    @extend_schema(
        operation_id="send_openlineage_events",
        parameters=[OpenApiParameter("env", description="Of the tables. By default their datasource's.")],
        request={"application/json": OpenApiTypes.ANY},
        responses={
            201: ReceiptSerializer,
            200: OpenApiResponse(ReceiptSerializer, "No result or edge is new."),
        },
    )
    def create(self, request: Request) -> Response:
        """Take one OpenLineage event or a list, plain or compressed with gzip. One bad event loses no other."""
        limit = self.max_body_bytes()
        body = ResultFile("The body", BytesIO(request._request.read(limit + 1)), Allowance(limit))
        try:
            receipt = take_events(body, _env_of(request))
        except OverLimit:
            raise TooLarge(limit) from None
        except Unusable as error:
            raise ParseError(in_words(error)) from None
        if receipt.refused and len(receipt.refused) == receipt.events:
            first = receipt.refused[0]
            raise first if isinstance(first, PermissionDenied) else ParseError(in_words(first))
        return Response(_shown(receipt), status=status.HTTP_201_CREATED if receipt.changed else status.HTTP_200_OK)


def _env_of(request: Request) -> str | None:
    try:
        return naming.known_env(text) if (text := request.query_params.get("env")) else None
    except ValueError as error:
        raise ValidationError({"env": str(error)}) from None


def _shown(receipt: Receipt) -> dict[str, Any]:
    listed = sorted(receipt.refused)[:MAX_LISTED]
    return {
        "events": receipt.events,
        "ignored": receipt.ignored,
        "refused": len(receipt.refused),
        "reasons": [{"index": index, "reason": in_words(receipt.refused[index])} for index in listed],
        "warnings": receipt.warnings[:MAX_LISTED],
    }
