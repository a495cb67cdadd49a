"""Settings from the config.yaml and assets.yaml of Okera's Collibra scripts."""

from collections.abc import Sequence
from typing import Any

from integrations.connectors.base import ConfigFile, ImportedConfig, InvalidSetting, okera

HOST = "collibra_dgc"
OWN_KEYS = (
    HOST, "collibra_username", "collibra_password", "collibra_password_file", "collibra_assets",
    "mapped_collibra_attributes", "mapped_collibra_statuses", "full_name_prefixes",
)  # fmt: skip
ATTRIBUTE_KEYS = ("attribute_name", "attribute_id", "okera_namespace", "prioritize_column_attribute")


def import_config(files: Sequence[ConfigFile], datasource: str) -> ImportedConfig | None:
    config, assets = okera.find_config(files, OWN_KEYS, HOST), okera.find_scope(files, "communities")
    if not (config or assets):
        return None
    imported = ImportedConfig({"config": {}})
    if config:
        _read_config(config, imported)
    if assets:
        imported.changes["config"]["scope"] = _read_scope(assets, datasource, imported.warnings)
    else:
        imported.warnings.append("No assets.yaml was sent, so Collibra's scope was left as it was.")
    return imported


def _read_config(config: okera.Section, imported: ImportedConfig) -> None:
    changes, warnings = imported.changes, imported.warnings
    warnings += okera.ignored_keys(config, OWN_KEYS)
    host = config.text(HOST, required=True).strip()
    changes["endpoint"] = host if "://" in host else f"https://{host}"
    changes["config"] |= okera.shared_settings(config) | {
        "mapped_attributes": _read_attributes(config, warnings),
        "mapped_statuses": _read_statuses(config.section("mapped_collibra_statuses"), warnings),
        "full_name_prefixes": config.texts("full_name_prefixes"),
    }
    if username := config.text("collibra_username"):
        changes["config"]["username"] = username
    if password := config.text("collibra_password"):
        changes["secrets"] = {"password": password}
    if config.text("collibra_password_file"):
        warnings.append(
            f"{config.where}: collibra_password_file was ignored, since the hub opens no file that another names. "
            "Use `catalog-hub import-config`, or save the password on the integration."
        )
    elif not password:
        warnings.append(f"{config.where} has no collibra_password, so Collibra's credentials were left as they were.")


def _read_attributes(config: okera.Section, warnings: list[str]) -> list[dict[str, Any]]:
    mapped = []
    for entry in config.sections("mapped_collibra_attributes"):
        warnings += entry.unknown_keys(*ATTRIBUTE_KEYS)
        name, id = entry.text("attribute_name"), entry.text("attribute_id")
        if name or id or entry.text("okera_namespace"):  # else a template that nobody filled in
            namespace = entry.text("okera_namespace", required=True)
            first = entry.flag("prioritize_column_attribute")
            mapped.append({"name": name, "id": id, "namespace": namespace, "prioritize_column_attribute": first})
    return mapped


def _read_statuses(section: okera.Section, warnings: list[str]) -> dict[str, Any] | None:
    warnings += section.unknown_keys("statuses", "okera_namespace")
    statuses = section.texts("statuses")
    return {"statuses": statuses, "namespace": section.text("okera_namespace", required=True)} if statuses else None


def _read_scope(assets: okera.Section, datasource: str, warnings: list[str]) -> list[dict[str, Any]]:
    scope = []
    warnings += assets.unknown_keys("communities")
    for community in assets.sections("communities"):
        warnings += community.unknown_keys("name", "id", "domains")
        for domain in community.sections("domains"):
            warnings += domain.unknown_keys("name", "id", "databases", "tables")
            databases, tables = domain.texts("databases"), domain.texts("tables")
            if not (databases or tables or domain.text("id") or domain.text("name")):
                continue
            id = domain.text("id", required=True)
            scope.append({"domain_id": id, "datasource": datasource, "databases": databases, "tables": tables})
    if scope and not datasource:
        raise InvalidSetting(
            "datasource", f"Required: the hub's datasource that has the tables of {assets.where}. Add one if need be."
        )
    return scope
