"""The hub behind a real PgBouncer."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import OperationalError, close_old_connections, connection, connections

from tenants.assets.models import Datasource
from tenants.schemas import inside
from tests.support.processes import COMMAND, RunningHub, clean_environment, eventually, free_port
from tests.support.servers import pgbouncer

THE_FIX = "pool_mode = session"


@contextmanager
def hub_behind(url):
    """Have this process reach its database through the pooler."""
    connection.close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(connections.settings["default"], "HOST", "127.0.0.1")
        patch.setitem(connections.settings["default"], "PORT", urlsplit(url).port)
        try:
            yield
        finally:
            connection.close()


def open_sessions(url, count):
    """Leave the pooler with this many idle sessions."""
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")


@contextmanager
def other_clients(url, count):
    def keep_asking():
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as client:
            while not done.is_set():
                client.execute("SELECT pg_sleep(0.001)")

    done = Event()
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(count)]
        try:
            yield
        finally:
            done.set()
    for client in clients:
        client.result()


def datasources_of(organization):
    with inside(organization):
        return list(Datasource.objects.values_list("name", flat=True))


@pytest.mark.parametrize("busy", [0, 4])
@pytest.mark.parametrize("round_robin", [0, 1])
@pytest.mark.parametrize("sessions", [1, 2, 5])
def test_no_query_runs_in_transaction_mode_however_the_pooler_deals_out_sessions(
    api, postgres, sessions, round_robin, busy
):
    settings = {"pool_mode": "transaction", "default_pool_size": sessions, "server_round_robin": round_robin}
    with pgbouncer(postgres, **settings) as url, hub_behind(url):
        open_sessions(url, sessions)
        with other_clients(url, busy):
            for _ in range(5):
                with pytest.raises(OperationalError, match=THE_FIX):
                    datasources_of(api.organization)


def test_in_statement_mode_the_hub_is_not_ready_and_says_why(database, postgres, client):
    with pgbouncer(postgres, pool_mode="statement") as url, hub_behind(url):
        reply = client.get("/readyz")

    assert reply.status_code == 503
    assert THE_FIX in reply.json()["reason"]


def test_a_pooler_that_changes_to_transaction_mode_is_refused_from_then_on(api, postgres):
    with pgbouncer(postgres, pool_mode="session", server_round_robin=1) as url, hub_behind(url):
        assert datasources_of(api.organization) == []

        with psycopg.connect(url, dbname="pgbouncer", autocommit=True) as console:
            console.execute("SET pool_mode = 'transaction'")
        open_sessions(url, 3)
        connection.cursor().execute("SELECT 1")  # PgBouncer takes the session back after this.
        close_old_connections()  # Each request and each task starts with this.

        with pytest.raises(OperationalError, match=THE_FIX):
            datasources_of(api.organization)


def test_every_role_refuses_to_start_in_transaction_mode(postgres, tmp_path):
    roles = [
        ["up", "--port", str(free_port())],
        ["web", "--port", str(free_port())],
        ["worker"],
        ["beat"],
        ["create-org", "Acme", "--admin", "kim@example.com"],
        ["backup", tmp_path / "backup"],
    ]
    with pgbouncer(postgres, pool_mode="transaction") as url, ExitStack() as stack:
        keys = {"CATALOG_HUB_MASTER_KEY": "a key", "CATALOG_HUB_SECRET_KEY": "a key"}
        environment = clean_environment(CATALOG_HUB_HOME=str(tmp_path), DATABASE_URL=url, **keys)
        started = [
            subprocess.Popen([*COMMAND, *role], env=environment, stderr=subprocess.PIPE, text=True) for role in roles
        ]
        for process in started:
            stack.callback(process.terminate)
        for process in started:
            _, said = process.communicate(timeout=120)
            assert process.returncode == 1, process.args
            assert THE_FIX in said
            assert "Traceback" not in said


def test_in_session_mode_each_organization_reads_its_own_data(api, other_api, postgres):
    def names_read(organization):
        try:
            return {name for _ in range(50) for name in datasources_of(organization)}
        finally:
            connection.close()

    api.create("datasources", name="ours", type="postgres")
    other_api.create("datasources", name="theirs", type="postgres")
    with (
        pgbouncer(postgres, pool_mode="session", default_pool_size=9) as url,
        hub_behind(url),
        ThreadPoolExecutor(8) as pool,
    ):
        read = list(pool.map(names_read, [api.organization, other_api.organization] * 4))

    assert read == [{"ours"}, {"theirs"}] * 4


def test_a_whole_hub_delivers_in_session_mode(postgres, datahub):
    with psycopg.connect(postgres.url, autocommit=True) as server:
        server.execute("CREATE DATABASE pooled")
        try:
            with (
                pgbouncer(postgres, pool_mode="session", default_pool_size=60) as url,
                RunningHub(DATABASE_URL=url.removesuffix("postgres") + "pooled") as hub,
            ):
                api = hub.first_organization()
                api.create("datasources", name="warehouse", type="postgres")
                integration = api.create(
                    "catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token
                )
                api.record()
                eventually(lambda: api.deliveries(integration, status="delivered"))
        finally:
            server.execute("DROP DATABASE pooled WITH (FORCE)")
