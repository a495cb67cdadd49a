"""Which schemas lack a migration. Asking is far quicker than having Django find nothing to do in each of them."""

from functools import cache

from django.db import connection
from django.db.migrations.loader import MigrationLoader


def is_behind(schema: str) -> bool:
    table = f"{connection.ops.quote_name(schema)}.django_migrations"
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [table])
        if cursor.fetchone()[0] is None:
            return True
        cursor.execute(f"SELECT app, name FROM {table}")
        return not _known_migrations() <= set(cursor.fetchall())


@cache
def _known_migrations() -> frozenset[tuple[str, str]]:
    """Each schema records them all, whether or not their tables belong in it."""
    return frozenset(MigrationLoader(None).graph.nodes)
