"""Implements `catalog-hub import-config`, which sets an integration up from configuration files."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import Any

from catalog_hub.cli import output
from catalog_hub.cli.errors import CommandError
from catalog_hub.client.api import Api

CONFIG = "config.yaml"


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "import-config",
        help="set an integration up from a DataHub recipe, or from Okera's files for Collibra or Alation",
        description="A recipe's ${VARIABLE} takes its value from this environment. "
        "Okera's assets.yaml or objects.yaml is found by itself. The variables collibra_username, "
        "collibra_password, collibra_password_file and alation_token win over config.yaml.",
        epilog="Exits with 0 if imported; 1 if refused, and then nothing was changed; 2 if the hub was not reached.",
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help=f"by default $CONF, else ./{CONFIG}")
    parser.add_argument("--datasource", metavar="NAME", help="for Collibra's scope, if the hub has several")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")
    parser.add_argument("--json", action="store_true", help="print the hub's reply")
    parser.set_defaults(run=_import_config)


def _import_config(options: argparse.Namespace) -> None:
    from catalog_hub.cli import okera, recipes  # They import PyYAML, which would slow every other command's start.

    paths = dict.fromkeys(path / CONFIG if os.path.isdir(path) else path for path in options.files or [_default()])
    files, warnings = okera.add_local_files([okera.LocalFile(path) for path in paths])
    variables = recipes.variables_of(files)
    fields = {"datasource": options.datasource, "variables": None if variables is None else json.dumps(variables)}
    fields["dry_run"] = "true" if options.dry_run else None
    reply = Api().upload("catalog-integrations/import", [file.document for file in files], fields).body
    reply["warnings"] = [*warnings, *reply["warnings"]]
    if options.json:
        output.show_json(reply)
        return
    for warning in reply["warnings"]:
        output.warn(warning)
    output.say(f"Read {', '.join(str(file.path) for file in files)}.")
    if options.dry_run:
        _show_changes(reply["changes"])
        return
    for integration in reply["integrations"]:
        where = f", for {integration['endpoint']}" if integration["endpoint"] else ""
        output.say(f"Saved the {integration['kind']} integration{where}.")


def _show_changes(changes: list[dict[str, Any]]) -> None:
    for change in changes:
        old, new = (json.dumps(change[side], ensure_ascii=False) for side in ("old", "new"))
        output.say(f"{change['kind']} {change['setting']}: {old} -> {new}")
    output.say("This was a dry run, so nothing was saved." if changes else "An import would change nothing.")


def _default() -> Path:
    if named := os.environ.get("CONF"):
        return Path(os.path.expanduser(named))
    if not os.path.exists(CONFIG):
        raise CommandError(f"There is no {CONFIG} here. Name a file, or set CONF to its path.")
    return Path(CONFIG)
