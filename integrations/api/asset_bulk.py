"""The API's route that deletes many assets, or retires their checks."""

from typing import Annotated, Any, Literal, cast
from uuid import UUID

from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema
from more_itertools import always_iterable
from pydantic import Field, StrictBool, model_validator
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from integrations.selection.asset_filters import AssetFilter
from tenants import bulk, bulk_actions
from tenants.api.base import OrganizationViewSet
from tenants.api.filtering import Selection, unknown_parameters
from tenants.assets.models import AssetQuerySet, DataAsset
from tenants.inputs import FewFields, Input, at_most, field_path, line, parse
from tenants.quality import review
from tenants.quality.by_hand import Reason

MAX_ALTERNATIVES = 1000
MAX_IDS = 100_000

FilterValue = StrictBool | str
Filter = Annotated[dict[str, FilterValue | Annotated[list[FilterValue], at_most(MAX_ALTERNATIVES)]], FewFields]


class BulkAction(Input):
    action: Literal["delete", "retire"]
    ids: Annotated[list[UUID], Field(min_length=1), at_most(MAX_IDS)] | None = None
    filter: Filter | None = Field(None, description="The filters of the list of assets. A list of values means either.")
    validation: Annotated[str, line(255)] | None = Field(None, description="Retire only this validation's checks.")
    reason: Reason | None = Field(None, description="Why the checks are retired. The assets' events keep it.")
    dry_run: StrictBool = False

    @model_validator(mode="after")
    def _is_unambiguous(self) -> "BulkAction":
        if (self.ids is None) == (self.filter is None):
            raise ValueError("Give either ids or a filter.")
        if (self.validation or self.reason) and self.action != "retire":
            raise ValueError("Only the action retire takes a validation or a reason. Deleting removes whole assets.")
        return self


class BulkCountSerializer(serializers.Serializer[dict[str, int]]):
    count = serializers.IntegerField(help_text="The assets that were deleted or lost a check, or that would.")


class AssetBulkViewSet(OrganizationViewSet):
    is_about_tables = True
    queryset = DataAsset.objects.none()

    @extend_schema(request=BulkAction, responses={200: BulkCountSerializer}, summary="Delete or retire many")
    def create(self, request: Request, **_: Any) -> Response:
        """Delete the assets, or retire their checks. With `overdue: true` in the filter, only overdue checks go."""
        if request.query_params:  # A `?dry_run=true` that was ignored would delete.
            raise ValidationError("This route takes no query parameters. Put them in the body.")
        wanted = parse(BulkAction, request.data)
        review.catch_up()
        assets: AssetQuerySet
        if wanted.ids:
            assets, only_overdue = DataAsset.objects.filter(id__in=bulk.among(wanted.ids)), False
        else:
            selection = _select(wanted.filter or {})
            assets, only_overdue = cast(AssetQuerySet, selection.rows()), selection.values.get("overdue") == [True]
        assets.require_within_limits()  # Each batch commits alone, so its own refusal could come too late.
        if wanted.action == "delete":
            count = bulk_actions.delete(assets, dry_run=wanted.dry_run)
        else:
            count = bulk_actions.retire(
                assets, wanted.validation, only_overdue=only_overdue, reason=wanted.reason or "", dry_run=wanted.dry_run
            )
        return Response({"count": count})


def _select(filter_: dict[str, Any]) -> Selection:
    """Refuse any part of the filter that a list would ignore, since the action would then reach more than was meant."""
    given = {name: [str(each) for each in always_iterable(value)] for name, value in filter_.items()}
    if not given:
        raise ValidationError({"filter": "Cannot be empty, since that would select every asset."})
    for name, values in given.items():
        if unknown := unknown_parameters([name], AssetFilter.base_filters):
            raise ValidationError({field_path("filter", name): unknown})
        if not (values and all(value.strip() for value in values)):
            raise ValidationError({field_path("filter", name): "Cannot be empty. Give a value, or leave it out."})
    return Selection(AssetFilter(), given, at="filter")
