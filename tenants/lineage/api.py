"""Serves an asset's lineage over HTTP, and retires that of a job or a dbt project."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import re_path
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import OrganizationViewSet
from tenants.api.routing import UUID_PATTERN
from tenants.assets.models import DataAsset
from tenants.inputs import Input, parse
from tenants.lineage.edges import Source
from tenants.lineage.graph import MAX_DEPTH, MAX_EDGES_TO_SHOW, Graph
from tenants.lineage.reach import Direction
from tenants.lineage.retiring import retire_source
from tenants.lineage.statuses import statuses_of
from tenants.quality.verdict import Policy


class LineageQuery(Input):
    direction: Direction = Direction.UPSTREAM
    depth: int = Field(
        1, ge=1, description=f"How many steps to take. The default is 1, and it stops after {MAX_DEPTH}."
    )


class RetirementQuery(Input):
    source: str


class LineageTableSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(allow_null=True, help_text="Null for a table that is no asset.")
    name = serializers.CharField()
    env = serializers.CharField()
    status = serializers.CharField(help_text="As of now.")
    depth = serializers.IntegerField(help_text="The fewest steps to it.")


class EdgeSerializer(serializers.Serializer[Any]):
    upstream = serializers.CharField(help_text="A table's name.")
    downstream = serializers.CharField(help_text="A table's name.")
    source = serializers.CharField(help_text="`dbt:PROJECT`, `openlineage:JOB` or a kind of catalog.")  # type: ignore[assignment]


class LineageSerializer(serializers.Serializer[Any]):
    assets = LineageTableSerializer(many=True, help_text="The nearest first, without the asset itself.")
    edges = EdgeSerializer(many=True)
    truncated = serializers.BooleanField(help_text="The walk reached its limit, so there may be more.")


class LineageViewSet(OrganizationViewSet):
    pagination_class = None
    filter_backends = []

    @extend_schema(
        operation_id="assets_lineage",
        parameters=[
            OpenApiParameter("direction", enum=list(Direction), default=Direction.UPSTREAM.value),
            OpenApiParameter("depth", int, description=LineageQuery.model_fields["depth"].description or ""),
        ],
        responses=LineageSerializer,
    )
    def walk(self, request: Request, asset_id: str, **_: Any) -> Response:
        """List the tables that an asset is built from, or that are built from it."""
        asset = get_object_or_404(DataAsset.objects.slim(), id=asset_id)
        query = parse(LineageQuery, request.query_params.dict())
        graph = Graph([asset], query.direction, query.depth, limit=MAX_EDGES_TO_SHOW)
        walk = graph.walk(asset)
        statuses = statuses_of(walk.depths, Policy(), timezone.now())
        tables = [
            {
                "id": table.asset and table.asset.id,
                "name": table.name,
                "env": table.env,
                "status": statuses[table].name,
                "depth": depth,
            }
            for table, depth in walk.depths.items()
        ]
        edges = [
            {"upstream": upstream.name, "downstream": downstream.name, "source": str(source)}
            for upstream, downstream, source in graph.edges_of(walk)
        ]
        return Response({"assets": tables, "edges": edges, "truncated": walk.truncated})

    @extend_schema(
        operation_id="retire_lineage",
        parameters=[OpenApiParameter("source", required=True, description="`openlineage:JOB` or `dbt:PROJECT`.")],
        responses={204: None},
    )
    def retire(self, request: Request, **_: Any) -> Response:
        """Remove the edges of a job or a dbt project, until it next runs."""
        kind, _colon, name = parse(RetirementQuery, request.query_params.dict()).source.partition(":")
        if not retire_source(Source(kind, name)):
            raise NotFound("No job or dbt project of that name has edges. Give a `source` from assets/ID/lineage.")
        return Response(status=status.HTTP_204_NO_CONTENT)


urlpatterns = [
    re_path(f"^assets/(?P<asset_id>{UUID_PATTERN})/lineage/?$", LineageViewSet.as_view({"get": "walk"})),
    re_path("^lineage/?$", LineageViewSet.as_view({"delete": "retire"})),
]
