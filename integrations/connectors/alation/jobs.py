"""Every write to Alation starts a job. An item waits for its jobs in the outbox, holding no worker."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from http import HTTPStatus
from typing import Any, TypeVar

from django.utils.functional import cached_property
from more_itertools import chunked

from integrations.connectors.alation.client import Client, checked, in_words
from integrations.connectors.base import ServerFault, Waiting

ENDED = ("successful", "partially_successful", "failed")
SHORTEST_WAIT_SEC, LONGEST_WAIT_SEC = 1, 30
LARGEST_JOB = 1000  # objects, as Alation advises
ATTEMPTS = 3
PARTS_AFTER_A_FAILURE = 8

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    id: int
    status: str
    message: str = ""
    result: Any = None

    @property
    def running(self) -> bool:
        return self.status not in ENDED

    @property
    def failed(self) -> bool:
        """Otherwise it only ran. What it did is in its result."""
        return self.status == "failed"

    @cached_property
    def errors(self) -> list[str]:
        """Why it failed, or what it held against single schemas, tables or columns."""
        if self.failed:
            return [f"Alation's job {self.id} failed: {in_words([self.message, self.result]) or 'it gave no reason'}"]
        return [f"Job {self.id} said: {in_words(error)}" for error in self._listed("errors")]

    @cached_property
    def ids(self) -> dict[str, str]:
        """Of the schemas, tables or columns that it wrote, by key in lower case."""
        return {each["key"].lower(): str(each["id"]) for each in self._listed("mapping")}

    def _listed(self, name: str) -> list[Any]:
        parts = self.result if isinstance(self.result, list) else []
        return [each for part in parts if isinstance(part, dict) for each in part.get(name) or ()]


class Jobs:
    """For one batch: each job is asked after once, however many items wait for it."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.read: Callable[[int], Job] = cache(self._read)

    def start(self, method: str, target: str, body: object) -> int:
        reply = checked(self.client.send(method, target, body))
        answer = reply.json()
        if not (isinstance(answer, dict) and str(answer.get("job_id")).isdecimal()):
            raise ServerFault(f"{reply.peer} took a write but named no job for it.")
        return int(answer["job_id"])

    def _read(self, id: int) -> Job:
        reply = self.client.send("GET", f"/api/v1/bulk_metadata/job/?id={id}")
        if reply.status == HTTPStatus.NOT_FOUND:
            return Job(id, "failed", "Alation no longer knows it")
        answer = checked(reply).json()
        return Job(id, answer["status"].lower(), answer.get("msg") or "", answer.get("result"))


def waiting(handle: Mapping[str, Any], memory: Mapping[str, Any] | None = None) -> Waiting:
    """The longer a job has taken, the less often it is asked after. One that is tried again gets more time."""
    handle = {"since": time.time(), **handle}
    seconds = max((time.time() - handle["since"]) / 2, SHORTEST_WAIT_SEC + 2 * handle.get("failures", 0))
    return Waiting(handle, timedelta(seconds=min(seconds, LONGEST_WAIT_SEC)), memory=memory)


def lots(items: Iterable[T], failures: Callable[[T], int]) -> Iterator[Sequence[T]]:
    """What goes in one job. Items whose job failed go again in smaller ones, in case one of them was the cause."""
    by_failures: dict[int, list[T]] = defaultdict(list)
    for item in items:
        by_failures[failures(item)].append(item)
    for count, group in by_failures.items():
        size = min(math.ceil(len(group) / PARTS_AFTER_A_FAILURE**count), LARGEST_JOB)
        yield from chunked(group, size)
