"""Who is acting. Services take no user, so the request is kept where the audit log can find it."""

from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

from catalog_hub.operations.models import AuditOrigin
from tenants.middleware import Handler
from tenants.models import ApiToken

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def remember_request(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        previous = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(previous)

    return middleware


def current_actor() -> tuple[str, AuditOrigin]:
    request = _request.get()
    if request is None:
        return "the hub's operator", AuditOrigin.COMMAND
    if isinstance(token := getattr(request, "auth", None), ApiToken):
        return f"{token.name} ({token.prefix})", AuditOrigin.API
    return request.user.get_username(), AuditOrigin.ADMIN
