"""A run's two logs, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from integrations.models import SyncRun


def activity_log(run: SyncRun) -> str:
    return _section(run, "activity")


def output_log(run: SyncRun) -> str:
    return "\n".join(_output(run))


def _output(run: SyncRun) -> Iterator[str]:
    yield f"{run}: {run.status}"
    yield "\nWarnings and errors"
    if run.error:
        yield f"Error: {run.error}"
    yield _section(run, "warnings") or ("" if run.error else "None.\n")
    yield "Fetched"
    yield from (f"{what}: {amount:,}" for what, amount in run.fetched.items())
    yield f"\n{'Would change' if run.dry_run else 'Changed'}"
    yield ", ".join(
        f"{name}: {run.counts[name]:,}" for name in ("created", "updated", "unchanged", "skipped", "missing")
    )
    yield _section(run, "changed")
    yield "Everything fetched"
    yield _section(run, "fetched")


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """What a reading changed in an asset's description, tags and columns, for the lines under its name."""
    yield from _differences("", before, after)
    old, new = ({column["name"]: column for column in facts["columns"]} for facts in (before, after))
    yield from (f"- column {name}" for name in old if name not in new)
    for name, column in new.items():
        if name not in old:
            yield f"+ column {name} {column.get('type', '')}".rstrip()
        elif column.get("type", "") != old[name].get("type", ""):
            yield f"column {name}: type {column.get('type') or 'removed'}"
        yield from _differences(f"column {name}: ", old.get(name, {}), column)


def _differences(of: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    if before.get("description", "") != after.get("description", ""):
        yield f"{of}description"
    old, new = set(before.get("tags", ())), set(after.get("tags", ()))
    yield from (f"{of}+ tag {tag}" for tag in sorted(new - old))
    yield from (f"{of}- tag {tag}" for tag in sorted(old - new))


def _section(run: SyncRun, name: str) -> str:
    return "".join(run.logs.filter(section=name).order_by("id").values_list("text", flat=True))
