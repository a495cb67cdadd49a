"""Mocks the Core REST API's listings, and the Knowledge Graph."""

import re
from datetime import UTC, datetime

from tests.standins.collibra.model import ASSET_TYPES, COLUMN_IN_TABLE, ENDS, STATUSES, TABLE, VIEW, Refusal, built_in
from tests.standins.server import Response

MAX_NODES = 100_000
STATUS_IDS = {name: id for id, name in STATUSES.items()}
NESTED_LIST = r"(\w+)\(limit: (\d+)\) \{ type \{ id \} (\w+)(?: \{ id \})? \}"
OWN_FIELDS = " fullName displayName type { id } domain { id } status { id name }"
QUERY = rf"query\(\$ids: \[UUID!\]!\) \{{ assets\(where: \{{id: \{{in: \$ids\}}\}}, limit: (\d+)\) \{{ id((?: {NESTED_LIST})*|{re.escape(OWN_FIELDS)}) +\}} \}}"  # noqa: E501


class Reads:
    page_cap = 1000
    old_release = False  # An old release has no cursors, ignores `typeIds` and gives its jobs no `result`.
    graphql = "works"  # It may be "missing", or give "errors" with HTTP 200 and data that has gaps.

    aggregation_paths = ([COLUMN_IN_TABLE, built_in(7016)],)  # The built-in one reaches only the columns' rules.

    _listed = None, ()

    def page(self, request, find, filters, show=lambda row: row):
        """Return one page of a listing. Its rows are found once for all pages, which keeps long listings quick."""
        query = {name: values[0] for name, values in request.query.items()}
        if unknown := query.keys() - {*filters, "limit", "offset", "cursor"}:
            raise Refusal(f"Unknown parameters: {unknown}")
        by_cursor = "cursor" in query and not self.old_release
        limit = int(query.get("limit", 0)) or 1000
        if limit > 1000 or (by_cursor and "offset" in query):
            raise Refusal("The limit is over 1000, or a cursor came with an offset.")
        limit = min(limit, self.page_cap)
        start = int(query["cursor"].removeprefix("after-") or 0) if by_cursor else int(query.get("offset", 0))
        listing = request.path, {name: request.query.get(name) for name in filters}
        if not start or self._listed[0] != listing:
            self._listed = listing, find()
        rows = self._listed[1]
        body = {"total": -1 if by_cursor else len(rows), "limit": limit}
        if by_cursor and start + limit < len(rows):
            body["nextCursor"] = f"after-{start + limit}"
        return Response(body | {"results": [show(row) for row in rows[start : start + limit]]})

    def asked_types(self, request):
        return set() if self.old_release else set(request.query.get("typeIds", ()))

    def list_assets(self, request):
        filters = {"domainId", "typeIds", "name", "nameMatchMode", "sortField"}
        return self.page(request, lambda: self._find_assets(request), filters, _asset_row)

    def list_attributes(self, request):
        return self.page(request, lambda: self._find_attributes(request), {"assetId", "typeIds"})

    def list_relations(self, request):
        filters = {"relationTypeId", "sourceId", "targetId"}
        return self.page(request, lambda: self._find_relations(request), filters, _relation_row)

    def _find_assets(self, request):
        [domain], [name] = request.query.get("domainId", [None]), request.query.get("name", [None])
        types = self.asked_types(request)
        types |= {VIEW} if TABLE in types else set()
        rows = [
            each for each in self.assets.values() if domain in (None, each.domain) and (not types or each.type in types)
        ]
        if name and request.query.get("nameMatchMode") == ["EXACT"]:
            rows = [each for each in rows if name in (each.name, each.label)]
        elif name:
            rows = [each for each in rows if name.lower() in f"{each.name}\n{each.label}".lower()]
        return sorted(rows, key=lambda each: each.id)

    def _find_attributes(self, request):
        types = self.asked_types(request)
        return [
            {"type": {"id": id, "name": name}, "asset": {"id": asset.id, "name": asset.name}, "value": value}
            for asset in self._asked_for(request, "assetId")
            for name, values in asset.attributes.items()
            if (id := self.attribute_types[name][0]) in types or not types
            for value in values
        ]

    def _find_relations(self, request):
        [type] = request.query["relationTypeId"]
        end, parameter = (2, "targetId") if "targetId" in request.query else (0, "sourceId")
        return [
            relation
            for asset in self._asked_for(request, parameter)
            for relation in sorted(self.relations[asset.id])
            if relation[end] == asset.id and relation[1] == type
        ]

    def _asked_for(self, request, parameter):
        if parameter not in request.query:
            return self.assets.values()
        [id] = request.query[parameter]
        return [self.assets[id]] if id in self.assets else []

    def list_statuses(self, request):
        return self.page(request, lambda: [{"id": id, "name": name} for id, name in STATUSES.items()], ())

    def list_aggregations(self, request):
        if "cursor" in request.query:
            raise Refusal("This listing has no cursors.")
        traces = [[{"relationTypeId": id, "roleDirection": True} for id in path] for path in self.aggregation_paths]
        return self.page(request, lambda: [{"relationTrace": {"relationTraceEntries": each}} for each in traces], ())

    def read_one(self, collection, key):
        """Return one resource, or None if there is none."""
        match collection:
            case "assets" if key in self.assets:
                return _asset_row(self.assets[key])
            case "assetTypes" if key in ASSET_TYPES:
                return {"id": key, "name": ASSET_TYPES[key], **({"parent": {"id": TABLE}} if key == VIEW else {})}
            case "domains" if key in self.domains:
                return {"id": key, "name": "A domain"}
            case "relationTypes" if key in ENDS:
                return {"id": key}
            case "attributeTypes":
                types = self.attribute_types.items()
                return next((_type_row(name, *each) for name, each in types if key in (each[0], f"name/{name}")), None)
        return None

    def query_graph(self, request):
        if self.graphql == "missing":
            return Response(b"<html>Not found</html>", 404)
        body = request.json()
        query = re.fullmatch(QUERY, body["query"])
        assert query, body["query"]
        assets = [self.assets[id] for id in body["variables"]["ids"] if id in self.assets][: int(query[1])]
        lists, broken = re.findall(NESTED_LIST, query[2]), self.graphql == "errors"
        if (cost := _cost(int(query[1]), lists)) > MAX_NODES:
            message = f"The query has exceeded the size limit. Your request is for {cost} fields."
            return Response({"errors": [{"message": message}]})
        nodes = [
            (_own_fields(each) if query[2] == OWN_FIELDS else {"id": each.id})
            | {name: [] if broken else self._nested(each, name, inner)[: int(most)] for name, most, inner in lists}
            for each in assets
        ]
        return Response({"data": {"assets": nodes}} | ({"errors": [{"message": "Too costly"}]} if broken else {}))

    def _nested(self, asset, name, inner):
        if name.endswith("Relations"):
            end = {"incomingRelations": 2, "outgoingRelations": 0}[name]
            return [_relation_row(each) for each in sorted(self.relations[asset.id]) if each[end] == asset.id]
        kind = name.removesuffix("Attributes")
        assert inner == ("stringValues" if kind == "multiValue" else f"{kind}Value")
        return [
            {"type": {"id": self.attribute_types[type][0]}, inner: _in_iso(value) if kind == "date" else value}
            for type, values in asset.attributes.items()
            if self.attribute_types[type][1].replace("rich", "string") == kind
            for value in values
        ]


def _cost(assets, lists):
    """Price a query from its limits. Scalar fields count too, as in the stricter edition of Collibra's guide."""
    fields = {name: ["type", "id", inner, *["id"] * name.endswith("Relations")] for name, _, inner in lists}
    return assets * (1 + len(["id"]) + sum(int(limit) * (1 + len(fields[name])) for name, limit, _ in lists))


def _asset_row(asset):
    return {
        "id": asset.id,
        "name": asset.name,
        "displayName": asset.label,
        "type": {"id": asset.type, "name": ASSET_TYPES[asset.type]},
        "status": {"id": STATUS_IDS[asset.status], "name": asset.status},
        "domain": {"id": asset.domain},
    }


def _own_fields(asset):
    row = _asset_row(asset)
    return {"fullName": row.pop("name")} | row


def _relation_row(relation):
    return {role: {"id": id} for role, id in zip(("source", "type", "target"), relation, strict=True)}


def _type_row(name, id, kind):
    text_type = {"rich": "RICH_TEXT", "string": "PLAIN_TEXT"}.get(kind)
    row = {
        "id": id,
        "name": name,
        "attributeTypeDiscriminator": f"{'String' if text_type else kind.title()}AttributeType",
    }
    return row | ({"stringType": text_type} if text_type else {})


def _in_iso(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
