"""Migrates schemas quickly, since a hub may have a thousand that all need the same steps.

Django spends nearly all of a migration's time building the models of each step, and would do that again for every
schema. Here they are built once. Each migration also commits together with its record, so an interruption is harmless.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

from django.core.management.commands import migrate
from django.db import connection, router, transaction
from django.db.migrations import Migration
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.operations.base import Operation
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django_tenants.utils import get_public_schema_name
from more_itertools import unique_everseen

Key = tuple[str, str]  # An app's label, and a migration's name.
# With any of these options, `migrate` is asked for something other than applying all that is new.
SPECIAL_OPTIONS = ("app_label", "fake", "fake_initial", "plan", "check_unapplied", "prune", "run_syncdb")


class Step(NamedTuple):
    operation: Operation
    before: ProjectState
    after: ProjectState


class Migrate(migrate.Command):
    """Migrates one schema. django-tenants runs this for each."""

    def handle(self, *args: Any, **options: Any) -> None:
        is_plain = not any(map(options.get, SPECIAL_OPTIONS))
        for migration in _apply_new_migrations() if is_plain else ():
            if options["verbosity"]:
                self.stdout.write(f"Applied {migration}.")
        # For the public schema Django finds nothing left to do, and sends the signal that fills its own tables.
        if not is_plain or connection.schema_name == get_public_schema_name():  # type: ignore[attr-defined]
            super().handle(*args, **options)


def is_behind(schema: str) -> bool:
    """Say whether a schema lacks a migration."""
    return not _known_migrations() <= _applied_in(schema)


def _apply_new_migrations() -> Iterator[Migration]:
    """Apply and yield what the schema lacks. Each schema records all migrations, even those of tables elsewhere."""
    recorder = MigrationRecorder(connection)
    its_apps = frozenset(
        each.app_label for each in _all_migrations() if router.allow_migrate("default", each.app_label)
    )
    for migration, steps in _plan(_applied_in(connection.schema_name), its_apps):  # type: ignore[attr-defined]
        with transaction.atomic() if migration.atomic else nullcontext():
            with connection.schema_editor(atomic=False) as editor:
                for operation, before, after in steps:
                    operation.database_forwards(migration.app_label, editor, before, after)
            recorder.record_applied(migration.app_label, migration.name)
        yield migration


@cache
def _plan(applied: frozenset[Key], its_apps: frozenset[str]) -> list[tuple[Migration, list[Step]]]:
    """Return the migrations that are not applied, each with its steps. Those of other schemas' apps have none."""
    state, plan = ProjectState(real_apps=_loader().unmigrated_apps), []
    new = [each for each in _all_migrations() if (each.app_label, each.name) not in applied]
    for migration in _all_migrations() if new else ():
        if migration not in new:
            migration.mutate_state(state, preserve=False)
    for migration in new:
        steps = []
        if migration.app_label in its_apps:
            for operation in migration.operations:
                state.apps  # noqa: B018 - Building the models now lets each step rebuild only those that it changes.
                before, state = state, state.clone()
                operation.state_forwards(migration.app_label, state)
                steps.append(Step(operation, before, state))
        else:
            state = state.clone()
            vars(state).pop("apps", None)  # Without built models, changing the state costs nothing.
            migration.mutate_state(state, preserve=False)
        plan.append((migration, steps))
    return plan


def _applied_in(schema: str) -> frozenset[Key]:
    table = f"{connection.ops.quote_name(schema)}.django_migrations"
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [table])
        if cursor.fetchone()[0] is None:
            return frozenset()
        cursor.execute(f"SELECT app, name FROM {table}")
        return frozenset(cursor.fetchall())


@cache
def _loader() -> MigrationLoader:
    return MigrationLoader(None)


def _known_migrations() -> set[Key]:
    return set(_loader().graph.nodes)


@cache
def _all_migrations() -> list[Migration]:
    """Return every migration in the source, each after those that it depends on."""
    graph = _loader().graph
    keys = unique_everseen(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
    return [graph.nodes[key] for key in keys]
