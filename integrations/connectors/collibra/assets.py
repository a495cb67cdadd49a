"""Finding Collibra's assets, a few by asking for each and many by listing their domain."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from integrations.connectors.base import NeedsPerson
from integrations.connectors.collibra.client import Client, Position, Row
from integrations.connectors.collibra.settings import TypeIds

DEEPEST_SUBTYPE = 10


@dataclass(frozen=True, slots=True)
class Asset:
    id: str
    name: str  # the full name, which is unique in its domain
    label: str
    type_id: str
    domain_id: str
    status: str
    status_id: str

    @classmethod
    def of(cls, row: Row) -> "Asset":
        status = row.get("status") or {}
        label, type_id, domain_id = row.get("displayName") or "", row["type"]["id"], row["domain"]["id"]
        return cls(row["id"], row["name"], label, type_id, domain_id, status.get("name") or "", status.get("id", ""))


class NoSuchDomain(Exception):
    def __init__(self, domain_id: str) -> None:
        super().__init__(f"Collibra has no domain {domain_id}, or the account may not see it. Check its id.")


class Assets:
    def __init__(self, client: Client, types: TypeIds) -> None:
        self.client, self.types = client, types
        self._domains: dict[str, bool] = {}
        # What each type is a subtype of. Above these, nothing matters.
        self._supertypes = dict.fromkeys([types.database, types.database_schema, types.table, types.column], "")

    def is_a(self, asset: Asset, type_id: str) -> bool:
        """A view is a kind of table. Old releases ignore a listing's filter by type, so it is checked here."""
        kind = asset.type_id
        for _ in range(DEEPEST_SUBTYPE):
            if kind in (type_id, ""):
                break
            if kind not in self._supertypes:
                found = self.client.find(f"/assetTypes/{kind}") or {}
                self._supertypes[kind] = (found.get("parent") or {}).get("id", "")
            kind = self._supertypes[kind]
        return kind == type_id

    def has_domain(self, domain_id: str) -> bool:
        if domain_id not in self._domains:
            self._domains[domain_id] = self.client.find(f"/domains/{domain_id}") is not None
            if not self._domains[domain_id]:
                self.client.get("/users/current")  # raises if it is the endpoint that is wrong
        return self._domains[domain_id]

    def page_of_tables(self, domain_id: str, position: Position) -> tuple[list[Asset], Position | None]:
        """A wrong id may be answered with 404 or with an empty page, and neither means that the tables are gone."""
        try:
            rows, following = self.client.page("/assets", _filters(domain_id, [self.types.table]), position)
        except NeedsPerson as error:
            if "HTTP 404" not in str(error) or self.has_domain(domain_id):
                raise
            rows, following = [], None
        if not (rows or self.has_domain(domain_id)):
            raise NoSuchDomain(domain_id)
        return [asset for asset in map(Asset.of, rows) if self.is_a(asset, self.types.table)], following

    def search(
        self,
        domain_id: str | None,
        texts: Collection[str],
        keep: Callable[[Asset], bool],
        type_ids: Collection[str] = (),
    ) -> list[Asset]:
        """Of the assets whose name has one of `texts` in it, and perhaps of others, those to `keep`."""
        filters = _filters(domain_id, type_ids)
        rows: Iterable[Row] | None = self.client.sweep("/assets", filters, lambda row: keep(Asset.of(row)), len(texts))
        if rows is None:
            rows = (row for text in sorted(texts) for row in self.client.rows("/assets", **filters, name=text))
        return list({asset.id: asset for asset in map(Asset.of, rows) if keep(asset)}.values())

    def by_id(self, ids: Collection[str], type_id: str, likely_domains: Iterable[str]) -> dict[str, Asset]:
        """Those that exist, of any type. One counts as missing only when asking for it alone says so."""
        found: dict[str, Asset] = {}
        wanted, missing = frozenset(ids), set(ids)
        for domain_id in [*likely_domains, None]:
            if len(missing) > 1 and (domain_id is None or self.has_domain(domain_id)):
                filters = _filters(domain_id, [type_id])
                rows = self.client.sweep("/assets", filters, lambda row: row["id"] in wanted, len(missing))
                found |= {row["id"]: Asset.of(row) for row in rows or ()}
                missing -= found.keys()
        return found | {id: Asset.of(row) for id in sorted(missing) if (row := self.client.find(f"/assets/{id}"))}

    def called(self, full_name: str, type_id: str) -> list[Asset]:
        """In every domain. The search matches labels too."""
        rows = self.client.rows("/assets", **_filters(None, [type_id]), name=full_name, nameMatchMode="EXACT")
        return [asset for asset in map(Asset.of, rows) if asset.name == full_name and self.is_a(asset, type_id)]


def _filters(domain_id: str | None, type_ids: Collection[str]) -> dict[str, Any]:
    return {"domainId": domain_id, "typeIds": list(type_ids), "sortField": "ID"}
