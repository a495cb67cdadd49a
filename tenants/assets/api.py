"""Datasources over HTTP. The assets' own view is in integrations.api, since it also shows their catalogs."""

from rest_framework import serializers
from rest_framework.exceptions import NotFound

from tenants.api.base import ServiceViewSet
from tenants.assets import datasources
from tenants.assets.models import Datasource


class DatasourceSerializer(serializers.ModelSerializer[Datasource]):
    class Meta:
        model = Datasource
        fields = ["id", "name", "type", "platform", "config", "created_at"]


class DatasourceViewSet(ServiceViewSet):
    queryset = Datasource.objects.order_by("id")
    serializer_class = DatasourceSerializer
    input_model = datasources.DatasourceInput
    filterset_fields = ["name"]
    lookup_value_regex = "[^/]+"

    def get_object(self) -> Datasource:
        if datasource := datasources.Datasources().find(self.kwargs["pk"]):
            return datasource
        raise NotFound("No datasource has this name or id.")

    def save(self, instance: Datasource, changes: object) -> None:
        datasources.save_datasource(instance, changes)

    def perform_destroy(self, instance: Datasource) -> None:
        datasources.delete_datasource(instance)
