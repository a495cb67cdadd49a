"""Each source replaces its own edges, and the newest report wins."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import permutations

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tenants.assets.models import DataAsset, Datasource
from tenants.assets.resolve import TableName
from tenants.lineage.edges import Report, Source, replace_edges
from tenants.lineage.models import Edge, Target
from tenants.schemas import inside


@pytest.fixture
def datasource(in_acme):
    return Datasource.objects.create(name="warehouse", type="postgres")


@pytest.fixture
def said(datasource):
    def report(table, *upstreams, hour=1, by="shop"):
        table, *upstreams = (TableName.parse(datasource, f"shop.public.{each}") for each in (table, *upstreams))
        return Report(Source("dbt", by), table, upstreams, datetime(2026, 1, 1, hour, tzinfo=UTC))

    return report


def edges():
    return sorted(Edge.objects.values_list("folded_table", "target__folded_table", "target__source_name"))


def statements(reports):
    with CaptureQueriesContext(connection) as queries:
        replace_edges(reports)
    return [each["sql"].split()[0] for each in queries if not each["sql"].startswith("SET")]


def test_a_source_replaces_only_its_own_edges_and_only_for_the_tables_it_spoke_of(said):
    replace_edges([said("mart", "a", "b"), said("other", "a"), said("mart", "a", by="finance")])
    assert replace_edges([said("mart", "c", "mart", hour=2)])
    assert edges() == [("a", "mart", "finance"), ("a", "other", "shop"), ("c", "mart", "shop")]


@pytest.mark.parametrize("last", [["a"], []])
def test_the_order_of_arrival_does_not_matter(said, last):
    for reports in permutations([said("mart", "a"), said("mart", "b", hour=2), said("mart", *last, hour=3)]):
        for batches in ([reports], [[each] for each in reports]):
            Target.objects.all().delete()
            for batch in batches:
                replace_edges(batch)
            assert edges() == [(each, "mart", "shop") for each in last]


def test_reports_of_the_same_time_add_up(said):
    replace_edges([said("mart", "a"), said("mart", "b")])
    replace_edges([said("mart", "c")])
    assert [upstream for upstream, _, _ in edges()] == ["a", "b", "c"]


def test_a_repeat_writes_nothing_and_a_batch_takes_as_many_statements_as_one_report(said):
    many = [said(f"mart_{number}", "a", "b") for number in range(50)]
    assert statements(many) == statements([said("mart", "a")])
    assert set(statements(many)) == {"SELECT"}
    assert not replace_edges([said("mart", "a", hour=2)])


def test_writers_that_race_leave_the_newest_report(said, in_acme):
    def write(hour):
        with inside(in_acme):
            replace_edges([said(table, f"at_{hour}", hour=hour) for table in ("xyz" if hour % 2 else "zyx")])
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, [3, 6, 1, 5, 2, 4]))
    assert edges() == [("at_6", table, "shop") for table in "xyz"]


def test_a_name_without_an_env_takes_that_of_the_asset_that_its_results_reach(said, datasource):
    DataAsset.named(datasource, "QA", "shop.public.mart").save()
    replace_edges([said("mart", "a")])
    assert list(Edge.objects.values_list("env", "target__env")) == [("PROD", "QA")]


def test_a_name_that_no_table_can_have_is_left_out(said):
    replace_edges([said("mart", "a", "nul\0", "x" * 600), said("y" * 600, "a")])
    assert edges() == [("a", "mart", "shop")]
