"""Gathers what Okera's config.yaml refers to on this machine: its second file, a password file, and variables.

The hub validates the files but opens no path, so the client reads them only to find the paths.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from catalog_hub.cli.errors import CommandError
from catalog_hub.client.documents import Document

MAX_FILE_BYTES = 2 * 1024 * 1024  # The hub has the same limit.


class Layout(NamedTuple):
    """Names the keys, files and variables of Okera's script for one catalog."""

    host_key: str  # This key marks a file as the catalog's config.yaml.
    path_key: str  # This key of config.yaml holds the path of the second file.
    usual_name: str  # The second file has this name by default.
    top_key: str  # This key marks a file as the second file.
    variables: tuple[str, ...]


COLLIBRA = Layout(
    "collibra_dgc", "collibra_assets", "assets.yaml", "communities", ("collibra_username", "collibra_password")
)
ALATION = Layout("alation_host", "alation_objects", "objects.yaml", "data_sources", ("alation_token",))


class _TextLoader(yaml.SafeLoader):
    """Keeps plain values as text, as the hub does, so that the file `0123` does not become a number."""

    yaml_implicit_resolvers = {
        first_character: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first_character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class LocalFile:
    """Holds a YAML file's bytes and its top-level keys. The file is read only once, since it may be a pipe."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self.document = Document(path.name, _read(path) if content is None else content)
        self._values: dict[Any, Any] = {}
        self.is_parsed = True
        try:
            for document in yaml.load_all(self.document.content, _TextLoader):
                if isinstance(document, dict):
                    self._values.update(document)
        except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):
            # The file is sent all the same: the hub names the fault without quoting a line that may hold a secret.
            self.is_parsed = False

    def has(self, key: str) -> bool:
        return key in self._values

    def value(self, key: str) -> str:
        """Return the text of a top-level key, or "" if it has none."""
        value = self._values.get(key)
        return value if isinstance(value, str) else ""

    def texts_under(self, key: str) -> Iterator[str]:
        """Yield every text value under a top-level key, at any depth. An alias may refer to what holds it."""
        pending, seen = [self._values.get(key)], set()
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                yield value
            elif isinstance(value, (dict, list)) and id(value) not in seen:
                seen.add(id(value))
                pending.extend(value.values() if isinstance(value, dict) else value)


def add_local_files(files: Sequence[LocalFile]) -> tuple[list[LocalFile], list[str]]:
    """Return the files together with what they need from this machine, and any warnings."""
    added = []
    # The hub's parser takes tabs in places where the pure-Python one does not, so it may accept such a file.
    warnings = [
        f"{file.path} could not be parsed here, so no variable and no file that it names was sent with it. "
        "Replace any tabs in it with spaces, and import it again."
        for file in files
        if not file.is_parsed
    ]
    for layout in (COLLIBRA, ALATION):
        config = next((file for file in files if file.has(layout.host_key)), None)
        if config is None:
            continue
        if not any(file.has(layout.top_key) for file in files):
            named = config.value(layout.path_key)
            usual = config.path.with_name(layout.usual_name)
            if path := _first_that_exists([*_candidate_paths(named, config), usual, usual.with_suffix(".yml")]):
                added.append(LocalFile(path))
            elif named:
                warnings.append(f"{config.path} names {named}, which was not found there or beside it.")
        if values := _overrides(layout, config):
            added.append(
                LocalFile(Path("environment"), json.dumps(values, ensure_ascii=False).encode(errors="replace"))
            )
    return [*files, *added], warnings


def _overrides(layout: Layout, config: LocalFile) -> dict[str, str | None]:
    """Return the values that replace those of config.yaml: the variables, and else the password file's password."""
    values: dict[str, str | None] = {name: os.environ[name] for name in layout.variables if os.environ.get(name)}
    if layout is COLLIBRA:
        named = os.environ.get("collibra_password_file") or config.value("collibra_password_file")  # noqa: SIM112
        if named:
            values["collibra_password"] = values.get("collibra_password") or _password_in(named, config)
            values["collibra_password_file"] = None
    return values


def _password_in(named: str, config: LocalFile) -> str:
    path = _first_that_exists(_candidate_paths(named, config))
    if path is None:
        raise CommandError(f"collibra_password_file names {named}, which was not found.")
    try:
        password = _read(path).decode("utf-8-sig").strip("\r\n")
    except UnicodeDecodeError:
        raise CommandError(f"{path} is in another encoding than UTF-8, such as UTF-16. Save it as UTF-8.") from None
    if not password or "\n" in password or "\r" in password:
        raise CommandError(f"{path} must hold the password alone, on one line.")
    return password


def _candidate_paths(named: str, config: LocalFile) -> list[Path]:
    """List the places that a path in config.yaml may mean, the likeliest first.

    Okera's scripts read a path from the folder that they ran in, and the files may have moved since.
    """
    path, folder = Path(os.path.expanduser(named.replace("\\", "/"))), config.path.parent
    return [folder / path, path, folder / path.name] if named else []


def _first_that_exists(paths: Sequence[Path]) -> Path | None:
    return next((path for path in paths if os.path.exists(path) and not os.path.isdir(path)), None)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{path} could not be read: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise CommandError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes for a configuration file.")
    return content
