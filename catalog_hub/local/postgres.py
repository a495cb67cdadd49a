"""Runs a private PostgreSQL. It listens only on a socket in a closed folder, which is all its access control."""

import hashlib
import os
import pwd
import re
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from catalog_hub.environment import HostEnvironment
from catalog_hub.local import CannotStart
from catalog_hub.local.supervisor import Program

LONGEST_SOCKET_FOLDER = 90
START_SECONDS = 120
INITDB_OPTIONS = ("-U", "hub", "-E", "UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject")


class PrivatePostgres:
    def __init__(self, home: Path, options: Sequence[str] = ()) -> None:
        self.home, self.options = home, options
        self.folder = home / "postgres"
        self.data = self.folder / "data"
        self.user = _unprivileged_user()
        self.sockets = self.folder / "run"
        if len(bytes(self.sockets)) > LONGEST_SOCKET_FOLDER or "," in str(self.sockets):
            self.sockets = Path("/tmp") / f"catalog-hub-{hashlib.sha256(bytes(home)).hexdigest()[:16]}"
        version = self.data / "PG_VERSION"
        self.programs = find_programs(int(version.read_text()) if version.exists() else None)

    @property
    def url(self) -> str:
        return f"postgresql://hub@{quote(str(self.sockets), safe='')}:5432/postgres"

    def prepare(self) -> Program:
        """Make the cluster if there is none, and return its server, ready to be started."""
        self._make_folders()
        if not self.data.exists():
            draft = self.folder / "draft"  # An interrupted initdb must leave no half-made cluster in place.
            shutil.rmtree(draft, ignore_errors=True)
            self._run("initdb", "-D", draft, *INITDB_OPTIONS)
            draft.rename(self.data)
        elif self._run("pg_ctl", "status", "-D", self.data, check=False):  # A killed hub left its server running.
            self._run("pg_ctl", "stop", "-D", self.data, "-m", "fast", check=False)
        settings = [
            "listen_addresses=",
            "port=5432",
            "max_connections=200",
            "max_locks_per_transaction=256",  # A backup locks every table of every organization.
            "log_checkpoints=off",
            "log_min_error_statement=fatal",
            *self.options,
        ]
        command = [str(self.programs / "postgres"), "-D", str(self.data), "-k", f'"{self.sockets}"']
        command += [part for setting in settings for part in ("-c", setting)]
        return Program("postgres", command, stop_signal=signal.SIGINT, options=self._as_its_user())

    def wait_until_ready(self, server: Program) -> None:
        give_up_at, restarts = time.monotonic() + START_SECONDS, 0
        while time.monotonic() < give_up_at and restarts < 10:
            if not server.is_running():  # A killed server's processes may hold its shared memory for a moment.
                restarts += 1
                time.sleep(0.5)
                server.start()
            elif self._is_ready(server):
                return
            time.sleep(0.05)
        raise CannotStart(f"PostgreSQL did not start from {self.data}. Its own messages are above.")

    def _is_ready(self, server: Program) -> bool:
        """Read the server's state from its pid file, as pg_ctl does. Connecting too early would log a FATAL."""
        try:
            lines = [line.strip() for line in (self.data / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return False
        return server.process is not None and lines[:1] == [str(server.process.pid)] and lines[-1] == "ready"

    def _make_folders(self) -> None:
        if self.user and self.home.resolve() != Path.home().resolve():
            self.home.chmod(self.home.stat().st_mode | stat.S_IXOTH)  # The user may pass through, but not list.
        owner = self.user.pw_uid if self.user else os.geteuid()
        for folder in (self.folder, self.sockets):
            if not os.path.lexists(folder):
                folder.mkdir(mode=0o700)
                if self.user:
                    os.chown(folder, self.user.pw_uid, self.user.pw_gid)
            found = folder.lstat()
            if found.st_uid != owner or found.st_mode & 0o077:
                raise CannotStart(f"{folder} must belong to user {owner} and be closed to all others (mode 700).")
        if self.user:
            for path in (self.folder, self.programs / "postgres"):
                if subprocess.run(["test", "-x", path], check=False, **self._as_its_user()).returncode:
                    raise CannotStart(
                        f"PostgreSQL does not run as root, and the user {self.user.pw_name} cannot reach {path}. Use "
                        "a folder whose parents others may enter (CATALOG_HUB_HOME, CATALOG_HUB_POSTGRES_BIN), "
                        "or run the hub as an ordinary user."
                    )

    def _as_its_user(self) -> dict[str, Any]:
        if not self.user:
            return {}
        return {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": [], "cwd": "/"}

    def _run(self, program: str, *arguments: object, check: bool = True) -> bool:
        command = [str(part) for part in (self.programs / program, *arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **self._as_its_user())
        if check and done.returncode:
            raise CannotStart(f"{program} failed:\n{done.stderr.strip()}")
        return done.returncode == 0


def program_folders() -> list[Path]:
    """List the folders that may hold PostgreSQL's programs, the preferred one first."""
    on_path = shutil.which("initdb")
    packaged = [*Path("/usr/lib/postgresql").glob("*/bin"), *Path("/usr").glob("pgsql-*/bin")]
    folders = [
        HostEnvironment().CATALOG_HUB_POSTGRES_BIN,
        on_path and Path(on_path).resolve().parent,
        *sorted(packaged, key=lambda folder: (len(str(folder)), folder), reverse=True),
        *os.get_exec_path(),
    ]
    return [Path(folder) for folder in folders if folder]


def major_version_of(program: Path) -> int | None:
    """Return the program's major version, or None if it is not there or does not run."""
    if not os.access(program, os.X_OK):
        return None
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"\(PostgreSQL\) (\d+)", printed)
    return int(version[1]) if version else None


def find_programs(major_version: int | None = None) -> Path:
    """Return the folder of PostgreSQL's programs. A cluster opens only with the major version that made it."""
    for folder in program_folders():
        version = major_version_of(folder / "postgres")
        if version and major_version in (None, version) and os.access(folder / "initdb", os.X_OK):
            return folder
    raise CannotStart(
        f"The programs of PostgreSQL {major_version or '14 or later'} were not found. Install its server package, "
        "or set CATALOG_HUB_POSTGRES_BIN to their folder, or set DATABASE_URL to use another server."
    )


def _unprivileged_user() -> pwd.struct_passwd | None:
    """Return the user to run PostgreSQL as if we are root, since it refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
