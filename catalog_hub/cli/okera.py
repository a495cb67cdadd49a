"""What Okera's config.yaml leaves to the machine that it is on: its second file, a password file, and variables.

The hub parses the YAML and opens no path. With no YAML parser here, only the few values that are paths are read.
"""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from catalog_hub.cli.errors import CommandError

MAX_FILE_BYTES = 2 * 1024 * 1024  # as in the hub
QUOTED_OR_PLAIN = r""" "(?P<double>(?:[^"\\\n]|\\.)*)" | '(?P<single>(?:[^'\n]|'')*)' | (?P<plain>[^\s#].*) """


class Layout(NamedTuple):
    host_key: str
    path_key: str  # names the second file
    usual_name: str
    top_key: str  # of the second file
    variables: tuple[str, ...]


COLLIBRA = Layout(
    "collibra_dgc", "collibra_assets", "assets.yaml", "communities", ("collibra_username", "collibra_password")
)
ALATION = Layout("alation_host", "alation_objects", "objects.yaml", "data_sources", ("alation_token",))


class LocalFile:
    """Read once, since it may be a pipe. `Multipart` takes it for one, and sends these bytes."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, self.name = path, path.name
        self._content = _read(path) if content is None else content
        self.text = re.sub(r"\r\n?", "\n", _decoded(self._content))
        self._yaml = re.sub(r"(?m)^[ \t]*#.*", "", self.text)

    def is_file(self) -> bool:
        return False

    def read_bytes(self) -> bytes:
        return self._content

    def has(self, key: str) -> bool:
        return self._find(key) is not None

    def value(self, key: str) -> str:
        """Of a key that holds one line of text, which may stand on the next line."""
        found = self._find(key)
        if not found:
            return ""
        gap = rf"(?:[ \t]*(?:\#.*)?\n\s*(?<=[ \t]{{{len(found['indent'] or '') + 1}}})|[ \t]*)"
        scalar = re.compile(f"{gap}(?:{QUOTED_OR_PLAIN})", re.VERBOSE).match(self._yaml, found.end())
        if not scalar:
            return ""
        if scalar["double"] is not None:
            try:
                return json.loads(f'"{scalar["double"]}"')
            except ValueError:
                return scalar["double"]
        if scalar["single"] is not None:
            return scalar["single"].replace("''", "'")
        in_braces = re.match(r"\s*(---\s*)?\{", self._yaml)
        plain = re.split(r"\s#|[,}]" if in_braces else r"\s#", scalar["plain"])[0].strip()
        return "" if plain in ("~", "null", "Null", "NULL") else plain

    def _find(self, key: str) -> re.Match[str] | None:
        """The last, as in YAML."""
        pattern = rf"""(?m)(?:^(?P<indent>[ \t]*)|^[^#\n]*[{{,][ \t]*)["']?{key}["']?[ \t]*:"""
        return [None, *re.finditer(pattern, self._yaml)][-1]


def completed(files: Sequence[LocalFile]) -> tuple[list[LocalFile], list[str]]:
    """These files with whatever they need from this machine, and warnings."""
    added, warnings = [], []
    for layout in (COLLIBRA, ALATION):
        config = next((file for file in files if file.has(layout.host_key)), None)
        if config is None:
            continue
        if not any(file.has(layout.top_key) for file in files):
            named = config.value(layout.path_key)
            usual = config.path.with_name(layout.usual_name)
            if path := _first_that_exists([*_readings_of(named, config), usual, usual.with_suffix(".yml")]):
                added.append(LocalFile(path))
            elif named:
                warnings.append(f"{config.path} names {named}, which was not found there or beside it.")
        if values := _values_from_here(layout, config):
            added.append(
                LocalFile(Path("environment"), json.dumps(values, ensure_ascii=False).encode(errors="replace"))
            )
    return [*files, *added], warnings


def _values_from_here(layout: Layout, config: LocalFile) -> dict[str, str | None]:
    """Variables win over config.yaml, and a password file wins over the password there."""
    values: dict[str, str | None] = {name: os.environ[name] for name in layout.variables if os.environ.get(name)}
    if layout is COLLIBRA:
        named = os.environ.get("collibra_password_file") or config.value("collibra_password_file")  # noqa: SIM112
        if named:
            values["collibra_password"] = values.get("collibra_password") or _password_in(named, config)
            values["collibra_password_file"] = None
    return values


def _password_in(named: str, config: LocalFile) -> str:
    path = _first_that_exists(_readings_of(named, config))
    if path is None:
        raise CommandError(f"collibra_password_file names {named}, which was not found.")
    if not (password := LocalFile(path).text.strip("\n")) or "\n" in password:
        raise CommandError(f"{path} must hold the password alone, on one line.")
    return password


def _readings_of(named: str, config: LocalFile) -> list[Path]:
    """Okera's scripts read a path from the folder that they ran in, and the files may have moved since."""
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


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return content.decode("utf-32", "replace")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
