"""Typed readers of environment variables."""

import os
import re
from ipaddress import ip_network
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from kombu.transport import TRANSPORT_ALIASES
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def required(name: str) -> str:
    if value := text(name):
        return value
    raise ImproperlyConfigured(
        f"{name} is not set. Set it, or start the hub with `catalog-hub up`, which keeps it in its state folder."
    )


def number(name: str, default: int, least: int = 0, most: int | None = None) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more, not {value!r}.")
    if most is not None and int(value) > most:
        raise ImproperlyConfigured(f"{name} must be {most} or less, not {value}.")
    return int(value)


def choice(name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def url(name: str, default: str = "") -> str:
    value = text(name, default)
    try:
        parts = urlsplit(value)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if value and not is_sound:
        raise ImproperlyConfigured(f"{name} must be a URL that starts with http:// or https://, not {value!r}.")
    return value


def origin(name: str, default: str) -> str:
    """The hub is served from the root of its host, so a path would break every link that it writes."""
    value = url(name, default).rstrip("/")
    if re.search(r"[/?#@]", value.partition("://")[2]):
        raise ImproperlyConfigured(f"{name} must have only a scheme, a host and a port, as in https://hub.example.com.")
    return value


def broker_url(name: str, default: str) -> str:
    """Celery takes anything else for an AMQP host, and would wait for it for ever."""
    value = text(name, default)
    if "://" not in value:
        raise ImproperlyConfigured(f"{name} must have the form redis://HOST:6379/0, for Valkey too.")
    scheme = value.partition("://")[0]
    if scheme not in TRANSPORT_ALIASES and scheme != "redis+socket":
        raise ImproperlyConfigured(f"{name} must start with redis:// or rediss://, for Valkey too, not {scheme}://.")
    return value


def allowlist(name: str) -> list[str]:
    """A URL or a port in an entry would never match, and the refusal would tell the operator to add it again."""
    for entry in items(name):
        target = entry.rpartition("=")[2].strip()
        try:
            ip_network(target.strip("[]"), strict=False)
        except ValueError:
            if not re.fullmatch(r"[\w.-]+", target):
                raise ImproperlyConfigured(
                    f"{name} takes addresses, CIDR ranges and host names, with no scheme or port, not {entry!r}."
                ) from None
    return items(name)


def database_url(name: str) -> str:
    """The value is never quoted, since it may hold a password."""
    value = required(name)
    try:
        conninfo_to_dict(value)
        is_sound = urlsplit(value).scheme in ("postgres", "postgresql") and urlsplit(value).port != 0
    except (ValueError, ProgrammingError):
        is_sound = False
    if not is_sound:
        raise ImproperlyConfigured(
            f"{name} must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any special character of the password percent-encoded."
        )
    return value


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]
