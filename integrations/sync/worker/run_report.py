"""Collects what a run reads, changes and logs, and gives it back as data and as the run's two logs."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict

import orjson
from django.http import HttpResponse
from django.utils import timezone

from integrations.connection.log import one_line
from integrations.connectors.base import Done
from integrations.models import RunLog, SyncRun
from tenants import bulk

MAX_RUN_WARNINGS = 200
# The sections of a run's stored log. Each line of CHANGES is a Change as JSON, and the others are text.
ACTIVITY, WARNINGS, CHANGES, FETCHED = "activity", "warnings", "changes", "fetched"


class Change(TypedDict):
    change: str  # created, updated or gone
    name: str
    details: Sequence[str]


class RunReport:
    """Adds to the counts and logs of `run`, in memory until `save`. While there is no run, it does nothing."""

    def __init__(self) -> None:
        self.run: SyncRun | None = None
        self._lines: dict[str, list[str]] = defaultdict(list)

    def log(self, level: int, message: str) -> None:
        self._add(ACTIVITY, [f"{timezone.now():%Y-%m-%d %H:%M:%S} {logging.getLevelName(level)} {message}"])
        if self.run and level >= logging.WARNING:
            self._add(WARNINGS, [message])
            if len(self.run.warnings) < MAX_RUN_WARNINGS and message not in self.run.warnings:
                self.run.warnings.append(message)

    def count(self, **amounts: int) -> None:
        if self.run:
            for name, amount in amounts.items():
                self.run.counts[name] += amount

    def fetched(self, what: str, names: Sequence[str]) -> None:
        """Count and list the objects of one kind that were read, such as "Tables in the hub"."""
        self.count_fetched(what, len(names))
        self.list_fetched(f"{what}: {name}" for name in names)

    def count_fetched(self, what: str, amount: int) -> None:
        if self.run:
            self.run.fetched[what] = self.run.fetched.get(what, 0) + amount

    def list_fetched(self, lines: Iterable[str]) -> None:
        self._add(FETCHED, map(one_line, lines))

    def changed(self, change: str, name: str, details: Sequence[str] = ()) -> None:
        self._add(CHANGES, [orjson.dumps(Change(change=change, name=name, details=details)).decode()])

    def done(self, name: str, done: Done) -> None:
        """Count a table that the catalog took, and list it if it changed there."""
        self.count(**{done.change: 1})
        if done.change in ("created", "updated"):
            self.changed(done.change, name, done.details)

    def save(self) -> None:
        lines, self._lines = self._lines, defaultdict(list)
        if self.run:
            texts = {section: "\n".join(each) + "\n" for section, each in lines.items() if each}
            bulk.insert([RunLog(run=self.run, section=section, text=text) for section, text in texts.items()])
            self.run.save(force_update=True)

    def _add(self, section: str, lines: Iterable[str]) -> None:
        if self.run:
            self._lines[section].extend(lines)


def changes_of(run: SyncRun) -> list[Change]:
    """Return what the run changed, or in a dry run would change, in the order in which it happened."""
    return [orjson.loads(line) for line in _section(run, CHANGES).split("\n") if line]


def log_download(run: SyncRun, name: str) -> HttpResponse:
    """Return the run's `activity` or `output` log as a text file."""
    return HttpResponse(
        _section(run, ACTIVITY) if name == ACTIVITY else "\n".join(_output(run)),
        content_type="text/plain; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{run.integration.kind}_{name}.log"'},
    )


def _output(run: SyncRun) -> Iterator[str]:
    """Yield the parts of the output log. Downloaded clients read the "Changed" section, so its form must stay."""
    yield f"{run}: {run.status}"
    yield "\nWarnings and errors"
    if run.error:
        yield f"Error: {run.error}"
    yield _section(run, WARNINGS) or ("" if run.error else "None.\n")
    yield "Fetched"
    yield from (f"{what}: {amount:,}" for what, amount in run.fetched.items())
    yield f"\n{'Would change' if run.dry_run else 'Changed'}"
    yield ", ".join(
        f"{name}: {run.counts[name]:,}" for name in ("created", "updated", "unchanged", "skipped", "missing")
    )
    yield "".join(f"{one_line(line)}\n" for change in changes_of(run) for line in _lines_of(change))
    yield "Everything fetched"
    yield _section(run, FETCHED)


def _lines_of(change: Change) -> list[str]:
    return [f"{change['change']}: {change['name']}", *(f"  {detail}" for detail in change["details"])]


def _section(run: SyncRun, name: str) -> str:
    return "".join(run.logs.filter(section=name).order_by("id").values_list("text", flat=True))
