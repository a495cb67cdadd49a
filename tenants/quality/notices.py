"""Tells what happened to a failure that did not pass: in the reply's warnings, and in the asset's events."""

import shlex
from collections.abc import Mapping, Sequence

from django.db.models import Max
from django.utils import timezone
from django.utils.functional import cached_property
from more_itertools import map_reduce

from tenants import bulk
from tenants.actors import current_actor
from tenants.assets.datasources import Datasources
from tenants.assets.models import DataAsset, Datasource
from tenants.quality.check_history import Check, connection_of, from_micros
from tenants.quality.models import AssetEvent, EventType, Waiver
from tenants.quality.readers.values import listing
from tenants.quality.shares import Share
from tenants.quality.signals import statuses_changed
from tenants.quality.summary import Summary
from tenants.quality.verdict import TROUBLE


class Notices:
    """Collects the warnings and events of one transaction. `save` stores the events."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._events: list[AssetEvent] = []
        self._left_standing: list[tuple[AssetEvent, Check]] = []

    def event(
        self, asset: DataAsset, type: EventType, message: str, validation: str = "", check_key: str = ""
    ) -> AssetEvent:
        event = bulk.new(
            AssetEvent, asset=asset, type=type, message=message, validation=validation, check_key=check_key
        )
        self._events.append(event)
        return event

    def status_changed(
        self, asset: DataAsset, before: Summary, after: Summary, shares: Mapping[str, Share], newest_validation: str
    ) -> None:
        causes = {name: each for name, each in sorted(shares.items()) if each.status == after.status and each.causes}
        first_names = (f"{validation}: {name}" for validation, each in causes.items() for name in each.first_causes)
        names = listing(first_names, total=sum(each.causes for each in causes.values()))
        change = f"changed from {before.status} to" if before.status != after.status else "is still"
        sentences = [f"The status {change} {after.status}.", f"Because of {names}." if causes else ""]
        sentences.append(next((each.note for each in causes.values() if each.note), ""))
        validation = next(iter(causes), newest_validation)
        key = causes[validation].first_key if len(causes) == 1 else ""
        event = self.event(asset, EventType.STATUS_CHANGED, " ".join(filter(None, sentences)), validation, key)
        event.previous_status, event.overdue, event.was_overdue = before.status, after.has_lapsed, before.has_lapsed

    def waiver_ended(self, asset: DataAsset, waiver: Waiver, cause: str) -> None:
        message = f"The waiver of {waiver.scope} has ended. {cause}"
        self.event(asset, EventType.WAIVER_ENDED, message, waiver.validation, waiver.check_key)

    def retired(self, asset: DataAsset, validation: str, checks: Sequence[Check], cause: str) -> None:
        """Tell that these checks were removed. `cause` is a sentence that says who or what did it."""
        failures = [check for check in checks if check["status"] in TROUBLE]
        for check in failures:
            message = f"{with_status([check])} no longer counts, and did not pass. {cause}"
            self.event(asset, EventType.CHECK_RETIRED, message, validation, check["key"])
        if failures:
            self.warnings.append(f"{asset}, {validation}: retired without passing: {with_status(failures)}. {cause}")
        if others := [check for check in checks if check["status"] not in TROUBLE]:
            key = others[0]["key"] if len(others) == 1 else ""
            self.event(asset, EventType.CHECK_RETIRED, f"Retired: {with_status(others)}. {cause}", validation, key)

    def replaced(self, asset: DataAsset, validation: str, checks: Sequence[Check]) -> None:
        """Tell that these failures gave way to better outcomes that may not be of the same rows."""
        cause = (
            "A later run did better, but it may have checked other rows, since its batch, filter or definition is not "
            "known to be the same. To count several slices, push them in one upload, or each under its own "
            "--validation."
        )
        for check in checks:
            message = f"{with_status([check])} no longer counts. {cause}"
            self.event(asset, EventType.FAILURE_REPLACED, message, validation, check["key"])
        self.warnings.append(f"{asset}, {validation}: no longer counted: {with_status(checks)}. {cause}")

    def left_standing(self, asset: DataAsset, validation: str, checks: Sequence[Check], why: str) -> None:
        """Tell that these failures still count although an upload lacked them, and how to retire them."""
        for some in map_reduce(checks, connection_of).values():
            advice = f"If it no longer applies, run: {self._retire_command(asset, validation, some)}"
            self.warnings.append(f"{asset}, {validation}: still counted: {with_status(some)}. {why} {advice}")
        for check in checks:
            advice = f"If it no longer applies, run: {self._retire_command(asset, validation, [check])}"
            message = f"{with_status([check])} still counts. {why} {advice}"
            event = self.event(asset, EventType.FAILURE_KEPT, message, validation, check["key"])
            self._left_standing.append((event, check))

    def save(self) -> None:
        """Store the events, each with its asset's status as it is now."""
        told, now, actor = self._told_already(), timezone.now(), current_actor().name
        events = [event for event in self._events if event.id not in told]
        for event in events:
            event.at, event.actor, event.status = now, actor, event.asset.status
        bulk.insert(events)
        if changes := [event for event in events if event.type == EventType.STATUS_CHANGED]:
            statuses_changed.send(AssetEvent, events=changes)

    def _told_already(self) -> set[object]:
        """Return the events about a failure that has one since it last ran, or an hourly job would add one an hour."""
        if not self._left_standing:
            return set()
        earlier = AssetEvent.objects.filter(
            type=EventType.FAILURE_KEPT, asset__in={event.asset_id for event, _ in self._left_standing}
        )
        rows = earlier.values_list("asset_id", "validation", "check_key").annotate(last=Max("at"))
        last_at = {(asset_id, validation, key): at for asset_id, validation, key, at in rows}
        return {
            event.id
            for event, check in self._left_standing
            if (at := last_at.get((event.asset_id, event.validation, event.check_key)))
            and at >= from_micros(check["at"])
        }

    def _retire_command(self, asset: DataAsset, validation: str, checks: Sequence[Check]) -> str:
        return retire_command(self._datasources.by_id[asset.datasource_id], asset, validation, checks)

    @cached_property
    def _datasources(self) -> Datasources:
        return Datasources()


def retire_command(datasource: Datasource, asset: DataAsset, validation: str, checks: Sequence[Check] = ()) -> str:
    """Return the command that retires these checks of one connection, or the validation, quoted for a shell."""
    names = [f"{datasource.id if ':' in datasource.name else datasource.name}:{asset.name}", validation]
    options = [("--check", check["key"]) for check in checks]
    options += [("--connection", connection)] if checks and (connection := connection_of(checks[0])) else []
    options += [("--env", asset.env)] if asset.env != datasource.default_env else []
    # A word that starts with a dash would be taken for an option.
    flags = [word for pair in options for word in (["=".join(pair)] if pair[1].startswith("-") else pair)]
    words = [*flags, "--", *names] if any(name.startswith("-") for name in names) else [*names, *flags]
    return shlex.join(["catalog-hub", "retire", *words])


def with_status(checks: Sequence[Check]) -> str:
    return listing(
        f"{check['name']} ({check['status']}{f' on {on}' if (on := connection_of(check)) else ''})" for check in checks
    )
