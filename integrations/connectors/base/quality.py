"""Check outcomes as a catalog may see them. A tool's messages and cell values are not here: they stay in the hub."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.utils.functional import cached_property

Verdict = Literal["failed", "errored", "warned", "passed"]


class Check(NamedTuple):
    validation: str
    key: str
    name: str
    rule_type: str
    column: str
    kwargs: Mapping[str, Any]
    status: str  # a Verdict, or "skipped"
    at: datetime
    run_id: str


@dataclass(frozen=True)
class Tally:
    checks: tuple[Check, ...]
    at: datetime
    url: str  # its page in the hub
    warnings_fail: bool

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(check.status for check in self.checks)

    @property
    def total(self) -> int:
        return len(self.checks) - self.counts["skipped"]

    @property
    def verdict(self) -> Verdict:
        """Under `warnings_fail`, a warning is "failed"."""
        if self.counts["failed"] or (self.warnings_fail and self.counts["warned"]):
            return "failed"
        return "errored" if self.counts["errored"] else "warned" if self.counts["warned"] else "passed"

    @property
    def failing(self) -> list[Check]:
        statuses = ("failed", "errored", "warned") if self.warnings_fail else ("failed", "errored")
        return [check for check in self.checks if check.status in statuses]

    @property
    def pass_rate(self) -> float:
        """From 0 to 100, to two decimals, and never rounded up to 100 while something fails."""
        failing = len(self.failing)
        return min(round(100 * (self.total - failing) / self.total, 2), 99.99 if failing else 100.0)


@dataclass(frozen=True)
class Run(Tally):
    """One stored result, as it was."""

    id: UUID
    validation: str
    run_id: str
    tool_url: str
    emit_mode: str


@dataclass(frozen=True)
class Standing(Tally):
    """The newest outcome of each of an asset's checks. `at` moves forward whenever its verdict or trouble changes."""

    checked_at: datetime
    newest_run: Run | None  # only for a publisher that keeps history
    told_by_newest_run: bool  # that run names all the trouble there is, and nothing is newer
