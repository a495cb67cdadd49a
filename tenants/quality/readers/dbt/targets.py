"""Tells which target's tables a run really used, where that is not what its manifest says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tenants.quality.readers import streaming
from tenants.quality.readers.dbt.artifacts import CompiledResults, Node, Results
from tenants.quality.readers.dbt.project import BUILT_KINDS, Project, deferred_table_name, kind_of_node
from tenants.quality.readers.errors import Unusable
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.values import unquoted

_QUOTES = str.maketrans("", "", '"`[]')
_NAME = re.compile(r"[\w$.-]+")


class Sighting(NamedTuple):
    used: str  # The table's name in the run.
    listed: str  # Its name in the manifest.
    agrees: bool


def refuse_another_targets_manifest(file: ResultFile, results: Results, project: Project) -> None:
    """Refuse results whose manifest was rewritten for another target, which would put dev's passes on production."""
    if project.metadata.invocation_id == results.metadata.invocation_id:
        return
    verb, sightings = "built", list(_built(results, project))
    if not sightings and not results.args.defers:
        verb, sightings = "tested", list(_tested(streaming.load(file, CompiledResults), project))
    if sightings and not any(each.agrees for each in sightings):
        used, listed, _ = sightings[0]
        raise Unusable(
            f"{file} {verb} {used[:200]}, but {project.file} calls that table {listed[:200]}, so they "
            "are of different targets. Send the manifest of the same run."
        )


def deferred_tables(file: ResultFile, results: Results, project: Project) -> dict[str, dict[str, str]]:
    """Return, for each test that --defer sent to another target, the table that it read in place of each of its own."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for each in streaming.load(file, CompiledResults).results if results.args.defers else ():
        test = project.nodes.get(each.unique_id)
        if test and kind_of_node(each.unique_id) == "test":
            names = {name for name in _NAME.findall(each.compiled_code.translate(_QUOTES)) if "." in name}
            for id in project.tested_nodes(test):
                if kind_of_node(id) in BUILT_KINDS and (table := _read_in_place_of(id, test, names, project)):
                    found[each.unique_id][project.tables[id]] = table
    return found


def _read_in_place_of(id: str, test: Node, names: set[str], project: Project) -> str | None:
    """Return the one table among the names in a test's SQL that stands for this node, unless that is its own."""
    listed, stated = project.tables.get(id), deferred_table_name(project.nodes[id])
    if not listed or any(_agree(name, listed) for name in names):
        return None
    if stated and any(_agree(name, stated) for name in names):
        return stated
    others = [project.tables[each] for each in test.depends_on.nodes if each in project.tables]
    same_table = [name for name in names if _from_the_end(name)[0] == _from_the_end(listed)[0]]
    candidates = [name for name in same_table if not any(_agree(name, other) for other in others)]
    if len(candidates) != 1:
        return None
    parts = candidates[0].split(".")
    return ".".join([*listed.split(".")[: -len(parts)], *parts])


def _built(results: Results, project: Project) -> Iterator[Sighting]:
    for each in results.results:
        if each.relation_name and each.unique_id in project.tables:
            used, listed = unquoted(each.relation_name), unquoted(project.nodes[each.unique_id].relation_name)
            if listed:
                yield Sighting(used, listed, used.lower() == listed.lower())


def _tested(results: CompiledResults, project: Project) -> Iterator[Sighting]:
    """Yield the tables in the tests' SQL. A source is no evidence, since targets share their sources."""
    built = {table for id, table in project.tables.items() if kind_of_node(id) in BUILT_KINDS}
    for each in results.results:
        for listed in sorted(built.intersection(project.tables_of_test.get(each.unique_id, ()))):
            for used in _NAME.findall(each.compiled_code.translate(_QUOTES)):
                if "." in used and _from_the_end(used)[0] == _from_the_end(listed)[0]:
                    yield Sighting(used, listed, _agree(used, listed))


def _agree(used: str, listed: str) -> bool:
    """Compare two names from their end, since a project may leave the database out of its SQL."""
    return all(a == b for a, b in zip(_from_the_end(used), _from_the_end(listed), strict=False))


def _from_the_end(name: str) -> list[str]:
    return name.lower().replace(" ", ".").split(".")[::-1]
