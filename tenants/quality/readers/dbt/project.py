"""Reads what a manifest says: which nodes are tables, and which table each test is declared on."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from tenants.assets.facts import LONGEST_EMAIL, Facts
from tenants.quality.readers.dbt.artifacts import DocumentedManifest, Manifest, Node
from tenants.quality.readers.parsed import ProjectSnapshot
from tenants.quality.readers.values import unquoted

BUILT_KINDS = frozenset({"model", "seed", "snapshot"})
_CALL = re.compile(r"\b(ref|source)\(([^()]*)\)")
_ARGUMENT = re.compile(r"""(?:\b(\w+) *= *)?(?:["']([^"']*)["']|([\d.]+))""")
LONGEST_EXPRESSION = 2000
LONGEST_TAG = 200


def kind_of_node(unique_id: str) -> str:
    return unique_id.partition(".")[0]


def package_of(unique_id: str) -> str:
    return unique_id.partition(".")[2].partition(".")[0]


class Project:
    """One manifest, indexed. `tables` has the table of each node that is one, and `tables_of_test` of each test."""

    def __init__(self, manifest: Manifest | DocumentedManifest, file: str) -> None:
        self.file = file
        self.metadata = manifest.metadata
        self.nodes: Mapping[str, Node] = {**manifest.nodes, **manifest.sources}
        self.tables = {id: table_name(node) for id, node in self.nodes.items() if _is_table(id, node)}
        self.name = self.metadata.project_name or self._name_from_packages()
        # Before dbt 1.0 the disabled nodes were a list.
        disabled = manifest.disabled
        self._disabled = disabled if isinstance(disabled, dict) else {node.unique_id: [node] for node in disabled}
        self._group_owners = {group.name: group.owner.email for group in manifest.groups.values()}
        self._by_name = defaultdict(list)
        for id, node in self.nodes.items():
            if kind_of_node(id) in BUILT_KINDS or node.source_name:
                self._by_name[node.source_name, node.name].append(id)
        self.tables_of_test = {
            id: list(dict.fromkeys(self.tables[each] for each in self.tested_nodes(node) if each in self.tables))
            for id, node in self.nodes.items()
            if kind_of_node(id) == "test"
        }

    def is_own(self, unique_id: str) -> bool:
        """Say whether this target of the project builds the node. Another project's models can be nodes too."""
        is_in_project = kind_of_node(unique_id) in BUILT_KINDS and package_of(unique_id) == self.name
        return is_in_project and not self.nodes[unique_id].deferred

    def snapshot(self) -> ProjectSnapshot:
        """Return what the manifest declares. The runs that came with it add what they prove."""
        snapshot = ProjectSnapshot(self.name, self.file, self.metadata.generated_at)
        own = [id for id in self.tables if self.is_own(id)]
        # Seeds and snapshots often lie in one schema for every target, so they count only where there is no model.
        snapshot.own_models = [self.tables[id] for id in [id for id in own if kind_of_node(id) == "model"] or own]
        # A table can be both a source and a model, and then the model comes last and describes it.
        for id, table in sorted(self.tables.items(), key=lambda pair: kind_of_node(pair[0]) != "source"):
            snapshot.node_ids[table].add(id)
            snapshot.facts[table] = self._facts_of(self.nodes[id])
            if has_freshness_rule(self.nodes[id]):
                snapshot.freshness_ids[table].add(id)
            self._note_lineage(id, snapshot)
        for id, tables in self.tables_of_test.items():
            if not self.nodes[id].config.enabled:
                snapshot.disabled_ids.add(id)
            elif not tables:
                snapshot.unplaced_test_ids.add(id)
            for table in tables if self.nodes[id].config.enabled else ():
                snapshot.test_ids[table].add(id)
        for id, versions in self._disabled.items():
            snapshot.disabled_ids.add(id)
            snapshot.disabled_tables.update(table_name(node) for node in versions if _is_table(id, node))
        return snapshot

    def _note_lineage(self, id: str, snapshot: ProjectSnapshot) -> None:
        """Note what the node's table is built from. A deferred node's table was built by another target's manifest."""
        node, table = self.nodes[id], self.tables[id]
        if kind_of_node(id) in BUILT_KINDS and node.config.enabled and not node.deferred:
            snapshot.upstreams.setdefault(table, set()).update(self._tables_read_by(node))
            if (other := deferred_table_name(node)) not in ("", table):
                snapshot.deferred_to[table] = other

    def _tables_read_by(self, node: Node) -> Iterator[str]:
        """Yield the tables that a node reads, directly or through ephemeral models."""
        seen, waiting = set(), list(node.depends_on.nodes)
        while waiting:
            if (id := waiting.pop()) in self.tables:
                yield self.tables[id]
            elif id in self.nodes and id not in seen:
                seen.add(id)
                waiting += self.nodes[id].depends_on.nodes

    def tested_nodes(self, test: Node) -> list[str]:
        """Return the nodes that a test counts on.

        A singular test counts on all that it reads. A relationship reads its parent too, but does not test it.
        Fusion gives a source's test an `attached_node` that is no node.
        """
        if test.attached_node in self.nodes:
            return [test.attached_node]
        read = list(dict.fromkeys(test.depends_on.nodes))
        if not test.test_metadata.name:
            return read
        call = _CALL.search(str((test.test_metadata.kwargs or {}).get("model"))[:LONGEST_EXPRESSION])
        named = (self._called(call[1], call[2]) if call else []) or (read if test.attached_node or not call else [])
        fits = [id for id in named if id in read] or named
        return fits if len(fits) == 1 else []

    def _called(self, function: str, arguments: str) -> list[str]:
        """Return the nodes that `source(source, name)` or `ref([package, ]name[, version=...])` can mean."""
        parsed = [(keyword, text or digits) for keyword, text, digits in _ARGUMENT.findall(arguments)]
        *qualifiers, name = [value for keyword, value in parsed if not keyword] or [""]
        if function == "source":
            return self._by_name.get(("".join(qualifiers), name), [])
        version = next((value for keyword, value in parsed if keyword in ("v", "version")), None)
        return [
            id
            for id in self._by_name.get(("", name), [])
            if version in (None, str(self.nodes[id].version)) and qualifiers in ([], [package_of(id)])
        ]

    def _name_from_packages(self) -> str:
        """Find the project's name among its packages, since before 1.6 a manifest has only the MD5 of it."""
        packages = Counter(map(package_of, self.nodes))
        for package in packages:
            if hashlib.md5(package.encode(), usedforsecurity=False).hexdigest() == self.metadata.project_id:
                return package
        return max(packages, key=packages.__getitem__, default="")

    def _facts_of(self, node: Node) -> Facts:
        """Return a table's description, tags and owner. An owner counts only if it is an e-mail address."""
        metas = (node.config.meta, node.meta, node.source_meta)
        owners = [*(meta.owner for meta in metas), self._group_owners.get(node.group or node.config.group)]
        tags = (tag.strip() for tag in (*_as_list(node.tags), *_as_list(node.config.tags)) if isinstance(tag, str))
        return {
            "description": node.description,
            "owner_email": next(filter(None, (_address(each) for owner in owners for each in _as_list(owner))), ""),
            "tags": sorted({tag[:LONGEST_TAG] for tag in tags if tag and tag.isprintable()}),
        }


def table_name(node: Node) -> str:
    """Return a node's full table name. It is not taken from `relation_name`, which real tables can lack."""
    return unquoted(".".join(filter(None, (node.database, node.schema, node.identifier or node.alias or node.name))))


def deferred_table_name(node: Node) -> str:
    """Return the name of the node's table in the target that --defer falls back on. It is empty if there is none."""
    relation = node.defer_relation
    return unquoted(".".join(filter(None, (relation.database, relation.schema, relation.alias))))


def has_freshness_rule(node: Node) -> bool:
    return bool(thresholds(node.freshness) or thresholds(node.config.freshness))


def thresholds(freshness: object) -> dict[str, object]:
    """Return a freshness rule's limits. A source with no rule may still have both keys, with a null count."""
    rules = {name: freshness.get(name) for name in ("warn_after", "error_after")} if isinstance(freshness, dict) else {}
    return {name: rule for name, rule in rules.items() if isinstance(rule, dict) and rule.get("count") is not None}


def _is_table(unique_id: str, node: Node) -> bool:
    return kind_of_node(unique_id) in BUILT_KINDS | {"source"} and node.config.materialized != "ephemeral"


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _address(owner: object) -> str:
    """Return the e-mail address that an owner is, or has as its `email`. It is empty for a name or a handle."""
    text = owner.get("email") if isinstance(owner, dict) else owner
    if not isinstance(text, str) or len(text := text.strip()) > LONGEST_EMAIL:
        return ""
    try:
        validate_email(text)
    except ValidationError:
        return ""
    return text
