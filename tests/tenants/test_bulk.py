"""The quick ways to make, find and write rows give what the ORM's own would."""

import pytest
from django.db import connection, transaction
from django.forms import model_to_dict

from integrations.models import Delivery, Placement
from tenants import bulk
from tenants.assets.models import AssetLink, DataAsset, Datasource
from tenants.quality.models import AssetEvent, Validation, ValidationResult
from tenants.schemas import inside

AWKWARD = ["NULL", "", 'a"b', "a\\", "\\n", "{a,b}", " two\nlines ", "50%s", "größe"]


@pytest.mark.parametrize("model", [DataAsset, AssetLink, ValidationResult, Validation, AssetEvent, Delivery, Placement])
def test_a_new_row_has_the_constructors_defaults_and_shares_none(model):
    ours, other, theirs = bulk.new(model), bulk.new(model), model()
    made = {"id", "created_at", "received_at", "due_at", "at", "_state"}

    assert vars(ours).keys() == vars(theirs).keys()
    assert all(vars(ours)[name] == value for name, value in vars(theirs).items() if name not in made)
    assert not any(value is vars(other)[name] for name, value in vars(ours).items() if isinstance(value, list | dict))
    assert ours.id != other.id


def test_any_text_is_stored_and_found_as_it_is(api):
    with inside(api.organization):
        rows = [bulk.new(Datasource, name=name, type="postgres", config={"wide": 2**70}) for name in AWKWARD]
        bulk.insert(rows)

        for row in rows:
            found = Datasource.objects.get(name__in=bulk.among_texts([row.name, "other"]))
            assert (model_to_dict(found), found.created_at) == (model_to_dict(row), row.created_at)


def test_keys_into_a_table_that_has_just_grown_are_checked_by_its_index(api, warehouse):
    def add_linked_assets(names):
        datasource = Datasource.objects.get()
        assets = [DataAsset.named(datasource, "PROD", f"t{name}") for name in names]
        bulk.insert(assets)
        bulk.insert([bulk.new(AssetLink, asset=each, external_id=each.name) for each in assets])

    def whole_reads():
        """This includes those of earlier transactions that the session has yet to report."""
        cursor.execute("SELECT pg_stat_get_xact_numscans('assets_dataasset'::regclass)")
        return cursor.fetchone()[0]

    with inside(api.organization), connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE assets_dataasset")
        add_linked_assets(range(10))  # PostgreSQL keeps the plan of a check that it has made a few times.
        with transaction.atomic():
            before = whole_reads()
            add_linked_assets(range(10, 10 + bulk.MANY_ROWS))
            connection.check_constraints()
            assert whole_reads() - before < 100
