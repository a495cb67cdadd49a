"""A run's two logs, as text."""

from collections.abc import Iterator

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


def _section(run: SyncRun, name: str) -> str:
    return "".join(run.logs.filter(section=name).order_by("id").values_list("text", flat=True))
