"""Reads OpenMetadata's descriptions, which crawlers write in Markdown and its editor in HTML."""

import re

from integrations.connectors.base.html_text import html_to_text
from integrations.connectors.openmetadata.client import Entity

# Markdown is kept as it is, since reading it as HTML would lose such text as array<int>.
HTML_BLOCK = re.compile(r"<(p|h[1-6]|ul|ol|div|pre|table|blockquote)[ >]")


def description_of(entity: Entity) -> str:
    text = (entity.get("description") or "").strip()
    return html_to_text(text) if HTML_BLOCK.match(text) else text
