"""Publishes an asset's standing as one Data Health value on its table in Alation.

A value is addressed by its table's key, so a table's memory is `{"id", "key"}`. While a job runs, the handle has its id
as `job`, the status and pass rate as `sent` (None for a removal), and the count of `failures` so far.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from integrations.connectors.alation import lookup
from integrations.connectors.alation.client import Client, Row
from integrations.connectors.alation.health import FIELD, FIELD_KEY, HEALTH, STATUSES, table_values
from integrations.connectors.alation.jobs import MAX_ATTEMPTS, Job, Jobs, split_into_jobs, wait_for_job
from integrations.connectors.alation.timestamps import format_time
from integrations.connectors.base import Done, Location, Outcome, Rejected, Table, Unmatched, Update


class AlationPublisher:
    def __init__(self, client: Client) -> None:
        self.client, self.locator = client, lookup.TableLocator(client)

    def locate(self, tables: Sequence[Table]) -> list[Location | Unmatched]:
        return self.locator.locate(tables)

    def publish(self, updates: Sequence[Update]) -> list[Outcome]:
        just_read = self.locator.take_rows(update.table.catalog_id for update in updates)
        return HealthBatch(self.client, updates, just_read).send()


@dataclass
class HealthWrite:
    """Tracks one update through the steps of a batch."""

    update: Update
    key: str  # The table's key, which is empty until it is known.
    failures: int
    outcome: Outcome | None = None
    removal_missed: bool = False  # Its job did not find every value that it was to delete.

    @property
    def table_id(self) -> str:
        return self.update.table.catalog_id

    @property
    def memory(self) -> dict[str, str]:
        return {"id": self.table_id, "key": self.key} if self.key else {}


class HealthBatch:
    """Takes a batch of updates one step on. Each step decides the writes that it can, and leaves the rest."""

    def __init__(self, client: Client, updates: Sequence[Update], just_read: Mapping[str, Row]) -> None:
        self.client, self.jobs, self.just_read = client, Jobs(client), just_read
        self.writes = [
            HealthWrite(
                each,
                key=each.memory.get("key", "") if each.memory.get("id") == each.table.catalog_id else "",
                failures=(each.handle or {}).get("failures", 0),
            )
            for each in updates
        ]

    def send(self) -> list[Outcome]:
        in_doubt = [write for write in self.writes if write.update.handle and self._read_job(write)]
        self._verify(in_doubt)
        self._look_up_keys()
        # Removals go first, since another asset's value may be about to take the same place.
        self._remove([write for write in self._undecided() if not write.update.standing])
        for part in split_into_jobs(self._undecided(), lambda each: each.failures):
            # The field is sent each time, so that it comes back if someone has deleted it.
            self._wait_for(
                self.jobs.start("POST", HEALTH, {"fields": [FIELD], "values": list(map(_value, part))}), part
            )
        return [write.outcome for write in self.writes if write.outcome]

    def _undecided(self) -> list[HealthWrite]:
        return [write for write in self.writes if write.outcome is None]

    def _read_job(self, write: HealthWrite) -> bool:
        """Decide a write by its job's result. Return True if the job ran but may have missed the table."""
        handle = write.update.handle
        job = self.jobs.read(handle["job"])
        if job.running:
            write.outcome = wait_for_job(handle)
        elif job.failed:
            write.failures += 1
            write.outcome = Rejected(job.errors[0]) if write.failures >= MAX_ATTEMPTS else None
        elif handle["sent"] is None:
            write.removal_missed = not _deleted_all(job)
            write.failures += write.removal_missed
            write.outcome = None if write.removal_missed else Done(memory={})
        elif (missed := _missed_keys(job)) is None or write.key.lower() in missed:
            return True
        else:
            write.outcome = Done()
        return False

    def _verify(self, writes: Sequence[HealthWrite]) -> None:
        """Decide the writes that may have missed their tables, by reading what Alation has now."""
        tables = lookup.tables_by_id(self.client, (write.table_id for write in writes))
        unnamed = [write for write in writes if _missed_keys(self.jobs.read(write.update.handle["job"])) is None]
        ours = self._values_of(unnamed)
        shown = {id: [row["value_quality"], float(row["value_value"])] for id, row in ours.items()}
        for write in writes:
            if not (table := tables.get(write.table_id)):
                write.outcome = lookup.gone(write.table_id)
            elif table["key"] != write.key:  # The table was renamed, so the value is sent again.
                write.key = table["key"]
            elif shown.get(write.table_id) == write.update.handle["sent"]:
                write.outcome = Done()
            else:
                write.outcome = Unmatched(
                    f"Alation's job {write.update.handle['job']} found no table for the key {write.key}. "
                    "Check that the table is not hidden from the integration's account, then replay."
                )

    def _look_up_keys(self) -> None:
        """Read each table's current key. An old key may have passed to another table, and no job would report it."""
        writes = self._undecided()
        tables = lookup.tables_by_id(self.client, {write.table_id for write in writes} - self.just_read.keys())
        for write in writes:
            if table := tables.get(write.table_id) or self.just_read.get(write.table_id):
                write.key = table["key"]
            else:
                write.outcome = lookup.gone(write.table_id) if write.update.standing else Done(memory={})

    def _remove(self, removals: Sequence[HealthWrite]) -> None:
        """Start jobs that delete the values which these tables have now, each by the key that Alation lists it with.

        A table that has none yet gets a delete too, since a job whose reply was lost may be about to write one.
        """
        values = self._values_of(removals)
        for write in removals:
            write.outcome = _outcome_without_deleting(write, values.get(write.table_id))
        keys = {id: value["object_key"] for id, value in values.items()}
        for part in split_into_jobs((each for each in removals if not each.outcome), lambda each: each.failures):
            named = [{"field_key": FIELD_KEY, "object_key": keys.get(write.table_id, write.key)} for write in part]
            self._wait_for(self.jobs.start("DELETE", HEALTH, {"values": named}), part)

    def _values_of(self, writes: Iterable[HealthWrite]) -> dict[str, Row]:
        """Return the values that these tables have in the hub's field, by table id."""
        rows = table_values(self.client, (write.key for write in writes), field_key=FIELD_KEY)
        return {str(row["oid"]): row for row in rows}

    def _wait_for(self, job_id: int, writes: Iterable[HealthWrite]) -> None:
        for write in writes:
            standing = write.update.standing
            sent = [STATUSES[standing.verdict], standing.pass_rate] if standing else None
            write.outcome = wait_for_job({"job": job_id, "sent": sent, "failures": write.failures}, write.memory)


def _value(write: HealthWrite) -> Row:
    standing = write.update.standing
    assert standing
    return {
        "field_key": FIELD_KEY,
        "object_key": write.key,
        "object_type": "TABLE",
        "status": STATUSES[standing.verdict],
        "value": standing.pass_rate,
        "url": standing.url,
        "last_updated": format_time(standing.checked_at),
    }


def _outcome_without_deleting(removal: HealthWrite, value: Row | None) -> Outcome | None:
    """Return a removal's outcome given the value that its table has now, or None if a job must delete that."""
    if value is None:
        return Done(memory={}) if removal.removal_missed else None
    link = value.get("value_external_url")
    if link and not removal.update.table.is_ours(link):  # Another organization shares this Alation, and wrote last.
        return Done(memory={})
    if removal.removal_missed and removal.failures >= MAX_ATTEMPTS:
        return Rejected(
            f"Alation lists the hub's value under {value['object_key']}, but its jobs do not find it to delete it. "
            "Delete it in Alation, or replay."
        )
    return None


def _deleted_all(job: Job) -> bool:
    """Say whether a job reports that it found every value to delete. One that found none is successful too."""
    match job.status, job.result:
        case "successful", {"values": {"not_found": {"count": 0}}}:
            return True
    return False


def _missed_keys(job: Job) -> set[str] | None:
    """Return the lower-case keys that matched no table, or None if the job's sample does not name them all."""
    attribution = job.result.get("created_object_attribution") if isinstance(job.result, dict) else None
    if job.status != "successful" or not attribution:
        return None
    sample = attribution.get("failure_sample") or []
    keys = {each["object_key"].lower() for each in sample if isinstance(each, dict) and each.get("object_key")}
    return keys if len(keys) >= attribution["failure_count"] else None
