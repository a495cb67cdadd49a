"""What a manifest says: which nodes are tables, and which table each test is declared on."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from tenants.quality.readers.dbt.artifacts import DocumentedManifest, Manifest, Node
from tenants.quality.readers.values import unquoted

BUILT_KINDS = frozenset({"model", "seed", "snapshot"})
_CALL = re.compile(r"\b(ref|source)\(([^()]*)\)")
_ARGUMENT = re.compile(r"""(?:\b(\w+) *= *)?(?:["']([^"']*)["']|([\d.]+))""")
LONGEST_EXPRESSION = 2000


def kind_of_node(unique_id: str) -> str:
    return unique_id.partition(".")[0]


def package_of(unique_id: str) -> str:
    return unique_id.partition(".")[2].partition(".")[0]


class Project:
    def __init__(self, manifest: Manifest | DocumentedManifest, file: str) -> None:
        self.file = file
        self.metadata = manifest.metadata
        self.nodes: Mapping[str, Node] = {**manifest.nodes, **manifest.sources}
        self.tables = {id: _table_name(node) for id, node in self.nodes.items() if _is_table(id, node)}
        self.name = self.metadata.project_name or self._name_from_packages()
        self._by_name = defaultdict(list)
        for id, node in self.nodes.items():
            if kind_of_node(id) in BUILT_KINDS or node.source_name:
                self._by_name[node.source_name, node.name].append(id)
        self.tables_of_test = {
            id: list(dict.fromkeys(self.tables[each] for each in self._tested_nodes(node) if each in self.tables))
            for id, node in self.nodes.items()
            if kind_of_node(id) == "test"
        }

    def _name_from_packages(self) -> str:
        """Before 1.6 a manifest has only the MD5 of the name."""
        packages = Counter(map(package_of, self.nodes))
        for package in packages:
            if hashlib.md5(package.encode(), usedforsecurity=False).hexdigest() == self.metadata.project_id:
                return package
        return max(packages, key=packages.__getitem__, default="")

    def _tested_nodes(self, test: Node) -> list[str]:
        """A singular test counts on all that it reads. A relationship reads its parent too, but does not test it."""
        if test.attached_node:
            return [test.attached_node]
        read = list(dict.fromkeys(test.depends_on.nodes))
        if not test.test_metadata.name:
            return read
        call = _CALL.search(str((test.test_metadata.kwargs or {}).get("model"))[:LONGEST_EXPRESSION])
        named = self._called(call[1], call[2]) if call else read
        fits = [id for id in named if id in read] or named
        return fits if len(fits) == 1 else []

    def _called(self, function: str, arguments: str) -> list[str]:
        """The nodes that `source(source, name)` or `ref([package, ]name[, version=...])` can mean."""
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


def _is_table(unique_id: str, node: Node) -> bool:
    return kind_of_node(unique_id) in BUILT_KINDS | {"source"} and node.config.materialized != "ephemeral"


def _table_name(node: Node) -> str:
    """Not `relation_name`, which real tables can lack."""
    return unquoted(".".join(filter(None, (node.database, node.schema, node.identifier or node.alias or node.name))))
