"""Bringing one table in line: look at it, then write the aspects, terms and links that differ."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from more_itertools import chunked

from integrations.connectors.base import Term
from integrations.connectors.knowledge_catalog import entries, names, records, waiting
from integrations.connectors.knowledge_catalog.foundations import PROPERTIES, TAGS, Foundations
from integrations.connectors.knowledge_catalog.glossary import Glossary
from integrations.connectors.knowledge_catalog.google_api import AlreadyExists, Denied, Full, NotFound, Refusal
from integrations.connectors.knowledge_catalog.names import TableName
from integrations.connectors.knowledge_catalog.quotas import Quota
from integrations.connectors.knowledge_catalog.wanted import WHOLE_TABLE, Wanted
from integrations.connectors.knowledge_catalog.workspace import Workspace

KEYS_IN_A_REQUEST = 20  # they travel in the URL
ASK_FOR_LATE_TERM_SECONDS = 3


class NoSuchTable(Exception):
    pass


@dataclass(frozen=True)
class Link:
    term: Term
    term_id: str
    path: str

    def __str__(self) -> str:
        return f"the link from {self.path or 'the table'} to {self.term.name}"


@dataclass
class Troubles:
    """What kept a part of the table from being written. Every other part still is."""

    waits: list[float] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    missing_columns: set[str] = field(default_factory=set)

    @contextmanager
    def collected(self, doing: str) -> Iterator[None]:
        try:
            yield
        except waiting.NotYet as wait:
            self.waits.append(wait.seconds)
        except Denied:
            raise
        except Refusal as refusal:
            refused = refusal if isinstance(refusal, Full) else Refusal(f"Google refused to {doing} ({refusal}).")
            self.refusals.append(refused)


class TableSync:
    def __init__(
        self, work: Workspace, foundations: Foundations, glossary: Glossary, table: TableName, wanted: Wanted
    ) -> None:
        self.work, self.foundations, self.glossary = work, foundations, glossary
        self.table, self.wanted, self.settings = table, wanted, work.settings
        self.record = records.load(work.notes, table)
        self.troubles = Troubles()
        self.has_looked = False

    def run(self, run: str | None, *, compare: bool, resumed: bool) -> None:
        """`compare`: do not trust the record. `resumed`: an earlier turn has looked at the table for this export."""
        self.has_looked = resumed
        if not self.wanted and self.record.is_empty:
            return
        self.foundations.ensure(run)
        try:
            knows_columns = self.record.region and self.record.columns.keys() >= set(self.wanted.columns)
            if not knows_columns or (not resumed and (compare or self._has_work())):
                self._look(compare)
            self.has_looked = True
            self.troubles.missing_columns = {each for each in self.wanted.columns if not self.record.columns[each]}
            self._write_aspects()
            if self.settings.sync_terms:
                self._write_terms(run)
                self._write_links(run)
        finally:
            self.save()

    def save(self) -> None:
        records.store(self.work.notes, self.table, self.record)

    def _has_work(self) -> bool:
        return None in self.record.columns.values() or bool(self._differing_aspects()) or self._links_differ()

    def _links_differ(self) -> bool:
        sure = {id for id, link in self.record.links.items() if link["sure"]}
        return self.settings.sync_terms and not (
            all(self.glossary.node_of(term) for _, term in self._terms())
            and self._links().keys() == sure == self.record.links.keys()
        )

    def _look(self, compare: bool) -> None:
        record = self.record
        try:
            entry = entries.read_entry(self.work, self.table)
        except Denied:
            raise
        except Refusal as refusal:
            if isinstance(refusal, NotFound):  # what we wrote went with it
                record.aspects, record.links, record.region = {}, {}, ""
            raise NoSuchTable(str(refusal)) from None
        if entry.region != record.region:
            record.region, record.links = entry.region, {}
        record.columns = entry.spellings(self.wanted.columns)
        # One that is just as we want it counts as ours, so a new hub carries on from an old one.
        ours = record.aspects.keys() | {key for key, data in self._aspects().items() if entry.aspects.get(key) == data}
        record.aspects = {key: entry.aspects[key] or record.aspects.get(key) for key in ours & entry.aspects.keys()}
        if self._links_differ() or (compare and self.settings.sync_terms and record.links):
            self._look_at_links()

    def _look_at_links(self) -> None:
        record, found = self.record, entries.read_links(self.work, self.table, self.record.region)
        if found is not None:
            ours = [id for id, our_id in found.items() if id == our_id or id in record.links]
            record.links = {id: record.links.get(id, {"label": f"the link {id}"}) | {"sure": True} for id in ours}
            record.linked_by_others = sorted({our_id for id, our_id in found.items() if our_id not in (id, "")})

    def _aspects(self) -> dict[str, Any]:
        maps: dict[str, dict[str, str]] = {PROPERTIES: self.wanted.properties}
        for column, tags in self.wanted.tags.items():
            if spelled := self.record.columns[column]:
                maps.setdefault(f"{TAGS}@{names.path_of(spelled)}", {}).update(dict.fromkeys(tags, "true"))
        return {key: {self.foundations.map_field(_type_of(key)): each} for key, each in maps.items() if each}

    def _differing_aspects(self) -> dict[str, Any]:
        """Each with its data, or None if it must go. A kind that is switched off is left as it is."""
        is_on = {TAGS: self.settings.sync_tags, PROPERTIES: self.settings.sync_properties}
        wanted = dict.fromkeys(key for key in self.record.aspects if is_on[_type_of(key)]) | self._aspects()
        return {key: data for key, data in sorted(wanted.items()) if not data or data != self.record.aspects.get(key)}

    def _write_aspects(self) -> None:
        for some in chunked(self._differing_aspects().items(), KEYS_IN_A_REQUEST):
            self._write_some(dict(some))

    def _write_some(self, aspects: dict[str, Any]) -> None:
        first, *others = aspects
        with self.troubles.collected(f"write the aspect {first}"):
            try:
                self._patch(aspects)
            except Refusal as refusal:
                types = sorted({_type_of(key) for key in aspects})
                blamed = next(filter(None, (_column_blamed(refusal, key.partition("@")[2]) for key in aspects)), None)
                if not blamed and any(map(self.foundations.may_be_late, types)):
                    if len(types) == 1:
                        raise waiting.NotYet(self.foundations.patience(*types)) from None
                    parts = [[key for key in aspects if _type_of(key) == each] for each in types]
                elif isinstance(refusal, Denied) or not (others or blamed):
                    raise
                elif others:  # one column must not cost the others theirs
                    parts = [[key] for key in aspects]
                else:
                    self.troubles.missing_columns.add(str(blamed))
                    return
                for keys in parts:
                    self._write_some({key: aspects[key] for key in keys})

    def _patch(self, aspects: dict[str, Any]) -> None:
        self.record.aspects |= dict.fromkeys(aspects)
        self.save()
        prefix = f"{self.settings.project_id}.global."
        self.work.write(
            "PATCH",
            entries.entry_name(self.table, self.record.region),
            Quota.ENTRY_WRITES,
            {"aspects": {prefix + key: {"data": data} for key, data in aspects.items() if data}},
            updateMask="aspects",
            aspectKeys=[prefix + key for key in aspects],  # exact keys: a wildcard would delete other people's
            deleteMissingAspects="true",
        )
        for key, data in aspects.items():
            self.record.note(f"{'write' if data else 'delete'} the aspect {key}")
            if data:
                self.record.aspects[key] = data
                self.foundations.note_usable(_type_of(key))
            else:
                del self.record.aspects[key]

    def _terms(self) -> Iterator[tuple[str, Term]]:
        """Each with its path, but for those on columns that Google does not have."""
        for column, terms in self.wanted.terms.items():
            if column == WHOLE_TABLE:
                yield from (("", term) for term in terms)
            elif spelled := self.record.columns[column]:
                yield from ((names.path_of(spelled), term) for term in terms)

    def _write_terms(self, run: str | None) -> None:
        for term in {term.id: term for _, term in self._terms()}.values():
            with self.troubles.collected(f"write the term {term.name}"):
                self._ensure_term(term, run)

    def _ensure_term(self, term: Term, run: str | None, *, in_doubt: bool = False) -> bool:
        changes: list[str] = []
        try:
            self.glossary.ensure(term, run, changes, in_doubt=in_doubt)
        finally:
            self.record.note(*changes)
        return bool(changes)

    def _links(self) -> dict[str, Link]:
        links = [Link(term, node.id, path) for path, term in self._terms() if (node := self.glossary.node_of(term))]
        return {names.link_id(self.table, each.path, self.glossary.name, each.term_id): each for each in links}

    def _write_links(self, run: str | None) -> None:
        record, links = self.record, self._links()
        # While a term is held up we may not know its id, and so cannot tell which links are no longer wanted.
        if not self.troubles.waits or all(self.glossary.node_of(term) for _, term in self._terms()):
            for id in sorted(record.links.keys() - links.keys()):
                with self.troubles.collected(f"delete {record.links[id]['label']}"):
                    self._unlink(id)
        for id, link in links.items():
            if id not in record.linked_by_others and not record.links.get(id, {}).get("sure"):
                with self.troubles.collected(f"create {link}"):
                    self._link(id, link, run)

    def _unlink(self, id: str) -> None:
        self.record.links[id]["sure"] = False
        self.save()
        with suppress(NotFound):
            self.work.write("DELETE", f"{self._link_collection()}/{id}", Quota.LINK_WRITES)
        self.record.note(f"delete {self.record.links.pop(id)['label']}")

    def _link(self, id: str, link: Link, run: str | None) -> None:
        node = self.glossary.node_of(link.term)
        made_at = node.made_at if node and waiting.may_be_late(node.made_at) else None
        # Tries count against the quota. While one term is late, those made after it are too.
        late_key = f"late term in {self.table.project}"
        late = self.work.notes.get(late_key)
        if made_at and late and made_at >= late["made_at"] and waiting.now() < late["ask_at"] and not self.work.dry_run:
            raise waiting.NotYet(late["ask_at"] - waiting.now())
        try:
            self._create_link(id, link)
        except Refusal as refusal:
            if column := _column_blamed(refusal, link.path):
                self.troubles.missing_columns.add(column)
                return
            if made_at:
                ask_at = waiting.now() + ASK_FOR_LATE_TERM_SECONDS
                self.work.notes.put({late_key: {"made_at": made_at, "ask_at": ask_at}})
                raise waiting.NotYet(ASK_FOR_LATE_TERM_SECONDS) from None
            if self._ensure_term(link.term, run, in_doubt=True):  # someone had deleted it
                raise waiting.NotYet from None
            raise
        else:
            self.glossary.note_linkable(link.term)

    def _create_link(self, id: str, link: Link) -> None:
        entry = entries.entry_name(self.table, self.record.region, self.work.number_of(self.table.project))
        source = {"type": "SOURCE", "name": entry} | ({"path": link.path} if link.path else {})
        target = {"type": "TARGET", "name": self.glossary.entry_of(link.term_id)}
        self.record.links[id] = {"label": str(link), "sure": False}
        self.save()
        with suppress(AlreadyExists):
            body = {"entryLinkType": entries.DEFINITION, "entryReferences": [source, target]}
            self.work.write("POST", self._link_collection(), Quota.LINK_WRITES, body, entryLinkId=id)
        self.record.links[id]["sure"] = True
        self.record.note(f"create {link}")

    def _link_collection(self) -> str:
        return f"{entries.entry_group(self.work.number_of(self.table.project), self.record.region)}/entryLinks"


def _column_blamed(refusal: Refusal, path: str) -> str | None:
    """The entry may show no schema, or one that names a column in a way that a path cannot."""
    column, said = path.removeprefix(names.path_of("")), str(refusal)
    is_named = re.search(rf"(Schema\.|[\s'\"`]){re.escape(column)}(?![\w-])", said)
    is_about_it = column and is_named and re.search(r"\b(path|column)", said, re.IGNORECASE)
    return column if is_about_it and not isinstance(refusal, Denied) else None


def _type_of(aspect_key: str) -> str:
    return aspect_key.partition("@")[0]  # a column's name may hold an @ too
