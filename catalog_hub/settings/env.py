"""Typed readers of environment variables."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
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


def number(name: str, default: int, least: int = 0) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more, not {value!r}.")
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
