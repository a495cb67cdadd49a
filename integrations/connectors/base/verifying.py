"""Defines how a connector reads its badges back from the catalog."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from integrations.connectors.base.publishing import Update


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """Holds what the catalog shows of one badge, beside what `publish` would make it show.

    Both map a name that people can read, such as "status" or "pass rate", to text. The engine compares them, and
    quotes the differences. So spell equal values alike, and leave out what the hub would not write again.
    """

    wanted: Mapping[str, str]  # It is empty for a badge that was taken back.
    shown: Mapping[str, str]  # It is empty if the catalog has nothing of the hub's, and lacks each part that is gone.
    # If set, this replaces the table's memory. Use it for what the next write must know of what was seen.
    memory: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Says that the catalog's answer does not tell what this badge shows. That is unknown, and never missing."""

    reason: str


@dataclass(frozen=True, slots=True)
class Taken:
    """Says that the badge's place holds what another tool or organization wrote. That is reported, and left alone."""

    reason: str


class Verifier(ABC):
    """Reads badges back, so that the engine can repair those that have drifted. Subclass it for Capability.VERIFY.

    A repair is an ordinary update with `resend` set, so `publish` must then write all of the badge.
    """

    badges_at_a_time = 100

    @abstractmethod
    def read_badges(self, updates: Sequence[Update]) -> Sequence[Reading | Unreadable | Taken]:
        """Return what the catalog shows for each update, in order. Write nothing, and keep to few requests.

        Each update is what `publish` would get now: the `catalog_id` and the memory of the last write, and the present
        standing. Where that is None the badge was taken back, and only what is certainly the hub's counts as shown.
        It may raise any CatalogError.
        """
