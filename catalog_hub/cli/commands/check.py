"""Implements `catalog-hub check`, which asks the gate whether datasets are fit to read."""

from __future__ import annotations

import argparse
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.client import Hub

FAILED, COULD_NOT_CHECK = 1, 2
OPTIONS = (
    "catalog", "env", "max_age", "checked_within", "require_checks", "checked_since_build", "upstream",
    "upstream_depth", "allow_deprecated", "ignore_assertions", "ignore_incidents", "when_unanswered", "wait",
)  # fmt: skip


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "check",
        help="ask whether datasets are fit to read",
        description="Exits 0 if every dataset is fit to read, 1 if one is not, and 2 if that could not be found out.",
    )
    add = parser.add_argument
    add(
        "datasets", nargs="+", metavar="DATASET", help="DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, a file, or a catalog's id"
    )
    add("--catalog", metavar="KIND", help="the kind of the integration to ask, or hub (default: datahub)")
    add("--env", help="of the tables and files (default: the datasource's, else PROD)")
    add("--max-age", type=arguments.age, metavar="6h", help="fail if the data last changed longer ago")
    add("--checked-within", type=arguments.age, metavar="24h", help="fail if nothing has checked the data in this time")
    add("--require-checks", action="store_true", help="fail if no check has run on it, or if one never has")
    add("--checked-since-build", action="store_true", help="fail if its data changed after its checks last ran")
    add("--upstream", action="store_true", help="fail if a table upstream of it is failing or overdue")
    add("--upstream-depth", type=arguments.depth, metavar="N", help="as --upstream, but look only N steps up")
    add("--allow-deprecated", action="store_true", help="let a deprecated dataset pass")
    add("--ignore-assertions", action="store_true", help="let a dataset pass despite assertions and incidents")
    add("--ignore-incidents", action="store_true", help="let a dataset pass although it has an active incident")
    add("--when-unanswered", choices=["fail", "skip"], default="fail", help="if the catalog cannot answer a check")
    add("--wait", type=arguments.duration, default="0", metavar="30m", help="ask again until all pass or time is up")
    add("--json", action="store_true", help="print the hub's reply")
    parser.set_defaults(run=run, error_exit_code=COULD_NOT_CHECK)


def run(options: argparse.Namespace) -> int:
    verdict = Hub().check(*options.datasets, **{name: getattr(options, name) for name in OPTIONS})
    if options.json:
        output.show_json(verdict.reply)
    else:
        for line in verdict.lines():
            output.say(line)
    return 0 if verdict.passed else FAILED
