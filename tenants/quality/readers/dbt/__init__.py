"""Reads dbt's files, from 0.20 to 2: run_results, sources, freshness and catalog.json, each with manifest.json."""

import re
from collections.abc import Mapping

from tenants.quality.readers import streaming
from tenants.quality.readers.dbt.artifacts import DocumentedManifest, Manifest
from tenants.quality.readers.dbt.catalog import read_catalog
from tenants.quality.readers.dbt.freshness import read_freshness
from tenants.quality.readers.dbt.invocation import Invocation
from tenants.quality.readers.dbt.project import Project
from tenants.quality.readers.dbt.results import read_run_results
from tenants.quality.readers.errors import NothingRan, Unusable
from tenants.quality.readers.files import ResultFile, names_of
from tenants.quality.readers.formats import Attempt, Format
from tenants.quality.readers.parsed import ParsedUpload
from tenants.quality.readers.streaming import Outline


def kind_of(outline: Outline) -> str | None:
    """Return which of dbt's files this is, if any. What is read is the same in every schema version."""
    version = str(outline.metadata.get("dbt_schema_version"))
    found = re.search(r"/(manifest|run-results|sources|freshness|catalog)/", version)
    return found[1] if found else None


def read(files: Mapping[ResultFile, Outline], parsed: ParsedUpload, attempt: Attempt) -> None:
    """Read each file against the upload's one manifest. `attempt` decides whether one's failure stops the others."""
    artifacts = [(kind_of(outline), file) for file, outline in files.items()]
    manifests = [file for kind, file in artifacts if kind == "manifest"]
    others = [(kind, file) for kind, file in artifacts if kind != "manifest"]
    if not manifests:
        names = names_of([file for _, file in others])
        raise Unusable(f"{names} came without dbt's manifest.json, which names the tables. Send them together.")
    if len(manifests) > 1:
        raise Unusable(f"There is more than one dbt manifest ({names_of(manifests)}). Send one project at a time.")
    [manifest] = manifests
    has_catalog = any(kind == "catalog" for kind, _ in others)
    document = streaming.load(manifest, DocumentedManifest) if has_catalog else streaming.load(manifest, Manifest)
    if not others:
        raise NothingRan(
            f"{manifest} is a dbt manifest, which holds no results. Send it with run_results.json or sources.json, "
            "or with catalog.json to register its tables."
        )
    project = Project(document, manifest.name)
    parsed.platform = project.metadata.adapter_type
    snapshot = project.snapshot()
    for kind, file in others:
        with attempt():
            if kind == "catalog":
                read_catalog(file, project, parsed)
            elif kind == "run-results":
                read_run_results(Invocation(file, project, snapshot, parsed))
            else:
                read_freshness(Invocation(file, project, snapshot, parsed), of_models_too=kind == "freshness")
            parsed.project = snapshot  # A manifest proves nothing unless one of its files could be used.


FORMAT = Format("dbt", "dbt", lambda outline: bool(kind_of(outline)), read)
