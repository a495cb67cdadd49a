"""Serves the API's routes for assets, which also show each one's catalogs."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Prefetch
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.selection.asset_filters import AssetFilter
from integrations.selection.badges import badges_of
from integrations.sync.publish.badge_status import BadgeStatus
from tenants.api.authentication import token_of
from tenants.api.base import ServiceViewSet
from tenants.api.csv_lists import CsvListMixin
from tenants.assets import editing, merge, twins
from tenants.assets.models import AssetLink, DataAsset, GlossaryTerm
from tenants.inputs import parse
from tenants.models import ADMINS, REPORTERS, Role
from tenants.quality import abandonment, review
from tenants.reporting.sheets import asset_sheet


class BadgeStatusSerializer(serializers.Serializer[BadgeStatus]):
    id = serializers.CharField(allow_null=True)
    url = serializers.CharField(allow_null=True)
    state = serializers.CharField(allow_null=True, help_text="confirmed, unconfirmed or gone.")
    last_delivered_at = serializers.DateTimeField(allow_null=True)
    verified_at = serializers.DateTimeField(allow_null=True, help_text="When the catalog was last seen to show it.")
    reason = serializers.CharField(allow_null=True, help_text="Why the badge is missing or behind.")


class AssetSerializer(serializers.ModelSerializer[DataAsset]):
    datasource = serializers.CharField(source="datasource.name")
    datasource_id = serializers.UUIDField()
    owner_email = serializers.SerializerMethodField()
    domain = serializers.SerializerMethodField()
    legacy_suite_id = serializers.SerializerMethodField()
    terms = serializers.SerializerMethodField()
    columns = serializers.SerializerMethodField()
    external_urn = serializers.SerializerMethodField()
    catalogs = serializers.SerializerMethodField()
    abandoned = serializers.SerializerMethodField(help_text="dbt built it last, and no longer has it.")

    class Meta:
        model = DataAsset
        fields = [
            "id", "datasource", "datasource_id", "name", "env", "description", "owner_email", "domain", "deprecated",
            "deprecation_note", "tags", "terms", "properties", "columns", "config", "external_urn", "legacy_suite_id",
            "status", "status_since", "overdue", "waived", "checked_at",
            "data_changed_at", "abandoned", "catalogs", "created_at",
        ]  # fmt: skip

    def get_owner_email(self, asset: DataAsset) -> str | None:
        return asset.owner_email or None

    def get_abandoned(self, asset: DataAsset) -> bool:
        return asset.abandoned_at is not None

    def get_domain(self, asset: DataAsset) -> str | None:
        return asset.domain or None

    def get_legacy_suite_id(self, asset: DataAsset) -> str | None:
        return asset.legacy_suite_id or None

    def get_terms(self, asset: DataAsset) -> list[dict[str, Any]]:
        return self._terms(asset.terms)

    def get_columns(self, asset: DataAsset) -> list[dict[str, Any]]:
        return [column | {"terms": self._terms(column["terms"])} for column in asset.columns]

    def get_external_urn(self, asset: DataAsset) -> dict[str, str]:
        return {link.kind: link.external_id for link in asset.links.all()}

    @extend_schema_field(serializers.DictField(child=BadgeStatusSerializer()))
    def get_catalogs(self, asset: DataAsset) -> dict[str, Any]:
        return {kind: vars(found) for kind, found in self.context["badge_statuses"][asset.id].items()}

    def _terms(self, ids: list[str]) -> list[dict[str, Any]]:
        terms = filter(None, map(self.context["glossary"].get, ids))
        return [{"id": term.id, "name": term.name, "path": [each["name"] for each in term.folders]} for term in terms]


class AssetViewSet(CsvListMixin, ServiceViewSet):
    writers = REPORTERS
    is_about_tables = True
    queryset = (
        DataAsset.objects.select_related("datasource")
        .defer("hub_metadata")
        .prefetch_related(Prefetch("links", AssetLink.objects.defer("catalog_metadata", "mentions")))
        .order_by("id")
    )
    large_fields = ("columns", "properties", "config")
    serializer_class = AssetSerializer
    filterset_class = AssetFilter
    sheet = asset_sheet
    input_model = editing.asset_input()
    write_only = frozenset({"abandoned"})  # A PUT that leaves it out must not clear it.

    def allowed_roles(self, request: Request) -> frozenset[Role]:
        """Let only admins delete and merge, since a pipeline's token must not be able to erase results."""
        return ADMINS if request.method == "DELETE" or self.action == "merge" else super().allowed_roles(request)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        review.catch_up([UUID(kwargs["pk"])] if "pk" in kwargs else None)

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        if args:
            assets: Sequence[DataAsset] = args[0] if kwargs.get("many") else [args[0]]
            terms = {id for asset in assets for id in asset.terms}
            terms.update(id for asset in assets for column in asset.columns for id in column["terms"])
            kwargs["context"] = {
                "badge_statuses": badges_of(self.organization, assets),
                "glossary": GlossaryTerm.objects.in_bulk(terms),
            }
        return super().get_serializer(*args, **kwargs)

    @transaction.atomic
    def save(self, instance: DataAsset, changes: object) -> None:
        editing.save_asset(instance, changes)
        assert isinstance(changes, dict)
        abandoned = parse(editing.Abandonment, {"abandoned": changes.get("abandoned")}).abandoned
        if abandoned and not instance.abandoned_at:
            raise ValidationError({"abandoned": "Only a dbt manifest can mark a table as abandoned."})
        if abandoned is False and instance.abandoned_at:
            if token_of(self.request).role not in ADMINS:
                raise PermissionDenied("Only an admin can clear the mark of an abandoned table.")
            abandonment.clear_by_hand(instance)

    def perform_destroy(self, instance: DataAsset) -> None:
        editing.delete_assets([instance])

    @extend_schema(responses=AssetSerializer(many=True))
    @action(detail=True, pagination_class=None, filter_backends=[])
    def twins(self, request: Request, **_: Any) -> Response:
        """List the assets that are likely the same table as this one."""
        ids = [each.id for each in twins.twins_of(self.get_object())]
        return Response(self.get_serializer(list(self.get_queryset().filter(id__in=ids)), many=True).data)

    @extend_schema(request=merge.MergeInput)
    @action(detail=True, methods=["post"])
    def merge(self, request: Request, **_: Any) -> Response:
        """Move this asset's results, standing, links and events to another, and delete it. The reply is the other."""
        source = get_object_or_404(DataAsset.objects.only("id"), id=self.kwargs["pk"])
        remaining_id = merge.merge_asset(source.id, request.data).id
        return Response(self.get_serializer(self.get_queryset().get(id=remaining_id)).data)
