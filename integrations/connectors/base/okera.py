"""What the configuration files of Okera's sync scripts for Collibra and for Alation have in common."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from integrations.connectors.base.connector import ConfigFile, InvalidSetting

SHARED_KEYS = frozenset({"logging_level", "sync_descriptions"})


@dataclass(frozen=True)
class Section:
    """A mapping in a file. An empty key reads as a missing one, and a wrong shape raises InvalidSetting."""

    where: str
    values: Mapping[Any, Any] = field(repr=False)

    def text(self, key: str, *, required: bool = False) -> str:
        text = self._as_text(key, self.values.get(key))
        if required and not text.strip():
            raise self.fault(key, "is required")
        return text

    def texts(self, key: str) -> list[str]:
        return [text for each in self._listed(key) if (text := self._as_text(key, each).strip())]

    def flag(self, key: str) -> bool:
        text = self.text(key).strip().lower()
        if text not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
            raise self.fault(key, "must be True or False")
        return text in ("true", "yes", "on", "1")

    def section(self, key: str) -> "Section":
        return self._as_section(key, self.values.get(key) or {})

    def sections(self, key: str) -> list["Section"]:
        listed = enumerate(self._listed(key), start=1)
        return [self._as_section(f"{key}, entry {number}", each) for number, each in listed if each is not None]

    def unknown_keys(self, *known: str) -> list[str]:
        """A warning for each, since it may be a typing mistake."""
        return [f"{self.where}: {key} is not a known key, and was ignored." for key in self.values if key not in known]

    def fault(self, key: str, problem: str) -> InvalidSetting:
        return InvalidSetting("files", f"{self.where}: {key} {problem}.")

    def _listed(self, key: str) -> list[Any]:
        value = self.values.get(key)
        return value if isinstance(value, list) else [] if value in (None, "") else [value]

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise self.fault(key, "must be text; put it in quotes if it has brackets or a colon")
        return "" if value is None else str(value)

    def _as_section(self, key: str, value: object) -> "Section":
        if not isinstance(value, dict):
            raise self.fault(key, "must be a mapping of keys to values")
        return Section(f"{self.where}, {key}", value)


def find_config(files: Sequence[ConfigFile], own_keys: Collection[str], host_key: str) -> Section | None:
    """The config.yaml that has any of a catalog's own keys.

    `import-config` sends what it found in the environment as one more such file, without the host. That one wins.
    """
    _only_one(files, host_key)
    found = [file for file in files if isinstance(file.data, dict) and not file.data.keys().isdisjoint(own_keys)]
    found.sort(key=lambda file: host_key not in file.data)
    values = {key: value for file in found for key, value in file.data.items()}
    return Section(found[0].name, values) if found else None


def find_scope(files: Sequence[ConfigFile], top_key: str) -> Section | None:
    """The assets.yaml or objects.yaml, by the key at its top."""
    file = _only_one(files, top_key)
    return Section(file.name, file.data) if file else None


def _only_one(files: Sequence[ConfigFile], key: str) -> ConfigFile | None:
    found = [file for file in files if isinstance(file.data, dict) and key in file.data]
    if any(file.data != found[0].data for file in found):
        names = " and ".join(file.name for file in found)
        raise InvalidSetting("files", f"{names} each have {key}, and they differ. Send only one of them.")
    return found[0] if found else None


def shared_settings(config: Section) -> dict[str, Any]:
    """Okera's scripts take any of Python's logging levels."""
    level = "debug" if config.text("logging_level").strip().lower() == "debug" else "info"
    return {"logging_level": level, "sync_descriptions": config.flag("sync_descriptions")}


def ignored_keys(config: Section, own_keys: Collection[str]) -> list[str]:
    """Warnings that name them. They never quote a value."""
    okeras = [key for key in config.values if str(key).startswith("okera_")]
    warnings = [f"{config.where}: {key} was ignored, since the hub takes Okera's place." for key in okeras]
    if "log_directory" in config.values:
        warnings.append(
            f"{config.where}: log_directory was ignored. The hub keeps each run's logs, "
            "and `catalog-hub sync --log-directory` saves them."
        )
    return warnings + config.unknown_keys(*own_keys, *SHARED_KEYS, *okeras, "log_directory")
