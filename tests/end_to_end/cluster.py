"""Each role in processes of its own, as in production, so that a test can kill any of them."""

import contextlib
import json
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg
import requests

from catalog_hub.local import supervisor
from catalog_hub.local.postgres import PrivatePostgres
from catalog_hub.local.supervisor import Program
from tests.support.processes import COMMAND, HttpApi, clean_environment, eventually, free_port


class Cluster:
    def __init__(self, redis_server=None, copies=1):
        """`copies` is the number of workers and of beats."""
        self.home = Path(tempfile.mkdtemp(prefix="hub-cluster-"))
        self.log = (self.home / "cluster.log").open("w")
        self.postgres = PrivatePostgres(self.home)
        port, broker_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.environment = clean_environment(
            CATALOG_HUB_HOME=str(self.home),
            CATALOG_HUB_MASTER_KEY="master key for the fault test",
            CATALOG_HUB_SECRET_KEY="secret key for the fault test",
            CATALOG_HUB_PUBLIC_URL=self.url,
            DATABASE_URL=self.postgres.url,
            DATASOURCE_NETWORK_ALLOWLIST="127.0.0.1",
            CELERY_BROKER_URL=f"redis://127.0.0.1:{broker_port}" if redis_server else "",
        )
        self.web = self._program("web", *COMMAND, "web", "--port", str(port))
        self.workers = [self._program("worker", *COMMAND, "worker") for _ in range(copies)]
        self.beats = [self._program("beat", *COMMAND, "beat") for _ in range(copies)]
        # It saves nothing, so each start wipes it.
        options = ["--bind", "127.0.0.1", "--port", str(broker_port), "--save", "", "--dir", str(self.home)]
        self.redis = redis_server and self._program("redis", redis_server, *options)

    def __enter__(self):
        self.database = self.postgres.prepare()
        self.database.options |= {"stderr": self.log}
        self.database.start()
        self.postgres.wait_until_ready(self.database)
        self._command("manage", "migrate", "--verbosity=0")
        self.account = json.loads(self._command("create-org", "Acme", "--admin", "admin@acme.example", "--json"))
        for program in self._programs:
            program.start()
        eventually(self._answers, seconds=180)
        return self

    def __exit__(self, failure, *_):
        supervisor.stop(self._programs, grace_seconds=10)
        supervisor.stop([self.database], grace_seconds=30)
        self.log.close()
        if failure:
            print(Path(self.log.name).read_text()[-20_000:])
        shutil.rmtree(self.home)

    def api(self):
        return HttpApi(self.url, **self.account)

    def kill(self, program):
        """`kill -9` it and everything below it, then start it again."""
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(program.process.pid)
            for process in (parent, *parent.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        program.start()

    def crash_database(self):
        """An immediate shutdown, after which it must recover from its log."""
        self.database.process.send_signal(signal.SIGQUIT)
        self.database.process.wait()
        self.database.start()
        self.postgres.wait_until_ready(self.database)

    def wipe_broker(self):
        if self.redis:
            self.kill(self.redis)
            return
        self._execute("SELECT pgmq.purge_queue(queue_name) FROM pgmq.list_queues()")

    def shorten_long_back_offs(self):
        """Faults that pile up while no worker runs come in a row, after which a lane rightly rests for minutes."""
        self._execute("UPDATE integrations_lane SET not_before = now() WHERE not_before > now() + interval '3 s'")

    def revive(self):
        """What a process manager would do for a role that gave up while the database was down."""
        for program in self._programs:
            if not program.is_running():
                program.start()

    @property
    def _programs(self):
        return [each for each in (self.redis, self.web, *self.workers, *self.beats) if each]

    def _program(self, name, *command):
        return Program(name, list(command), options={"env": self.environment, "stdout": self.log, "stderr": self.log})

    def _command(self, *arguments):
        return subprocess.run([*COMMAND, *arguments], env=self.environment, stdout=subprocess.PIPE, check=True).stdout

    def _execute(self, statement):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self):
        with contextlib.suppress(requests.ConnectionError):
            return self.api().get("assets").ok
