"""The part of Elasticsearch's query language that Atlan's clients use."""

import struct

from tests.standins.atlan.errors import AtlasError
from tests.standins.atlan.typedefs import type_names

OF_THE_HEADER = {"__guid": "guid", "__state": "status", "__typeName.keyword": "typeName", "__timestamp": "createTime"}
# Any other spelling of a field is not indexed, and matches nothing.
KEYWORDS = {
    **{f"{name}.keyword": name for name in ("name", "databaseName", "schemaName")},
    **{f"{name}QualifiedName": f"{name}QualifiedName" for name in ("connection", "table", "view")},
    "qualifiedName": "qualifiedName",
    "connectorName": "connectorName",
}
NEVER_SCRUBBED = ("qualifiedName", "name", "displayName", "description")


def search(atlan, body):
    dsl = body["dsl"]
    start, size = dsl.get("from", 0), dsl.get("size", 10)
    if start > atlan.window:
        raise AtlasError("ATLAS-400-00-01A", "Result window is too large")
    if size > atlan.slow_above:
        raise AtlasError("ATLAS-400-00-502", "The search timed out", status=429)
    order = [field for each in dsl.get("sort", ()) for field in each]
    hits = sorted(
        filter(_matcher(dsl["query"]), atlan.entities.values()), key=lambda each: [_value(each, f) for f in order]
    )
    page = [_header(each, body.get("attributes", ())) for each in hits[start:][: min(size, atlan.largest_page)]]
    page = [_scrubbed(each) if each["guid"] in atlan.unreadable else each for each in page]
    return {"searchParameters": body, "approximateCount": len(hits)} | ({"entities": page} if page else {})


def _matcher(query):
    [(kind, operand)] = query.items()
    if kind == "bool":
        required = [_matcher(each) for each in (*operand.get("filter", ()), *operand.get("must", ()))]
        options = [_matcher(each) for each in operand.get("should", ())]
        if required and not operand.get("minimum_should_match"):
            options = []
        return lambda entity: all(m(entity) for m in required) and (not options or any(m(entity) for m in options))
    [(field, test)] = operand.items()
    if field == "__superTypeNames.keyword":
        return lambda entity: not set(test).isdisjoint(type_names(entity)[1:])
    if kind == "terms":
        values = set(test)
        return lambda entity: _value(entity, field) in values
    if kind == "range":
        return lambda entity: _value(entity, field) >= test["gte"]
    assert kind == "term"
    if test.get("case_insensitive"):
        return lambda entity: (_value(entity, field) or "").lower() == test["value"].lower()
    return lambda entity: _value(entity, field) == test["value"]


def _value(entity, field):
    return entity[OF_THE_HEADER[field]] if field in OF_THE_HEADER else entity["attributes"].get(KEYWORDS.get(field))


def _header(entity, wanted):
    flat = {f"{name}.{k}": v for name, values in entity["businessAttributes"].items() for k, v in values.items()}
    is_set = {k: _as_stored(v) for k, v in (entity["attributes"] | flat).items() if v is not None}
    attributes = {k: v for k, v in is_set.items() if k in wanted or k == "qualifiedName"}
    return {name: value for name, value in entity.items() if name != "businessAttributes"} | {"attributes": attributes}


def _as_stored(value):
    """Return a value as the store has it. A float has 32 bits there, so 66.67 is 66.66999816894531."""
    return struct.unpack("f", struct.pack("f", value))[0] if isinstance(value, float) else value


def _scrubbed(header):
    """Return a hit that the token may not read, which still comes, without most of its attributes."""
    attributes = {name: value for name, value in header["attributes"].items() if name in NEVER_SCRUBBED}
    return header | {"attributes": attributes, "scrubbed": True}
