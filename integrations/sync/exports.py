"""Which assets are exported to a catalog, and what it is told of each."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from integrations.connectors import connectors
from integrations.connectors.base import Column, Export, Exporter, Folder, Table, Term
from integrations.models import Purpose
from integrations.sync.tables import tables_of
from integrations.sync.turns import Turn
from tenants.assets import facts
from tenants.assets.models import AssetLink, DataAsset, GlossaryTerm, LinkState
from tenants.assets.naming import DEFAULT_ENV


class Exports:
    """Those of some assets that are in the integration's scope and have no twin that speaks for them."""

    def __init__(self, turn: Turn, asset_ids: Collection[UUID]) -> None:
        assert isinstance(turn.connector, Exporter)
        self.turn, self.exporter = turn, turn.connector
        names = DataAsset.objects.filter(id__in=asset_ids).values("folded_name")
        self.assets = list(DataAsset.objects.slim().filter(folded_name__in=names))
        namesakes = tables_of(turn.integration, self.assets)
        self._facts = self._facts_of(self._speakers(namesakes.values()).intersection(asset_ids))
        self._glossary = self._terms_in_use()
        left_out = [id for id in asset_ids if id in namesakes and id not in self._facts]
        withdrawn = self.memories(left_out) if self.exporter.takes_back else {}
        self.tables = {id: namesakes[id] for id in asset_ids if id in self._facts or withdrawn.get(id)}

    def item(self, asset_id: UUID, **fields: Any) -> Export:
        if asset_id not in self._facts:
            return Export(table=self.tables[asset_id], withdrawn=True, **fields)
        known = self._facts[asset_id]
        return Export(
            table=self.tables[asset_id],
            description=known["description"],
            tags=tuple(known["tags"]),
            terms=tuple(known["terms"]),
            properties=known["properties"],
            columns=tuple(map(_column, known["columns"])),
            glossary=self._glossary,
            **fields,
        )

    def column_names(self, asset_id: UUID) -> list[str]:
        return [column["name"] for column in self._facts.get(asset_id, {}).get("columns", ())]

    def memories(self, asset_ids: Collection[UUID]) -> dict[UUID, Any]:
        placements = self.turn.integration.placements.filter(purpose=Purpose.METADATA, asset_id__in=asset_ids)
        return dict(placements.values_list("asset_id", "memory"))

    def _speakers(self, tables: Collection[Table]) -> set[UUID]:
        speakers: dict[object, UUID] = {}
        for table in sorted(tables, key=lambda table: (table.env != DEFAULT_ENV, table.asset_id)):
            if self.turn.connector.covers(table):
                speakers.setdefault((table.name.lower(), self.exporter.identity_of(table)), table.asset_id)
        return set(speakers.values())

    def _facts_of(self, asset_ids: Collection[UUID]) -> dict[UUID, dict[str, Any]]:
        """A catalog's own word is left out, or our stale copy would undo what its stewards have changed since."""
        target = self.turn.integration.kind
        said: dict[UUID, dict[str, facts.Facts]] = defaultdict(dict)
        links = AssetLink.objects.filter(asset_id__in=asset_ids)
        for asset_id, kind, word in links.exclude(kind=target).values_list("asset_id", "kind", "said"):
            if word and self.exporter.exports_word_of(kind):
                said[asset_id][kind] = word
        self._keep_its_own_types(said)
        gone = set(links.filter(kind=target, state=LinkState.GONE).exclude(said={}).values_list("asset_id", flat=True))
        return {
            id: facts.derive(own if self.exporter.exports_word_of(facts.HUB) else {}, said[id])
            for id, own in DataAsset.objects.filter(id__in=asset_ids).values_list("id", "own")
            # A table that only this catalog ever spoke of, and that was deleted there, is not made again.
            if id not in gone or said[id] or any(own.values())
        }

    def _keep_its_own_types(self, said: dict[UUID, dict[str, facts.Facts]]) -> None:
        """Of two catalogs that both take types the later gives way, or each run would swap those that differ."""
        target = self.turn.integration.kind
        later = facts.BUSINESS_ORDER[facts.BUSINESS_ORDER.index(target) + 1 :] if target in facts.BUSINESS_ORDER else ()
        rivals = {kind for kind in later if issubclass(connectors()[kind], Exporter)}
        contested = [id for id, words in said.items() if rivals & words.keys()]
        links = AssetLink.objects.filter(kind=target, state=LinkState.CONFIRMED, asset_id__in=contested)
        for asset_id, word in links.values_list("asset_id", "said"):
            typed = {column["name"].lower() for column in word.get("columns", ()) if column.get("type")}
            for kind in rivals & said[asset_id].keys():
                for column in said[asset_id][kind].get("columns", ()):
                    if column["name"].lower() in typed:
                        column["type"] = ""

    def _terms_in_use(self) -> dict[str, Term]:
        ids: set[str] = set()
        for known in self._facts.values():
            ids.update(known["terms"], *(column.get("terms", ()) for column in known["columns"]))
        return {
            term.id: Term(term.id, term.name, term.description, tuple(Folder(**folder) for folder in term.folders))
            for term in GlossaryTerm.objects.filter(id__in=ids)
        }


def _column(known: facts.ColumnFacts) -> Column:
    return Column(
        name=known["name"],
        type=known.get("type", ""),
        description=known.get("description", ""),
        tags=tuple(known.get("tags", ())),
        terms=tuple(known.get("terms", ())),
    )
