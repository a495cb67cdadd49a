"""Backups and `prepare` on a hosted database, where the hub's user is no superuser and an admin installs extensions."""

import fcntl
import io
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection, connections
from more_itertools import chunked
from psycopg.conninfo import make_conninfo

from catalog_hub.local import CannotStart, supervisor
from catalog_hub.local.postgres import PrivatePostgres
from catalog_hub.operations import backups
from catalog_hub.operations.backups import back_up, restore
from integrations.connectors.datahub.lite.file import LiteFile
from integrations.connectors.datahub.lite.settings import LiteSettings
from tests.support.database import WITHOUT_DURABILITY
from tests.upgrade.scene import BACKUPS

RELEASED = min(BACKUPS.iterdir())
TRIGRAMS_IN_PUBLIC = "CREATE EXTENSION pg_trgm"
TRIGRAMS_ELSEWHERE = "CREATE SCHEMA extensions; CREATE EXTENSION pg_trgm WITH SCHEMA extensions"
USABLE_TRIGRAMS_ELSEWHERE = f"{TRIGRAMS_ELSEWHERE}; GRANT USAGE ON SCHEMA extensions TO customer"


class Host:
    """Hands out databases that belong to an ordinary user. DATABASE_URL names the latest."""

    def __init__(self, url, server, monkeypatch):
        self.url, self.server, self.monkeypatch, self.names = url, server, monkeypatch, []

    def new_database(self, set_up="SELECT 1"):
        self.names.append(f"hosted_{len(self.names)}")
        self.server.execute(f"CREATE DATABASE {self.names[-1]} OWNER customer")
        self.as_admin(set_up)
        url = make_conninfo(self.url, dbname=self.names[-1], user="customer")
        self.monkeypatch.setenv("DATABASE_URL", url)

    def as_admin(self, statement):
        with psycopg.connect(self.url, dbname=self.names[-1]) as admin:
            return admin.execute(statement).rowcount

    def count_trigram_indexes(self):
        return self.as_admin("SELECT FROM pg_indexes WHERE indexdef LIKE '%gin_trgm_ops%'")

    @contextmanager
    def in_use(self):
        connection.close()
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(connections.settings["default"], "NAME", self.names[-1])
            patch.setitem(connections.settings["default"], "USER", "customer")
            try:
                yield
            finally:
                connection.close()


@pytest.fixture
def host(postgres, database, monkeypatch):
    with psycopg.connect(postgres.url, autocommit=True) as server:
        server.execute("CREATE USER customer")
        host = Host(postgres.url, server, monkeypatch)
        yield host
        for name in host.names:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
        server.execute("DROP USER customer")


def install_clients(folder, version, script):
    folder.mkdir()
    for name in ("pg_dump", "pg_restore"):
        answer = f'[ "$1" = --version ] && echo "{name} (PostgreSQL) {version}" && exit'
        (folder / name).write_text(f"#!/bin/sh\n{answer}\n{script.format(name=name)}\n")
        (folder / name).chmod(0o755)
    return folder


def test_a_backup_is_restored_where_an_admin_owns_pg_trgm(host, tmp_path):
    host.new_database(TRIGRAMS_IN_PUBLIC)

    restore(tmp_path, RELEASED)

    assert host.count_trigram_indexes() == 2


def test_a_hub_with_pg_trgm_in_another_schema_is_prepared_backed_up_and_restored(host, tmp_path):
    host.new_database(f"{USABLE_TRIGRAMS_ELSEWHERE}; CREATE EXTENSION pg_buffercache WITH SCHEMA extensions")
    with host.in_use():
        call_command("prepare", stdout=io.StringIO())
    assert host.count_trigram_indexes() == 1

    back_up(tmp_path, tmp_path / "backup")
    for set_up in (USABLE_TRIGRAMS_ELSEWHERE, "SELECT 1"):
        host.new_database(set_up)
        restore(tmp_path, tmp_path / "backup")
        assert host.count_trigram_indexes() == 1


def test_prepare_names_the_grant_that_pg_trgm_needs(host):
    host.new_database(TRIGRAMS_ELSEWHERE)

    with host.in_use(), pytest.raises(CommandError, match="GRANT USAGE ON SCHEMA extensions TO customer"):
        call_command("prepare", stdout=io.StringIO())


def test_a_restore_says_where_the_backup_needs_pg_trgm(host, tmp_path):
    host.new_database(USABLE_TRIGRAMS_ELSEWHERE)
    advice = "ALTER EXTENSION pg_trgm SET SCHEMA public"

    with pytest.raises(CannotStart, match=advice):
        restore(tmp_path, RELEASED)

    host.as_admin(advice)
    restore(tmp_path, RELEASED)
    assert host.count_trigram_indexes() == 2


def test_the_servers_version_of_each_program_is_used_though_a_newer_comes_first(host, postgres, tmp_path, monkeypatch):
    newer = install_clients(tmp_path / "newer", "99.1", "exit 1")
    monkeypatch.setenv("CATALOG_HUB_POSTGRES_BIN", str(newer))
    monkeypatch.setenv("PATH", os.pathsep.join([str(newer), str(postgres.programs), os.environ["PATH"]]))
    host.new_database()
    restore(tmp_path, RELEASED)

    assert "restores only" not in back_up(tmp_path, tmp_path / "backup")

    host.new_database()
    restore(tmp_path, tmp_path / "backup")
    assert host.count_trigram_indexes() == 2


def test_without_the_servers_version_a_newer_one_backs_up_with_a_warning(host, postgres, tmp_path, monkeypatch):
    host.new_database()
    restore(tmp_path, RELEASED)
    older = install_clients(tmp_path / "older", "9.6.24", "exit 1")
    newer = install_clients(tmp_path / "newer", "99.1", f'exec {postgres.programs}/{{name}} "$@"')
    installed = [older]
    monkeypatch.setattr("catalog_hub.operations.backups.program_folders", lambda: installed)

    with pytest.raises(CannotStart, match=r"Install postgresql-client-\d+"):
        back_up(tmp_path, tmp_path / "backup")

    installed.append(newer)
    assert "restores only to PostgreSQL 99 or later" in back_up(tmp_path, tmp_path / "backup")


SMALL_HUB = """
    SET ROLE customer; CREATE EXTENSION pg_trgm;
    CREATE TABLE django_migrations (); CREATE TABLE django_session AS SELECT 'the-cookie' AS session_key;
    CREATE SCHEMA org_a; CREATE TABLE org_a.results AS SELECT 'a-result' AS id;
    CREATE SCHEMA org_b; CREATE TABLE org_b.results AS SELECT 'b-result' AS id
"""
ITS_TABLES = "SELECT FROM pg_tables WHERE tableowner = 'customer'"


@pytest.fixture
def small_backup(host, tmp_path):
    host.new_database(SMALL_HUB)
    back_up(tmp_path, tmp_path / "small")
    return tmp_path / "small"


def test_a_backup_holds_no_session(small_backup, postgres):
    text = subprocess.check_output([postgres.programs / "pg_restore", "--file=-", small_backup / "database.dump"])
    assert (b"a-result" in text, b"the-cookie" in text) == (True, False)


def test_the_sessions_in_an_older_backup_are_not_restored(host, postgres, tmp_path):
    host.new_database(SMALL_HUB)
    dump = [postgres.programs / "pg_dump", "-Fc", f"--file={tmp_path}/database.dump", os.environ["DATABASE_URL"]]
    subprocess.run(dump, check=True)
    host.new_database()

    restore(tmp_path / "home", tmp_path)

    assert (host.as_admin("SELECT FROM org_a.results"), host.as_admin("SELECT FROM django_session")) == (1, 0)


def test_a_backup_of_too_many_tables_names_the_setting_to_raise(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as home:  # PostgreSQL's user can reach this folder.
        few_locks = [
            "max_locks_per_transaction=10",
            "max_connections=6",
            "max_wal_senders=0",
            "autovacuum_max_workers=1",
        ]
        cluster = PrivatePostgres(Path(home), options=[*WITHOUT_DURABILITY, *few_locks])
        server = cluster.prepare()
        server.start()
        try:
            cluster.wait_until_ready(server)
            with psycopg.connect(cluster.url, autocommit=True) as admin:
                admin.execute(f"{TRIGRAMS_IN_PUBLIC}; CREATE TABLE django_migrations ()")
                for numbers in chunked(range(1500), 50):
                    admin.execute(";".join(f"CREATE TABLE t{number} ()" for number in numbers))
            monkeypatch.setenv("DATABASE_URL", cluster.url)
            with pytest.raises(CannotStart, match="Multiply the server's max_locks_per_transaction"):
                back_up(tmp_path, tmp_path / "backup")
        finally:
            supervisor.stop([server])
    assert list((tmp_path / "backup").iterdir()) == []


def test_a_restore_holds_no_lock_on_one_organization_while_it_makes_the_next(host, small_backup, tmp_path):
    host.new_database()

    restore(tmp_path, small_backup)

    assert host.as_admin("SELECT DISTINCT xmin::text FROM pg_class WHERE relname = 'results'") == 2
    assert host.as_admin(ITS_TABLES) == 4


def test_a_restore_that_fails_removes_what_it_made_and_nothing_else(host, small_backup, tmp_path):
    host.new_database("SET ROLE customer; CREATE TABLE django_session AS SELECT 'of another program'")

    with pytest.raises(CannotStart, match="already exists"):
        restore(tmp_path, small_backup)

    assert (host.as_admin(ITS_TABLES), host.as_admin("SELECT FROM django_session")) == (1, 1)
    assert host.as_admin("SELECT FROM pg_namespace WHERE nspname LIKE 'org%'") == 0


def test_a_restore_that_was_stopped_is_no_hub_and_can_be_run_again(host, small_backup, tmp_path, monkeypatch):
    def stop(_connection):
        raise KeyboardInterrupt

    host.new_database()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(backups.restoring, "finish", stop)
        restore(tmp_path, small_backup)

    with host.in_use(), pytest.raises(CommandError, match="has not finished"):
        call_command("prepare", stdout=io.StringIO())
    with pytest.raises(CannotStart, match="has not finished"):
        back_up(tmp_path, tmp_path / "backup")
    restore(tmp_path, small_backup)
    assert (host.as_admin(ITS_TABLES), host.as_admin("SELECT FROM org_a.results")) == (4, 1)


def test_a_file_that_is_being_written_is_copied_once_the_write_has_ended(host, tmp_path, monkeypatch):
    host.new_database(SMALL_HUB)
    lite = LiteFile(tmp_path / "organizations/acme", LiteSettings())
    flock, reached_the_files = fcntl.flock, Event()

    with ThreadPoolExecutor() as pool, lite.session(writing=True) as session:
        session.run("INSERT INTO metadata_edge_v2 VALUES ('a', 'child', 'b', NULL)")
        monkeypatch.setattr(fcntl, "flock", lambda *arguments: (reached_the_files.set(), flock(*arguments)))
        backup = pool.submit(back_up, tmp_path, tmp_path / "backup")
        backup.add_done_callback(lambda _: reached_the_files.set())
        reached_the_files.wait()

    backup.result()
    copied = tmp_path / "backup/organizations/acme"
    assert [each.name for each in copied.iterdir()] == [lite.path.name]
    with LiteFile(copied, LiteSettings()).session() as session:
        assert session.run("SELECT src_id FROM metadata_edge_v2") == [("a",)]


def test_a_dump_that_no_program_reads_is_refused(host, tmp_path):
    host.new_database()
    (tmp_path / "database.dump").write_bytes(b"PGDMP\x01\x63\x00")

    with pytest.raises(CannotStart, match=r"(?s)newer PostgreSQL.*unsupported version"):
        restore(tmp_path / "home", tmp_path)


def test_the_manuals_compose_commands_migrate_nothing_and_restore_builds_the_image_first():
    page = (Path(__file__).parents[3] / "docs/deployment.md").read_text()
    [restoring] = [line for line in page.splitlines() if " web restore " in line]

    assert page.count("docker compose run ") == page.count("docker compose run --rm --no-deps ")
    assert "docker compose build" in restoring.partition("docker compose run")[0]
