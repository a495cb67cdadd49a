import io

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from catalog_hub.operations.migrating import is_behind
from tenants.models import Organization
from tenants.schemas import leave_organization
from tests.support.api import Api


def test_prepare_goes_on_where_it_was_interrupted_and_shows_its_progress(api, monkeypatch):
    Organization.objects.update(schema_name="org_new")
    with connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA org_new")
    record = MigrationRecorder.record_applied

    def interrupt_after_the_tables_of_results(recorder, app, name):
        if app == "quality":
            raise KeyboardInterrupt
        record(recorder, app, name)

    with monkeypatch.context() as patch:
        patch.setattr(MigrationRecorder, "record_applied", interrupt_after_the_tables_of_results)
        with pytest.raises(KeyboardInterrupt):
            call_command("prepare", stdout=io.StringIO())
    leave_organization()
    assert is_behind("org_new")

    call_command("prepare", stdout=(said := io.StringIO()))

    assert "Migrated 1 of 1" in said.getvalue()
    migrated = Api(Organization.objects.get())
    migrated.create("datasources", name="warehouse", type="postgres")
    assert migrated.record()["status"] == "passed"
