"""Describes the shop in the proposals that DataHub's ingestion would have written."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.utils.text import slugify

from catalog_hub.demo import shop
from integrations.connectors.datahub.aspects import Proposal, millis

LOADED_AGO = timedelta(hours=2)
STAMP = {"time": 0, "actor": "urn:li:corpuser:datahub"}
# This maps the start of a warehouse's type to DataHub's type. Any other type is a string.
TYPES = {"number": "Number", "float": "Number", "bigint": "Number", "timestamp": "Time", "date": "Date"}


def proposals(now: datetime) -> Iterator[Proposal]:
    for domain, email in shop.OWNERS.items():
        yield Proposal(_urn("domain", domain), "domainProperties", {"name": domain})
        team = {"displayName": domain, "email": email, "admins": [], "members": [], "groups": []}
        yield Proposal(_urn("corpGroup", domain), "corpGroupInfo", team)

    folder = _urn("glossaryNode", shop.GLOSSARY_FOLDER)
    yield Proposal(folder, "glossaryNodeInfo", {"name": shop.GLOSSARY_FOLDER, "definition": ""})
    for name, definition in shop.TERMS.items():
        term = {"name": name, "definition": definition, "parentNode": folder, "termSource": "INTERNAL"}
        yield Proposal(_urn("glossaryTerm", name), "glossaryTermInfo", term)

    tags = {table.tag for table in shop.IN_THE_CATALOG}
    tags |= {column.tag for table in shop.IN_THE_CATALOG for column in table.columns}
    for tag in sorted(tags - {""}):
        yield Proposal(_urn("tag", tag), "tagProperties", {"name": tag})

    for table in shop.IN_THE_CATALOG:
        for aspect, value in _aspects(table, millis(now - LOADED_AGO)).items():
            yield Proposal(table.urn, aspect, value)


def _aspects(table: shop.ShopTable, loaded_at: int) -> dict[str, dict[str, Any]]:
    aspects: dict[str, dict[str, Any]] = {
        "datasetProperties": {"name": table.name.rpartition(".")[2], "description": table.description},
        "domains": {"domains": [_urn("domain", table.domain)]},
        "ownership": {"owners": [{"owner": _urn("corpGroup", table.domain), "type": "TECHNICAL_OWNER"}]},
        "schemaMetadata": {
            "schemaName": table.name,
            "platform": f"urn:li:dataPlatform:{shop.DATASOURCES[table.datasource]}",
            "version": 0,
            "hash": "",
            "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
            "fields": [_field(column) for column in table.columns],
        },
        **_labels(table),
    }
    if sources := shop.BUILT_FROM.get(table.urn):
        edges = [{"dataset": each.urn, "type": "TRANSFORMED", "auditStamp": STAMP} for each in sources]
        aspects["upstreamLineage"] = {"upstreams": edges}
    if table.deprecation:
        return aspects | {"deprecation": {"deprecated": True, "note": table.deprecation, "actor": STAMP["actor"]}}
    load = {"timestampMillis": loaded_at, "lastUpdatedTimestamp": loaded_at, "operationType": "INSERT"}
    return aspects | {"operation": load}


def _field(column: shop.Column) -> dict[str, Any]:
    kind = next((kind for start, kind in TYPES.items() if column.type.lower().startswith(start)), "String")
    return {
        "fieldPath": column.name,
        "nativeDataType": column.type,
        "type": {"type": {f"com.linkedin.schema.{kind}Type": {}}},
        "description": column.description,
        **_labels(column),
    }


def _labels(labelled: shop.ShopTable | shop.Column) -> dict[str, dict[str, Any]]:
    labels: dict[str, dict[str, Any]] = {}
    if labelled.tag:
        labels["globalTags"] = {"tags": [{"tag": _urn("tag", labelled.tag)}]}
    if labelled.term:
        labels["glossaryTerms"] = {"terms": [{"urn": _urn("glossaryTerm", labelled.term)}], "auditStamp": STAMP}
    return labels


def _urn(entity_type: str, name: str) -> str:
    return f"urn:li:{entity_type}:{slugify(name)}"
