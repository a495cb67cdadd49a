"""Stores what events say in the datasources that take their namespaces, by the same path as an upload."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from more_itertools import map_reduce

from tenants.assets.datasources import Datasources
from tenants.assets.models import Datasource
from tenants.assets.namespaces import taker_of
from tenants.assets.resolve import TableName
from tenants.quality.importing import store_parsed
from tenants.quality.importing.flows import store_flows
from tenants.quality.importing.options import ImportOptions
from tenants.quality.readers.openlineage.findings import Finding, Reading, add_finding
from tenants.quality.readers.parsed import Dataset, Flow, ParsedUpload

Key = TypeVar("Key", bound=Hashable)
Part = TypeVar("Part")
Refusal = ValidationError | PermissionDenied


@dataclass
class Stored(Generic[Key]):
    """What came of some events, which the caller knows by keys of its own."""

    changed: bool = False
    refused: dict[Key, Refusal] = field(default_factory=dict)
    unclaimed: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def store_readings(readings: Mapping[Key, Reading], env: str | None) -> Stored[Key]:
    """Store all that can be stored. Each datasource has a transaction of its own, and a repeat changes nothing."""
    datasources = Datasources().all
    namespaces = {namespace for reading in readings.values() for namespace in reading.namespaces}
    takers = {namespace: taker for namespace in namespaces if (taker := taker_of(namespace, datasources))}
    stored = Stored[Key](unclaimed=namespaces - takers.keys())

    def store_findings(datasource: Datasource, findings: Sequence[tuple[Reading, Finding]]) -> None:
        parsed = ParsedUpload()
        for reading, finding in findings:
            add_finding(parsed, reading, finding, f"The event of the run {reading.run_id[:50]}")
        imported = store_parsed(parsed, datasource, ImportOptions.model_construct(datasource=datasource.name, env=env))
        stored.changed |= imported.changed
        stored.warnings += imported.warnings

    def name_of(table: Dataset) -> TableName | None:
        return TableName.parse(takers[table.namespace], table.name, env) if table.namespace in takers else None

    def store_lineage(flows: Sequence[Flow]) -> None:
        stored.changed |= store_flows(flows, name_of)

    taken = [
        (key, (reading, finding))
        for key, reading in readings.items()
        for finding in reading.findings
        if finding.table.namespace in takers
    ]
    for datasource, findings in map_reduce(taken, lambda each: takers[each[1][1].table.namespace]).items():
        stored.refused |= _store_all_but_the_bad(partial(store_findings, datasource), findings)
    flows = [(key, reading.flow) for key, reading in readings.items() if reading.flow]
    stored.refused |= _store_all_but_the_bad(store_lineage, flows)
    return stored


def _store_all_but_the_bad(
    store: Callable[[Sequence[Part]], None], parts: Sequence[tuple[Key, Part]]
) -> dict[Key, Refusal]:
    """Store the parts together, or else each half, and so on. Return why those that fail even alone were refused."""
    try:
        if parts:
            store([part for _, part in parts])
    except (ValidationError, PermissionDenied) as refusal:
        if not (half := len(parts) // 2):
            return {parts[0][0]: refusal}
        return _store_all_but_the_bad(store, parts[:half]) | _store_all_but_the_bad(store, parts[half:])
    return {}


def in_words(refusal: Refusal) -> str:
    return " ".join(refusal.messages) if isinstance(refusal, ValidationError) else str(refusal)
