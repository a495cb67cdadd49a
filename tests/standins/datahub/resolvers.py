"""The GraphQL fields that take arguments, join several aspects or can fail. All others are read from the graph.

In each resolver, `info.context` is the stand-in.
"""

import json

from tests.standins.datahub.graph import entity_type

RESOLVERS = {}
TYPE_NAMES = {
    "dataset": "Dataset",
    "glossaryTerm": "GlossaryTerm",
    "glossaryNode": "GlossaryNode",
    "corpuser": "CorpUser",
    "corpGroup": "CorpGroup",
}


class FailedField(Exception):
    """A field fails as it would in DataHub: it is null, and the answer has an error with its path."""


def type_name(value, *_):
    """Tell which member of an interface or a union a value is."""
    if "urn" in value:
        return TYPE_NAMES[entity_type(value["urn"])]
    return "StringValue" if "stringValue" in value else "NumberValue"


def resolves(type_name, field):
    return lambda resolver: RESOLVERS.setdefault((type_name, field), resolver)


@resolves("Query", "me")
def me(*_):
    return {"corpUser": {"urn": "urn:li:corpuser:hub", "username": "hub"}}


@resolves("Query", "appConfig")
def app_config(_, info):
    return {"appVersion": info.context.release}


@resolves("Query", "getGrantedPrivileges")
def granted_privileges(_, info, input):
    if input["actorUrn"] != me()["corpUser"]["urn"]:
        raise FailedField("Unauthorized to get privileges for the given author.")
    return {"privileges": info.context.privileges(input["resourceSpec"]["resourceType"].lower())}


@resolves("Query", "dataset")
@resolves("SearchResult", "entity")
def entity(hit, info, urn=None):
    return _load(urn or hit["urn"], info)


@resolves("Query", "entities")
def entities(_, info, urns):
    return [_load(urn, info) for urn in urns]


def _load(urn, info):
    """Return an entity, or the error that takes its place. A query for the URN alone loads nothing, so cannot fail."""
    if urn in info.context.unloadable and len(info.field_nodes[0].selection_set.selections) > 1:
        return FailedField("Failed to load the dataset")
    return info.context.store.graph.find(urn)


@resolves("Query", "scrollAcrossEntities")
def scroll(_, info, input):
    gms, count = info.context, input.get("count", 10)
    epoch, _, after = (input.get("scrollId") or f"{gms.epoch}/").partition("/")
    if int(epoch) != gms.epoch:
        raise FailedField("Failed to execute search")
    live = (urn for urn, each in gms.datasets.items() if each["exists"] and not _is_removed(each))
    urns = sorted(urn for urn in live if urn > after and urn not in gms.unlisted)[:count]
    after_the_last = f"{gms.epoch}/" if gms.scroll_goes_round else None
    return {
        "searchResults": [{"urn": urn} for urn in urns],
        "nextScrollId": f"{gms.epoch}/{urns[-1]}" if len(urns) == count else after_the_last,
    }


def _is_removed(entity):
    return entity.get("status", {}).get("removed")


@resolves("Dataset", "ownership")
def ownership(dataset, info):
    if dataset["urn"] in info.context.unreadable:
        raise FailedField("Failed to load owners")
    return dataset.get("ownership")


@resolves("Dataset", "aspects")
def raw_aspects(dataset, info, input):
    stored = (info.context.store.aspect(dataset["urn"], name) for name in input["aspectNames"])
    return [{"payload": json.dumps(each)} for each in stored if each]


@resolves("StructuredPropertyEntity", "definition")
def definition(structured_property, _):
    """A property that was deleted is left with a placeholder."""
    return structured_property.get("definition") or {"qualifiedName": ""}


@resolves("Dataset", "schemaMetadata")
def schema_metadata(dataset, info):
    store = info.context.store
    schema = store.aspect(dataset["urn"], "schemaMetadata")
    return schema and {"fields": [_column(store.graph, dataset["urn"], field) for field in schema["fields"]]}


def _column(graph, dataset_urn, field):
    [kind] = field["type"]["type"]
    path = field["fieldPath"].replace(",", "%2C").replace("(", "%28").replace(")", "%29")
    return {
        **field,
        **graph.labels(field),
        "type": kind.rpartition(".")[2].removesuffix("Type").upper(),
        "schemaFieldEntity": graph.find(f"urn:li:schemaField:({dataset_urn},{path})"),
    }


@resolves("Dataset", "editableSchemaMetadata")
def editable_schema_metadata(dataset, info):
    store = info.context.store
    edits = store.aspect(dataset["urn"], "editableSchemaMetadata")
    return edits and {
        "editableSchemaFieldInfo": [each | store.graph.labels(each) for each in edits["editableSchemaFieldInfo"]]
    }


@resolves("Dataset", "operations")
def operations(dataset, _, limit=None):
    return sorted(dataset.get("operations", ()), key=lambda each: each["lastUpdatedTimestamp"], reverse=True)[:limit]


@resolves("Dataset", "incidents")
def incidents(dataset, info, state=None, start=0, count=20):
    found = [
        about | {"urn": urn}
        for urn, aspects in list(info.context.store.aspects.items())
        if (about := aspects.get("incidentInfo")) and dataset["urn"] in about["entities"]
        if state in (None, about["status"]["state"]) and not _is_removed(aspects)
    ]
    return {"total": len(found), "incidents": found[start : start + count]}


@resolves("Dataset", "health")
def health(dataset, info):
    status = info.context.store.health(dataset["urn"])
    of_incidents = "FAIL" if incidents(dataset, info, "ACTIVE")["total"] else "PASS"
    return [
        {"type": "INCIDENTS", "status": of_incidents},
        *([{"type": "ASSERTIONS", "status": status}] if status else []),
    ]


@resolves("Dataset", "assertions")
def assertions(dataset, info, start=0, count=200):
    """DataHub takes out the soft-deleted ones after it has cut the page, and still counts them in the total."""
    store = info.context.store
    infos = store.assertions(dataset["urn"])
    page = [urn for urn in list(infos)[start : start + count] if not _is_removed(store.graph.find(urn))]
    return {"total": len(infos), "assertions": [{"urn": urn, "info": infos[urn]} for urn in page]}


@resolves("DatasetAssertionInfo", "fields")
def assertion_fields(about, _):
    return [{"path": urn.removesuffix(")").rpartition(",")[2]} for urn in about.get("fields", ())]


@resolves("Assertion", "runEvents")
def run_events(assertion, info, status=None, limit=None):
    """Return the newest runs first. `status` filters nothing, since COMPLETE is the only one."""
    return {"runEvents": info.context.store.series(assertion["urn"], "assertionRunEvent")[::-1][:limit]}
