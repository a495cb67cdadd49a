"""This module says what GraphQL is asked about each dataset and term, and turns the answers into the contract's types.

A full scan runs it for every column in the catalog, so its speed matters.
"""

from collections.abc import Iterable, Sequence, Set

from integrations.connectors.base import Column, Dataset, Folder, Term
from integrations.connectors.datahub import fields, urns
from integrations.connectors.datahub.answers import Json, deprecation_of, inside, siblings
from integrations.connectors.datahub.lineage import UPSTREAMS, Upstreams

READER_VERSION = 1  # Raise it with any change to what is made of an answer, so that every dataset is built again.
SINCE_1_3 = "schemaFieldEntity { tags { ...Tags } glossaryTerms { ...Terms } }"
FACTS = (
    """
fragment Facts on Dataset { ...Own siblings { siblings { urn ... on Dataset { status { removed } } ...Own } } }
fragment Own on Dataset {
  properties { description } editableProperties { description } deprecation { deprecated note }
  domain { domain { urn properties { name } } } tags { ...Tags } glossaryTerms { ...Terms }
  ownership { owners { owner {
    ... on CorpUser { urn properties { email } editableProperties { email } }
    ... on CorpGroup { urn properties { email } editableProperties { email } } } } }
  structuredProperties { properties {
    structuredProperty { urn definition { qualifiedName displayName } }
    values { ... on StringValue { stringValue } ... on NumberValue { numberValue } } } }
  editableSchemaMetadata { editableSchemaFieldInfo {
    fieldPath description tags { ...Tags } glossaryTerms { ...Terms } } }
  schemaMetadata { fields { fieldPath nativeDataType type description tags { ...Tags } glossaryTerms { ...Terms } """
    + SINCE_1_3
    + " } } "
    + UPSTREAMS
    + """ }
fragment Tags on GlobalTags { tags { tag { urn properties { name } } } }
fragment Terms on GlossaryTerms { terms { term { urn } } }"""
)
SINCE_1_6 = "status { removed }"
GLOSSARY = """query Glossary($urns: [String!]!) { entities(urns: $urns) { urn ... on GlossaryTerm { status { removed }
  properties { name description } parentNodes { nodes { urn properties { name description } } } } } }"""


class DatasetReader:
    """The reader turns one entity into a Dataset, and notes which other objects, such as tags, that depends on.

    Siblings are one table, so tags and terms are those of all of them. Of a single value, the entity's own comes first.
    """

    def __init__(self, entity: Json, deleted_terms: Set[str]) -> None:
        self.entity, self.deleted_terms = entity, deleted_terms
        self.family = [entity, *siblings(entity)]
        self.mentions: set[str] = set()

    def read(self, url: str, upstreams: Upstreams) -> Dataset:
        entity, family = self.entity, self.family
        key = urns.split_dataset(entity["urn"])
        self.mentions.update(each["urn"] for each in inside(entity, "siblings", "siblings") or () if each)
        self.mentions.update(upstreams.through)
        deprecation = deprecation_of(family)
        return Dataset(
            id=entity["urn"],
            name=key.name,
            platform=key.platform,
            env=key.env,
            url=url,
            description=_first(_edited_first(each, "description") for each in family),
            owner_email=_first(map(self._owner_email, family)),
            domain=_first(self._name(domain) for each in family if (domain := inside(each, "domain", "domain"))),
            tags=self._tags(family),
            deprecated=deprecation.deprecated,
            deprecation_note=deprecation.note,
            terms=self._terms(family),
            properties={label: values for each in reversed(family) for label, values in self._properties(each).items()},
            columns=self._columns(),
            upstreams=tuple(upstreams.as_datasets()),
            mentions=tuple(sorted(self.mentions)),
        )

    def _owner_email(self, entity: Json) -> str:
        for each in inside(entity, "ownership", "owners") or ():
            self.mentions.add(each["owner"]["urn"])
            if email := _edited_first(each["owner"], "email") or fields.email_in(each["owner"]["urn"]):
                return email
        return ""

    def _properties(self, entity: Json) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for each in inside(entity, "structuredProperties", "properties") or ():
            self.mentions.add(each["structuredProperty"]["urn"])
            definition = each["structuredProperty"]["definition"]
            label = definition.get("displayName")
            # A deleted property is left with a definition that has no name.
            if label := label if label and label not in found else definition["qualifiedName"]:
                values = (value for typed in each["values"] if typed for value in typed.values())
                found[label] = [fields.property_text(value) for value in values]
        return found

    def _columns(self) -> tuple[Column, ...]:
        """Return the columns of the first in the family that has a schema, with what the others know of them."""
        schema = next(filter(None, map(_schema, self.family)), {})
        holders = self._holders(schema) if len(self.family) > 1 or _edits(self.entity) else schema
        return tuple([self._column(name, schema[name][0], each) for name, each in holders.items()])

    def _holders(self, names: Iterable[str]) -> dict[str, list[Json]]:
        """Return each column's edits and fields in all the family, in order of rank.

        A sibling may spell a column in another case, or document one that the table no longer has.
        """
        holders: dict[str, list[Json]] = {name: [] for name in names}
        by_lower_case = {name.lower(): each for name, each in holders.items()} if len(self.family) > 1 else {}
        for member in self.family:
            # An edit may spell its path the other way, or outlive its column.
            edits = ((fields.plain_path(each["fieldPath"]), [each]) for each in _edits(member))
            for name, its in (*edits, *_schema(member).items()):
                (holders[name] if name in holders else by_lower_case.get(name.lower(), [])).extend(its)
        return holders

    def _column(self, name: str, first: Json, holders: list[Json]) -> Column:
        """Build one column from its first field in the schema, and from all its edits and fields in order of rank."""
        kind = first["nativeDataType"] or first["type"]
        entity = first.get("schemaFieldEntity")
        if len(holders) == 1 and not (
            first["tags"] or first["glossaryTerms"] or (entity and (entity["tags"] or entity["glossaryTerms"]))
        ):  # Most columns take this short cut.
            return Column(name, kind, first["description"] or "")
        description = _first(each["description"] for each in holders)
        holders = holders + [entity for each in holders if (entity := each.get("schemaFieldEntity"))]
        return Column(name, kind, description, self._tags(holders), self._terms(holders))

    def _tags(self, holders: list[Json]) -> tuple[str, ...]:
        names = {
            self._name(each["tag"]) for holder in holders if holder["tags"] for each in holder["tags"]["tags"] or ()
        }
        return tuple(sorted(names))

    def _terms(self, holders: list[Json]) -> tuple[str, ...]:
        ids = {
            each["term"]["urn"]
            for holder in holders
            if holder["glossaryTerms"]
            for each in holder["glossaryTerms"]["terms"] or ()
        }
        self.mentions |= ids
        return tuple(sorted(ids - self.deleted_terms))

    def _name(self, entity: Json) -> str:
        self.mentions.add(entity["urn"])
        return inside(entity, "properties", "name") or fields.id_of(entity["urn"])


def _edits(entity: Json) -> Sequence[Json]:
    return inside(entity, "editableSchemaMetadata", "editableSchemaFieldInfo") or ()


def _schema(entity: Json) -> dict[str, list[Json]]:
    """Return the schema's fields by their plain path. A union's branches are one column."""
    found: dict[str, list[Json]] = {}
    for field in inside(entity, "schemaMetadata", "fields") or ():
        found.setdefault(fields.plain_path(field["fieldPath"]), []).append(field)
    found.pop("", None)
    return found


def _first(texts: Iterable[str | None]) -> str:
    return next(filter(None, texts), "")


def read_term(entity: Json) -> Term:
    folders = [
        Folder(node["urn"], inside(node, "properties", "name") or fields.id_of(node["urn"]), _description(node))
        for node in inside(entity, "parentNodes", "nodes") or ()
    ]
    name = inside(entity, "properties", "name") or fields.unnamed_term(entity["urn"])
    root_first = tuple(reversed(folders))  # DataHub lists the nearest folder first.
    return Term(entity["urn"], name, _description(entity), root_first)


def _description(entity: Json) -> str:
    return inside(entity, "properties", "description") or ""


def _edited_first(entity: Json, field: str) -> str:
    return inside(entity, "editableProperties", field) or inside(entity, "properties", field) or ""
