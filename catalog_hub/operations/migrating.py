"""Spares an organization's schema the migrations that have nothing to do in it."""

from functools import cache
from typing import Any

from django.core.management.commands import migrate
from django.db import connection, router
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django_tenants.utils import get_public_schema_name


class Migrate(migrate.Command):
    """Migrates one schema. django-tenants runs this for each."""

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.schema_name != get_public_schema_name():  # type: ignore[attr-defined]
            _record_shared_migrations()
        super().handle(*args, **options)


def _record_shared_migrations() -> None:
    """Record the public schema's migrations as applied. Django would spend seconds on their models, and run no SQL."""
    executor = MigrationExecutor(connection)
    graph, recorded = executor.loader.graph, set(executor.loader.applied_migrations)
    for migration, _ in executor.migration_plan(graph.leaf_nodes()):
        node = graph.node_map[migration.app_label, migration.name]
        is_shared = not router.allow_migrate(connection.alias, migration.app_label)
        if is_shared and all(parent.key in recorded for parent in node.parents):
            executor.record_migration(migration)
            recorded.add(node.key)


def is_behind(schema: str) -> bool:
    """Say whether a schema lacks a migration. This is far quicker than having Django find nothing to do in it."""
    table = f"{connection.ops.quote_name(schema)}.django_migrations"
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [table])
        if cursor.fetchone()[0] is None:
            return True
        cursor.execute(f"SELECT app, name FROM {table}")
        return not _known_migrations() <= set(cursor.fetchall())


@cache
def _known_migrations() -> frozenset[tuple[str, str]]:
    """Return every migration in the source. Each schema records them all, even those whose tables are elsewhere."""
    return frozenset(MigrationLoader(None).graph.nodes)
