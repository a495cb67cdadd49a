"""`assets/find`: the one asset that a person means, by the rules that uploads follow."""

from typing import Any, Self

from django.core.exceptions import ValidationError
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from pydantic import Field, model_validator
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import OrganizationViewSet
from tenants.assets import lookup, naming
from tenants.assets.datasources import Datasources
from tenants.assets.models import DataAsset
from tenants.inputs import Input, parse
from tenants.models import Organization


class Wanted(Input):
    datasource: str = Field("", description="Its name or id; goes with `table`.")
    table: str = Field("", description="[[DATABASE.]SCHEMA.]TABLE")
    id: str = Field("", description="The table's id in a catalog, such as its URN.")
    file: str = Field("", description="A file's URL, for an asset that is named by its path.")
    env: str = ""

    @model_validator(mode="after")
    def names_a_dataset(self) -> Self:
        if not (self.id or self.file or (self.datasource and self.table)):
            raise ValueError("Give `datasource` and `table`, or `id`, or `file`.")
        return self


def asset_page(organization: Organization, asset_id: object) -> str:
    return organization.admin_url(f"assets/dataasset/{asset_id}/change/")


def _fits(wanted: Wanted) -> list[DataAsset]:
    env = naming.spell_env(wanted.env)
    if wanted.id:
        return list(DataAsset.objects.slim().filter(links__external_id=wanted.id).distinct())
    if wanted.file:
        paths = [wanted.file, wanted.file.partition("://")[2].rstrip("/")]
        alike = [asset for assets in lookup.assets_called(paths).values() for asset in assets]
        return [asset for asset in alike if asset.name in paths and env in ("", asset.env)]
    datasource = Datasources().get(wanted.datasource)
    completed = datasource.complete(wanted.table)
    fits = lookup.match_names(datasource, [completed, wanted.table], env or None)
    return fits[completed] or fits[wanted.table]


class FindViewSet(OrganizationViewSet):
    pagination_class = None
    filter_backends = []

    @extend_schema(
        operation_id="assets_find",
        parameters=[OpenApiParameter(name, description=f.description or "") for name, f in Wanted.model_fields.items()],
        responses=inline_serializer("FoundAsset", {"id": serializers.UUIDField(), "url": serializers.CharField()}),
    )
    def find(self, request: Request, **_: Any) -> Response:
        """Match a name exactly, else ignoring case, else as the end of one. 400 if several fit, 404 if none does."""
        wanted = parse(Wanted, request.query_params.dict())
        name, fits = wanted.id or wanted.file or wanted.table, _fits(wanted)
        if not fits:
            raise NotFound(f"The hub has no asset for {name}. A result or a catalog's discovery would add it.")
        if len(fits) > 1:
            raise ValidationError(f"{lookup.ambiguity(name, fits)} Give more of its name, or its env.")
        return Response({"id": fits[0].id, "url": asset_page(self.organization, fits[0].id)})
