"""The capability to hear of a catalog's edits as they are made. A change only says what to read again."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from integrations.connectors.base.discovery import Page


@dataclass(kw_only=True)
class Changes:
    position: Any = None  # any JSON but null; stored once these are dealt with
    more: bool = False  # further changes are waiting
    datasets: set[str] = field(default_factory=set)  # new, changed or deleted
    mentioned: set[str] = field(default_factory=set)  # objects that may be among a dataset's `mentions`
    glossary: set[str] = field(default_factory=set)  # terms and folders
    left_out: str = ""  # why some changes could not be heard, and are left to the next walk


class Follower(ABC):
    """For a Discoverer, whose `read_datasets` tells what a changed dataset now is."""

    @abstractmethod
    def read_changes(self, position: Any, since: datetime) -> Changes:
        """What changed after `position`, or, while that is None, after `since`. It may wait a second for news.

        It may run on another thread, beside `read_page`.
        """

    @abstractmethod
    def read_terms(self, ids: Sequence[str]) -> Page:
        """A page with those of these terms that exist."""
