"""Keeps the newest outcome of each check of one validation, the same in whatever order results arrive.

A check is its key on one connection. It remembers the time of its newest outcome, of its last removal, and of the last
full result that left it out. These times are in microseconds and only ever grow, which is why order cannot matter.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from tenants.quality import past_runs
from tenants.quality.abridging import abridged_check
from tenants.quality.past_runs import Past
from tenants.quality.verdict import WORST_FIRST

NO_CONNECTION = ""
# A removal is remembered for this long after the check was last left out, against results that arrive late.
REMOVALS_KEPT = timedelta(days=30)
_BADNESS = {status: -rank for rank, status in enumerate(WORST_FIRST)}
_NO_PAST = Past()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# A stored check. In a history it also has the `at` and `run_id` of its outcome, and any `valid_for`.
Check = Mapping[str, Any]
CheckId = tuple[str, str]  # Its key and its connection.
# Beside "removed_at", an entry may have "unlisted_at", the newest "outcome", its "past", the newest "skip",
# and "unclaimed".
Entry = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def connection_of(check: Check) -> str:
    return check.get("connection", NO_CONNECTION)


def id_of(check: Check) -> CheckId:
    return check["key"], check.get("connection", NO_CONNECTION)


def badness(check: Check) -> int:
    return _BADNESS[check["status"]]


def last_outcomes(past: Past) -> list[tuple[datetime, str]]:
    """Return the time and status of a check's last few runs, the oldest first."""
    return [(from_micros(at), WORST_FIRST[-its_badness]) for at, its_badness in past.runs]


@dataclass
class Entries:
    """The checks of one connection, by key. A key with no entry was removed and left out at the two times here."""

    entries: dict[str, Entry] = field(default_factory=dict)
    complete_at: int = 0
    listed_at: int = 0

    def of(self, key: str) -> Entry:
        if key not in self.entries:
            self.entries[key] = {"removed_at": self.complete_at, "unlisted_at": self.listed_at}
        return self.entries[key]

    def removed_at(self, key: str) -> int:
        return self.entries[key]["removed_at"] if key in self.entries else self.complete_at

    def stamp(self, keys: Iterable[str], which_time: str, at: int) -> None:
        for key in keys:
            entry = self.of(key)
            entry[which_time] = max(entry.get(which_time, 0), at)

    def all_but(self, keys: Collection[str]) -> list[str]:
        """Return the other keys. These get an entry first, so that moving the default times does not affect them."""
        for key in keys:
            self.of(key)
        return [key for key in self.entries if key not in keys]


def _changes(method: Callable[Concatenate["CheckHistory", P], T]) -> Callable[Concatenate["CheckHistory", P], T]:
    """Mark a method of CheckHistory as one that changes it."""

    @wraps(method)
    def changing(history: "CheckHistory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(history, *args, **kwargs)
        finally:
            history.is_changed, history._present = True, None

    return changing


class CheckHistory:
    """One validation's checks on one asset. `stored` is what an earlier `to_json` returned."""

    def __init__(self, stored: Mapping[str, Any] | None = None) -> None:
        stored = stored or {}
        self.is_changed = False
        self._present: list[Check] | None = None
        pasts = [Past.from_json(each) for each in stored.get("pasts", ())]
        self._connections = {name: _loaded(each, pasts) for name, each in stored.get("connections", {}).items()}
        self._retired = _loaded(stored.get("retired", {}), pasts)  # The removals that hold for every connection.
        # The first release stored values of any size, and a few such checks would outgrow the history's column.
        for each in () if stored.get("abridged") else self._connections.values():
            for entry in each.entries.values():
                for slot in ("outcome", "skip"):
                    if slot in entry:
                        entry[slot] = abridged_check(entry[slot])

    def present(self) -> list[Check]:
        """Return each check that counts, by key and connection. A skipped one keeps its earlier outcome."""
        if self._present is None:
            self._present = self._find_present()
        return self._present

    def _find_present(self) -> list[Check]:
        found = [
            check
            for each in self._connections.values()
            for key, entry in each.entries.items()
            if (check := _counting(entry, self._retired.removed_at(key)))
        ]
        return sorted(found, key=id_of)

    def past_of(self, check: Check) -> Past:
        """Return what is known of the runs of a present check."""
        entry = self._connections[connection_of(check)].entries[check["key"]]
        return entry["past"] if "past" in entry else Past(runs=((check["at"], badness(check)),))

    @_changes
    def record(self, checks: Iterable[Check], at: int, run_id: str, valid_for: str = "", teaches: bool = True) -> None:
        """Note these outcomes. The newer of two wins, and on a tie the worse.

        A run that `teaches` counts towards the checks' rhythm.
        """
        of_the_run = {"at": at, "run_id": run_id} | ({"valid_for": valid_for} if valid_for else {})
        for check in checks:
            entry = self._claim(check["key"], connection_of(check))
            slot = "skip" if check["status"] == "skipped" else "outcome"
            seen = {**check, **of_the_run}
            if slot not in entry or _rank(seen) > _rank(entry[slot]):
                entry[slot] = seen
            if slot == "outcome" and at >= max(entry["removed_at"], self._retired.removed_at(check["key"])):
                entry["past"] = past_runs.with_run(entry.get("past", _NO_PAST), at, badness(check), teaches)

    @_changes
    def take_over(self, other: "CheckHistory") -> None:
        """Add the checks that count in another history. No removal here applies, as none was meant for them."""
        for check in other.present():
            key, connection = id_of(check)
            entry, retired = self._on(connection).of(key), self._retired.of(key)
            for times, name in ((entry, "removed_at"), (entry, "unlisted_at"), (retired, "removed_at")):
                times[name] = min(times.get(name, 0), check["at"])
            is_unclaimed = "outcome" not in entry and "unclaimed" in other._on(connection).of(key)
            self.record([check], check["at"], check["run_id"], teaches=False)
            if check["status"] != "skipped":
                entry["past"] = past_runs.with_past(entry["past"], other.past_of(check))
            if is_unclaimed:
                entry["unclaimed"] = True

    @_changes
    def retire(self, keys: Collection[str], at: int, connection: str | None = None) -> None:
        """Remove these checks' earlier outcomes, on one connection or on all."""
        if connection is None:
            self._retired.stamp(keys, "removed_at", at)
        else:
            for key in keys:
                self._claim(key, connection)
            self._on(connection).stamp(keys, "removed_at", at)

    @_changes
    def undo_removal(
        self, before: "CheckHistory", keys: Collection[str] | None, at: int, connection: str | None
    ) -> list[Check]:
        """Take back a `retire` of these keys, or a `keep_only` of none, and return the checks that count again.

        `before` is the history as it was just before. Newer outcomes and later removals still hold.
        """
        counting = {id_of(check): check for check in self.present()}
        now, then = (each._retired if connection is None else each._on(connection) for each in (self, before))
        for key in {*now.entries, *then.entries} if keys is None else keys:
            if now.of(key)["removed_at"] == at:
                now.of(key)["removed_at"] = then.removed_at(key)
        if keys is None and now.complete_at == at:
            now.complete_at = then.complete_at

        known = {key for each in self._connections.values() for key in each.entries if "outcome" in each.entries[key]}
        for key, on in map(id_of, before.present()):
            old, entry = before._on(on).entries[key], self._on(on).of(key)
            has_run = "outcome" in entry or ("unclaimed" in old and key in known)
            if connection in (None, on) and (keys is None or key in keys) and not has_run:
                entry.update(old | entry)
        return [check for check in self._find_present() if counting.get(id_of(check)) != check]

    @_changes
    def keep_only(self, keys: Collection[str], at: int, connection: str | None = None) -> None:
        """Remove the earlier outcomes of every other check, on one connection or on all."""
        entries = self._retired if connection is None else self._on(connection)
        entries.stamp(entries.all_but(keys), "removed_at", at)
        entries.complete_at = max(entries.complete_at, at)

    @_changes
    def drop_other_passes(self, keys: Collection[str], at: int, connection: str) -> None:
        """Remove every other check of the connection whose newest outcome is an earlier pass. Failures stay."""
        entries = self._on(connection)
        entries.stamp(entries.all_but(keys), "unlisted_at", at)
        entries.listed_at = max(entries.listed_at, at)
        if unconnected := self._connections.get(NO_CONNECTION):
            unclaimed = [key for key, entry in unconnected.entries.items() if "unclaimed" in entry and key not in keys]
            unconnected.stamp(unclaimed, "unlisted_at", at)

    def to_json(self) -> dict[str, Any]:
        """Return the history without what can never count again, so that it does not grow as keys change.

        Later changes do not affect what this returns.
        """
        for each in (*self._connections.values(), self._retired):
            for key, entry in each.entries.items():
                _forget_removed_outcomes(entry, self._retired.removed_at(key))
            each.entries = {key: entry for key, entry in each.entries.items() if _is_worth_keeping(entry, each)}
        numbers: dict[Past, int] = {}
        connections = {name: _stored(each, numbers) for name, each in self._connections.items()}
        pasts = [each._asdict() for each in numbers]
        return {"connections": connections, "retired": _stored(self._retired, {}), "pasts": pasts, "abridged": True}

    def _on(self, connection: str) -> Entries:
        if connection not in self._connections:
            self._connections[connection] = Entries()
        return self._connections[connection]

    def _claim(self, key: str, connection: str) -> Entry:
        """Return the check's entry.

        A check that was stored before the hub knew connections is "unclaimed". The first result that has its key
        takes it over, with its outcome.
        """
        entries, unconnected = self._on(connection), self._connections.get(NO_CONNECTION)
        if unconnected and unconnected.entries.get(key, {}).pop("unclaimed", False) and entries is not unconnected:
            entries.entries[key] = entry = unconnected.entries.pop(key)
            entry |= {slot: entry[slot] | {"connection": connection} for slot in ("outcome", "skip") if slot in entry}
        return entries.of(key)


def _stored(of: Entries, numbers: dict[Past, int]) -> dict[str, Any]:
    """Return a copy of the entries in which each past is given by its number. A new one is added to `numbers`."""
    entries = {key: entry.copy() for key, entry in of.entries.items()}
    for entry in entries.values():
        if "past" in entry:
            entry["past"] = numbers.setdefault(entry["past"], len(numbers))
    return vars(of) | {"entries": entries}


def _loaded(stored: Mapping[str, Any], pasts: Sequence[Past]) -> Entries:
    """Return stored entries, which it takes over. One that a migration wrote has its past in place of a number."""
    loaded = Entries(**stored)
    for entry in loaded.entries.values():
        if isinstance(past := entry.get("past"), int):
            entry["past"] = pasts[past]
        elif isinstance(past, dict):
            entry["past"] = Past.from_json(past)
    return loaded


def _rank(check: Check) -> tuple[int, int, str]:
    return check["at"], badness(check), check["run_id"]


def _counts(check: Check, entry: Entry, retired_at: int) -> bool:
    """Say whether an outcome is newer than every removal that applies to it.

    Being left out removes only what is no evidence against the data: a pass, a skip, or an error of the run itself.
    """
    if check["at"] < max(entry["removed_at"], retired_at):
        return False
    is_evidence = check["status"] not in ("passed", "skipped") and not check.get("of_the_run")
    return is_evidence or check["at"] >= entry.get("unlisted_at", 0)


def _counting(entry: Entry, retired_at: int) -> Check | None:
    for slot in ("outcome", "skip"):
        if slot in entry and _counts(entry[slot], entry, retired_at):
            return entry[slot]
    return None


def _forget_removed_outcomes(entry: Entry, retired_at: int) -> None:
    """Drop what no longer counts. A dropped outcome leaves its time behind, so that no older one takes its place."""
    if "outcome" in entry and not _counts(entry["outcome"], entry, retired_at):
        entry["removed_at"] = max(entry["removed_at"], entry.pop("outcome")["at"])
        entry.pop("past", None)
    if "skip" in entry and not _counts(entry["skip"], entry, retired_at):
        del entry["skip"]


def _is_worth_keeping(entry: Entry, among: Entries) -> bool:
    if "outcome" in entry or "skip" in entry or entry.get("unlisted_at", 0) != among.listed_at:
        return True
    is_recent = entry["removed_at"] > among.listed_at - REMOVALS_KEPT // _MICROSECOND
    return entry["removed_at"] != among.complete_at and is_recent
