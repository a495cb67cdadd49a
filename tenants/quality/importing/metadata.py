"""Stores what an upload says of the tables themselves. The assets must be locked."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from more_itertools import map_reduce

from tenants import bulk
from tenants.assets.facts import SHOWN_FIELDS, Facts
from tenants.assets.models import AssetLink, DataAsset
from tenants.assets.signals import assets_changed
from tenants.quality.check_history import to_micros
from tenants.quality.readers.parsed import DataChange, Description, ParsedUpload
from tenants.sizes import id_batches

# The key in an asset's hub metadata that has, by project, what its manifest last said and when that changed.
FROM_PROJECTS = "from_projects"


def note_data_changes(
    changes: Sequence[DataChange], asset_ids: Mapping[str | None, UUID], locked: Mapping[UUID, DataAsset]
) -> bool:
    """Store when each table's data last changed, and return whether that was news for any."""
    changed = {}
    for change in changes:
        asset = locked[asset_ids[change.table]]
        if asset.data_changed_at is None or change.at > asset.data_changed_at:
            asset.data_changed_at, asset.data_changed_source = change.at, change.source
            changed[asset.id] = asset
    bulk.update(list(changed.values()), ["data_changed_at", "data_changed_source"])
    return bool(changed)


def describe_tables(parsed: ParsedUpload, asset_ids: Mapping[str | None, UUID]) -> bool:
    """Add dbt's descriptions, owners, tags and columns to the hub metadata, and return whether any changed."""
    if (project := parsed.project) is None:
        return False
    from_catalog = map_reduce(parsed.descriptions, lambda each: asset_ids[each.table])
    # Where a source and a model are one asset, the model describes it.
    tables = {asset_ids[table]: table for table in project.facts if table in asset_ids}
    changed = []
    for batch in id_batches(DataAsset.objects.filter(id__in=bulk.among(tables)), ["hub_metadata", "columns"]):
        assets = []
        for asset in DataAsset.objects.filter(id__in=bulk.among(batch)).prefetch_related("links"):
            before, table = asset.hub_metadata, tables[asset.id]
            asset.hub_metadata = with_project_facts(
                before, project.name, project.facts[table], project.at, overrides=table in project.owned_at
            )
            for description in from_catalog.get(asset.id, ()):
                asset.hub_metadata = _with_catalog(asset.hub_metadata, description)
            if asset.hub_metadata != before:
                asset.show(asset.links.all())
                assets.append(asset)
        bulk.update(assets, ["hub_metadata", "config", *SHOWN_FIELDS])
        changed += [asset.id for asset in assets]
    if changed:
        # The next sync then removes any tag that is in a catalog's own namespace, as it does after an edit.
        AssetLink.objects.filter(asset_id__in=changed).update(fingerprint="")
        assets_changed.send(DataAsset, asset_ids=changed)
    return bool(changed)


def with_project_facts(
    metadata: dict[str, Any], project: str, facts: Facts, at: datetime | None, *, overrides: bool
) -> dict[str, Any]:
    """Return the hub metadata with whatever has changed in the project's facts since its last manifest.

    So a person's edit stays until dbt says something new, and a tag goes when dbt drops it. A project that only
    reads the table has no `overrides`, and leaves other people's description and owner alone.
    """
    projects, micros = metadata.get(FROM_PROJECTS, {}), to_micros(at) if at else 0
    new: dict[str, Any] = {name: value for name, value in facts.items() if value}
    old = dict(projects.get(project, {}))
    if micros < old.pop("at", 0) or new == old:
        return metadata
    updated = metadata | {FROM_PROJECTS: projects | {project: new | {"at": micros}}}
    for name in ("description", "owner_email"):
        is_ours = metadata.get(name, "") in ("", old.get(name))
        if new.get(name) != old.get(name) and (is_ours or (overrides and name in new)):
            updated[name] = new.get(name, "")
    of_others = {tag for name, each in projects.items() if name != project for tag in each.get("tags", ())}
    dropped = set(old.get("tags", ())) - of_others
    updated["tags"] = sorted(set(metadata.get("tags", ())) - dropped | set(new.get("tags", ())))
    return updated


def _with_catalog(metadata: dict[str, Any], told: Description) -> dict[str, Any]:
    """Return the hub metadata with a catalog's columns. People's tags stay, and their texts where it has none."""
    known = {column["name"]: column for column in metadata.get("columns", [])}
    known = {name.lower(): column for name, column in known.items()} | known
    columns = []
    for column in told.columns:
        old = known.get(column["name"]) or known.get(column["name"].lower(), {})
        description = column["description"] or old.get("description", "")
        columns.append({"tags": [], "terms": [], **old, **column, "description": description})
    return metadata | {name: new for name, new in (("description", told.description), ("columns", columns)) if new}
