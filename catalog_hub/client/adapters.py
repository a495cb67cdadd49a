"""Turns the result objects of data-check tools into documents for `Hub.send`, without importing the tools.

An adapter only copies fields, and the hub's readers judge them. It names each field that it copies, so that no
row, query or database error, which may quote a row, leaves the pipeline.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping
from datetime import datetime, timezone
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

from catalog_hub.client.documents import Document, as_json

_DATASET_LINE = re.compile(r"""^dataset: *["']?([^\s"'$#]+)["']? *(?:#.*)?\r?$""", re.MULTILINE)
_RAISED = "Great Expectations raised an exception. Its text was not sent: see the result's exception_info."
_NOT_IN_A_KEY = ("batch_id", "result_format", "catch_exceptions", "include_config")


def soda(session: Any) -> list[Document]:
    """Adapt the session that Soda Core 4's `verify_contract_locally` returns."""
    if not hasattr(session, "contract_verification_results"):
        raise TypeError(f"Give what Soda Core 4's verify_contract_locally returns, not a {type(session).__name__}.")
    return _session([_contract(result) for result in session.contract_verification_results])


def soda_error(error: BaseException, contract_file: str | os.PathLike[str]) -> list[Document]:
    """Adapt what Soda Core 4 raised in place of returning a session, as it does for a contract's bad YAML."""
    path = Path(contract_file)
    contract = {
        "dataset": _dataset_in(path.read_text("utf-8-sig", "replace") if path.is_file() else ""),
        "file": path.name,
        "ended_timestamp": datetime.now(timezone.utc),
        "status": "ERROR",
        "errors": [_described(error)],
    }
    return _session([contract])


def _session(contracts: list[dict[str, Any]]) -> list[Document]:
    return [Document("soda-session.json", as_json({"contract_verification_results": contracts}))]


def _contract(result: Any) -> dict[str, Any]:
    contract = result.check_collection
    return {
        "dataset": contract.soda_qualified_dataset_name or _dataset_in(contract.source.source_content_str or ""),
        "file": contract.source.local_file_path,
        "ended_timestamp": result.ended_timestamp,
        "status": result.status.value,
        "errors": _errors_before_any_query(result),
        "check_results": [_soda_check(each) for each in result.check_results],
    }


def _dataset_in(contract_text: str) -> str | None:
    """Find the dataset of a contract that Soda could not load."""
    line = _DATASET_LINE.search(contract_text)
    return line[1] if line else None


def _errors_before_any_query(result: Any) -> list[str]:
    if getattr(result, "error", None):
        return [_described(result.error)]
    records = () if result.check_results else result.log_records or ()
    return [record.getMessage().partition("\n")[0] for record in records if record.levelname == "ERROR"]


def _described(error: BaseException) -> str:
    """Return the text of a parser's error, and only the type of any other."""
    name = type(error).__name__
    return str(error).partition("\n")[0] if name.endswith("ParserException") else f"Soda raised {name}."


def _soda_check(result: Any) -> dict[str, Any]:
    check = result.check
    return {
        "identity": check.identity,
        "name": check.name,
        "type": check.type,
        "qualifier": check.qualifier,
        "column_name": check.column_name,
        "threshold": check.threshold and vars(check.threshold),
        "outcome": result.outcome.value,
        "threshold_value": _number(result.threshold_value),
        "unit": getattr(result, "unit", None),
    }


def great_expectations(result: Any) -> list[Document]:
    """Adapt the result of a Great Expectations checkpoint, or of one suite."""
    if not hasattr(result, "to_json_dict") and not hasattr(result, "run_results"):
        raise TypeError(f"Give the result of a checkpoint or a suite, not a {type(result).__name__}.")
    validations = result.run_results.values() if hasattr(result, "run_results") else [result]
    # Version 0.18 keeps each result beside those of the checkpoint's actions.
    validations = [each if hasattr(each, "to_json_dict") else each["validation_result"] for each in validations]
    return [
        Document(f"gx-{number}.json", as_json(_validation(each.to_json_dict())))
        for number, each in enumerate(validations)
    ]


def _validation(validation: dict[str, Any]) -> dict[str, Any]:
    if "results" not in validation:
        raise TypeError("Give the result of a checkpoint or a suite. That of one expectation names no table.")
    meta = validation.get("meta") or {}
    batch = ("datasource_name", "data_asset_name", "batch_identifiers")
    return {
        **_only(validation, "success", "statistics", "suite_name"),
        "meta": {
            **_only(meta, "expectation_suite_name", "run_id", "validation_time"),
            "batch_spec": _only(meta.get("batch_spec"), "schema_name", "table_name", "batch_identifiers"),
            "batch_markers": _only(meta.get("batch_markers"), "ge_load_time"),
            "active_batch_definition": _only(meta.get("active_batch_definition"), *batch),
        },
        "results": [_outcome(each) for each in validation["results"]],
    }


def _outcome(outcome: dict[str, Any]) -> dict[str, Any]:
    config = _only(outcome.get("expectation_config"), "type", "expectation_type", "kwargs", "description", "severity")
    rule_type = config.get("type") or config.get("expectation_type") or ""
    measures, exceptions = outcome.get("result") or {}, outcome.get("exception_info") or {}
    raised = any(isinstance(each, dict) and each.get("raised_exception") for each in (exceptions, *exceptions.values()))
    return {
        "success": outcome.get("success"),
        "expectation_config": _without_queries(config, rule_type),
        "exception_info": {"raised_exception": raised, "exception_message": _RAISED if raised else None},
        "result": {
            **_only(measures, "element_count", "unexpected_count"),
            "observed_value": _observed(measures.get("observed_value"), rule_type),
        },
    }


def _without_queries(config: dict[str, Any], rule_type: str) -> dict[str, Any]:
    """Replace an expectation's SQL with the key that the hub makes from it when it comes in a file.

    Keys never change, since catalogs hold them.
    """
    kwargs = config.get("kwargs") or {}
    kept = {name: value for name, value in kwargs.items() if not name.endswith("_query")}
    if len(kept) == len(kwargs):
        return config
    rule = {name: _whole_if_it_is(value) for name, value in kwargs.items() if name not in _NOT_IN_A_KEY}
    hashed = [rule_type, rule.get("column") or "", rule]
    text = json.dumps(hashed, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return {**config, "kwargs": kept, "key": hashlib.sha256(text.encode()).hexdigest()[:16]}


def _whole_if_it_is(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _observed(value: Any, rule_type: str) -> Any:
    """Keep a number, the name of a type, or how long a list of values is."""
    if isinstance(value, (list, dict)):
        return [None] * len(value)
    return value if rule_type.endswith(("_to_be_of_type", "_to_be_in_type_list")) else _number(value)


def _number(value: Any) -> Any:
    return value if isinstance(value, (Real, Decimal)) else None


def _only(fields: Mapping[str, Any] | None, *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields} if fields else {}
