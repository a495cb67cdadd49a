"""Words what an upload did for the admin's page: each table once, with its failing checks, and the form's fields."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from more_itertools import map_reduce

from tenants.actors import current_actor
from tenants.assets.models import AssetStatus
from tenants.quality import verdict
from tenants.quality.check_history import badness
from tenants.quality.importing import Imported
from tenants.quality.importing.matching import TableMatch
from tenants.quality.models import UploadReport, ValidationResult
from tenants.quality.readers.values import listing

MAX_TABLES, MAX_CHECKS, MAX_MESSAGE_LENGTH = 200, 5, 200
MATCHES = {"exact": "", "case": "matched ignoring case", "suffix": "matched by its ending", "new": "new"}
_FLAG = re.compile(
    r"(?<![\w-])--(env|database|schema|asset|validation|partial)(?![\w-])(?: NAME \(the field `asset`\))?"
)
_RETIRE_COMMAND = re.compile(r"run: catalog-hub retire .*", re.DOTALL)


def in_the_forms_words(message: str) -> str:
    """Reword a message of the importer, which is written for the command line."""
    message = _RETIRE_COMMAND.sub("retire it on the table's page.", message)
    return _FLAG.sub(lambda flag: f"“{flag[1].capitalize()}”", message)


def report_of(imported: Imported, datasource: str, file_names: Iterable[str]) -> UploadReport:
    """Return an unsaved report."""
    results = map_reduce(imported.results, lambda result: result.asset_id)
    tables = [
        _table(matches, imported.statuses[id], results.get(id, []))
        for id, matches in map_reduce(imported.tables, lambda match: match.asset_id).items()
    ]
    tables.sort(key=lambda table: AssetStatus.values.index(table["status"]))
    return UploadReport(
        sent_by=current_actor().name,
        datasource=datasource,
        files=listing(file_names),
        changed=imported.changed,
        warnings=[in_the_forms_words(warning) for warning in imported.warnings],
        tables=tables[:MAX_TABLES],
        counts=map_reduce(tables, lambda table: table["status"], reducefunc=len),
        described=imported.registered,
    )


def _table(matches: Sequence[TableMatch], status: str, results: Sequence[ValidationResult]) -> dict[str, Any]:
    """Describe one asset. The files may name it in several ways."""
    checks = [(result.validation, check) for result in results for check in result.checks]
    trouble = [(validation, check) for validation, check in checks if check["status"] in verdict.TROUBLE]
    trouble.sort(key=lambda pair: -badness(pair[1]))
    return {
        "asset": str(matches[0].asset_id),
        "name": matches[0].name,
        "env": matches[0].env,
        "status": status,
        "named_as": listing(each.table for each in matches if each.table and each.table != each.name),
        "notes": sorted({MATCHES[each.how] for each in matches} - {""}),
        "validations": listing(result.validation for result in results),
        "counts": verdict.count(check["status"] for _, check in checks),
        "trouble": [
            {"name": check["name"], "status": check["status"], "message": check["message"][:MAX_MESSAGE_LENGTH]}
            for _, check in trouble[:MAX_CHECKS]
        ],
        "more_trouble": len(trouble[MAX_CHECKS:]),
        "has_other_trouble": status in verdict.FAILING and not any(c["status"] in verdict.FAILING for _, c in trouble),
    }
