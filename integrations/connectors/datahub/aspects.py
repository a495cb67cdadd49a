"""What we write to DataHub. Every value comes from stored data, never the clock, so a resend overwrites itself."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from integrations.connectors.base import Check, Run, Standing

RESULT_TYPES = {"failed": "FAILURE", "errored": "ERROR", "warned": "SUCCESS", "passed": "SUCCESS"}
WHOLE_TABLE = {"type": "FULL_TABLE", "partition": "FULL_TABLE_SNAPSHOT"}
MAX_RULES_LENGTH = 100_000
MAX_NAMED = 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Proposal:
    urn: str
    aspect: str
    value: dict[str, Any]

    def as_json(self) -> str:
        """The aspect is JSON inside a byte string, so it is encoded twice, and in ASCII."""
        return json.dumps(
            {
                "entityType": self.urn.split(":", 3)[2],
                "entityUrn": self.urn,
                "changeType": "UPSERT",
                "aspectName": self.aspect,
                "aspect": {"contentType": "application/json", "value": json.dumps(self.value)},
            }
        )


def millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def assertion_info(urn: str, dataset_urn: str, key: str, checks: Sequence[Check], url: str) -> Proposal:
    rules: list[str] = []
    logic, length = [], 0
    for check in checks:
        kwargs = json.dumps(check.kwargs, sort_keys=True, ensure_ascii=False)
        length += len(kwargs) + len(check.rule_type)
        if length > MAX_RULES_LENGTH:
            logic.append(f"... and {len(checks) - len(rules):,} more")
            break
        rules.append(f"[{json.dumps(check.rule_type, ensure_ascii=False)}, {kwargs}]")
        logic.append(f"{check.rule_type} {kwargs}")
    value = {
        "type": "CUSTOM",
        "description": _listing(list(dict.fromkeys(check.validation for check in checks)), ", "),
        "source": {"type": "EXTERNAL"},
        "externalUrl": url,
        "customAssertion": {"type": "Catalog Hub", "entity": dataset_urn, "logic": "\n".join(logic)},
        "customProperties": {"assertion_key": key, "rules": f"[{', '.join(rules)}]"},
    }
    return Proposal(urn, "assertionInfo", value)


def made_by_the_hub(urn: str) -> Proposal:
    return Proposal(urn, "dataPlatformInstance", {"platform": "urn:li:dataPlatform:catalog-hub"})


def event_id(shown: Run | Standing) -> str:
    return str(shown.id) if isinstance(shown, Run) else f"standing-{millis(shown.at)}"


def run_event(urn: str, dataset_urn: str, shown: Run | Standing) -> Proposal:
    counts = {status: shown.counts[status] for status in ("passed", "warned", "failed", "errored", "skipped")}
    native = {name: str(count) for name, count in {"total": shown.total, **counts}.items()}
    if failing := shown.failing:
        native["failing"] = _listing([f"{check.validation}: {check.name}" for check in failing], "; ")
    if isinstance(shown, Run):
        native["validation"] = shown.validation
        if shown.tool_url:
            native["url"] = shown.tool_url
    result: dict[str, Any] = {
        "type": RESULT_TYPES[shown.verdict],
        "actualAggValue": float(counts["passed"]),
        "nativeResults": native,
        "externalUrl": shown.url,
    }
    if shown.verdict == "errored":
        result["error"] = {"type": "UNKNOWN_ERROR"}
    value = {
        "timestampMillis": millis(shown.at),
        "runId": shown.run_id if isinstance(shown, Run) else f"{event_id(shown)}-{urn[-8:]}",
        "messageId": event_id(shown),
        "status": "COMPLETE",
        "assertionUrn": urn,
        "asserteeUrn": dataset_urn,
        "partitionSpec": WHOLE_TABLE,
        "result": result,
    }
    return Proposal(urn, "assertionRunEvent", value)


def _listing(names: list[str], separator: str) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return separator.join(names[:MAX_NAMED]) + more
