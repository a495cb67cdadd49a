"""This module reads only so much of each dataset in an answer as tells whether it has changed.

Nearly all of a catalog is as it was an hour ago, and parsing all its columns would be most of a full scan's work.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from msgspec import Raw

from integrations.connectors.datahub.answers import Json
from integrations.http.reply import read_json

# Text inside a JSON string cannot match this, since its quotes are escaped.
_TERM = re.compile(rb'"term"\s*:\s*\{\s*"urn"\s*:\s*("(?:[^"\\]|\\.)*")')


class _Scroll(TypedDict):
    nextScrollId: str | None
    searchResults: list[dict[str, Raw]]


class _Data(TypedDict, total=False):
    scrollAcrossEntities: _Scroll | None
    entities: list[Raw] | None


class Unparsed(TypedDict, total=False):
    """The shape of an answer whose datasets are left as text."""

    data: _Data | None
    errors: list[Json] | None


class _Member(TypedDict, total=False):
    urn: str
    exists: Any
    status: Any
    aspects: Any


class _Siblings(TypedDict):
    siblings: list[_Member | None] | None


class _Dataset(_Member, total=False):
    siblings: _Siblings | None


class Outline(NamedTuple):
    entity: Json  # It has the dataset's and its siblings' URNs, status and lineage.
    text: bytes  # This is the whole dataset, as JSON.

    @property
    def urn(self) -> str:
        return self.entity["urn"]

    def find_terms(self) -> set[str]:
        """Return the glossary terms that the dataset, its columns and its siblings name."""
        return set(map(read_json, set(_TERM.findall(self.text)))) if b'"term"' in self.text else set()


_OR_NULL = _Dataset | None


def outlines_of(entities: Iterable[Raw]) -> list[Outline]:
    """Return the outline of each entity that is not null."""
    return [Outline(entity, text) for text in map(bytes, entities) if (entity := read_json(text, _OR_NULL))]
