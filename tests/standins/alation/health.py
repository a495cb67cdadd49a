"""Mocks Data Health. A value for an unknown object is accepted, and its job succeeds."""

from datetime import datetime

from tests.standins.alation.replies import Refusal, listing
from tests.standins.alation.sign_in import stamp

HUB_FIELD = "catalog-hub.pass-rate"
KINDS = {"SCHEMA": "schema", "TABLE": "table", "ATTRIBUTE": "column"}
REQUIRED = {"field_key", "object_key", "object_type", "status", "value"}
TYPES = {"NUMERIC": int | float, "STRING": str, "BOOLEAN": bool}


class Health:
    sample_size = 10
    missed_deletes = 0  # This many of the next jobs that delete find nothing.

    def __init__(self):
        super().__init__()
        self.health_fields = {}
        self.health_values = {}  # The keys are a field key and an object's id, so values follow a rename.

    def add_value(self, row, status, field_key="other-tool.nulls"):
        self.health_fields.setdefault(field_key, {"field_key": field_key, "name": "Nulls", "type": "NUMERIC"})
        self.health_values[field_key, row["id"]] = {
            "status": status,
            "value": 1,
            "last_updated": "2026-03-01T08:00:00Z",
        }

    def value_on(self, row):
        """Return the hub's value on this table as it is stored, for a test to edit."""
        return self.health_values[HUB_FIELD, row["id"]]

    def post_health(self, request):
        fields = {field["field_key"]: field for field in request.json().get("fields", ())}
        values = request.json().get("values", ())
        for number, value in enumerate(values, start=1):
            field = (self.health_fields | fields).get(value.get("field_key"))
            if not (field and REQUIRED <= value.keys() <= REQUIRED | {"url", "last_updated"}):
                raise Refusal(
                    400, Entry=number, Message="A property is missing or unknown, or the field does not exist"
                )
            if value["status"] not in ("GOOD", "WARNING", "ALERT") or value["object_type"] not in KINDS:
                raise Refusal(400, Entry=number, Message="status or object_type is not valid")
            if not isinstance(value["value"], TYPES[field["type"]]):
                raise Refusal(400, Entry=number, Message="value is not of the field's type")
        return self.start_job(request, lambda: self._write_health(fields, values))

    def delete_health(self, request):
        def work():
            deleted, misses = [], self.missed_deletes > 0
            self.missed_deletes -= misses
            for value in () if misses else request.json()["values"]:
                row = self.objects["table"].get(value["object_key"])  # Only the key that the value is listed with fits.
                deleted += [value] if row and self.health_values.pop((value["field_key"], row["id"]), None) else []
            missed = [value for value in request.json()["values"] if value not in deleted]
            return {"values": {"deleted": self._counted(deleted), "not_found": self._counted(missed)}}

        return self.start_job(request, work)

    def list_health_values(self, request):
        """List each value on its source and on that object's parents. `object_key` finds only the latter."""
        objects = {row["id"]: (kind, row) for kind, each in self.objects.items() for row in each.values()}
        listed = []
        for (field_key, id), value in self.health_values.items():
            if id in objects:
                source = objects[id][1]
                direct = [] if "object_key" in request.query else [id]
                related = [] if "hide_related" in request.query else [source.get("table_id"), source.get("schema_id")]
                listed += [self._read(field_key, value, objects[id], objects[on]) for on in direct + related if on]
        filters = {"field_key", "object_key", "source_object_key", "hide_related"}
        return listing(request, listed, filters, self.largest_page)

    def _write_health(self, fields, values):
        self.health_fields |= fields
        created, updated, missed = [], [], []
        for value in values:
            named = {"field_key": value["field_key"], "object_key": value["object_key"].lower()}
            if row := self.objects[KINDS[value["object_type"]]].get(named["object_key"]):
                (updated if (value["field_key"], row["id"]) in self.health_values else created).append(named)
                self.health_values[value["field_key"], row["id"]] = value
            else:
                missed.append(named)
        return {
            "fields": {"created": self._counted([]), "updated": self._counted([])},
            "values": {"created": self._counted(created), "updated": self._counted(updated)},
            # A good write can have no successes here.
            "created_object_attribution": {
                "success_count": 0,
                "success_sample": [],
                "failure_count": len(missed),
                "failure_sample": missed[: self.sample_size],
            },
            "flag_counts": {},
            "total_duration": 0.01,
        }

    def _counted(self, values):
        return {"count": len(values), "sample": values[: self.sample_size]}

    def _read(self, field_key, value, source, shown_on):
        return {
            **_reference(*shown_on),
            **{f"source_{name}": each for name, each in _reference(*source).items()},
            "field_key": field_key,
            "field_name": self.health_fields[field_key]["name"],
            "value_value": value["value"],
            "value_quality": value["status"],
            "value_last_updated": stamp(datetime.fromisoformat(value["last_updated"])),
            "value_external_url": value.get("url"),
        }


def _reference(kind, row):
    return {"object_key": row["key"].lower(), "otype": kind.replace("column", "attribute"), "oid": row["id"]}
