"""Serves waivers over HTTP."""

from django.db.models import QuerySet
from django.utils import timezone
from django_filters import rest_framework as filters
from rest_framework import serializers

from tenants.api.base import ServiceViewSet
from tenants.quality import waivers
from tenants.quality.models import Waiver


class WaiverSerializer(serializers.ModelSerializer[Waiver]):
    asset = serializers.UUIDField(source="asset_id")
    asset_name = serializers.CharField(source="asset.name")
    validation = serializers.SerializerMethodField()
    check = serializers.SerializerMethodField(help_text="Its key.")
    connection = serializers.SerializerMethodField()
    active = serializers.SerializerMethodField()

    class Meta:
        model = Waiver
        fields = [
            "id", "asset", "asset_name", "validation", "check", "connection", "reason", "until", "active", "created_by",
            "created_at",
        ]  # fmt: skip

    def get_validation(self, waiver: Waiver) -> str | None:
        return waiver.validation or None

    def get_check(self, waiver: Waiver) -> str | None:
        return waiver.check_key or None

    def get_connection(self, waiver: Waiver) -> str | None:
        return waiver.connection or None

    def get_active(self, waiver: Waiver) -> bool:
        return waiver.until > timezone.now()


class WaiverFilter(filters.FilterSet):
    asset = filters.UUIDFilter(field_name="asset_id")
    active = filters.BooleanFilter(method="by_activity")

    def by_activity(self, rows: QuerySet[Waiver], _: str, active: bool) -> QuerySet[Waiver]:
        return rows.filter(until__gt=timezone.now()) if active else rows.filter(until__lte=timezone.now())


class WaiverViewSet(ServiceViewSet):
    """Known failures that count only as warnings, for a reason and until a time. Deleting one ends it."""

    is_about_tables = True
    queryset = Waiver.objects.with_asset_names().order_by("id")
    serializer_class = WaiverSerializer
    filterset_class = WaiverFilter
    input_model = waivers.WaiverInput

    def save(self, instance: Waiver, changes: object) -> None:
        waivers.save_waiver(instance, changes)

    def perform_destroy(self, instance: Waiver) -> None:
        waivers.end_waiver(instance)
