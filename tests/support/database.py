"""Fills and empties the database that the tests share."""

import fcntl
import hashlib
import subprocess
from pathlib import Path

from django.core.management import call_command
from django.db import connection

ROOT = Path(__file__).parents[2]
WITHOUT_DURABILITY = ["fsync=off", "synchronous_commit=off", "full_page_writes=off"]
KEPT_SCHEMAS = ["org_acme", "org_globex"]  # They outlive their organizations, since migrating a schema is slow.
CLEANING = """
    SELECT format('DELETE FROM %%I.%%I', schemaname, tablename) FROM pg_tables
    WHERE schemaname = ANY(%(kept)s)
      AND tablename NOT IN ('django_migrations', 'django_content_type', 'auth_permission')
    UNION ALL
    SELECT format('DROP SCHEMA %%I CASCADE', nspname) FROM pg_namespace
    WHERE starts_with(nspname, 'org_') AND nspname <> ALL(%(kept)s)
"""


def migrate_or_restore(cluster, cache):
    """Migrate the database, or restore a dump of it if a run with the same migrations has left one in `cache`."""
    dump = cache / f"{_digest_of_migrations(cluster)}.dump"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if dump.exists():
            subprocess.run([cluster.programs / "pg_restore", "--dbname", cluster.url, "-1", dump], check=True)
            return
        _migrate()
        for stale in cache.glob("*.dump"):
            stale.unlink()
        subprocess.run([cluster.programs / "pg_dump", "-Fc", "--file", cache / "draft", cluster.url], check=True)
        (cache / "draft").rename(dump)


def empty_database():
    with connection.cursor() as cursor:
        cursor.execute(CLEANING, {"kept": ["public", *KEPT_SCHEMAS]})
        cursor.execute(f"BEGIN; {'; '.join(statement for (statement,) in cursor.fetchall())}; COMMIT")


def _migrate():
    from tenants.models import Organization

    call_command("migrate_schemas", verbosity=0)
    for schema in KEPT_SCHEMAS:
        Organization(schema_name=schema).create_schema(verbosity=0)


def _digest_of_migrations(cluster):
    patterns = [f"{package}/**/migrations/*.py" for package in ("catalog_hub", "integrations", "tenants")]
    patterns += ["catalog_hub/operations/migrating.py", "catalog_hub/settings/core.py", "requirements.txt"]
    files = sorted([Path(__file__), *(file for pattern in patterns for file in ROOT.glob(pattern))])
    return hashlib.sha256(repr([cluster.programs, *((file, file.read_text()) for file in files)]).encode()).hexdigest()
