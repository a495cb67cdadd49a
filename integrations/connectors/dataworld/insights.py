"""Writes the title and the Markdown of an asset's insight."""

import hashlib
import re
from datetime import UTC
from typing import Any
from urllib.parse import quote

from integrations.connectors.base import Check, Standing, Table
from integrations.connectors.base.readings import hub_page
from integrations.connectors.base.wording import status_word

TITLE_PREFIX = "Data quality: "
MAX_TITLE, MAX_BODY = 128, 24_000
MAX_NAME = 300
# This last line of the body finds an insight again whose id was lost. A title cannot, since two assets may share one.
_SIGNATURE = "Kept up to date by Catalog Hub for asset {}."
_SIGNED = re.compile(r"^Kept up to date by Catalog Hub for asset ([0-9a-f-]{36})\.\s*\Z", re.MULTILINE)
_DETAILS = re.compile(r"(?<=^\[Details\]\()\S+(?=\)$)", re.MULTILINE)
# This matches Markdown's punctuation, what turns bare text into a link, and data.world's mentions.
# An underscore within a word is plain text.
_MARKUP = re.compile(r"[\\`*{}\[\]()#!|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def insight(table: Table, standing: Standing, site: str) -> dict[str, Any]:
    dataset = table.config.get("dataworld_dataset")
    return {
        "title": _title(table),
        "description": f"{status_word(standing)}: {_summary(standing)}",
        "body": {"markdownBody": _body(table, standing)},
        "sourceLink": standing.url,
        "dataSourceLinks": [f"{site}/{dataset}"] if dataset else [],
    }


def signed_asset_id(record: dict[str, Any]) -> str | None:
    """Return the id of the asset that the hub keeps this insight for, or None if someone else wrote it."""
    signature = _SIGNED.search(markdown_of(record))
    return signature[1] if signature else None


def markdown_of(record: dict[str, Any]) -> str:
    body = record.get("body")
    return str(body.get("markdownBody") or "") if isinstance(body, dict) else ""


def comparable_text(record: dict[str, Any]) -> str:
    """Return an insight's Markdown without what may differ in a sound one: line endings, and the hub's address."""
    text = "\n".join(markdown_of(record).strip().splitlines())
    return _DETAILS.sub(lambda link: str(hub_page(link[0])), text)


def _title(table: Table) -> str:
    """Return the title. A long name loses its start, which says least, and gains a hash that keeps it distinct."""
    name = table.name if table.env == "PROD" else f"{table.name} ({table.env})"
    if _length(TITLE_PREFIX + name) <= MAX_TITLE:
        return TITLE_PREFIX + name
    mark = f" #{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    name = name[-MAX_TITLE:]
    while _length(f"{TITLE_PREFIX}…{name}{mark}") > MAX_TITLE:
        name = name[1:]
    return f"{TITLE_PREFIX}…{name}{mark}"


def escape_markdown(text: str) -> str:
    """Escape text for the middle of a line of Markdown."""
    line = " ".join(text.split())
    return _MARKUP.sub(r"\\\g<0>", line).translate(_HTML)


def _summary(standing: Standing) -> str:
    passed, warned = standing.total - len(standing.failing), standing.counts["warned"]
    summary = f"{passed:,} of {standing.total:,} checks passed ({standing.pass_rate:g}%)"
    return f"{summary}, {warned:,} of them with a warning" if warned else summary


def _body(table: Table, standing: Standing) -> str:
    at = standing.checked_at.astimezone(UTC)
    name, datasource, env = map(escape_markdown, (table.name, table.source.name, table.env))
    head = (
        f"**{status_word(standing)}** at {at:%Y-%m-%d %H:%M} UTC: {_summary(standing)}."
        f"\n\nTable {name} in {datasource}, {env}."
    )
    foot = f"[Details]({quote(standing.url, safe=':/%')})\n\n{_SIGNATURE.format(table.asset_id)}"
    not_passed = [
        each for status in ("failed", "errored", "warned") for each in standing.checks if _status(each) == status
    ]
    lines: list[str] = []
    room = MAX_BODY - _length(head + foot)
    for line in map(_line, not_passed):
        room -= _length(line) + 1
        if room < 0:
            lines.append(f"- and {len(not_passed) - len(lines):,} more")
            break
        lines.append(line)
    return "\n\n".join(filter(None, [head, "\n".join(lines), foot]))


def _line(check: Check) -> str:
    validation, name = escape_markdown(check.validation[:MAX_NAME]), escape_markdown(check.name[:MAX_NAME])
    note = f". {escape_markdown(check.note)}" if check.note else ""
    return f"- **{_status(check)}** in {validation}: {name}{note}"


def _status(check: Check) -> str:
    return check.status if check.note else check.reported


def _length(text: str) -> int:
    """Count UTF-16 units, the stricter of the ways in which data.world may count toward a limit."""
    return len(text.encode("utf-16-le")) // 2
