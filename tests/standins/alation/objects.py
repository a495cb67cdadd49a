"""Mocks schemas, tables and columns. A POST is an upsert that resets what it leaves out."""

import itertools
import re
from copy import deepcopy

from tests.standins.alation.replies import Refusal, listing

CURATED = {"title": "", "description": "", "custom_fields": []}
NO_INDEX = {"isPrimaryKey": False, "isForeignKey": False, "referencedColumnId": None, "isOtherIndex": False}
DEFAULTS = {
    "schema": CURATED | {"db_comment": None},
    "table": CURATED | {"table_comment": None, "table_type": "TABLE", "sql": None},
    "column": CURATED
    | {"column_type": None, "column_comment": None, "nullable": True, "position": None, "index": NO_INDEX},
}
FILTERS = {
    "schema": {"id", "ds_id", "name", "order_by"},
    "table": {"id", "ds_id", "name", "order_by", "name__iexact", "schema_id", "schema_name", "schema_name__iexact"},
    "column": {"id", "ds_id", "name", "order_by", "name__iexact", "schema_id", "table_id"},
}
MOST_IN_A_POST = {"schema": 1000, "table": 1000, "column": 10_000}
PARENT = {"table": "schema", "column": "table"}
LAST_PART = re.compile(r'(.*?)\.(?:"([^"]+)"|([^."]+))')


def spelled(name):
    return f'"{name}"' if "." in name else name


class Objects:
    ds_ids = (7, 9)
    largest_page = 1000
    refused_keys = ()  # A job with one of these succeeds, and reports an error for it.

    def __init__(self):
        super().__init__()
        self.objects = {kind: {} for kind in DEFAULTS}  # Each kind is indexed by lower-case key.
        self.fields = []
        self.soft_deleted = set()  # The objects with these ids are not listed, but their Data Health values are.
        self._ids = itertools.count(1)
        self.add_field("Steward", "OBJECT_SET", builtin_name="steward")

    def add_field(self, name, field_type="PICKER", **more):
        self.fields.append({"id": next(self._ids), "name_singular": name, "field_type": field_type, **more})

    def add_table(self, name="shop.public.orders", columns=(), ds_id=7, **properties):
        """`columns` maps names to types. Any other keyword is a property, or the name of a custom field."""
        schema_key = LAST_PART.fullmatch(f"{ds_id}.{name}")[1]
        if schema_key.lower() not in self.objects["schema"]:
            self._upsert("schema", {"key": schema_key})
        table = self.curate(self._upsert("table", {"key": f"{ds_id}.{name}"}), **properties)
        for position, (column, type) in enumerate(dict(columns).items(), start=1):
            self._upsert(
                "column", {"key": f"{table['key']}.{spelled(column)}", "column_type": type, "position": position}
            )
        return table

    def table(self, name, ds_id=7):
        return self.objects["table"].get(f"{ds_id}.{name}".lower())

    def column(self, name, ds_id=7):
        return self.objects["column"].get(f"{ds_id}.{name}".lower())

    def curate(self, row, **values):
        """Set an object's properties and custom fields, as a steward would. None clears a custom field."""
        for name, value in values.items():
            if name in row:
                row[name] = value
                continue
            [id] = (field["id"] for field in self.fields if field["name_singular"] == name)
            row["custom_fields"] = [each for each in row["custom_fields"] if each["field_id"] != id]
            row["custom_fields"] += [self._field_value({"field_id": id, "value": value})] if value else []
        return row

    def rename(self, table, name):
        old_key = table["key"]
        table.update(name=name, key=f"{LAST_PART.fullmatch(old_key)[1]}.{spelled(name)}")
        for column in self.objects["column"].values():
            if column["table_id"] == table["id"]:
                column["key"] = table["key"] + column["key"].removeprefix(old_key)
        for kind, rows in self.objects.items():
            self.objects[kind] = {row["key"].lower(): row for row in rows.values()}

    def remove(self, row):
        for kind, rows in self.objects.items():
            self.objects[kind] = {
                key: each for key, each in rows.items() if row["id"] not in (each["id"], each.get("table_id"))
            }

    def list_objects(self, request, kind):
        rows = [row for row in self.objects[kind].values() if row["id"] not in self.soft_deleted]
        return listing(request, rows, FILTERS[kind], self.largest_page)

    def post_objects(self, request, kind):
        items = self._items(request, kind, required={"key", "column_type"} if kind == "column" else {"key"})
        return self.start_job(request, lambda: self._apply(items, lambda item: self._upsert(kind, item)))

    def patch_objects(self, request, kind):
        items = self._items(request, kind, required={"id"}, forbidden={"column_type"})
        rows = {row["id"]: row for row in self.objects[kind].values()}
        return self.start_job(request, lambda: self._apply(items, lambda item: self._set(rows[item["id"]], item)))

    def _items(self, request, kind, required, forbidden=frozenset()):
        [ds_id], items = request.query["ds_id"], request.json()
        if int(ds_id) not in self.ds_ids:
            raise Refusal(404, detail="Datasource not found.", code="404000")
        known = (DEFAULTS[kind].keys() | required) - forbidden
        errors = [
            {
                name: ["Missing, unknown or empty."]
                for name in {*required, *item}
                if name not in known or item.get(name) in (None, "")
            }
            for item in items
        ]
        keys = [item["key"].lower() for item in items if "key" in item]
        wrong_keys = len(set(keys)) < len(keys) or any(not key.startswith(f"{ds_id}.") for key in keys)
        if any(errors) or wrong_keys or not 0 < len(items) <= MOST_IN_A_POST[kind]:
            raise Refusal(400, detail="Incorrect input data.", errors=errors, code="400010")
        return items

    def _apply(self, items, write):
        mapping, errors = [], []
        for item in reversed(items):
            row = None if item.get("key") in self.refused_keys else write(item)
            if row:
                mapping.append({"id": row["id"], "key": row["key"]})
            else:
                errors.append({"key": item["key"], "error": "Invalid key, or its parent does not exist."})
        return [{"response": f"Upserted {len(mapping)} objects.", "mapping": mapping, "errors": errors}]

    def _upsert(self, kind, item):
        row = self.objects[kind].get(item["key"].lower()) or self._new(kind, item["key"])
        if row:
            row.update(deepcopy(DEFAULTS[kind]))
            self.objects[kind][row["key"].lower()] = self._set(row, item)
        return row

    def _new(self, kind, key):
        id, (ds_id, _, rest) = next(self._ids), key.partition(".")
        row = {"id": id, "key": key, "ds_id": int(ds_id), "url": f"/{kind.replace('column', 'attribute')}/{id}/"}
        if kind == "schema":
            return row | {"name": rest.replace('"', "")}
        parts = LAST_PART.fullmatch(key)
        if not (parent := parts and self.objects[PARENT[kind]].get(parts[1].lower())):
            return None
        row["name"] = parts[2] or parts[3]
        if kind == "table":
            return row | {"schema_id": parent["id"], "schema_name": parent["name"]}
        return row | {
            "schema_id": parent["schema_id"],
            "table_id": parent["id"],
            "table_name": parent["key"].partition(".")[2].lower(),
        }

    def _set(self, row, item):
        row.update({name: value for name, value in item.items() if name != "key"})
        row["custom_fields"] = [self._field_value(each) for each in row["custom_fields"]]
        if "index" in row:
            row["index"] = NO_INDEX | row["index"]
        return row

    def _field_value(self, given):
        [name] = (field["name_singular"] for field in self.fields if field["id"] == given["field_id"])
        return {"field_id": given["field_id"], "field_name": name, "value": given["value"]}
