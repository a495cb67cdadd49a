"""Provides the base views for everything under `/api/v1/organizations/{organization_id}/`."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django.conf import settings
from drf_spectacular.utils import extend_schema, extend_schema_view
from pydantic import BaseModel
from rest_framework import mixins, status
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from tenants.api.authentication import token_of
from tenants.api.parsing import limit_body
from tenants.api.routing import UUID_PATTERN
from tenants.inputs import check_storable, patch_between
from tenants.models import ADMINS, EVERYONE, Organization, Role
from tenants.schemas import enter_organization


class OrganizationViewSet(GenericViewSet[Any]):
    """Checks the token against the path's organization and the view's roles, then enters the schema."""

    readers: frozenset[Role] = EVERYONE
    writers: frozenset[Role] = ADMINS
    large_fields: ClassVar[tuple[str, ...]] = ()  # These JSON columns are measured before a page is loaded.
    lookup_value_regex = UUID_PATTERN
    organization: Organization

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        token = token_of(request)
        if token.organization_id != kwargs["organization_id"]:
            raise NotFound
        if token.role not in (allowed := self.allowed_roles(request)):
            roles = ", ".join(role for role in Role.values if role in allowed)
            raise PermissionDenied(f"This token's role is {token.role}; this needs one of: {roles}.")
        check_storable({name: "".join(values) for name, values in request.query_params.lists()} | kwargs)
        limit_body(request, self.max_body_bytes())
        self.organization = token.organization
        enter_organization(self.organization)

    def max_body_bytes(self) -> int:
        return settings.CATALOG_HUB_MAX_JSON_BYTES

    def allowed_roles(self, request: Request) -> frozenset[Role]:
        return self.readers if request.method in SAFE_METHODS else self.writers


class ServiceViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, OrganizationViewSet):
    """Creates, reads, updates and deletes. A service validates and writes, and the serializer only renders replies."""

    input_model: ClassVar[type[BaseModel]]
    # A PUT that omits one of these fields leaves it unchanged, because no GET could have shown it.
    write_only: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        takes_input = extend_schema(request=cls.input_model)
        extend_schema_view(create=takes_input, update=takes_input, partial_update=takes_input)(cls)

    def blank(self) -> Any:
        """Return the unsaved instance that a POST fills in."""
        return self.get_queryset().model()

    def save(self, instance: Any, changes: object) -> Mapping[str, Any] | None:
        """Call the service, and return any fields to add to this reply alone, such as a new token's text."""
        raise NotImplementedError

    def create(self, request: Request, **_: Any) -> Response:
        return self._write(self.blank(), request.data, status.HTTP_201_CREATED)

    def partial_update(self, request: Request, **_: Any) -> Response:
        return self._write(self.get_object(), request.data, status.HTTP_200_OK)

    def update(self, request: Request, **_: Any) -> Response:
        instance = self.get_object()
        return self._write(instance, self._as_patch(instance, request.data), status.HTTP_200_OK)

    def _as_patch(self, instance: Any, replacement: object) -> object:
        if not isinstance(replacement, dict):
            return replacement
        shown, replaced = self.get_serializer(instance).data, self.input_model.model_fields.keys() - self.write_only
        return patch_between({name: shown[name] for name in replaced}, replacement)

    def _write(self, instance: Any, changes: object, code: int) -> Response:
        if isinstance(changes, dict):  # Read-only fields are dropped, so that a GET's reply can be sent back.
            read_only = self.get_serializer().fields.keys() - self.input_model.model_fields.keys()  # type: ignore[attr-defined]
            changes = {name: value for name, value in changes.items() if name not in read_only}
        try:
            extra_fields = self.save(instance, changes) or {}
            stored = self.get_queryset().get(pk=instance.pk)
        except instance.DoesNotExist:  # Someone has deleted it meanwhile.
            raise NotFound from None
        return Response({**self.get_serializer(stored).data, **extra_fields}, status=code)
