"""Reads the file that Soda Core 3 writes for `soda scan -srf`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher
from functools import partial
from typing import Any, NamedTuple

from more_itertools import map_reduce

from tenants.quality.check_history import connection_of
from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.parsed import ParsedUpload, Recovery, TableRun
from tenants.quality.readers.streaming import Brief, Outline
from tenants.quality.readers.values import StatedTime, listing, number, short_message, time_of_run, unquoted
from tenants.quality.reports import TEXT_LENGTH, connection_name, digest, stored_check

STATUSES = {"pass": "passed", "warn": "warned", "fail": "failed"}
LONGEST_LINE = 2000
SIMILAR_ENOUGH = 0.75  # Two swapped letters in a word of four.
NOT_EVALUATED = " [NOT EVALUATED]"
SCHEMA_FINDINGS = {
    "missing_column_names": "Missing",
    "present_column_names": "Forbidden",
    "column_type_mismatches": "Wrong type",
    "column_index_mismatches": "Wrong position",
    "column_additions": "Added",
    "column_deletions": "Deleted",
    "column_type_changes": "Changed type",
    "column_index_changes": "Changed position",
}
_TABLE_LINE = re.compile(r" {4}(?P<table>\S.*?)(?: \[(?P<filter>[^\[\]]+)\])? in (?P<source>\S+)")
_FILE_OF_A_VERBOSE_LINE = re.compile(r" \[([^\[\]]+\.ya?ml)\]$")
_FILTER_IN_HEADER = re.compile(r" \[([^\[\]]+)\]:$")
_CHECK_LINE = re.compile(r"(\w+)(?:\(([^()]*)\)?)?(.*)", re.DOTALL)
_BAD_SYNTAX = re.compile(r"""(?:Invalid check|Could not detect check type of|Check(?: type)?) (["'])(.+?)\1(?::| |$)""")
# These errors end in a check that is listed as not evaluated.
_ACCOUNTED_FOR = (
    "Query execution error",
    "Metrics '",
    "Evaluation of check",
    "Unsupported metric",
    "Soda Core must be configured to connect to Soda Cloud",
    "The anomaly detection module",
)


@dataclass(frozen=True, slots=True)
class Location:
    filePath: str = ""


@dataclass(frozen=True, slots=True)
class Diagnostics:
    value: Brief = None
    fail: Any = None
    warn: Any = None
    measure: Brief = None
    # What a schema check found. Each is a list of columns, or a mapping by column.
    missing_column_names: Any = None
    present_column_names: Any = None
    column_type_mismatches: Any = None
    column_index_mismatches: Any = None
    column_additions: Any = None
    column_deletions: Any = None
    column_type_changes: Any = None
    column_index_changes: Any = None


@dataclass(frozen=True, slots=True)
class Check:
    name: str = ""
    definition: str = ""
    dataSource: str = ""
    table: str = ""
    column: str = ""
    outcome: str = ""
    identities: dict[str, Any] = field(default_factory=dict)
    source_identity: Brief = None
    group: Brief = None
    location: Location = Location()
    diagnostics: Diagnostics = Diagnostics()


@dataclass(frozen=True, slots=True)
class Log:
    level: str = ""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Scan:
    definitionName: str = ""
    defaultDataSource: str = ""
    scanStartTimestamp: StatedTime = None
    scanEndTimestamp: StatedTime = None
    hasErrors: bool = False
    checks: list[Check] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)


class Found(NamedTuple):
    table: str | None
    checks_file: str
    check: dict[str, Any]  # Stored run ids are hashed from this part, so new fields go in `details`.
    details: dict[str, Any]

    @property
    def stored(self) -> dict[str, Any]:
        return self.check | self.details


def recognizes(outline: Outline) -> bool:
    return {"scanStartTimestamp", "checks"} <= outline.keys


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    scan = streaming.load(file, Scan)
    errors = [log.message[:LONGEST_LINE] for log in scan.logs if log.level.lower() == "error"]
    at = time_of_run(file, scan.scanEndTimestamp, scan.scanStartTimestamp)
    evaluated = [_evaluated(check, scan) for check in sorted(scan.checks, key=lambda check: check.definition)]
    lost = list(_not_evaluated(scan, errors))
    if not (evaluated or lost):
        raise NothingRan(_why_empty(file, scan, errors))

    other_errors = [error for error in errors if not (lost and error.startswith(_ACCOUNTED_FOR))]
    lost = _not_among(evaluated, lost)
    if len(tables := {each.table for each in evaluated + lost}) == 1:
        lost += _unparsed(other_errors, scan, *tables)
    if in_doubt := bool(other_errors or (scan.hasErrors and not errors)):
        parsed.warnings.append(
            f"{file}: the scan had errors, so checks may be missing from it; those keep their earlier outcome. "
            f"{listing(map(short_message, other_errors))}".strip()
        )

    scan_name = scan.definitionName or "Soda"
    for (table, checks_file), found in _grouped(evaluated, lost).items():
        validation, checks = parsed.validation or f"{scan_name} {checks_file}".strip(), [each.stored for each in found]
        parsed.runs.append(
            TableRun(
                table,
                validation,
                _run_id(at, checks),
                at,
                checks,
                file.name,
                partial=in_doubt or not (checks_file or parsed.validation),
                is_named=bool(parsed.validation),
                former_run_id=_run_id(at, [each.check for each in found]),
            )
        )
        if table and at:
            under_scan_name = scan_name if checks_file and not parsed.validation else None
            parsed.recoveries += _recoveries(table, checks, at, validation, under_scan_name)


def _run_id(at: datetime | None, checks: list[dict[str, Any]]) -> str | None:
    """Make up an id from the run's content, since Soda gives none, and its times are in whole seconds."""
    return f"{at.isoformat()} {digest(sorted(map(digest, checks)))[:8]}" if at else None


def _recoveries(
    table: str, checks: list[dict[str, Any]], at: datetime, validation: str, scan_name: str | None
) -> Iterator[Recovery]:
    """Yield what ends the errors of earlier scans that could not evaluate these checks.

    Such an error has its key from the check's name alone, and may stand under the scan's name.
    """
    for connection, some in map_reduce(checks, connection_of).items():
        keys, by_name = {check["key"] for check in some}, {_key_of(check["name"]) for check in some}
        corrects = partial(has_correction, [check["name"] for check in some if check["status"] != "errored"])
        yield Recovery(table, validation, by_name - keys, at, connection, corrects)
        if scan_name:
            yield Recovery(table, scan_name, by_name | keys, at, connection, corrects)


def has_correction(evaluated: Collection[str], broken: str, came_with_it: Collection[str]) -> bool:
    """Say whether one of these checks is a broken one with a typing mistake corrected.

    That changes its key. Being left out proves nothing, since another team's checks file would leave it out too.
    """
    others = [name for name in evaluated if name not in came_with_it]
    return broken not in evaluated and any(_looks_alike(broken, name) for name in others)


def _looks_alike(before: str, after: str) -> bool:
    (old_metric, old_column, old_rest), (metric, column, rest) = _parts(before), _parts(after)
    is_completed = bool(old_rest) and rest.startswith(old_rest)
    return _close(old_metric, metric) and _close(old_column, column) and (is_completed or _close(old_rest, rest))


def _parts(line: str) -> tuple[str, ...]:
    """Split a check's line into its metric, the column in brackets, and the threshold."""
    found = _CHECK_LINE.fullmatch(line[:200].lower())
    return found.groups("") if found else (line[:200], "", "")


def _close(one: str, other: str) -> bool:
    return SequenceMatcher(None, one, other).ratio() >= SIMILAR_ENOUGH


def _not_among(evaluated: list[Found], lost: list[Found]) -> list[Found]:
    """Return the lost checks that `checks` does not list too, as it does a few kinds, with no outcome."""
    listed = Counter((each.table, each.check["name"]) for each in evaluated if each.check["status"] == "errored")
    others = []
    for each in lost:
        listed[each.table, each.check["name"]] -= 1
        if listed[each.table, each.check["name"]] < 0:
            others.append(each)
    return others


def _grouped(evaluated: list[Found], lost: list[Found]) -> dict[tuple[str | None, str], list[Found]]:
    """Group the checks by table and checks file.

    The logs do not say which file a lost check is from. If its table's other checks do not tell either, it gets
    none, and stands under the scan's name alone until a later scan runs it.
    """
    groups = defaultdict(list)
    files = defaultdict(set)
    for each in evaluated:
        groups[each.table, each.checks_file].append(each)
        files[each.table].add(each.checks_file)
    for each in lost:
        only_file = min(files[each.table]) if len(files[each.table]) == 1 else ""
        groups[each.table, each.checks_file or only_file].append(each)
    return groups


def _evaluated(check: Check, scan: Scan) -> Found:
    header, _, body = check.definition.partition("\n")
    line = body.strip().partition("\n")[0].removeprefix("- ").removesuffix(":") or check.name
    partition = _FILTER_IN_HEADER.search(header[:LONGEST_LINE])
    thresholds = {"fail": check.diagnostics.fail, "warn": check.diagnostics.warn}
    own_identity = check.source_identity or check.identities.get("v4")
    stored = _check(
        check.name.strip() or line,
        line,
        partition and partition[1],
        STATUSES.get(check.outcome.lower(), "errored"),
        {name: value for name, value in thresholds.items() if value},
        may_name_a_group=check.group is not None,
        key=own_identity if isinstance(own_identity, str) else None,
        column=unquoted(check.column),
        observed=number(check.diagnostics.value),
    )
    # A filter's name says nothing of its rows, which variables often choose, so no two scans share that slice.
    rows = [" ".join(check.definition.split()), scan.scanStartTimestamp if partition else None]
    details = _on(check.dataSource, scan) | {"slice": digest(rows)[:16]} | _explanation(check.diagnostics)
    return Found(unquoted(check.table) or None, _base_name(check.location.filePath), stored, details)


def _on(data_source: str, scan: Scan) -> dict[str, Any]:
    name = data_source or scan.defaultDataSource
    return {"connection": connection_name(name)} if name else {}


def _explanation(diagnostics: Diagnostics) -> dict[str, Any]:
    """Return the unit of a freshness check's value, or a message with the columns that a schema check objects to."""
    if diagnostics.measure == "time" and number(diagnostics.value) is not None:
        return {"unit": "milliseconds"}
    findings = {label: getattr(diagnostics, name) for name, label in SCHEMA_FINDINGS.items()}
    sentences = [f"{label}: {listing(map(str, each))}." for label, each in findings.items() if _has_columns(each)]
    return {"message": " ".join(sentences)[:TEXT_LENGTH]} if sentences else {}


def _has_columns(finding: object) -> bool:
    return isinstance(finding, list | dict) and bool(finding)


def _not_evaluated(scan: Scan, errors: list[str]) -> Iterator[Found]:
    """Yield the checks that only the logs mention: under a line for their table, or less indented if they have none."""
    cause = next((short_message(error) for error in errors if error.startswith(_ACCOUNTED_FOR[0])), "")
    has_groups = any(check.group for check in scan.checks) or any("  group by [" in log.message for log in scan.logs)
    table = partition = None
    data_source = ""
    for line in (log.message[:LONGEST_LINE].rstrip() for log in scan.logs):
        if line.endswith(NOT_EVALUATED):
            checks_file = _FILE_OF_A_VERBOSE_LINE.search(name := line.removesuffix(NOT_EVALUATED).strip())
            name = name[: checks_file.start()] if checks_file else name
            if not line.startswith(" " * 6):
                table = partition = None
            message = f"Soda did not evaluate this check. The scan's first error: {cause}" if cause else ""
            rule = _without_group(name) if has_groups else name
            stored = _check(name, rule, partition, "errored", {}, has_groups, column=_column_in(rule), message=message)
            yield Found(table, _base_name(checks_file[1]) if checks_file else "", stored, _on(data_source, scan))
        elif heading := _TABLE_LINE.fullmatch(line):
            table, partition, data_source = unquoted(heading["table"]), heading["filter"], heading["source"]


def _unparsed(errors: list[str], scan: Scan, table: str | None) -> Iterator[Found]:
    """Yield the checks with bad syntax, which appear only as an error."""
    for error in errors:
        if found := _BAD_SYNTAX.match(error):
            stored = _check(found[2], found[2], None, "errored", {}, message=short_message(error))
            yield Found(table, "", stored, _on("", scan))


def _check(
    name: str,
    line: str,
    partition: str | None,
    status: str,
    kwargs: dict[str, Any],
    may_name_a_group: bool = False,
    key: str | None = None,
    **rest: Any,
) -> dict[str, Any]:
    kwargs = {"check": line, **({"filter": partition} if partition else {}), **kwargs}
    suffix = f" [{partition}]" if partition else ""
    shown = _without_group(name) if may_name_a_group else name
    return stored_check(
        _rule_type(line), status, kwargs, key=key or _key_of(name + suffix), name=shown + suffix, **rest
    )


def _without_group(name: str) -> str:
    """Return a check's name without the cell values that `group by` puts in brackets after it."""
    return name.partition(" [")[0] if name.endswith("]") else name


def _key_of(name: str) -> str:
    """Make a key from a check's name, which is all that the logs tell of one that was not evaluated."""
    return digest(name)[:16]


def _rule_type(line: str) -> str:
    if line.startswith("values in"):
        return "reference"
    metric = re.match(r"failed rows|\w+", line)
    return metric[0].replace(" ", "_") if metric else "check"


def _column_in(line: str) -> str:
    found = re.match(r"\w+\(([^(),]+)\)", line)
    return unquoted(found[1].strip()) if found else ""


def _base_name(path: str) -> str:
    """Return a checks file's name without its folder, which differs from one machine to the next."""
    return re.split(r"[/\\]", path)[-1]


def _why_empty(file: ResultFile, scan: Scan, errors: list[str]) -> str:
    if not (scan.hasErrors or errors):
        return f"{file}: the Soda scan lists no checks. Give `soda scan` a checks file, and scan again."
    first = f" Its first error: {short_message(errors[0])}" if errors else ""
    return f"{file}: the Soda scan was aborted and lists no checks. Fix its errors and scan again.{first}"


FORMAT = Format("soda", "Soda Core 3", recognizes, one_by_one(read))
