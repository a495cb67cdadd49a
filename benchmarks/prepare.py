"""How long `catalog-hub manage prepare` takes to upgrade a hub that has many organizations.

    python -m benchmarks.prepare [--organizations 1000]

It restores the newest backup that the upgrade tests keep, and copies one of its organizations, with its few rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from catalog_hub.local import supervisor
from catalog_hub.local.postgres import PrivatePostgres

BACKUP = max((Path(__file__).parents[1] / "tests/upgrade/backups").iterdir())
COPY_ORGANIZATION = """
    INSERT INTO tenants_organization
    SELECT copy.* FROM tenants_organization AS one, json_populate_record(one, json_build_object(
        'id', gen_random_uuid(), 'slug', %(name)s::text, 'schema_name', %(name)s::text)) AS copy
    WHERE one.slug = 'globex'
"""


def fill(cluster: PrivatePostgres, organizations: int) -> None:
    with psycopg.connect(cluster.url, autocommit=True) as database:
        [(schema, existing)] = database.execute(
            "SELECT schema_name, (SELECT count(*) FROM tenants_organization) FROM tenants_organization "
            "WHERE slug = 'globex'"
        )
        dump = subprocess.check_output(
            [cluster.programs / "pg_dump", "--inserts", "-n", schema, cluster.url], text=True
        )
        script = "\n".join(
            line for line in dump.splitlines() if not line.startswith(("\\", "SELECT pg_catalog.set_config"))
        )
        for number in range(organizations - existing):
            database.execute(script.replace(schema, name := f"org_copy_{number}"))
            database.execute(COPY_ORGANIZATION, {"name": name})


def timed_prepare(environment: dict[str, str]) -> str:
    began, before = time.perf_counter(), os.times().children_user + os.times().children_system
    subprocess.run([sys.executable, "-m", "catalog_hub", "manage", "prepare"], env=environment, check=True)
    processor = os.times().children_user + os.times().children_system - before
    return f"{time.perf_counter() - began:.0f} s, with {processor:.0f} s of the command's own processor time"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--organizations", type=int, default=1000)
    organizations = parser.parse_args().organizations
    with tempfile.TemporaryDirectory() as folder:
        cluster = PrivatePostgres(Path(folder))
        server = cluster.prepare()
        server.start()
        try:
            cluster.wait_until_ready(server)
            environment = os.environ | {
                "CATALOG_HUB_HOME": folder,
                "CATALOG_HUB_MASTER_KEY": "master key for tests",
                "CATALOG_HUB_SECRET_KEY": "secret key for tests",
                "DATABASE_URL": cluster.url,
            }
            subprocess.run([sys.executable, "-m", "catalog_hub", "restore", BACKUP], env=environment, check=True)
            fill(cluster, organizations)
            print(f"Upgrading {organizations:,} organizations: {timed_prepare(environment)}")
            print(f"With nothing to do: {timed_prepare(environment)}")
        finally:
            supervisor.stop([server])


if __name__ == "__main__":
    main()
