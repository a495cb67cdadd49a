"""`catalog-hub sync`"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.cli.client import Hub
from catalog_hub.cli.errors import CommandError

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
RETRY_FOR = 120  # once the run has started, since it outlasts a restart of the hub
MOST_CHANGES = 50  # a dry run lists them all
COUNTS = ("seen", "created", "updated", "unchanged", "skipped", "missing")


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "sync",
        help="run discovery or an export, and wait for it",
        epilog="Exits with 0 if the run succeeded; 1 if it did not, or was refused; 2 if the hub was not reached.",
    )
    parser.add_argument("kind", metavar="KIND", help="the catalog, such as datahub or collibra")
    parser.add_argument(
        "--direction", choices=["inbound", "outbound"], help="inbound, unless the catalog has only outbound runs"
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
    hub = Hub.from_environment()
    integration = _integration_of_kind(hub, options.kind)
    if options.log_directory:
        _save_logs(options.log_directory, {})  # so that a wrong folder is found before the run
    path = f"catalog-integrations/{integration['id']}"
    run = hub.post(f"{path}/sync", {"direction": options.direction, "dry_run": options.dry_run})
    hub.retry_for = RETRY_FOR
    run = _wait_for(hub, path, run, options.timeout)

    logs = f"{path}/runs/{run['id']}/logs"
    output_log = hub.get_text(f"{logs}/output") if options.log_directory or not options.json else ""
    if options.json:
        output.show_json(run)
    else:
        _show_summary(integration["kind"], run, output_log)
    if options.log_directory:
        texts = {"activity": hub.get_text(f"{logs}/activity"), "output": output_log}
        _save_logs(options.log_directory, {f"{integration['kind']}_{name}.log": texts[name] for name in texts})
    return 0 if run["status"] == "succeeded" else 1


def _integration_of_kind(hub: Hub, kind: str) -> dict[str, Any]:
    by_kind = {each["kind"]: each for each in hub.list("catalog-integrations")}
    if integration := by_kind.get(kind.lower().replace("-", "_")):
        return integration
    others = f"It has: {', '.join(sorted(by_kind))}." if by_kind else "Add one in the admin, or with import-config."
    raise CommandError(f"The organization has no {kind} integration. {others}")


def _wait_for(hub: Hub, path: str, run: dict[str, Any], timeout: float | None) -> dict[str, Any]:
    """Progress goes to standard error, a line for each change."""
    started, pause, shown = time.monotonic(), FIRST_PAUSE, ""
    while not run["finished_at"]:
        progress = _progress(run)
        if pause == LONGEST_PAUSE:
            integration = hub.get(path)
            if not integration["enabled"]:
                raise CommandError("The integration was paused. The run goes on once it is resumed.")
            progress = f"{progress} {integration['last_error'] or ''}".rstrip()
        if progress != shown:
            output.complain(shown := progress)
        if timeout is not None and time.monotonic() - started >= timeout:
            raise CommandError(f"Run {run['id']} did not end within {timeout:g} s. It goes on in the hub.")
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)
        run = hub.get(f"{path}/runs/{run['id']}")
    return run


def _progress(run: dict[str, Any]) -> str:
    if run["status"] != "running":
        return "Waiting for a worker."
    return _counts(run) if run["counts"]["seen"] else "Started."


def _counts(run: dict[str, Any]) -> str:
    return ", ".join(f"{run['counts'][name]:,} {name}" for name in COUNTS) + "."


def _show_summary(kind: str, run: dict[str, Any], output_log: str) -> None:
    for warning in run["warnings"]:
        output.warn(warning)
    changes = _changes_in(output_log)
    listed = changes if run["dry_run"] else changes[:MOST_CHANGES]
    for line in listed:
        output.say(line)
    if len(listed) < len(changes):
        output.say(f"... and {len(changes) - len(listed):,} more lines in {kind}_output.log")
    if changes:
        output.say()
    for what, amount in run["fetched"].items():
        output.say(f"{what}: {amount:,}")
    output.say(f"{kind} {run['direction']} {'dry run' if run['dry_run'] else 'run'} {run['status']}: {_counts(run)}")
    if run["dry_run"]:
        output.say("Dry run: nothing was changed.")
    if run["error"]:
        output.complain(run["error"])


def _changes_in(output_log: str) -> list[str]:
    """Blank lines part the log's sections. That of the changes has a heading and the counts, then a line for each."""
    for section in output_log.split("\n\n"):
        heading, *lines = section.strip("\n").split("\n")
        if heading in ("Changed", "Would change"):
            return lines[1:]
    return []


def _save_logs(folder: Path, texts: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"The logs cannot be saved in {folder}: {error.strerror}.") from None
