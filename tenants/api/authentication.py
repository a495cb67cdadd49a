"""Authenticates API requests by their bearer token, and keeps a limited token off the routes that are not for it."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from tenants.models import ApiToken
from tenants.token_limits import OutsideLimits
from tenants.tokens import find_token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[ApiToken, ApiToken] | None:
        scheme, _, text = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = find_token(text.strip())
        if token is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked. Ask a super admin for a new one.")
        return token, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class WithinLimits(BasePermission):
    """Refuses a limited token's writes, unless the view sets `is_about_tables`. A new route is thus closed to it."""

    def has_permission(self, request: Request, view: object) -> bool:
        is_open = request.method in SAFE_METHODS or getattr(view, "is_about_tables", False)
        if not is_open and token_of(request).is_limited:
            raise OutsideLimits("change anything else")
        return True


class BearerScheme(OpenApiAuthenticationExtension):
    """Describes the authentication in the OpenAPI schema. drf-spectacular registers it when it is defined."""

    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def token_of(request: Request) -> ApiToken:
    assert isinstance(request.auth, ApiToken)
    return request.auth
