"""This module builds the aspects that the hub writes to DataHub.

Every value comes from stored data and never from the clock, so a resend overwrites itself. DataHub's pages draw
only an assertion's `description` and an event's `nativeResults`, so those hold all that a person must read.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import msgspec
import orjson

from integrations.connectors.base import Check, Profile, Run, Standing, Table
from integrations.connectors.datahub import urns

RESULT_TYPES = {"failed": "FAILURE", "errored": "ERROR", "warned": "SUCCESS", "passed": "SUCCESS"}
TOOL = "Catalog Hub"
WHOLE_TABLE = {"type": "FULL_TABLE", "partition": "FULL_TABLE_SNAPSHOT"}
SYNC_MARKER = {"emitModeMarker": "sync"}
MAX_RULES_LENGTH = 100_000
MAX_NAMED, MAX_NAMED_IN_A_TITLE = 20, 5
MAX_SHOWN_RULE_LENGTH = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_sorted_json = msgspec.json.Encoder(order="sorted").encode

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Proposal:
    urn: str
    aspect: str
    value: dict[str, Any]
    marked_sync: bool = False

    @property
    def entity_type(self) -> str:
        return self.urn.split(":", 3)[2]

    def envelope(self, aspect_value: str | bytes) -> dict[str, Any]:
        envelope = {
            "entityType": self.entity_type,
            "entityUrn": self.urn,
            "changeType": "UPSERT",
            "aspectName": self.aspect,
            "aspect": {"contentType": "application/json", "value": aspect_value},
        }
        return envelope | {"systemMetadata": {"properties": SYNC_MARKER}} if self.marked_sync else envelope

    def as_json(self) -> str:
        """Encode the proposal for Rest.li. The aspect is JSON in a byte string, so it is encoded twice, in ASCII."""
        return _ascii_json(self.envelope(_ascii_json(self.value)))


def _ascii_json(value: object) -> str:
    """Encode as ASCII JSON. orjson is several times quicker than json, but cannot escape other characters."""
    text = orjson.dumps(value).decode()
    return text if text.isascii() else json.dumps(value)


def _readable_json(value: object) -> str:
    """Encode as JSON on one line, with sorted keys and a space after each comma and colon."""
    return msgspec.json.format(_sorted_json(value), indent=0).decode()


def millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def assertion_info(urn: str, dataset_urn: str, key: str, checks: Sequence[Check], url: str) -> Proposal:
    rules: list[str] = []
    logic, length = [], 0
    for check in checks:
        kwargs = _readable_json(check.kwargs)
        length += len(kwargs) + len(check.rule_type)
        if length > MAX_RULES_LENGTH:
            logic.append(f"... and {len(checks) - len(rules):,} more")
            break
        rules.append(f"[{_readable_json(check.rule_type)}, {kwargs}]")
        logic.append(_rule(check, kwargs))
    value = {
        "type": "CUSTOM",
        "description": _title(checks),
        "source": {"type": "EXTERNAL"},
        "externalUrl": url,
        "customAssertion": {"type": TOOL, "entity": dataset_urn, "logic": "\n".join(logic)},
        "customProperties": {"assertion_key": key, "rules": f"[{', '.join(rules)}]"},
    }
    return Proposal(urn, "assertionInfo", value)


def check_info(urn: str, dataset_urn: str, key: str, check: Check, url: str) -> Proposal:
    info = assertion_info(urn, dataset_urn, key, [check], url)
    info.value["customProperties"] |= {"validation": check.validation, "check_key": check.key}
    if field := urns.column(dataset_urn, check.column):
        info.value["customAssertion"]["field"] = field
    return info


def listed_as_the_hubs(urn: str) -> list[Proposal]:
    """Name the hub as the assertion's tool, and undo a soft delete, which hides it while it still colours the badge."""
    return [
        Proposal(urn, "dataPlatformInstance", {"platform": "urn:li:dataPlatform:catalog-hub"}),
        Proposal(urn, "status", {"removed": False}),
    ]


def event_id(shown: Run | Standing) -> str:
    return str(shown.id) if isinstance(shown, Run) else f"standing-{millis(shown.at)}"


def run_event(urn: str, dataset_urn: str, shown: Run | Standing) -> Proposal:
    reported = Counter(check.status if check.note else check.reported for check in shown.checks)
    counts = {status: reported[status] for status in ("passed", "warned", "failed", "errored", "skipped")}
    native = {name: str(count) for name, count in {"total": shown.total, **counts}.items()}
    if failing := shown.failing:
        native["failing"] = _listing(failing, _full_name)
        native["failing_rules"] = _listing(failing, _shown_rule)
        native |= _error(failing)
    native |= _waived(shown.checks)
    if isinstance(shown, Run):
        native["validation"] = shown.validation
        if shown.tool_url:
            native["url"] = shown.tool_url
    result = {
        "type": RESULT_TYPES[shown.verdict],
        "actualAggValue": float(counts["passed"]),
        "nativeResults": native,
        "externalUrl": shown.url,
    }
    run_id = shown.run_id if isinstance(shown, Run) else f"{event_id(shown)}-{urn[-8:]}"
    value = _event(urn, dataset_urn, millis(shown.at), run_id, event_id(shown), result)
    return Proposal(urn, "assertionRunEvent", value, wants_sync(shown))


def restated(event: Proposal, at: int) -> Proposal:
    """Return the event again at a later time, to outdate one that the hub did not write."""
    ids = {"runId": f"standing-{at}-{event.urn[-8:]}", "messageId": f"standing-{at}"}
    return replace(event, value=event.value | ids | {"timestampMillis": at})


def check_event(urn: str, table: Table, run_id: str, at: int, check: Check) -> Proposal:
    """Build one check's event. A run and the standing give the same event, so that neither repeats the other."""
    native = {"status": check.reported, "rule": _shown_rule(check), **_error([check]), **_waived([check])}
    result = {"type": RESULT_TYPES[check.status], "nativeResults": native, "externalUrl": table.hub_url}
    return Proposal(urn, "assertionRunEvent", _event(urn, table.catalog_id, at, run_id, run_id, result))


def wants_sync(shown: Run | Standing) -> bool:
    return isinstance(shown, Run) and shown.emit_mode == "sync"


def dataset_profile(dataset_urn: str, profile: Profile) -> Proposal:
    value = {
        "timestampMillis": millis(profile.at),
        "messageId": str(profile.id),
        "partitionSpec": WHOLE_TABLE,
        "rowCount": profile.row_count,
        "columnCount": len(profile.columns) or None,
        "fieldProfiles": [_field_profile(column, profile.row_count) for column in profile.columns] or None,
    }
    return Proposal(dataset_urn, "datasetProfile", _without_nulls(value))


def _field_profile(column: Mapping[str, Any], rows: int | None) -> dict[str, Any]:
    nulls, distinct = column.get("null_count"), column.get("distinct_count")
    return _without_nulls(
        {
            "fieldPath": column["name"],
            "nullCount": nulls,
            "nullProportion": _share(nulls, rows),
            "uniqueCount": distinct,
            "uniqueProportion": _share(distinct, rows and rows - (nulls or 0)),
            **{name: str(column[name]) for name in ("min", "max", "mean") if column.get(name) is not None},
        }
    )


def _share(part: int | None, whole: int | None) -> float | None:
    """Return a proportion of at most 1. Counts may be estimates, so a part can exceed its whole."""
    return min(part / whole, 1.0) if part is not None and whole and whole > 0 else None


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value is not None}


def _event(urn: str, dataset_urn: str, at: int, run_id: str, message_id: str, result: dict[str, Any]) -> dict[str, Any]:
    if result["type"] == "ERROR":
        result |= {"error": {"type": "UNKNOWN_ERROR", "properties": {"message": result["nativeResults"]["error"]}}}
    return {
        "timestampMillis": at,
        "runId": run_id,
        "messageId": message_id,
        "status": "COMPLETE",
        "assertionUrn": urn,
        "asserteeUrn": dataset_urn,
        "partitionSpec": WHOLE_TABLE,
        "result": result,
    }


def _title(checks: Sequence[Check]) -> str:
    """Name each validation with its first few checks."""
    names: dict[str, list[str]] = defaultdict(list)
    for check in checks:
        names[check.validation].append(check.name)
    return _listing(list(names), lambda each: f"{each}: {_listing(names[each], str, ', ', MAX_NAMED_IN_A_TITLE)}")


def _error(checks: Sequence[Check]) -> dict[str, str]:
    """Return the entry of `nativeResults` that names the checks that could not run. Their messages stay in the hub."""
    errored = [check for check in checks if check.status == "errored"]
    overdue = list(dict.fromkeys(check.note for check in errored if check.reported != "errored"))
    broken = _listing([check for check in errored if check.reported == "errored"], _full_name)
    sentences = [f"Could not run: {broken}. Catalog Hub has the details."] if broken else []
    sentences += [f"Overdue: {_listing(overdue, str, ' ')}"] if overdue else []
    return {"error": " ".join(sentences)} if sentences else {}


def _waived(checks: Sequence[Check]) -> dict[str, str]:
    waived = [check for check in checks if check.note and check.status == "warned"]
    return {"waived": _listing(waived, lambda check: f"{_full_name(check)}. {check.note}")} if waived else {}


def _full_name(check: Check) -> str:
    return f"{check.validation}: {check.name}"


def _rule(check: Check, kwargs: str) -> str:
    column = f"({check.column})" if check.column and check.column not in check.kwargs.values() else ""
    return f"{check.rule_type}{column} {kwargs}"


def _shown_rule(check: Check) -> str:
    rule = _rule(check, _readable_json(check.kwargs))
    return rule if len(rule) <= MAX_SHOWN_RULE_LENGTH else f"{rule[:MAX_SHOWN_RULE_LENGTH]}…"


def _listing(items: Sequence[T], name: Callable[[T], str], separator: str = "; ", limit: int = MAX_NAMED) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return separator.join(map(name, items[:limit])) + more
