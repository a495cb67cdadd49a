"""Implements `catalog-hub sync`, which starts a run, waits for it and prints what it changed."""

from __future__ import annotations

import argparse
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.cli.errors import CommandError
from catalog_hub.client.api import Api

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
RETRY_FOR = 120  # This applies once the run has started, since a run outlasts a restart of the hub.
MOST_CHANGE_LINES = 50  # A dry run prints them all.
COUNTS = ("seen", "created", "updated", "unchanged", "skipped", "missing")
LOGS = ("activity", "output")


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "sync",
        help="run discovery, an export or a verification of the badges, and wait for it",
        epilog="Exits with 0 if the run succeeded; 1 if it did not, or was refused; 2 if the hub was not reached.",
    )
    parser.add_argument("kind", metavar="KIND", help="the catalog, such as datahub or collibra")
    parser.add_argument(
        "--direction",
        choices=["inbound", "outbound", "verify"],
        help="by default inbound, unless the catalog has only outbound runs; verify repairs the badges",
    )
    parser.add_argument("--dry-run", action="store_true", help="list the changes, and make none")
    parser.add_argument(
        "--log-directory", type=Path, metavar="DIR", help="save KIND_activity.log and KIND_output.log there"
    )
    parser.add_argument(
        "--timeout", type=arguments.duration, help="stop waiting after this long, such as 30m; the run goes on"
    )
    parser.add_argument("--json", action="store_true", help="print the run as the API gives it")
    parser.set_defaults(run=_sync)


def _sync(options: argparse.Namespace) -> int:
    api = Api()
    integration = _integration_of_kind(api, options.kind)
    if options.log_directory:
        _save_logs(options.log_directory, {})  # This finds a wrong folder before the run starts.
    path = f"catalog-integrations/{integration['id']}"
    if options.direction == "verify":
        run = api.post(f"{path}/verify", {"dry_run": options.dry_run}).body
    else:
        run = api.post(f"{path}/sync", {"direction": options.direction, "dry_run": options.dry_run}).body
    api = api.retrying_for(RETRY_FOR)
    run = _wait_for(api, path, run, options.timeout)

    run_path = f"{path}/runs/{run['id']}"
    if options.json:
        output.show_json(run)
    else:
        _show_summary(integration["kind"], run, api.get(f"{run_path}/changes")["changes"])
    if options.log_directory:
        logs = {f"{integration['kind']}_{log}.log": api.get_text(f"{run_path}/logs/{log}") for log in LOGS}
        _save_logs(options.log_directory, logs)
    return 0 if run["status"] == "succeeded" else 1


def _integration_of_kind(api: Api, kind: str) -> dict[str, Any]:
    by_kind = {each["kind"]: each for each in api.list("catalog-integrations")}
    if integration := by_kind.get(kind.lower().replace("-", "_")):
        return integration
    others = f"It has: {', '.join(sorted(by_kind))}." if by_kind else "Add one in the admin, or with import-config."
    raise CommandError(f"The organization has no {kind} integration. {others}")


def _wait_for(api: Api, path: str, run: dict[str, Any], timeout: timedelta | None) -> dict[str, Any]:
    """Poll until the run has finished, and return it. Each change in its progress is a line on standard error."""
    started, pause, shown = time.monotonic(), FIRST_PAUSE, ""
    while not run["finished_at"]:
        progress = _progress(run)
        if pause == LONGEST_PAUSE:
            integration = api.get(path)
            if not integration["enabled"]:
                raise CommandError("The integration was paused. The run goes on once it is resumed.")
            progress = f"{progress} {integration['last_error'] or ''}".rstrip()
        if progress != shown:
            output.complain(shown := progress)
        if timeout is not None and time.monotonic() - started >= timeout.total_seconds():
            raise CommandError(
                f"Run {run['id']} did not end within {timeout.total_seconds():g} s. It goes on in the hub."
            )
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)
        run = api.get(f"{path}/runs/{run['id']}")
    return run


def _progress(run: dict[str, Any]) -> str:
    if run["status"] != "running":
        return "Waiting for a worker."
    return _counts(run) if run["counts"]["seen"] else "Started."


def _counts(run: dict[str, Any]) -> str:
    counts = run["counts"]
    if run["direction"] != "verify":
        return ", ".join(f"{counts[name]:,} {name}" for name in COUNTS) + "."
    labels = {"seen": "compared", "updated": "would be repaired" if run["dry_run"] else "repaired"}
    labels.update({name: name for name in ("skipped", "missing") if counts[name]})
    return ", ".join(f"{counts[name]:,} {label}" for name, label in labels.items()) + "."


def _show_summary(kind: str, run: dict[str, Any], changes: list[dict[str, Any]]) -> None:
    for warning in run["warnings"]:
        output.warn(warning)
    lines = [line for change in changes for line in _lines_of(change)]
    listed = lines if run["dry_run"] else lines[:MOST_CHANGE_LINES]
    for line in listed:
        output.say(line)
    if len(listed) < len(lines):
        output.say(f"... and {len(lines) - len(listed):,} more lines in {kind}_output.log")
    if lines:
        output.say()
    for what, amount in run["fetched"].items():
        if amount:  # A first sync finds no table in the hub, and a 0 would read as if it had stored none.
            output.say(f"{what}: {amount:,}")
    output.say(f"{kind} {run['direction']} {'dry run' if run['dry_run'] else 'run'} {run['status']}: {_counts(run)}")
    if run["dry_run"]:
        output.say("Dry run: nothing was changed.")
    if run["error"]:
        output.complain(run["error"])


def _lines_of(change: dict[str, Any]) -> list[str]:
    return [f"{change['change']}: {change['name']}", *(f"  {detail}" for detail in change["details"])]


def _save_logs(folder: Path, texts: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"The logs cannot be saved in {folder}: {error.strerror}.") from None
