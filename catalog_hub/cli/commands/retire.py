"""Implements `catalog-hub retire`, which takes a validation or some of its checks out of a table's standing."""

from __future__ import annotations

import argparse
from typing import Any

from catalog_hub.cli import arguments, output
from catalog_hub.cli.errors import CommandError
from catalog_hub.client.api import Api

MAX_LISTED = 20


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "retire",
        help="stop counting a validation, or some of its checks, until they run again",
        epilog="Exits with 0 if retired; 1 if there is no such thing; 2 if the hub was not reached.",
    )
    parser.add_argument(
        "dataset", type=arguments.dataset, metavar="DATASET", help="DATASOURCE:[[DATABASE.]SCHEMA.]TABLE, or a URN"
    )
    parser.add_argument("validation", metavar="VALIDATION", help="its name, as `status` shows it")
    parser.add_argument(
        "--check", action="append", default=[], metavar="KEY", help="only this check, by key or name; may be repeated"
    )
    parser.add_argument("--connection", metavar="NAME", help="only what ran on this connection")
    parser.add_argument("--env", help="such as PROD or DEV; by default the datasource's")
    parser.add_argument("--reason", metavar="TEXT", help="why; the table's timeline and the audit log keep it")
    parser.set_defaults(run=_retire)


def _retire(options: argparse.Namespace) -> None:
    api = Api()
    path = f"assets/{api.get('assets/find', env=options.env, **options.dataset)['id']}"
    validations = {each["name"]: each for each in api.list(f"{path}/validations")}
    if options.validation not in validations:
        raise CommandError(f"The table has no validation {options.validation!r}. It has: {_listed(validations)}.")
    validation = validations[options.validation]
    checks = _chosen(validation["checks"], options)

    keys = sorted({check["key"] for check in checks}) if options.check else None
    api.delete(
        f"{path}/validations/{validation['id']}", check=keys, connection=options.connection, reason=options.reason
    )
    for check in checks:
        output.say(f"Retired {check['name']} ({check['status']}).")
    asset = api.get(path)
    output.say(f"{asset['datasource']}:{asset['name']} ({asset['env']}) is now {asset['status']}.")


def _chosen(checks: list[dict[str, Any]], options: argparse.Namespace) -> list[dict[str, Any]]:
    """Return the checks that the options name. A name that fits none is an error, so that no typo passes as done."""
    if options.connection is not None:
        connections = {check["connection"] or "" for check in checks}
        if options.connection not in connections:
            known = _listed(connections - {""})
            raise CommandError(f"The validation has no check on {options.connection!r}. Its connections: {known}.")
        checks = [check for check in checks if (check["connection"] or "") == options.connection]
    keys = set()
    for wanted in options.check:
        fits = {each["key"] for each in checks if each["key"] == wanted}
        fits = fits or {each["key"] for each in checks if each["name"] == wanted}
        if len(fits) != 1:
            choices = {f"{each['key']} ({each['name']})" for each in checks if not fits or each["key"] in fits}
            problem = "Several checks are called" if fits else "The validation has no check"
            raise CommandError(f"{problem} {wanted!r}. Give one of these keys: {_listed(choices)}.")
        keys |= fits
    return [check for check in checks if check["key"] in keys or not options.check]


def _listed(names: Any) -> str:
    names = sorted(names)
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more or "none"
