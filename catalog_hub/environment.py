"""Declares, reads and checks the server's environment variables. docs/configuration.md says what each one means.

The module is outside `catalog_hub.settings` because `up`, `backup` and `restore` need a few variables before Django's
settings can load.
"""

import os
import re
from ipaddress import ip_network
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from kombu.transport import TRANSPORT_ALIASES
from kombu.utils.url import parse_url
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 1024 * 1024
NOT_SET = "is not set. Set it, or start the hub with `catalog-hub up`, which keeps it in its state folder."
# Each text follows the variable's name, and is chosen by the type of pydantic's error.
PROBLEMS = {
    "missing": NOT_SET,
    "int_parsing": "must be a whole number, not {input!r}.",
    "greater_than": "must be more than {gt}, not {input}.",
    "greater_than_equal": "must be {ge} or more, not {input}.",
    "less_than_equal": "must be {le} or less, not {input}.",
    "literal_error": "must be {expected}, not {input!r}.",
    "value_error": "{error}",
}


def _check_web_url(value: str) -> str:
    try:
        parts = urlsplit(value)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(f"must be a URL that starts with http:// or https://, not {value!r}.")
    return value


def _check_origin(value: str) -> str:
    """Refuse a URL with a path. The hub is served from the root of its host, so a path would break its links."""
    origin = value.rstrip("/")
    if re.search(r"[/?#@]", origin.partition("://")[2]):
        raise ValueError("must have only a scheme, a host and a port, as in https://hub.example.com.")
    return origin


def _check_broker_url(value: str) -> str:
    """Refuse a URL that names no transport. Celery would take it for an AMQP host, and wait for that for ever."""
    scheme, separator, _ = value.partition("://")
    if not separator:
        raise ValueError("must have the form redis://HOST:6379/0, for Valkey too.")
    if scheme not in TRANSPORT_ALIASES and scheme != "redis+socket":
        raise ValueError(f"must start with redis:// or rediss://, for Valkey too, not {scheme}://.")
    return value


def _check_broker_options(value: str) -> str:
    try:
        options = parse_url(value.partition(";")[0]).get("ssl", {})  # Any further URLs are for failing over.
    except KeyError:
        raise ValueError("must have ssl_cert_reqs=required, which is the default, or ssl_cert_reqs=none.") from None
    except ValueError:  # Its text may quote a part of the password.
        raise ValueError(
            "must have a port number, and any special character of the password percent-encoded."
        ) from None
    if (authority := options.get("ssl_ca_certs")) and not os.access(authority, os.R_OK):
        raise ValueError(f"has ssl_ca_certs={authority}, which cannot be read. Name the authority's PEM file.")
    return value


def _check_database_url(value: str) -> str:
    """Refuse a URL that libpq cannot read. The message does not quote it, since it may hold a password."""
    try:
        conninfo_to_dict(value)
        is_valid = urlsplit(value).scheme in ("postgres", "postgresql") and urlsplit(value).port != 0
    except (ValueError, ProgrammingError):
        is_valid = False
    if not is_valid:
        raise ValueError(
            "must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any special character of the password percent-encoded."
        )
    return value


def _check_allowlist_entry(entry: str) -> str:
    """Refuse an entry with a scheme or a port. It would never match, so the guard would ask for it again and again."""
    target = entry.rpartition("=")[2].strip()
    try:
        ip_network(target.strip("[]"), strict=False)
    except ValueError:
        if not re.fullmatch(r"[\w.-]+", target):
            raise ValueError(
                f"takes addresses, CIDR ranges and host names, with no scheme or port, not {entry!r}."
            ) from None
    return entry


def _split_at_commas(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


IgnoringCase = BeforeValidator(str.lower)
CommaSeparated = BeforeValidator(_split_at_commas)
Names = Annotated[list[str], NoDecode, CommaSeparated]
Allowlist = Annotated[list[Annotated[str, AfterValidator(_check_allowlist_entry)]], NoDecode, CommaSeparated]
WebUrl = Annotated[str, AfterValidator(_check_web_url)]
Days = Annotated[int, Field(ge=0, le=36_500)]
Port = Annotated[int, Field(ge=0, le=65_535)]


class HostEnvironment(BaseSettings):
    """Holds the variables that find the state folder and PostgreSQL, and those that the state folder can supply.

    None is required or checked here, so this loads on a machine where the hub has never run.
    """

    model_config = SettingsConfigDict(case_sensitive=True, validate_default=False, frozen=True)

    CATALOG_HUB_HOME: str = ""
    XDG_STATE_HOME: str = ""
    CATALOG_HUB_POSTGRES_BIN: str = ""
    DATABASE_URL: str = ""
    CATALOG_HUB_PUBLIC_URL: str = ""
    CATALOG_HUB_SECRET_KEY: str = ""
    CATALOG_HUB_MASTER_KEY: str = ""

    @model_validator(mode="before")
    @classmethod
    def _treat_blank_as_unset(cls, given: dict[str, str]) -> dict[str, str]:
        return {name: value.strip() for name, value in given.items() if value.strip()}


class Environment(HostEnvironment):
    """Holds every variable of the server. Where the default is None, the settings derive it from another variable."""

    # Services and keys
    DATABASE_URL: Annotated[str, AfterValidator(_check_database_url)]
    CELERY_BROKER_URL: Annotated[str, AfterValidator(_check_broker_url), AfterValidator(_check_broker_options)] = (
        "pgmq://"
    )
    CATALOG_HUB_SECRET_KEY: str
    CATALOG_HUB_PREVIOUS_MASTER_KEY: str = ""
    CATALOG_HUB_WEB_PROCESSES: PositiveInt = 2
    CATALOG_HUB_WORKER_THREADS: PositiveInt = 32
    CATALOG_HUB_WORKER_PROCESSES: PositiveInt = 2

    # The hub's address
    CATALOG_HUB_PUBLIC_URL: Annotated[WebUrl, AfterValidator(_check_origin)] = "http://127.0.0.1:8000"
    CATALOG_HUB_ALLOWED_HOSTS: Names = []
    CATALOG_HUB_PROXY_COUNT: NonNegativeInt | None = None
    CATALOG_HUB_HSTS_SECONDS: NonNegativeInt = 365 * 24 * 3600

    # What the hub may reach
    DATASOURCE_NETWORK_ALLOWLIST: Allowlist = []
    CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS: Names = []
    CATALOG_HUB_GOOGLE_API_URL: WebUrl = ""

    # The proxy and Kafka. These stay text, because a bad value must stop only the integrations that use it.
    CATALOG_HUB_OUTBOUND_PROXY: str = ""
    CATALOG_HUB_NO_PROXY: str = ""
    DATAHUB_INGESTION_DEFAULT_SINK: str = ""
    KAFKA_BOOTSTRAP_SERVER: str = ""
    KAFKA_SCHEMAREGISTRY_URL: str = ""
    DATAHUB_KAFKA_SINK_QUEUE_MAX_KBYTES: str = "131072"
    DATAHUB_KAFKA_SINK_QUEUE_MAX_MESSAGES: str = "20000"
    DATAHUB_KAFKA_SINK_MAX_MESSAGE_BYTES: str = "5242880"
    DATAHUB_KAFKA_SINK_LINGER_MS: str = "100"
    DATAHUB_KAFKA_SINK_INIT_PROBE_TIMEOUT: str = "10"

    # Limits
    CATALOG_HUB_MAX_JSON_BYTES: PositiveInt = 10 * MEGABYTE
    CATALOG_HUB_MAX_JSON_DEPTH: PositiveInt = 64
    CATALOG_HUB_MAX_JSON_NODES: PositiveInt = 600_000
    CATALOG_HUB_MAX_RESULTS: PositiveInt = 1000
    CATALOG_HUB_MAX_CHECKS: PositiveInt = 10_000
    CATALOG_HUB_MAX_REQUEST_CHECKS: PositiveInt = 30_000
    CATALOG_HUB_MAX_STANDING_MEMORY: PositiveInt = 120 * MEGABYTE
    CATALOG_HUB_MAX_UPLOAD_MEMORY: PositiveInt = 150 * MEGABYTE
    CATALOG_HUB_MAX_UPLOAD_BYTES: PositiveInt = 500 * MEGABYTE
    CATALOG_HUB_MAX_REPLY_BYTES: PositiveInt = 64 * MEGABYTE
    CATALOG_HUB_MAX_GATE_DATASETS: PositiveInt = 1000
    CATALOG_HUB_GATE_SECONDS: PositiveInt = 25
    CATALOG_HUB_STALL_SECONDS: PositiveInt = 60
    CATALOG_HUB_MAX_GATE_CALLERS: PositiveInt = 4
    CATALOG_HUB_MAX_FOLLOWERS: PositiveInt | None = None
    CATALOG_HUB_REQUESTS_PER_MINUTE: PositiveInt = 30_000
    CATALOG_HUB_SIGN_IN_ATTEMPTS: PositiveInt = 5
    CATALOG_HUB_SIGN_IN_LOCK_MINUTES: PositiveInt = 15

    # Logs, metrics, retention and e-mail
    CATALOG_HUB_LOG_FORMAT: Annotated[Literal["text", "json"], IgnoringCase] = "text"
    CATALOG_HUB_LOG_LEVEL: Annotated[Literal["info", "debug", "warning", "error"], IgnoringCase] = "info"
    CATALOG_HUB_METRICS_TOKEN: str = ""
    CATALOG_HUB_KEEP_HISTORY_DAYS: Days = 30
    CATALOG_HUB_KEEP_RESULTS_DAYS: Days = 0
    CATALOG_HUB_SMTP_HOST: str = ""
    CATALOG_HUB_SMTP_SECURITY: Annotated[Literal["starttls", "tls", "none"], IgnoringCase] = "starttls"
    CATALOG_HUB_SMTP_PORT: Port | None = None
    CATALOG_HUB_SMTP_USER: str = ""
    CATALOG_HUB_SMTP_PASSWORD: str = ""
    CATALOG_HUB_EMAIL_FROM: str | None = None

    # Single sign-on
    CATALOG_HUB_OIDC_ISSUER: WebUrl = ""
    CATALOG_HUB_OIDC_CLIENT_ID: str = ""
    CATALOG_HUB_OIDC_CLIENT_SECRET: str = ""
    CATALOG_HUB_OIDC_TRUST_EMAILS: bool = False
    CATALOG_HUB_OIDC_TIMEOUT_SECONDS: PositiveInt = 10

    @model_validator(mode="after")
    def _require_oidc_client(self) -> Self:
        for name in ("CATALOG_HUB_OIDC_CLIENT_ID", "CATALOG_HUB_OIDC_CLIENT_SECRET"):
            if self.CATALOG_HUB_OIDC_ISSUER and not getattr(self, name):
                raise ValueError(f"{name} is not set. Set it, or unset CATALOG_HUB_OIDC_ISSUER.")
        return self


def read_environment() -> Environment:
    """Return the checked variables, or raise ImproperlyConfigured with a line for each one that is wrong."""
    try:
        return Environment()
    except ValidationError as error:
        # The cause is dropped because pydantic's own text quotes the values, and some of them are secrets.
        raise ImproperlyConfigured("\n".join(map(_describe, error.errors()))) from None


def _describe(error: ErrorDetails) -> str:
    problem = PROBLEMS.get(error["type"], "is not valid: {msg}.").format(**error, **error.get("ctx", {}))
    return f"{error['loc'][0]} {problem}" if error["loc"] else problem
