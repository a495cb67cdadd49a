"""Reads the tags and glossary terms on a table or a column. OpenMetadata keeps both in one list of labels."""

from integrations.connectors.base import Folder, Term
from integrations.connectors.base.tags import tags_in
from integrations.connectors.openmetadata import names
from integrations.connectors.openmetadata.client import Entity
from integrations.connectors.openmetadata.descriptions import description_of


def tags_of(entity: Entity, namespace: str) -> tuple[str, ...]:
    tags = (".".join(names.parts_of(each["tagFQN"])) for each in _labels(entity) if each["source"] != "Glossary")
    return tuple(sorted(tags_in(namespace, tags)))


def terms_of(entity: Entity) -> list[Term]:
    return [_term(each) for each in _labels(entity) if each["source"] == "Glossary"]


def is_deprecated(table: Entity, deprecated_tag: str) -> bool:
    is_tagged = any(each["tagFQN"].lower() == deprecated_tag.lower() for each in _labels(table))
    return is_tagged or table.get("entityStatus") == "Deprecated"


def _labels(entity: Entity) -> list[Entity]:
    """Return the labels, without those that were only suggested."""
    labels = (each for each in entity.get("tags") or () if each.get("state") != "Suggested")
    return sorted(labels, key=lambda each: each["tagFQN"])


def _term(label: Entity) -> Term:
    """Return a label's term. A label has no id, so its FQN serves, which also names the glossary and parent terms."""
    *parents, name = names.parts_of(label["tagFQN"])
    folders = (
        Folder("openmetadata:folder:" + ".".join(map(names.fqn_of_part, parents[:depth])), parent)
        for depth, parent in enumerate(parents, 1)
    )
    term_id = f"openmetadata:term:{label['tagFQN']}"
    return Term(term_id, label.get("displayName") or name, description_of(label), tuple(folders))
