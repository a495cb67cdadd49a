"""Defines `Connector`, and the settings, secrets and context that it is given.

A connector's declaration drives the admin's form, the API's validation, the OpenAPI schema and the masking of secrets.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from integrations.connectors.base.store import Store
from integrations.connectors.base.tables import Source, Table
from integrations.http.addresses import AddressPolicy
from integrations.http.client import HttpClient

MULTILINE: dict[str, Any] = {"format": "multiline"}  # As `json_schema_extra`, this gives a field a text area.
HeaderText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=16_000)]
Pem = Annotated[str, StringConstraints(max_length=200_000)]


class Capability(StrEnum):
    """Names what an integration can do. Its connector must subclass the class that is named beside each."""

    PUBLISH = "publish"  # Publisher shows each table's standing.
    PROFILE = "profile"  # Publisher also takes row counts and column statistics.
    VERIFY = "verify"  # Verifier reads the badges back.
    DISCOVER = "discover"  # Discoverer reads the catalog's tables in a full scan.
    FOLLOW = "follow"  # Follower reads the catalog's change feed.
    EXPORT = "export"  # Exporter writes the hub's metadata when someone starts a run.
    EXPORT_HOURLY = "export_hourly"  # Exporter also gets a run every hour.
    EXPORT_CHANGES = "export_changes"  # Exporter also gets each asset whenever it changes.
    CHECK = "check"  # Checker answers the gate.
    DOWNLOAD = "download"  # Connector.download copies the catalog, which is a file that the hub keeps.


class Strict(BaseModel):
    """Refuses unknown keys, cannot be changed, and quotes no value in an error. Models of settings subclass it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Settings(Strict):
    """Holds an integration's `config`. Subclass it to add the vendor's settings.

    Each field's description is its help text in the admin and in the API's reference.
    """

    timeout_sec: float = Field(30, gt=0, le=300, title="Timeout", description="Seconds for one whole request.")
    ca_certificate: Pem = Field(
        "", title="CA certificate", description="PEM text, trusted in place of the public authorities.",
        json_schema_extra=MULTILINE,
    )  # fmt: skip
    disable_ssl_verification: bool = Field(
        False, title="Disable SSL verification", description="Accept any certificate. For trials only."
    )
    warnings_fail: bool = Field(False, description="Show a check that only warned as failed.")
    verify_badges: bool = Field(True, description="Read the badges back each day, and repair those that have drifted.")
    logging_level: Literal["info", "debug"] = Field("info", description="Of each run's activity log.")


class Secrets(Strict):
    """Holds an integration's `auth_token` and `secrets`. Subclass it to add the vendor's other secrets.

    They are stored encrypted, redacted from logs, and never shown again.
    """

    auth_token: HeaderText = Field("", title="Token")
    client_certificate: Pem = Field("", description="PEM text, for mutual TLS.", json_schema_extra=MULTILINE)
    client_key: Pem = Field("", description="PEM text, with no passphrase.", json_schema_extra=MULTILINE)
    extra_headers: dict[str, str] = Field({}, description="A JSON object, sent with every request.")

    def __repr_args__(self) -> Any:
        """Keep every value out of `repr` and `str`."""
        return []

    @field_validator("auth_token")
    @classmethod
    def fits_a_header(cls, token: str) -> str:
        if not (token.isascii() and token.isprintable()):
            raise ValueError("Has a line break or a character that no token has. Copy it again.")
        return token

    @field_validator("extra_headers", mode="before")
    @classmethod
    def may_be_json_text(cls, headers: object) -> object:
        try:
            return json.loads(headers) if isinstance(headers, str) else headers
        except (ValueError, RecursionError):
            raise ValueError('Must be a JSON object, such as {"X-Team": "data"}.') from None

    @field_validator("extra_headers")
    @classmethod
    def are_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not (
                value.isascii() and value.isprintable()
            ):
                raise ValueError("A header's name or value has characters that HTTP cannot carry.")
            if name.lower() in ("host", "content-length", "transfer-encoding", "connection"):
                raise ValueError(f"The {name} header is the hub's to set.")
        return {name: value.strip() for name, value in headers.items()}


class AssetSettings(Strict):
    """Declares the keys that a connector adds to an asset's `config.catalog`. Changing one sends the badge again."""

    env_alias: ClassVar[str] = ""  # This field, if one is named, is another name for the asset's env.
    copies: ClassVar[Mapping[str, str]] = {}  # Discovery fills each of these fields from the fact named beside it.


class InvalidSetting(Exception):
    """Refuses a save or an import. The message is shown beside the field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field  # It is named as in the API: "endpoint", "config.scope", "secrets.password".


class Memory(Protocol):
    """Keeps a few JSON values for the whole integration between turns, such as a minted token.

    The values are stored encrypted, and are forgotten when the secrets or the catalog's identity change. Use `store`
    for what is large or must outlast new secrets, and an outcome's `memory` for what concerns one table.
    """

    store: Store

    def get(self, key: str, default: Any = None) -> Any: ...

    def set(self, key: str, value: Any) -> None:
        """Store the value at once. None deletes the key."""

    def lock(self) -> AbstractContextManager[None]:
        """Keep out every other thread and worker, as minting a token needs. Reads inside the lock are fresh."""


class Journal(Protocol):
    """Writes to the hub's log, and to the log of the run that is under way, if there is one."""

    def debug(self, message: str) -> None: ...

    def info(self, message: str) -> None: ...

    def warning(self, message: str) -> None: ...

    def count(self, name: str, amount: float = 1) -> None:
        """Add to one of the integration's `counters`."""

    def fetched(self, what: str, names: Sequence[str]) -> None:
        """List in the run's output log what an export read from the catalog, under a title like "Tables in Acme"."""


S = TypeVar("S", bound=Settings)
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Context(Generic[S]):
    """Holds everything that the engine gives a connector."""

    endpoint: str
    settings: S
    secrets: Any  # This is an instance of the connector's `secrets_class`.
    http: HttpClient  # It applies the address guard, the TLS settings, the extra headers and the limits.
    policy: AddressPolicy  # Any connection that `http` does not make must be checked against this.
    memory: Memory
    journal: Journal
    organization_id: UUID  # It keeps apart what several organizations write to one catalog.
    sources: Sequence[Source]  # These are the organization's datasources, oldest first.
    folder: Path  # The organization's files go here. It may not exist yet.
    may_use_ambient_credentials: bool  # The operator lets this organization use the host's own cloud identity.


@dataclass(frozen=True)
class ConfigFile:
    """Holds one document from another tool's configuration file."""

    name: str
    data: Any  # This is the parsed YAML or JSON.
    # These are the values that its sender gave for its variables. Never take one from the hub's own environment.
    variables: Mapping[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class ConfigVariable:
    """Names a variable that a configuration file uses in a setting that would be imported."""

    name: str
    setting: str  # This is the setting's path in the file, such as sink.config.server.
    is_secret: bool = False
    is_multiline: bool = False


@dataclass(frozen=True)
class ImportedConfig:
    """Holds the settings that a connector read from another tool's files."""

    changes: dict[str, Any]  # They have the form of a PATCH of the integration.
    warnings: list[str] = field(default_factory=list)


class Connector(ABC, Generic[S]):
    """Declares a kind of catalog. Subclass it with the capability classes that the vendor supports, and `register` it.

    The engine makes a new instance for each turn of work, so anything that must last goes in `context.memory`. A
    connector never sleeps: it returns Waiting for a job that has not finished, and raises Temporary or Pause to be
    called again later.
    """

    kind: ClassVar[str]  # The API and stored rows name the connector by this, so it must not change.
    label: ClassVar[str]  # Pages and messages show this name.
    settings_class: ClassVar[type[Settings]]
    secrets_class: ClassVar[type[Secrets]] = Secrets
    # These declare the optional keys that it adds to a datasource's `config`, and to an asset's `config.catalog`.
    datasource_settings: ClassVar[type[Strict]] = Strict
    asset_settings: ClassVar[type[AssetSettings]] = AssetSettings
    # These settings name a datasource, and follow its rename. A dotted path leads through lists, as in
    # "scope.datasource". One that ends at a mapping means its keys.
    datasource_references: ClassVar[Sequence[str]] = ()
    endpoint_help: ClassVar[str] = ""  # This is the endpoint's help text. Leave it empty to take no endpoint.
    # These lay out the admin's form by the names of settings and secrets. The sign-in fields go beside the endpoint,
    # and each section is folded away under its title.
    sign_in_fields: ClassVar[Sequence[str]] = ("auth_token",)
    form_sections: ClassVar[Mapping[str, Sequence[str]]] = {}
    # One call of `publish` or `export` gets at most `batch_size` items. Up to `batches_in_flight` calls run at once, on
    # threads that share this instance.
    batch_size: int = 50
    batches_in_flight: int = 1

    def __init__(self, context: Context[S]) -> None:
        self.context = context
        self.settings = context.settings

    def as_a(self, capability_class: type[T]) -> T:
        """Return the connector, typed as one of its capability classes."""
        assert isinstance(self, capability_class), f"{self.label} lacks {capability_class.__name__}."
        return self

    @classmethod
    @abstractmethod
    def capabilities(cls, settings: S) -> frozenset[Capability]:
        """Return what the connector can do with these settings."""

    @classmethod
    def clean_endpoint(cls, endpoint: str, settings: S) -> str:
        """Return the endpoint to store for what was typed, or raise InvalidSetting.

        The engine then checks that it is a URL, and that its address is allowed.
        """
        if bool(endpoint) != bool(cls.endpoint_help):
            raise InvalidSetting(
                "endpoint", f"Required. {cls.endpoint_help}" if cls.endpoint_help else "It takes none."
            )
        return endpoint.rstrip("/")

    @classmethod
    def identity(cls, endpoint: str, settings: S) -> object:
        """Return a value that tells this catalog from any other.

        When it changes, the engine forgets the memory of the earlier catalog and confirms each link again. The ids of
        the store's rows are hashed from its `repr`, so that must stay the same from one release to the next.
        """
        return endpoint

    @classmethod
    def secret_destinations(cls, endpoint: str, settings: S) -> Mapping[str, str]:
        """Return, by each secret's name, the address that it is sent to. An import may not change that on its own."""
        return dict.fromkeys(cls.secrets_class.model_fields, endpoint)

    @classmethod
    def check_id(cls, catalog_id: str) -> None:
        """Raise ValueError if an id that a person gave cannot be an id in this catalog."""
        return

    @classmethod
    def check_table(cls, table: Table) -> None:
        """Raise ValueError if this catalog could never hold a table of this name."""
        return

    @classmethod
    def link_survives(cls, old: Source, new: Source, catalog_id: str, asset_name: str) -> bool:
        """Say whether a matched link still names the asset's table after its datasource's settings changed."""
        return True

    @classmethod
    def advice_without_runs(cls, settings: S) -> str:
        """Return what to tell someone who asks for a run in a direction that these settings do not allow."""
        return "Results reach it as they arrive."

    @classmethod
    def import_config(cls, files: Sequence[ConfigFile], datasource: str) -> ImportedConfig | None:
        """Return the settings in another tool's files, or None if no file is for this connector.

        Raise InvalidSetting for a file that is for this connector but is wrong. `datasource` is the name of the
        datasource that the files are about, or is empty.
        """
        return None

    @classmethod
    def config_variables(cls, file: ConfigFile) -> Sequence[ConfigVariable]:
        """Return the variables that `import_config` would fill in, so that the admin can ask for their values."""
        return ()

    @classmethod
    def needs(cls, settings: S) -> Mapping[str, Mapping[str, Any]]:
        """Return, by kind, the settings that this integration needs in others. Saving it turns them on."""
        return {}

    def validate(self) -> None:
        """Raise InvalidSetting if the settings, secrets and datasources do not fit together. Send no request."""
        return

    @abstractmethod
    def test(self) -> str:
        """Make an authenticated call, and return a sentence on what it showed. Raise a CatalogError if it fails.

        Give `journal.warning` whatever is amiss but does not fail the test. A worker calls this too, so write nothing.
        """

    def covers(self, table: Table) -> bool:
        """Say whether this table is in the integration's scope. Nothing outside the scope is read or written."""
        return True

    def warnings(self) -> list[str]:
        """Return what an admin should know even though work is flowing. Send no request."""
        return []

    def credentials_expire_at(self) -> datetime | None:
        """Return when the credentials expire unless a person renews them, if that is known. Send no request."""
        return None

    def download(self) -> tuple[str, IO[bytes]]:
        """Return a file name and a consistent copy of the catalog. Only Capability.DOWNLOAD needs this."""
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever the connector opened. The engine calls this when it has finished with the instance."""
        return


registry: dict[str, type[Connector[Any]]] = {}
C = TypeVar("C", bound=type[Connector[Any]])


def register(connector: C) -> C:
    """Make a connector class known to the hub under its `kind`. Use this as a decorator."""
    registry[connector.kind] = connector
    return connector
