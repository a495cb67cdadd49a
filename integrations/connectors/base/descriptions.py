"""When a description may go out: only where the catalog's is empty, or still what we wrote."""

import re
from collections.abc import Mapping
from typing import Any

from integrations.connectors.base.html_text import html_to_text, text_to_html, tidy

TABLE = ""  # in place of a column's name
# What a steward can add without changing the text.
EMBEDDED = re.compile(r"<(img|iframe|video|audio|object|embed|svg)\b", re.IGNORECASE)
STYLED = re.compile(r"<(?!(p|div|span|br)\b)[a-z]", re.IGNORECASE)


class Descriptions:
    """The descriptions of one table and its columns, with the record in its memory of which are ours.

    A text is `writing` until it is known to have landed, so it stays ours if a job fails or its end is missed.
    """

    def __init__(self, memory: Mapping[str, Any], *, html: bool = True) -> None:
        self._memory, self._html = memory, html
        self._wrote, self._writing = _flat(memory.get("wrote")), _flat(memory.get("writing"))

    def outgoing(self, ours: str, theirs: str, column: str = TABLE) -> str | None:
        """What to write over `theirs`, both in the catalog's own form, or None to leave it. It never clears one."""
        name, ours = column.lower(), tidy(ours)
        shown = html_to_text(theirs) if self._html else tidy(theirs)
        if self._writing.pop(name, None) == shown:
            self._wrote[name] = shown
        if shown and shown != self._wrote.get(name):
            self._wrote.pop(name, None)
            return None
        if ours in ("", shown) or (self._html and (STYLED if shown else EMBEDDED).search(theirs)):
            return None
        self._writing[name] = ours
        return text_to_html(ours) if self._html else ours

    def memory(self, *, landed: bool) -> dict[str, Any]:
        """The table's whole memory, for its outcome. `landed` once the catalog has taken all that went out."""
        wrote, writing = (self._wrote | self._writing, {}) if landed else (self._wrote, self._writing)
        others = {key: value for key, value in self._memory.items() if key not in ("wrote", "writing")}
        return others | {key: _nested(texts) for key, texts in (("wrote", wrote), ("writing", writing)) if texts}


def _flat(record: Mapping[str, Any] | None) -> dict[str, str]:
    texts = {TABLE: record.get("description"), **record.get("columns", {})} if record else {}
    return {name: text for name, text in texts.items() if text}


def _nested(texts: Mapping[str, str]) -> dict[str, Any]:
    return {"description": texts.get(TABLE, ""), "columns": {name: text for name, text in texts.items() if name}}
