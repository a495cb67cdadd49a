"""How long `catalog-hub manage prepare` takes to upgrade a hub that has many organizations.

    python -m benchmarks.prepare [--organizations 1000]

It restores the newest backup that the upgrade tests keep, and adds empty organizations with that release's tables.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
import psycopg
from django.db import connection, transaction

from catalog_hub.local import supervisor
from catalog_hub.local.postgres import PrivatePostgres

BACKUP = max((Path(__file__).parents[1] / "tests/upgrade/backups").iterdir())


def fill(cluster: PrivatePostgres, organizations: int) -> None:
    with psycopg.connect(cluster.url, autocommit=True) as database:
        existing = dict(database.execute("SELECT slug, schema_name FROM tenants_organization").fetchall())
        schema = existing["globex"]
        dump = subprocess.check_output(
            [
                cluster.programs / "pg_dump",
                "--inserts",
                "-n",
                schema,
                "--exclude-table-data=*.(assets|quality)_*",
                cluster.url,
            ],
            text=True,
        )
        script = "\n".join(
            line for line in dump.splitlines() if not line.startswith(("\\", "SELECT pg_catalog.set_config"))
        )
        names = [f"org_copy_{number}" for number in range(organizations - len(existing))]
        for name in names:
            database.execute(script.replace(schema, name))
    add_organizations(names)


def add_organizations(schemas: list[str]) -> None:
    django.setup()
    from tenants import keys
    from tenants.models import Organization

    rows = [Organization(name=schema, slug=schema, schema_name=schema) for schema in schemas]
    with transaction.atomic():
        for row in rows:
            keys.add_data_key(row)
        Organization.objects.bulk_create(rows)
    connection.close()


def timed_prepare() -> str:
    began, before = time.perf_counter(), os.times().children_user + os.times().children_system
    subprocess.run([sys.executable, "-m", "catalog_hub", "manage", "prepare"], check=True)
    processor = os.times().children_user + os.times().children_system - before
    return f"{time.perf_counter() - began:.0f} s, with {processor:.0f} s of the command's own processor time"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--organizations", type=int, default=1000)
    organizations = parser.parse_args().organizations
    with tempfile.TemporaryDirectory() as folder:
        cluster = PrivatePostgres(Path(folder), options=["log_min_messages=fatal"])
        server = cluster.prepare()
        server.start()
        try:
            cluster.wait_until_ready(server)
            os.environ |= {
                "DJANGO_SETTINGS_MODULE": "catalog_hub.settings",
                "CATALOG_HUB_HOME": folder,
                "CATALOG_HUB_MASTER_KEY": "master key for tests",
                "CATALOG_HUB_SECRET_KEY": "secret key for tests",
                "DATABASE_URL": cluster.url,
            }
            subprocess.run([sys.executable, "-m", "catalog_hub", "restore", BACKUP], check=True)
            fill(cluster, organizations)
            print(f"Upgrading {organizations:,} organizations: {timed_prepare()}")
            print(f"With nothing to do: {timed_prepare()}")
        finally:
            supervisor.stop([server])


if __name__ == "__main__":
    main()
