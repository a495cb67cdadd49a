"""Defines the commands that run on the hub's own host.

Each command imports what it needs only when it runs, so that the client commands start at once.
"""

import argparse
import os
import signal
import subprocess
import sys
from typing import Any


def add_commands(subparsers: Any) -> None:
    up = subparsers.add_parser("up", help="run the whole hub on this machine")
    up.add_argument("--demo", action="store_true", help="add an organization with an invented shop to look at")
    up.set_defaults(run=_up)
    web = subparsers.add_parser("web", help="run the web server alone")
    web.set_defaults(run=_web)
    for parser in (up, web):
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    subparsers.add_parser("worker", help="run the workers alone").set_defaults(run=_worker)
    subparsers.add_parser("beat", help="run the scheduler alone").set_defaults(run=_beat)

    manage = subparsers.add_parser("manage", help="run a Django management command")
    manage.add_argument("arguments", nargs="*")
    manage.set_defaults(run=lambda options: _manage(options.arguments))

    create = subparsers.add_parser("create-org", help="create an organization with its first admin and token")
    create.add_argument("name")
    create.add_argument("--admin", required=True, metavar="EMAIL", help="its super admin, who signs in with this")
    create.add_argument("--json", action="store_true", help="print organization_id, slug, token and password as JSON")
    create.set_defaults(run=_create_org)

    for name, purpose in (
        ("backup", "copy the database and the organizations' files to a new folder"),
        ("restore", "fill an empty hub from a backup"),
    ):
        parser = subparsers.add_parser(name, help=purpose)
        parser.add_argument("folder")
        parser.set_defaults(run=_backups, action=name)


def _up(options: argparse.Namespace) -> None:
    from catalog_hub.local import CannotStart
    from catalog_hub.local.up import up

    try:
        up(options.host, options.port, options.demo)
    except (CannotStart, PermissionError) as error:
        sys.exit(f"catalog-hub: {error}")


def _web(options: argparse.Namespace) -> None:
    from catalog_hub.local import roles

    _load_settings()
    _become(roles.web(options.host, options.port))


def _beat(_: argparse.Namespace) -> None:
    from catalog_hub.local import roles

    _load_settings()
    _require_master_key()
    _become(roles.beat())


def _worker(_: argparse.Namespace) -> None:
    from catalog_hub.local import roles, supervisor

    _load_settings()
    # We check before the pools start, since a pool that refused to start would be started again for ever.
    _require_master_key()
    pools = roles.workers()
    with supervisor.until_signalled():
        try:
            for pool in pools:
                pool.start()
            supervisor.keep_running(pools)
        finally:
            supervisor.stop(pools)


def _create_org(options: argparse.Namespace) -> None:
    _manage(["create_org", f"--admin={options.admin}", *(["--json"] if options.json else []), "--", options.name])


def _backups(options: argparse.Namespace) -> None:
    from pathlib import Path

    from catalog_hub.local import CannotStart, state
    from catalog_hub.operations import backups

    act = backups.back_up if options.action == "backup" else backups.restore
    try:
        print(act(state.default_home(), Path(options.folder).absolute()))
    except (CannotStart, OSError) as error:
        sys.exit(f"catalog-hub: {error}")


def _manage(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    _load_settings()
    try:
        execute_from_command_line(["catalog-hub manage", *arguments])
    except BrokenPipeError:  # Its reader, such as `head`, has left, and Django's command did not finish.
        sys.exit(128 + signal.SIGPIPE)
    except OperationalError as error:
        sys.exit(f"catalog-hub: the database did not answer. Is the hub running, and DATABASE_URL right?\n{error}")


def _load_settings() -> None:
    """Load Django's settings now, so that a wrong variable ends the command with a message and no traceback."""
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured

    from catalog_hub.local import state

    state.load_environment(state.default_home())
    try:
        _ = settings.SECRET_KEY
    except ImproperlyConfigured as error:
        sys.exit(f"catalog-hub: {error}")


def _require_master_key() -> None:
    from catalog_hub.local import roles

    if subprocess.run([*roles.PYTHON, "catalog_hub", "manage", "check_master_key"], check=False).returncode:
        sys.exit(1)


def _become(program: Any) -> None:
    """Replace this process with the program, so that signals reach it directly."""
    os.execve(program.command[0], program.command, program.options.get("env", os.environ))
