"""Implements `catalog-hub push`, which uploads the result files of a data-check tool."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.client import Hub

OPTIONS = ("datasource", "database", "schema", "env", "asset", "validation", "valid_for", "partial", "dry_run")
COUNTS = ("passed", "warned", "failed", "errored")
MATCHES = {"exact": "exists", "case": "matched ignoring case", "suffix": "matched by its ending", "new": "new"}


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "push",
        help="upload the files of dbt, Great Expectations, Soda, datacontract-cli or OpenLineage, or results as JSON",
        epilog="Exits with 0 if stored, whatever the checks said; 1 if refused; 2 if the hub was not reached.",
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a result file, or dbt's target folder")
    parser.add_argument("--datasource", required=True, metavar="NAME", help="the hub's name for the warehouse")
    parser.add_argument("--database", help="completes table names that lack one")
    parser.add_argument("--schema", help="completes table names that lack one")
    parser.add_argument("--env", help="such as PROD or DEV; by default the datasource's")
    parser.add_argument("--asset", metavar="NAME", help="the table, for a file that names none")
    parser.add_argument("--validation", metavar="NAME", help="replaces the name that the files give the validation")
    parser.add_argument("--valid-for", metavar="DURATION", help="how long its passes hold, such as 26h, or never")
    parser.add_argument(
        "--partial", action="store_true", help="the run was a selection, so what it lacks keeps its outcome"
    )
    parser.add_argument("--dry-run", action="store_true", help="show where each table would land, and store nothing")
    parser.add_argument(
        "--timeout", type=arguments.duration, default="5m", help="how long to keep trying the hub (default: 5m)"
    )
    parser.add_argument("--json", action="store_true", help="print the hub's reply")
    parser.set_defaults(run=_push)


def _push(options: argparse.Namespace) -> None:
    receipt = Hub(timeout=options.timeout).send(options.files, **{name: getattr(options, name) for name in OPTIONS})
    if options.json:
        output.show_json(receipt.reply)
    elif options.dry_run:
        _show_dry_run(receipt.reply)
    else:
        _show_results(receipt.reply, is_repeat=not receipt.is_new)


def _counts_by_table(reply: dict[str, Any]) -> dict[str, list[int]]:
    totals: dict[str, list[int]] = {}
    for result in reply["results"]:
        counts = totals.setdefault(result["asset"]["name"], [0] * len(COUNTS))
        for index, status in enumerate(COUNTS):
            counts[index] += result["counts"][status]
    return totals


def _show_results(reply: dict[str, Any], is_repeat: bool) -> None:
    totals = _counts_by_table(reply)
    if reply["tables"] and (totals or not reply["registered"]):
        statuses = {each["asset"]["name"]: each["status"] for each in reply["tables"]}
        rows = ([name, *totals.get(name, [0] * len(COUNTS)), status] for name, status in statuses.items())
        output.show_table(["table", *COUNTS, "status now"], rows)
        output.say()
    envs = " and ".join(sorted({each["env"] for each in reply["tables"]}))
    done = [f"Stored results for {_tables(len(totals))} in {envs}."] if totals else []
    if reply["registered"]:
        done.append(f"Registered {_tables(reply['registered'])} with their columns.")
    if is_repeat:
        output.say("The hub had all of this already; nothing changed.")
    else:
        built = f" Recorded the build of {_tables(len(reply['tables']))}." if reply["tables"] else ""
        output.say(" ".join(done) or f"No test ran.{built}")
    output.say(reply["url"])


def _show_dry_run(reply: dict[str, Any]) -> None:
    totals = _counts_by_table(reply)
    rows = []
    for each in reply["tables"]:
        name = each["asset"]["name"]
        counts = totals.get(name, [0] * len(COUNTS))
        rows.append(
            [each["table"] or "(none named)", name, each["env"], MATCHES[each["match"]], *counts, each["status"]]
        )
    output.show_table(["table", "would land on", "env", "asset", *COUNTS, "status then"], rows)
    output.say()
    output.say("Dry run: nothing was stored.")


def _tables(count: int) -> str:
    return "1 table" if count == 1 else f"{count:,} tables"
