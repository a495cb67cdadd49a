"""Serves results, profiles, standings and events over HTTP."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from pydantic import RootModel
from rest_framework import mixins, serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import OrganizationViewSet
from tenants.api.csv_lists import CsvListMixin
from tenants.assets import naming
from tenants.assets.models import DataAsset, Datasource
from tenants.ids import as_id
from tenants.models import REPORTERS
from tenants.quality import by_hand, judging, profiles, recording, review, verdict
from tenants.quality.judging import JudgedCheck
from tenants.quality.models import AssetEvent, EventType, ProfileRun, Retirement, Validation, ValidationResult
from tenants.quality.reports import Report
from tenants.reporting.sheets import result_sheet

ASSET_NAME = Prefetch("asset", DataAsset.objects.only("name"))


class AssetNameSerializer(serializers.Serializer[DataAsset]):
    id = serializers.UUIDField()
    name = serializers.CharField()


@extend_schema_field({"type": "array", "items": {"$ref": "#/components/schemas/CheckReport"}})
class ChecksField(serializers.ReadOnlyField):
    """Shows checks as they are stored, since a serializer would visit each of thousands."""


class ResultSerializer(serializers.ModelSerializer[ValidationResult]):
    asset = AssetNameSerializer()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Of its checks, by status.")
    checks = ChecksField()
    valid_for = serializers.SerializerMethodField()
    sent_by = serializers.SerializerMethodField(help_text="The token's name, or the person.")

    class Meta:
        model = ValidationResult
        fields = [
            "id", "asset", "validation", "run_id", "finished_at", "status", "counts", "partial", "retired", "url",
            "sent_by", "valid_for", "checks",
        ]  # fmt: skip

    def get_valid_for(self, result: ValidationResult) -> str | None:
        return result.valid_for or None

    def get_sent_by(self, result: ValidationResult) -> str | None:
        return result.sent_by or None


class Reports(RootModel[Report | list[Report]]):
    """One result, or a list of them."""


WARNINGS = {"type": "array", "items": {"type": "string"}, "description": "Which failures it ended, or left standing."}
STORED_RESULT = {"allOf": [{"$ref": "#/components/schemas/Result"}, {"properties": {"warnings": WARNINGS}}]}
STORED = {"oneOf": [STORED_RESULT | {"type": "object"}, {"type": "array", "items": STORED_RESULT}]}


class ResultFilter(filters.FilterSet):
    asset = filters.UUIDFilter(field_name="asset_id")
    since = filters.IsoDateTimeFilter("finished_at", "gte", label="It finished at this time or later")
    until = filters.IsoDateTimeFilter("finished_at", "lt", label="It finished before this time")
    datasource = filters.CharFilter(method="by_datasource", label="Its name or id")
    env = filters.CharFilter(method="by_env")

    class Meta:
        model = ValidationResult
        fields = ["asset", "validation", "status"]

    def by_datasource(self, results: QuerySet[ValidationResult], _: str, name_or_id: str) -> QuerySet[ValidationResult]:
        named = Datasource.objects.filter(Q(name=name_or_id) | Q(id=as_id(name_or_id)))
        return results.filter(asset__datasource__in=named)

    def by_env(self, results: QuerySet[ValidationResult], _: str, env: str) -> QuerySet[ValidationResult]:
        return results.filter(asset__env=naming.spell_env(env))


class ResultViewSet(mixins.RetrieveModelMixin, CsvListMixin):
    writers = REPORTERS
    is_about_tables = True
    queryset = ValidationResult.objects.prefetch_related(ASSET_NAME).order_by("-finished_at", "-id")
    large_fields = ("checks", "retired")
    serializer_class = ResultSerializer
    filterset_class = ResultFilter
    sheet = result_sheet

    @extend_schema(request=Reports, responses={200: STORED, 201: STORED})
    def create(self, request: Request, **_: Any) -> Response:
        """Store one result, or a list of them: all or none. 200 if each was stored before, as it is."""
        recorded = recording.record_results(recording.read_reports(request.data))
        results = ResultSerializer([each.result for each in recorded], many=True).data
        shown = [result | {"warnings": each.warnings} for result, each in zip(results, recorded, strict=True)]
        return Response(
            shown if isinstance(request.data, list) else shown[0],
            status=status.HTTP_201_CREATED if any(each.is_new for each in recorded) else status.HTTP_200_OK,
        )


class ProfileSerializer(serializers.ModelSerializer[ProfileRun]):
    asset = AssetNameSerializer()

    class Meta:
        model = ProfileRun
        fields = ["id", "asset", "finished_at", "row_count", "columns"]


class ProfileFilter(filters.FilterSet):
    asset = filters.UUIDFilter(field_name="asset_id")


class ProfileViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, OrganizationViewSet):
    writers = REPORTERS
    is_about_tables = True
    queryset = ProfileRun.objects.prefetch_related(ASSET_NAME).order_by("-finished_at", "-id")
    large_fields = ("columns",)
    serializer_class = ProfileSerializer
    filterset_class = ProfileFilter

    @extend_schema(request=profiles.ProfileReport)
    def create(self, request: Request, **_: Any) -> Response:
        return Response(ProfileSerializer(profiles.record_profile(request.data)).data, status=status.HTTP_201_CREATED)


class ValidationSerializer(serializers.ModelSerializer[Validation]):
    """Shows a validation as it counts now. Its context has each one's `judged` checks, by its id."""

    validation = serializers.CharField(source="name")
    status = serializers.SerializerMethodField()
    counts = serializers.SerializerMethodField()
    valid_for = serializers.SerializerMethodField()
    checks = serializers.SerializerMethodField()

    class Meta:
        model = Validation
        fields = ["id", "name", "validation", "status", "counts", "valid_for", "checks"]

    def get_status(self, validation: Validation) -> str:
        return verdict.worst(each.status for each in self._judged(validation))

    def get_counts(self, validation: Validation) -> dict[str, int]:
        return verdict.count(each.status for each in self._judged(validation))

    def get_valid_for(self, validation: Validation) -> str | None:
        return validation.valid_for or None

    def get_checks(self, validation: Validation) -> list[dict[str, Any]]:
        return [
            {name: value for name, value in each.check.items() if name != "at"}
            | {
                "status": each.status,
                "reported": each.check["status"],
                "connection": each.check.get("connection"),
                "finished_at": each.ran_at,
                "since": each.since,
                "expires_at": each.expires_at,
                "overdue": each.overdue,
                "waiver": each.waiver and each.waiver.id,
                "note": each.note or None,
            }
            for each in self._judged(validation)
        ]

    def _judged(self, validation: Validation) -> list[JudgedCheck]:
        return self.context["judged"][validation.id]


NO_SUCH_VALIDATION = "The asset's standing has no such validation."


class ValidationViewSet(OrganizationViewSet):
    """An asset's standing, check by check. A validation is given by its id or its name."""

    writers = REPORTERS
    is_about_tables = True
    queryset = Validation.objects.none()
    large_fields = ("stored_history",)
    serializer_class = ValidationSerializer
    lookup_value_regex = ".+?"

    def get_queryset(self) -> QuerySet[Validation]:
        return get_object_or_404(DataAsset.objects.only("id"), id=self.kwargs["asset_id"]).validations.order_by("id")

    def get_object(self) -> Validation:
        for validation in self._named():
            if validation.checks:
                return validation
        raise NotFound(NO_SUCH_VALIDATION)

    def _named(self) -> QuerySet[Validation]:
        return self.get_queryset().filter(Q(name=self.kwargs["pk"]) | Q(id=as_id(self.kwargs["pk"])))

    @extend_schema(responses=ValidationSerializer(many=True))
    def list(self, request: Request, **_: Any) -> Response:
        page = self.paginate_queryset(self.get_queryset()) or []
        return self.get_paginated_response(self._shown([each for each in page if each.checks]))

    def retrieve(self, request: Request, **_: Any) -> Response:
        return Response(self._shown([self.get_object()])[0])

    @extend_schema(request=by_hand.ValidationInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Set how long its outcomes hold. That wins over its results' own validity, and the datasource's."""
        by_hand.set_validity(validation := self.get_object(), request.data)
        return Response(self._shown([validation])[0])

    def _shown(self, validations: Sequence[Validation]) -> Any:
        terms, now = judging.load_terms({each.asset_id for each in validations}), timezone.now()
        judged = {
            each.id: judging.judge_validation(each, terms[each.asset_id], verdict.Policy(), now)
            for each in validations
            if each.asset_id in terms
        }
        shown = [each for each in validations if each.id in judged]
        return ValidationSerializer(shown, many=True, context={"judged": judged}).data

    @extend_schema(
        parameters=[
            OpenApiParameter("check", many=True, description="Retire only the check with this key."),
            OpenApiParameter("connection", description="Retire only what ran on this connection."),
            OpenApiParameter("reason", description="The asset's events and the audit log keep it."),
        ]
    )
    def destroy(self, request: Request, **_: Any) -> Response:
        """Retire it: it no longer counts in the standing, until it runs again."""
        query = request.query_params
        keys, reason = query.getlist("check") or None, query.get("reason", "")
        for asset_id, name in self._named().values_list("asset_id", "name"):
            if by_hand.retire_validation(asset_id, name, keys, query.get("connection"), reason):
                return Response(status=status.HTTP_204_NO_CONTENT)
        raise NotFound(NO_SUCH_VALIDATION)


class RetirementSerializer(serializers.ModelSerializer[Retirement]):
    class Meta:
        model = Retirement
        fields = ["id", "validation", "description", "reason", "created_by", "created_at"]


class RetirementViewSet(mixins.ListModelMixin, OrganizationViewSet):
    """What people have retired on an asset in the last 14 days, newest first."""

    writers = REPORTERS
    is_about_tables = True
    queryset = Retirement.objects.none()
    serializer_class = RetirementSerializer

    def get_queryset(self) -> QuerySet[Retirement]:
        asset = get_object_or_404(DataAsset.objects.only("id"), id=self.kwargs["asset_id"])
        return asset.retirements.undoable().defer("history_before").order_by("-id")

    def destroy(self, request: Request, **_: Any) -> Response:
        """Undo it: its checks count again, except those that have run or were removed since. 409 if none can."""
        by_hand.undo_retirement(self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class EventSerializer(serializers.ModelSerializer[AssetEvent]):
    type = serializers.CharField(help_text=f"One of {', '.join(EventType.values)}. More may be added.")
    status = serializers.CharField(help_text="The asset's, afterwards.")
    validation = serializers.SerializerMethodField()
    check = serializers.SerializerMethodField(help_text="Its key.")

    class Meta:
        model = AssetEvent
        fields = ["id", "at", "type", "status", "validation", "check", "actor", "message"]

    def get_validation(self, event: AssetEvent) -> str | None:
        return event.validation or None

    def get_check(self, event: AssetEvent) -> str | None:
        return event.check_key or None


class EventViewSet(mixins.ListModelMixin, OrganizationViewSet):
    """What has happened to an asset's standing, newest first."""

    queryset = AssetEvent.objects.none()
    serializer_class = EventSerializer
    filterset_fields = ["type"]

    def get_queryset(self) -> QuerySet[AssetEvent]:
        asset = get_object_or_404(DataAsset.objects.only("id"), id=self.kwargs["asset_id"])
        review.catch_up([asset.id])
        return asset.events.order_by("-id")
