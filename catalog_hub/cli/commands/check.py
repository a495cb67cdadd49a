"""Implements `catalog-hub check`, which asks the gate whether datasets are fit to read."""

from __future__ import annotations

import argparse
import os
import time
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.cli.client import Hub

FAILED, COULD_NOT_CHECK = 1, 2
REACH_SECONDS = 3
BUSY_SECONDS = 120  # In this time, several checks ahead of ours can run into their deadline.
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 15.0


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
    add("--wait", type=arguments.duration, default=0, metavar="30m", help="ask again until all pass or time is up")
    add("--json", action="store_true", help="print the hub's reply")
    parser.set_defaults(run=run, error_exit_code=COULD_NOT_CHECK)


def run(options: argparse.Namespace) -> int:
    verdict = _ask_until_passed(_body(options), time.monotonic() + options.wait)
    if options.json:
        output.show_json(verdict)
    else:
        _report(verdict)
    return 0 if verdict["passed"] else FAILED


def _body(options: argparse.Namespace) -> dict[str, Any]:
    body = {
        "datasets": [os.path.abspath(each) if each.startswith(("./", "../")) else each for each in options.datasets],
        "catalog": options.catalog,
        "env": options.env,
        "max_age": options.max_age,
        "checked_within": options.checked_within,
        "require_checks": options.require_checks or None,
        "checked_since_build": options.checked_since_build or None,
        "upstream": options.upstream_depth or options.upstream or None,
        "fail_on_deprecated": not options.allow_deprecated,
        "fail_on_assertion": not options.ignore_assertions,
        "fail_on_incident": False if options.ignore_incidents else None,
        "when_unanswered": options.when_unanswered,
    }
    return {name: value for name, value in body.items() if value is not None}


def _ask_until_passed(body: dict[str, Any], deadline: float) -> dict[str, Any]:
    # We soon give up on a hub that is not there, but wait for one that has answered and is only busy.
    hub = Hub.from_environment(retry_for=max(deadline - time.monotonic(), REACH_SECONDS))
    _ = hub.me
    pause = FIRST_PAUSE
    waiting_for: list[str] = []
    while True:
        hub.retry_for = max(deadline - time.monotonic(), BUSY_SECONDS)
        verdict = hub.post("catalog-checks", body)
        left = deadline - time.monotonic()
        if verdict["passed"] or left <= 0:
            return verdict
        failing = [each for each in verdict["datasets"] if not each["passed"]]
        names = [each["dataset"] for each in failing]
        if names != waiting_for:
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            output.complain(f"Waiting up to {left:.0f} s for {names[0]}{more}. {_why_it_failed(failing[0])}")
        waiting_for = names
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, LONGEST_PAUSE)


def _report(verdict: dict[str, Any]) -> None:
    datasets = verdict["datasets"]
    for each in datasets:
        ages = [one["reason"] for one in each["findings"] if (one["check"], one["outcome"]) == ("age", "passed")]
        reasons = _why_it_failed(each) or " ".join(ages)
        output.say(f"{'PASSED' if each['passed'] else 'FAILED'}  {each['dataset']}{': ' if reasons else ''}{reasons}")
        skips = [f"skipped {one['check']}: {one['reason']}" for one in each["findings"] if one["outcome"] == "skipped"]
        shown = " ".join([reasons, *skips])
        for line in (*skips, *(remark for remark in each.get("remarks", ()) if remark not in shown)):
            output.say(f"        {line}")
    passed, skipped = sum(each["passed"] for each in datasets), verdict["skipped"]
    summary = f"{passed:,} of {len(datasets):,} dataset{'s' if len(datasets) > 1 else ''} passed"
    if skipped:
        summary += f"; {skipped:,} check{'s' if skipped > 1 else ''} skipped"
    output.say(f"{summary}." if verdict["passed"] else f"{summary}. See {verdict['url']}")


def _why_it_failed(dataset: dict[str, Any]) -> str:
    """Join the reasons of the failed checks, each once, since a catalog that is down gives them all the same one."""
    return " ".join(dict.fromkeys(each["reason"] for each in dataset["findings"] if each["outcome"] == "failed"))
