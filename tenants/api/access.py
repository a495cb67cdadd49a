"""Provides the API's routes for members, API tokens and the caller's own identity."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils.functional import cached_property
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.generics import RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from tenants import invitations, members, tokens
from tenants.api.authentication import token_of
from tenants.api.base import ServiceViewSet
from tenants.assets.datasources import Datasources
from tenants.models import SUPER_ADMINS, ApiToken, Membership, Role
from tenants.schemas import enter_organization


class MemberSerializer(serializers.ModelSerializer[Membership]):
    email = serializers.CharField(source="user.email")
    invitation_url = serializers.SerializerMethodField(help_text="Give this to the person, until they have joined.")
    invitation_expires_at = serializers.SerializerMethodField(help_text="Then a new link takes its place.")
    deactivated = serializers.SerializerMethodField(help_text="The operator has deactivated the account.")

    class Meta:
        model = Membership
        fields = [
            "id", "email", "role", "invitation_url", "invitation_expires_at", "accepted_at", "deactivated",
            "created_at",
        ]  # fmt: skip

    def get_deactivated(self, membership: Membership) -> bool:
        return members.state_of(membership) == "deactivated"

    def get_invitation_url(self, membership: Membership) -> str | None:
        """Keep the link from a limited token, whose holder could otherwise join as a member who has no limits."""
        return None if token_of(self.context["request"]).is_limited else invitations.url_of(membership)

    def get_invitation_expires_at(self, membership: Membership) -> datetime | None:
        return invitations.expiry_of(membership)


class MemberViewSet(ServiceViewSet):
    """Members may sign in to the admin. A new member joins by opening `invitation_url`."""

    readers = writers = SUPER_ADMINS
    queryset = Membership.objects.none()
    serializer_class = MemberSerializer
    input_model = members.MemberInput

    def get_queryset(self) -> QuerySet[Membership]:
        return self.organization.memberships.select_related("user").order_by("id")

    def blank(self) -> Membership:
        return Membership(organization=self.organization)

    def save(self, instance: Membership, changes: object) -> None:
        members.save_member(instance, changes)

    def perform_destroy(self, instance: Membership) -> None:
        members.remove_member(instance)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def invitation(self, request: Request, **_: Any) -> Response:
        """Make a new `invitation_url`, which cancels the old one."""
        membership = self.get_object()
        invitations.renew(membership)
        return Response(self.get_serializer(membership).data)


class LimitsSerializer(serializers.ModelSerializer[ApiToken]):
    datasources = serializers.SerializerMethodField(help_text="By name. One that was deleted is given by its id.")

    def get_datasources(self, token: ApiToken) -> list[str]:
        return tokens.datasource_names(token, self._datasources) if token.datasource_ids else []

    @cached_property
    def _datasources(self) -> Datasources:
        return Datasources()


class TokenSerializer(LimitsSerializer):
    created_by = serializers.SerializerMethodField(help_text="The person, or the token's name.")
    token = serializers.CharField(required=False, help_text="Only in the reply that creates it.")

    class Meta:
        model = ApiToken
        fields = [
            "id", "name", "role", "envs", "datasources", "name_prefixes", "token", "prefix", "expires_at",
            "last_used_at", "created_by", "created_at",
        ]  # fmt: skip

    def get_created_by(self, token: ApiToken) -> str | None:
        return token.created_by or None


class TokenViewSet(ServiceViewSet):
    """API tokens let scripts call the API. Deleting a token revokes it."""

    readers = writers = SUPER_ADMINS
    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    input_model = tokens.TokenInput
    write_only = frozenset({"envs", "datasources", "name_prefixes"})  # A PUT that omits a limit must not lift it.

    def get_queryset(self) -> QuerySet[ApiToken]:
        return self.organization.api_tokens.order_by("id")

    def blank(self) -> ApiToken:
        return ApiToken(organization=self.organization)

    def save(self, instance: ApiToken, changes: object) -> dict[str, Any]:
        text = tokens.save_token(instance, changes)
        return {"token": text} if text else {}

    def perform_destroy(self, instance: ApiToken) -> None:
        tokens.revoke_token(instance)


class MeSerializer(LimitsSerializer):
    organization_id = serializers.UUIDField()
    slug = serializers.CharField(source="organization.slug")
    role = serializers.ChoiceField(Role.choices)
    version = serializers.SerializerMethodField(help_text="The hub's.")

    class Meta:
        model = ApiToken
        fields = ["organization_id", "slug", "role", "envs", "datasources", "name_prefixes", "version"]

    def get_version(self, _: ApiToken) -> str:
        return settings.HUB_VERSION


class MeView(RetrieveAPIView[ApiToken]):
    """Return the organization, the role and the limits of the caller's token."""

    serializer_class = MeSerializer

    def get_object(self) -> ApiToken:
        token = token_of(self.request)
        enter_organization(token.organization)
        return token
