"""Implements `manage prepare`, which makes the database ready before the hub starts."""

import time
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection, transaction

from catalog_hub.database import restoring
from catalog_hub.database.trigrams import trigram_schema
from catalog_hub.management.commands.create_org import welcome
from catalog_hub.operations.migrating import is_behind
from catalog_hub.operations.starting import require_master_key
from tenants.models import Organization
from tenants.organizations import create_organization
from tenants.schemas import leave_organization

FIRST_ORGANIZATION, FIRST_ADMIN = "Default", "admin@example.com"
PROGRESS_EVERY_SECONDS = 5


class Command(BaseCommand):
    help = "Migrate every schema. On an empty hub, also create an organization whose admin operates the hub."

    def handle(self, *args: Any, **options: Any) -> None:
        self._say("Preparing the database ...")
        _require_usable_trigrams()
        if restoring.is_unfinished(connection.connection):
            raise CommandError(restoring.UNFINISHED)
        call_command("migrate_schemas", shared=True, verbosity=0, interactive=False)
        require_master_key()
        self._migrate_organizations()
        leave_organization()
        if Organization.objects.exists() or User.objects.exists():
            return
        with transaction.atomic():
            new = create_organization(FIRST_ORGANIZATION, FIRST_ADMIN)
            User.objects.filter(username=FIRST_ADMIN).update(is_staff=True, is_superuser=True)
        self.stdout.write(welcome(new, FIRST_ADMIN))

    def _migrate_organizations(self) -> None:
        behind = list(filter(is_behind, Organization.objects.order_by("id").values_list("schema_name", flat=True)))
        if behind:
            self._say(f"Organizations to migrate: {len(behind):,}. If this is interrupted, run it again to go on.")
        began = told_at = time.monotonic()
        for done, schema in enumerate(behind, 1):
            call_command("migrate_schemas", tenant=True, schema_name=schema, verbosity=0, interactive=False)
            if (now := time.monotonic()) - told_at > PROGRESS_EVERY_SECONDS or done == len(behind):
                self._say(f"Migrated {done:,} of {len(behind):,} in {now - began:,.0f} s.")
                told_at = now

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _require_usable_trigrams() -> None:
    """Raise CommandError if pg_trgm's schema is closed to us. PostgreSQL would only say that it does not exist."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT format('GRANT USAGE ON SCHEMA %%I TO %%I', nspname, current_user) FROM pg_namespace "
            "WHERE nspname = %s AND NOT has_schema_privilege(oid, 'USAGE')",
            [trigram_schema(connection.connection)],
        )
        if grant := cursor.fetchone():
            raise CommandError(f"The hub may not use the schema that holds pg_trgm. Have an admin run: {grant[0]}")
