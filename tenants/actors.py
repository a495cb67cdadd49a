"""Tells who is acting. Services take no user, so the request is kept for results, events and the audit log."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from django.http import HttpRequest, HttpResponse

from tenants.middleware import Handler
from tenants.models import ApiToken


class Actor(NamedTuple):
    name: str  # A token's name, or a person's address.
    via: Literal["api", "admin", "command"]
    token_prefix: str = ""


_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)
_named_actor: ContextVar[Actor | None] = ContextVar("named_actor", default=None)


def remember_request(get_response: Handler) -> Handler:
    """Keep each request for `current_actor` while it is handled. This is a middleware."""

    def middleware(request: HttpRequest) -> HttpResponse:
        previous = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(previous)

    return middleware


@contextmanager
def acting_as(actor: Actor) -> Iterator[None]:
    """Put what the block does down to this actor, and not to whoever's request it happens in."""
    previous = _named_actor.set(actor)
    try:
        yield
    finally:
        _named_actor.reset(previous)


def acting_as_the_hub() -> AbstractContextManager[None]:
    return acting_as(Actor("Catalog Hub", "command"))


def current_token() -> ApiToken | None:
    token = None if _named_actor.get() else getattr(_request.get(), "auth", None)
    return token if isinstance(token, ApiToken) else None


def current_actor() -> Actor:
    if actor := _named_actor.get():
        return actor
    request = _request.get()
    if request is None:
        return Actor("the hub's operator", "command")
    if token := current_token():
        return Actor(token.name, "api", token.prefix)
    return Actor(request.user.get_username(), "admin")
