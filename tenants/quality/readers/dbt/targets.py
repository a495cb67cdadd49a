"""A later command may rewrite the manifest alone, which would put a dev run's passes on production's tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tenants.quality.readers import streaming
from tenants.quality.readers.dbt.artifacts import CompiledResults, Results
from tenants.quality.readers.dbt.project import BUILT_KINDS, Project, kind_of_node
from tenants.quality.readers.errors import Unusable
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.values import unquoted

_QUOTES = str.maketrans("", "", '"`[]')
_NAME = re.compile(r"[\w$.-]+")


class Sighting(NamedTuple):
    used: str  # by the run
    listed: str  # in the manifest
    agrees: bool


def refuse_another_targets_manifest(file: ResultFile, results: Results, project: Project) -> None:
    if project.metadata.invocation_id == results.metadata.invocation_id:
        return
    verb, sightings = "built", list(_built(results, project))
    if not sightings:
        verb, sightings = "tested", list(_tested(streaming.load(file, CompiledResults), project))
    if sightings and not any(each.agrees for each in sightings):
        used, listed, _ = sightings[0]
        raise Unusable(
            f"{file} {verb} {used[:200]}, but {project.file} calls that table {listed[:200]}, so they "
            "are of different targets. Send the manifest of the same run."
        )


def _built(results: Results, project: Project) -> Iterator[Sighting]:
    for each in results.results:
        if each.relation_name and each.unique_id in project.tables:
            used, listed = unquoted(each.relation_name), unquoted(project.nodes[each.unique_id].relation_name)
            if listed:
                yield Sighting(used, listed, used.lower() == listed.lower())


def _tested(results: CompiledResults, project: Project) -> Iterator[Sighting]:
    """Only a test's SQL names its table. A source is no evidence, since targets share their sources."""
    built = {table for id, table in project.tables.items() if kind_of_node(id) in BUILT_KINDS}
    for each in results.results:
        for listed in sorted(built.intersection(project.tables_of_test.get(each.unique_id, ()))):
            for used in _NAME.findall(each.compiled_code.translate(_QUOTES)):
                # From the end, since a project may leave the database out of its SQL.
                same = [a == b for a, b in zip(_from_the_end(used), _from_the_end(listed), strict=False)]
                if len(same) > 1 and same[0]:
                    yield Sighting(used, listed, all(same))


def _from_the_end(name: str) -> list[str]:
    return name.lower().replace(" ", ".").split(".")[::-1]
