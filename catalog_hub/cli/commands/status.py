"""Implements `catalog-hub status`, which shows a table's standing and its badges."""

from __future__ import annotations

import argparse
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.client.api import Api

WORST_FIRST = ("failed", "errored", "warned", "passed", "skipped")


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "status",
        help="show a table's standing, and where its badges are",
        epilog="Exits with 0 whatever the standing; 1 if there is no such table; 2 if the hub was not reached.",
    )
    parser.add_argument(
        "dataset", type=arguments.dataset, metavar="DATASET", help="DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, or a URN"
    )
    parser.add_argument("--env", help="such as PROD or DEV; by default the datasource's")
    parser.add_argument("--json", action="store_true", help="print the asset, with its `validations`")
    parser.set_defaults(run=_status)


def _status(options: argparse.Namespace) -> None:
    api = Api()
    found = api.get("assets/find", env=options.env, **options.dataset)
    asset = api.get(f"assets/{found['id']}")
    validations = list(api.list(f"assets/{found['id']}/validations"))
    if options.json:
        output.show_json({**asset, "validations": validations, "url": found["url"]})
        return
    output.say(f"{asset['datasource']}:{asset['name']} ({asset['env']}): {asset['status']}")
    if asset["abandoned"]:
        output.say(
            "It is abandoned: dbt built it last, and no longer has it. If something else keeps it up to date, an admin "
            "can clear the mark on its page."
        )
    output.say()
    _show_standing(validations, was_checked=bool(asset["checked_at"]))
    output.say()
    _show_badges(asset["catalogs"])
    output.say()
    output.say(found["url"])


def _show_standing(validations: list[dict[str, Any]], was_checked: bool) -> None:
    checks = [(validation["name"], check) for validation in validations for check in validation["checks"]]
    if not checks:
        output.say("No check counts on it any more." if was_checked else "No check has run on it.")
        return
    checks.sort(key=lambda each: (WORST_FIRST.index(each[1]["status"]), each[0], _name(each[1])))
    rows = [
        [
            check["status"],
            validation,
            _name(check),
            _observed(check),
            *map(_minute, (check["finished_at"], check["since"])),
        ]
        for validation, check in checks
    ]
    output.show_table(["status", "validation", "check", "observed", "ran (UTC)", "since"], rows)
    for note in dict.fromkeys(check["note"] for each in validations for check in each["checks"] if check["note"]):
        output.say(note)
    if explained := [check for _, check in checks if check["status"] != "passed" and check["message"]]:
        output.say()
        for check in explained:
            output.say(f"{_name(check)}: {check['message']}")


def _name(check: dict[str, Any]) -> str:
    return f"{check['name']} (on {check['connection']})" if check["connection"] else check["name"]


def _observed(check: dict[str, Any]) -> object:
    return f"{check['observed']} {check['unit']}" if "unit" in check else check["observed"]


def _show_badges(catalogs: dict[str, Any]) -> None:
    if not catalogs:
        output.say("No catalog is connected, so there is no badge.")
        return
    for kind, badge in catalogs.items():
        output.say(f"Badge in {kind}: {badge['reason'] or 'Up to date.'}")
        if where := badge["url"] or badge["id"]:
            output.say(f"  Where: {where}")
        output.say(f"  Last sent (UTC): {_minute(badge['last_delivered_at'])}")


def _minute(moment: str | None) -> str:
    return moment[:16].replace("T", " ") if moment else "never"
