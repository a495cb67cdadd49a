"""Writing through Collibra's Import API: one job at a time, and an item is done only when its job has succeeded.

An item's handle is `{"job": id, ...}` while its job runs, and has no `job` while it waits for its turn.
"""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, TypeVar

import orjson

from integrations.connectors.base import Done, Item, Outcome, Rejected, Waiting
from integrations.connectors.collibra.client import REST, Client, Row

MOST_COMMANDS = 10_000
MOST_FAILURES = 12  # enough to halve a batch down to one item
MOST_UNEXPLAINED_FAILURES = 3
GIVE_UP_AFTER = timedelta(hours=1)
SHORTEST_POLL_SEC, LONGEST_POLL_SEC = 1, 30
RUNNING_JOB = "running_job"  # in the integration's memory
ENDED = ("COMPLETED", "CANCELED", "ERROR")

Command = dict[str, Any]
T = TypeVar("T", bound=Item)


@dataclass
class Plan:
    """What one item needs written."""

    commands: list[Command]
    done: Done  # its outcome once they have landed
    memory_meanwhile: Mapping[str, Any] | None = None
    # Commands that other items may need too, such as the one for their database. They go first, and once.
    shared: list[Command] = field(default_factory=list)


def upsert(domain_id: str, name: str, label: str, type_id: str) -> Command:
    """With no status and no tags, since a command would replace the stewards'."""
    return {
        "resourceType": "Asset",
        "identifier": named(domain_id, name),
        "displayName": label,
        "type": {"id": type_id},
    }


def named(domain_id: str, name: str) -> Row:
    return {"name": name, "domain": {"id": domain_id}}


def amend(asset_id: str) -> Command:
    return {"resourceType": "Asset", "identifier": {"id": asset_id}}


class Jobs:
    def __init__(self, client: Client) -> None:
        self.client, self.memory, self.journal = client, client.context.memory, client.context.journal
        self._polled: dict[str, tuple[float, Row]] = {}

    def write(self, items: Sequence[T], plan: Callable[[Sequence[T]], Sequence[Plan | Outcome]]) -> list[Outcome]:
        """Take each item one step on. `plan` is called when their turn has come, so it compares with the present."""
        sent = {at: item for at, item in enumerate(items) if "job" in (item.handle or {})}
        outcomes = self._follow(sent)
        if waiting := {at: item for at, item in enumerate(items) if at not in sent}:
            starting: dict[int, T] = {}
            if not self._running():
                group = _turn_of(next(iter(waiting.values())))["group"]
                starting = {at: item for at, item in waiting.items() if _turn_of(item)["group"] == group}
                outcomes |= self._start(starting, plan(list(starting.values())))
            pause = _pause(self.memory.get(RUNNING_JOB))
            for at, item in waiting.items():
                handle = _turn_of(item) | ({"planned": True} if at in starting else {})
                outcomes.setdefault(at, Waiting(handle, pause, GIVE_UP_AFTER))
        return [outcomes[at] for at in range(len(items))]

    def _running(self) -> bool:
        running = self.memory.get(RUNNING_JOB)
        if not running or time.time() - running["since"] > GIVE_UP_AFTER.total_seconds():
            return False
        return self._job(running["job"])["state"] not in ENDED

    def _job(self, job_id: str) -> Row:
        """The batches that wait for one job share each answer."""
        asked_at, job = self._polled.get(job_id, (0.0, {}))
        if not job or (job["state"] not in ENDED and time.monotonic() - asked_at > SHORTEST_POLL_SEC / 2):
            job = self.client.find(f"/jobs/{job_id}") or {"state": "ERROR", "message": "Collibra no longer knows it."}
            self._polled[job_id] = time.monotonic(), job
            if job["state"] in ENDED:
                self.journal.info(f"Import job {job_id} ended: {_ending(job)}")
                if self.memory.get(RUNNING_JOB, {}).get("job") == job_id:
                    self.memory.set(RUNNING_JOB, None)
        return job

    def _start(self, items: Mapping[int, Item], plans: Sequence[Plan | Outcome]) -> dict[int, Outcome]:
        """Items that do not fit into the job get no outcome here."""
        outcomes: dict[int, Outcome] = {}
        commands: list[Command] = []
        written: set[bytes] = set()
        included: dict[int, tuple[Plan, int, int]] = {}
        for at, plan in zip(items, plans, strict=True):
            if not isinstance(plan, Plan):
                outcomes[at] = plan
                continue
            # An earlier job that failed may have written a part of it, or all.
            done = _with_earlier(plan.done, _turn_of(items[at]).get("done"))
            own = [*(each for each in plan.shared if _key(each) not in written), *plan.commands]
            if not own and not plan.shared:
                outcomes[at] = done
            elif len(own) > MOST_COMMANDS:
                outcomes[at] = Rejected(f"It needs more than the {MOST_COMMANDS:,} commands that one import may have.")
            elif len(commands) + len(own) <= MOST_COMMANDS and written.isdisjoint(map(_key, plan.commands)):
                included[at] = replace(plan, done=done), len(commands), len(commands) + len(own)
                commands += own
                written.update(map(_key, own))
        if not included:
            return outcomes
        running = self._submit(commands)
        for number, (at, (plan, start, end)) in enumerate(included.items()):
            handle = running | {
                **_turn_of(items[at]),
                "done": {name: getattr(plan.done, name) for name in ("change", "details", "warnings", "memory")},
                "commands": [start, end],
                "first": _mention(commands[start]) if start < end else None,
                "half": 2 * number // len(included) if len(included) > 1 else None,
            }
            outcomes[at] = Waiting(
                orjson.loads(orjson.dumps(handle)), _pause(running), GIVE_UP_AFTER, plan.memory_meanwhile
            )
        return outcomes

    def _submit(self, commands: list[Command]) -> Row:
        """Not /import/synchronize, which deletes what is left out. Relations are added; the default replaces them."""
        reply = self.client.send(
            "POST",
            f"{REST}/import/json-job",
            data={"fileName": "catalog-hub.json", "continueOnError": "false", "relationsAction": "ADD_OR_IGNORE"},
            files={"file": ("catalog-hub.json", orjson.dumps(commands), "application/json")},
        )
        running = {"job": reply.raise_for_status().json()["id"], "since": int(time.time())}
        self.memory.set(RUNNING_JOB, running)
        self.journal.info(f"Import job {running['job']} started, with {len(commands):,} commands.")
        return running

    def _follow(self, items: Mapping[int, Item]) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        for job_id in dict.fromkeys(item.handle["job"] for item in items.values()):
            job = self._job(job_id)
            errors = self._errors(job_id) if job["state"] in ENDED and job.get("result") != "SUCCESS" else []
            for at, item in items.items():
                if item.handle["job"] == job_id:
                    outcomes[at] = _outcome(item.handle, job, errors)
        return outcomes

    def _errors(self, job_id: str) -> list[Row]:
        """The first thousand. Items with later ones are tried again, and meet them then."""
        reply = self.client.send("GET", f"{REST}/import/results/{job_id}/errors")
        return [] if reply.status in (400, 404) else reply.raise_for_status().json()["results"]


def _outcome(handle: Row, job: Row, errors: list[Row]) -> Outcome:
    if job["state"] not in ENDED:
        return Waiting(handle, _pause(handle), GIVE_UP_AFTER)
    # Old releases give no result.
    if job["state"] == "COMPLETED" and job.get("result") in ("SUCCESS", None) and not errors:
        return _with_earlier(Done(change="unchanged", memory=handle["done"]["memory"]), handle["done"])
    own = errors if handle["half"] is None else [error for error in errors if _is_about(handle, error)]
    failures = handle["failures"] + 1
    if own or failures >= (MOST_FAILURES if errors else MOST_UNEXPLAINED_FAILURES):
        said = list(dict.fromkeys(str(error.get("errorMessage"))[:300] for error in own or errors))[:3]
        return Rejected(f"Collibra's import job {handle['job']} failed: {' '.join(said) or _ending(job)}")
    # A job is one transaction, so others' faults undid this item too. Smaller jobs find the one to blame.
    group = handle["group"] + (str(handle["half"]) if errors else "")
    return Waiting({"group": group, "failures": failures, "done": handle["done"]}, timedelta(0), GIVE_UP_AFTER)


def _is_about(handle: Row, error: Row) -> bool:
    """Collibra does not say whether it counts commands from 0 or from 1, so at the edge its identifier decides."""
    command, (start, end) = error.get("command") or {}, handle["commands"]
    whole_name = rf"(?<![\w.>]){re.escape(handle['first'] or '')}(?![\w.>])"
    is_first = handle["first"] and re.search(whole_name, str(command.get("identifier")))
    return any(start < index < end or (is_first and 0 <= index - start <= 1) for index in command.get("indices") or ())


def was_planned(item: Item) -> bool:
    turn = _turn_of(item)
    return bool(turn["failures"] or turn.get("planned"))


def _turn_of(item: Item) -> Row:
    """What an item carries from one job to the next."""
    return {"group": "", "failures": 0} | {
        name: value for name, value in (item.handle or {}).items() if name in ("group", "failures", "done", "planned")
    }


def _with_earlier(done: Done, earlier: Row | None) -> Done:
    if not earlier:
        return done
    details, warnings = (
        tuple(dict.fromkeys([*earlier[name], *getattr(done, name)])) for name in ("details", "warnings")
    )
    return replace(done, change=earlier["change"], details=details, warnings=warnings)


def _pause(running: Row | None) -> timedelta:
    """The longer a job has taken, the less often it is asked after."""
    if not running:
        return timedelta(0)
    return timedelta(seconds=min(max((time.time() - running["since"]) / 4, SHORTEST_POLL_SEC), LONGEST_POLL_SEC))


def _ending(job: Row) -> str:
    return ", ".join(str(job[name])[:300] for name in ("state", "result", "message") if job.get(name))


def _key(command: Command) -> bytes:
    return orjson.dumps(command["identifier"])


def _mention(command: Command) -> str:
    identifier = command["identifier"]
    return identifier.get("id") or identifier.get("externalEntityId") or identifier["name"]
