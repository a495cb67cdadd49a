"""What a turn of work has to tell: to the hub's log at once, and to its run's logs when it commits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from django.utils import timezone

from integrations.models import CatalogIntegration, RunLog, SyncRun

logger = logging.getLogger("integrations")

MAX_RUN_WARNINGS = 200
SHORTEST_SECRET = 6  # masking a shorter one would garble ordinary words


class RunJournal:
    def __init__(self, integration: CatalogIntegration) -> None:
        self.integration = integration
        self.run: SyncRun | None = None
        self.counters: dict[str, float] = Counter()  # type: ignore[assignment]
        self._verbose = integration.config.get("logging_level") == "debug"
        self._secrets: set[str] = set()
        self._sections: dict[str, list[str]] = defaultdict(list)

    def hide(self, secret: Any) -> None:
        """A catalog's error can quote our request, so every message is searched for these."""
        if isinstance(secret, dict):
            for value in secret.values():
                self.hide(value)
        elif isinstance(secret, str) and len(secret) >= SHORTEST_SECRET:
            self._secrets = self._secrets | {secret, quote(secret, safe="")}

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return text

    def debug(self, message: str) -> None:
        if self._verbose:
            self._write(logging.DEBUG, message)

    def info(self, message: str) -> None:
        self._write(logging.INFO, message)

    def warning(self, message: str) -> None:
        message = self._write(logging.WARNING, message)
        self.list_under("warnings", [message])
        if self.run and len(self.run.warnings) < MAX_RUN_WARNINGS and message not in self.run.warnings:
            self.run.warnings.append(message)

    def count(self, name: str, amount: float = 1) -> None:
        self.counters[name] += amount

    def fetched(self, what: str, names: Sequence[str]) -> None:
        if self.run:
            self.run.fetched[what] = self.run.fetched.get(what, 0) + len(names)
            self.list_under("fetched", (f"{what}: {name}" for name in names))

    def list_under(self, section: str, lines: Iterable[str]) -> None:
        if self.run:
            self._sections[section].extend(map(_one_line, lines))

    def flush(self) -> None:
        sections, self._sections = self._sections, defaultdict(list)
        if self.run:
            RunLog.objects.bulk_create(
                RunLog(run=self.run, section=section, text="\n".join(lines) + "\n")
                for section, lines in sections.items()
                if lines
            )

    def _write(self, level: int, message: str) -> str:
        message = _one_line(self.redact(message))
        named = {"organization": self.integration.organization.slug}  # a sending thread is in no schema
        logger.log(level, "%s: %s", self.integration.kind, message, extra=named)
        self.list_under("activity", [f"{timezone.now():%Y-%m-%d %H:%M:%S} {logging.getLevelName(level)} {message}"])
        return message


def _one_line(text: str) -> str:
    """A name from a catalog must not be able to forge a line of the log."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
