"""The real command, in real processes."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

from tests.support.api import Calls

COMMAND = [sys.executable, "-P", "-m", "catalog_hub"]
_SET_BY_TESTS = ("CATALOG_HUB_", "DATABASE_URL", "CELERY_", "DJANGO_")


def clean_environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_SET_BY_TESTS)}
    if programs := os.environ.get("CATALOG_HUB_POSTGRES_BIN"):
        inherited["CATALOG_HUB_POSTGRES_BIN"] = programs
    return inherited | {"PYTHONPATH": str(Path(__file__).parents[2])} | variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60, every=0.1):
    """Wait until `condition()` is true, and return what it gave. The time is generous: this measures nothing."""
    give_up_at = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up_at, "It did not happen in time."
        time.sleep(every)
    return found


class HttpApi(Calls):
    def __init__(self, url, organization_id, token, **account):
        self.token, self.account = token, account
        self.base = f"{url}/api/v1/organizations/{organization_id}/"
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, body=None, params=None):
        return self.session.request(method, self.base + path, json=body, params=params, timeout=120)

    def sync(self, integration, seconds=120, **options):
        path = self.start_sync(integration, **options)
        return eventually(lambda: (run := self.read(path))["finished_at"] and run, seconds)


class RunningHub:
    def __init__(self, *arguments, **variables):
        self.home = Path(tempfile.mkdtemp(prefix="hub-up-"))
        self.log = self.home / "up.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = arguments
        defaults = {
            "CATALOG_HUB_HOME": str(self.home),
            "DATASOURCE_NETWORK_ALLOWLIST": "127.0.0.1",
            "CATALOG_HUB_GOOGLE_API_URL": "http://127.0.0.1:9",
        }
        self.environment = clean_environment(**defaults | variables)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self):
        with self.log.open("w") as log:
            command = [*COMMAND, "up", "--port", str(self.port), *self.arguments]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        eventually(lambda: "is ready at" in self.output or self.process.poll() is not None, seconds=300)
        assert self.process.poll() is None, self.output

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    @property
    def output(self):
        return self.log.read_text()

    def command(self, *arguments, **variables):
        environment = self.environment | variables
        return subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True, check=False)

    def first_organization(self):
        """The organization `default`, from what the first start printed."""
        id, token = (re.search(rf"_{name}=(\S+)", self.output)[1] for name in ("ORG", "TOKEN"))
        return HttpApi(self.url, id, token)

    def new_organization(self, name):
        done = self.command("create-org", name, "--admin", f"admin@{name}.example", "--json")
        assert done.returncode == 0, done.stderr
        return HttpApi(self.url, **json.loads(done.stdout))
