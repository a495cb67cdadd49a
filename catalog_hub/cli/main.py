"""Parses the command line and runs the command that it names.

`server` and each module of `commands` have `add_commands(subparsers)`, which sets `run` on the parsers that it adds.
A command that raises an error ends with that error's exit code, or with `error_exit_code` if its parser sets one.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence

from catalog_hub import __version__
from catalog_hub.cli import output
from catalog_hub.cli.errors import CommandError, exit_code_of
from catalog_hub.client import HubError

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with output.showing_client_log():
            return _run(_parse(list(sys.argv[1:] if arguments is None else arguments)))
    finally:
        output.flush()


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="catalog-hub", description="Quality results in, catalog badges out.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in _command_modules():
        importlib.import_module(module).add_commands(subparsers)
    if arguments[:1] == ["manage"]:  # What follows belongs to Django, even --help.
        arguments.insert(1, "--")
    return parser.parse_args(arguments)


def _run(options: argparse.Namespace) -> int:
    try:
        return options.run(options) or 0
    except (CommandError, HubError) as error:
        output.complain(error)
        return getattr(options, "error_exit_code", exit_code_of(error))
    except KeyboardInterrupt:
        return INTERRUPTED


def _command_modules() -> list[str]:
    """Name the modules that define commands. `server` may be absent, since the one-file client leaves it out."""
    package = importlib.import_module("catalog_hub.cli.commands")
    modules = [f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__)]
    return [*filter(importlib.util.find_spec, ["catalog_hub.cli.server"]), *modules]
