"""Terms and their categories. Each gets its id once, and we change only those that we made."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from integrations.connectors.base import Folder, Term
from integrations.connectors.knowledge_catalog import names, waiting
from integrations.connectors.knowledge_catalog.foundations import Foundations, glossary_name
from integrations.connectors.knowledge_catalog.google_api import AlreadyExists, Full, NotFound, Refusal, place_of
from integrations.connectors.knowledge_catalog.quotas import Quota
from integrations.connectors.knowledge_catalog.workspace import Workspace

# It holds a hash of the id in DataHub, so that Google itself can tell a new hub which term is which.
LABEL = "catalog-hub-source"
MAX_DEPTH, MAX_NAME_LENGTH, MAX_DESCRIPTION_BYTES = 3, 200, 1024
MAX_IDS_TRIED = 20


@dataclass(frozen=True)
class Kind:
    noun: str
    collection: str
    capacity: int


TERM, CATEGORY = Kind("term", "terms", 5000), Kind("category", "categories", 200)


@dataclass
class Node:
    """Our note of a term or a category."""

    id: str
    fields: dict[str, str] | None = None  # as Google has them; None until we hear that it was created
    uid: str | None = None
    made_at: float | None = None  # until a link to it has worked
    run: str | None = None  # the last one that compared it with Google


class Glossary:
    def __init__(self, work: Workspace, foundations: Foundations) -> None:
        self.work, self.foundations, self.notes = work, foundations, work.notes
        self.name = glossary_name(work.settings)
        self._listings: dict[Kind, dict[str, dict[str, Any]]] = {}
        self._full: dict[Kind, Full] = {}

    def fetch_notes(self, terms: Iterable[Term]) -> None:
        keys = {key for term in terms for key in self._keys_of(term)}
        self.notes.fetch(keys)

    def node_of(self, term: Term) -> Node | None:
        """If Google has the term."""
        node = self._node(TERM, term)
        return node if node and node.fields else None

    def entry_of(self, term_id: str) -> str:
        """Links point at a term's entry, which is named with the project's number."""
        glossary = glossary_name(self.work.settings, self.work.home_number())
        return f"{place_of(glossary)}/entryGroups/@dataplex/entries/{glossary}/terms/{term_id}"

    def note_linkable(self, term: Term) -> None:
        if (node := self.node_of(term)) and node.made_at:
            node.made_at = None
            self._keep(TERM, term, node)

    def ensure(self, term: Term, run: str | None, changes: list[str], *, in_doubt: bool = False) -> None:
        """Create or correct the term and its categories, and add to `changes` what that took."""
        parent = ""
        path: list[tuple[Kind, Term | Folder]] = [*((CATEGORY, folder) for folder in term.folders), (TERM, term)]
        try:
            with self.work.at_home("write to the glossary"):
                for kind, source in path:
                    try:
                        parent = self._ensure(kind, source, parent, run, changes, in_doubt)
                    except Refusal as refusal:
                        # Someone may have deleted what our notes say is there.
                        if in_doubt or type(refusal) not in (Refusal, NotFound):
                            raise
                        return self.ensure(term, run, changes, in_doubt=True)
        except Full as refusal:
            raise Full(
                f"The term {term.name!r} was left out, since the glossary is full ({refusal}). "
                "Delete what is unused there, or choose terms with only_terms."
            ) from None
        return None

    def _ensure(
        self, kind: Kind, source: Term | Folder, parent: str, run: str | None, changes: list[str], in_doubt: bool
    ) -> str:
        wanted = {"displayName": _display_name(source), "description": _description(source), "parent": parent}
        node = self._node(kind, source)
        if in_doubt or not (node and node.fields) or run not in (None, node.run):
            node = self._find(kind, source, node) or self._create(kind, source, node, wanted, changes)
            node.run = run or node.run
            self._keep(kind, source, node)
        assert node.fields
        if differing := {field: value for field, value in wanted.items() if node.fields.get(field) != value}:
            # Until we hear that it worked, what Google has is unknown.
            self._keep(kind, source, replace(node, fields=node.fields | dict.fromkeys(differing, "?")))
            name = f"{self.name}/{kind.collection}/{node.id}"
            self.work.write("PATCH", name, Quota.GLOSSARY_WRITES, self._body(wanted), updateMask=",".join(differing))
            changes.append(f"update the {kind.noun} {wanted['displayName']} ({node.id})")
            node.fields = wanted
            self._keep(kind, source, node)
            self._listings.get(kind, {}).get(node.id, {}).update(self._body(wanted))
        return node.id

    def _find(self, kind: Kind, source: Term | Folder, node: Node | None) -> Node | None:
        listing, mark = self._listing(kind), names.digest(source.id)
        if node and node.id in listing and _is_ours(listing[node.id], source, node):
            id = node.id
        elif marked := next((id for id, each in listing.items() if each.get("labels", {}).get(LABEL) == mark), None):
            id, node = marked, None
        else:
            return None
        found = listing[id]
        _, _, parent = found.get("parent", "").partition("/categories/")
        fields = {field: found.get(field, "") for field in ("displayName", "description")} | {"parent": parent}
        return Node(id, fields, found.get("uid"), node.made_at if node else None)

    def _create(
        self, kind: Kind, source: Term | Folder, node: Node | None, wanted: dict[str, str], changes: list[str]
    ) -> Node:
        listing = self._listing(kind)
        if len(listing) >= kind.capacity:
            raise Full(f"Google allows {kind.capacity:,} {kind.collection}")
        if kind in self._full:
            raise self._full[kind]
        if not self.work.dry_run:
            self.work.google.pacer.check(Quota.GLOSSARY_WRITES, place_of(self.name))
        body = self._body(wanted) | {"labels": {LABEL: names.digest(source.id)}}
        fresh = names.candidate_ids(source.name, source.id)
        for id in (*([node.id] if node else ()), *(next(fresh) for _ in range(MAX_IDS_TRIED))):
            if id in listing or self.notes.get(self._owner_key(kind, id)) not in (None, source.id):
                continue
            self._keep(kind, source, Node(id, made_at=waiting.now()))
            try:
                made = self.work.write(
                    "POST", f"{self.name}/{kind.collection}", Quota.GLOSSARY_WRITES, body, **{f"{kind.noun}Id": id}
                )
            except AlreadyExists:
                if node and id == node.id:  # ours, and too new to be listed
                    return Node(id, node.fields or wanted, node.uid, node.made_at)
                self.notes.put({self._key(kind, source): None, self._owner_key(kind, id): None})
                continue
            except Refusal as refusal:
                if node is None:  # the id was never used, so a later name may choose another
                    self.notes.put({self._key(kind, source): None, self._owner_key(kind, id): None})
                if isinstance(refusal, Full):
                    self._full[kind] = refusal
                raise
            listing[id] = body | made
            changes.append(f"create the {kind.noun} {wanted['displayName']} ({id})")
            return Node(id, wanted, made.get("uid"), waiting.now())
        raise Refusal(f"{MAX_IDS_TRIED} ids for the {kind.noun} were all taken")

    def _listing(self, kind: Kind) -> dict[str, dict[str, Any]]:
        if kind not in self._listings:
            name = f"{self.name}/{kind.collection}"
            try:
                found = list(self.work.google.pages(name, Quota.GLOSSARY_READS, kind.collection, pageSize=1000))
            except NotFound:
                if not self.work.dry_run:
                    self.foundations.doubt_glossary()
                    raise waiting.NotYet from None
                found = []
            self._listings[kind] = {names.last_part(each["name"]): each for each in found}
        return self._listings[kind]

    def _body(self, fields: dict[str, str]) -> dict[str, Any]:
        return fields | {"parent": f"{self.name}/categories/{fields['parent']}" if fields["parent"] else self.name}

    def _node(self, kind: Kind, source: Term | Folder) -> Node | None:
        note = self.notes.get(self._key(kind, source))
        return Node(**note) if note else None

    def _keep(self, kind: Kind, source: Term | Folder, node: Node) -> None:
        values = {self._key(kind, source): asdict(node)}
        self.notes.put(values if node.fields else {**values, self._owner_key(kind, node.id): source.id})

    def _keys_of(self, term: Term) -> list[str]:
        return [self._key(TERM, term), *(self._key(CATEGORY, folder) for folder in term.folders)]

    def _key(self, kind: Kind, source: Term | Folder) -> str:
        return f"{self.name} {kind.noun} of {source.id}"

    def _owner_key(self, kind: Kind, id: str) -> str:
        return f"{self.name}/{kind.collection}/{id}"


def _is_ours(found: dict[str, Any], source: Term | Folder, node: Node) -> bool:
    if mark := found.get("labels", {}).get(LABEL):
        return bool(mark == names.digest(source.id))
    # A person took the label off, or made another under this id.
    return found.get("uid") == node.uid if node.fields else found.get("displayName") == _display_name(source)


def _display_name(source: Term | Folder) -> str:
    return source.name.strip()[:MAX_NAME_LENGTH].rstrip() or source.id[-MAX_NAME_LENGTH:]


def _description(source: Term | Folder) -> str:
    return source.description.encode()[:MAX_DESCRIPTION_BYTES].decode(errors="ignore").strip()
