"""Collibra's metrics are read back. What all verifiers promise is in test_verifying.py."""

import pytest

from integrations.models import Placement
from tests.standins.collibra import GRAPHQL, CollibraStandIn
from tests.standins.collibra.model import COMPLIES_TO, METRIC, PEOPLE, RULEBOOK, SALES

FAILING = {"id": "passed", "name": "passed", "email": "failed"}
RED = {"Result": [False], "Passing Fraction": [66.67]}


@pytest.fixture
def table(collibra):
    return collibra.add_table("sales.orders")


@pytest.fixture
def metric(api, collibra, sync, table, worker):
    sync.configure(quality_domain_id=RULEBOOK)
    api.record("sales.orders", checks=FAILING)
    worker.settle()
    return collibra.metric_of("sales.orders")


@pytest.mark.parametrize("graphql", ["works", "missing", "errors"])
def test_a_stewards_additions_and_other_metrics_are_no_drift(api, collibra, sync, table, metric, verify, graphql):
    metric.status, collibra.graphql = "Accepted", graphql
    metric.set(Tier=1, Personal=True, Note="Ask Finance")
    same_name = collibra.add(metric.name, METRIC, PEOPLE, Result=True)
    others = [collibra.add(f"Rule {n}", METRIC, RULEBOOK, Result=True) for n in range(25)]  # They overfill a list.
    for other in (same_name, *others):
        collibra.relate(table, COMPLIES_TO, other)

    assert (verify(sync.integration), api.integration(sync.integration)["badges"]["verified"]) == ([], 1)


def test_a_page_of_sound_metrics_takes_three_queries(collibra, sync, metric, verify):
    before = collibra.count(), collibra.count(GRAPHQL)

    assert verify(sync.integration) == []
    assert (collibra.count() - before[0], collibra.count(GRAPHQL) - before[1]) == (6, 3)


@pytest.mark.parametrize("graphql", ["works", "missing"])
def test_one_repair_restores_the_values_the_relation_and_the_status(collibra, sync, table, metric, verify, graphql):
    collibra.graphql, metric.status = graphql, "Obsolete"
    metric.attributes = {"Result": [False, True], "Passing Fraction": [100.0]}
    collibra.unrelate((table.id, COMPLIES_TO, metric.id))

    assert verify(sync.integration) == [
        "repaired: The badge had drifted: Result was false and true instead of false; Passing Fraction was 100% "
        "instead of 66.67%; relation to the table was missing; status was obsolete instead of in use."
    ]
    assert (collibra.metric_of("sales.orders"), metric.status, metric.attributes) == (metric, "Candidate", RED)


def test_a_repair_keeps_the_status_that_a_steward_gave(collibra, sync, table, metric, verify):
    metric.status = "Accepted"
    collibra.unrelate((table.id, COMPLIES_TO, metric.id))

    assert verify(sync.integration) == ["repaired: The badge had drifted: relation to the table was missing."]
    assert (collibra.metric_of("sales.orders"), metric.status) == (metric, "Accepted")


def test_the_metric_of_a_deleted_table_is_emptied_and_its_successor_gets_one(collibra, sync, table, metric, verify):
    collibra.delete(table)
    collibra.add_table("sales.orders")

    assert len(verify(sync.integration)) == 1
    assert (metric.value("Result"), collibra.metric_of("sales.orders").attributes) == (None, RED)


def test_a_hidden_domain_or_attribute_type_makes_the_metrics_unknown(collibra, sync, metric, verify):
    collibra.domains.remove(RULEBOOK)
    assert verify(sync.integration)[0].startswith("unreadable: Collibra has no domain")

    collibra.domains.add(RULEBOOK)
    del collibra.attribute_types["Result"]
    assert (verify(sync.integration)[0][:11], len(collibra.jobs)) == ("unreadable:", 1)


def test_a_metric_that_was_emptied_and_restored_is_emptied_again(api, sync, metric, worker, verify):
    api.delete(f"assets/{api.asset('sales.orders')['id']}/validations/Nightly")
    worker.settle()
    assert verify(sync.integration) == []

    metric.status, metric.attributes = "Candidate", {"Result": [True], "Passing Fraction": [100.0]}
    assert verify(sync.integration) == ["repaired: A badge that had been taken back was shown again."]
    assert (metric.status, metric.value("Result"), metric.value("Passing Fraction")) == ("Obsolete", None, None)


def test_clearing_the_quality_domain_empties_its_metrics_until_it_is_set_again(api, sync, table, metric, worker):
    api.create("assets", datasource="warehouse", name="sales.alias", config={"catalog": {"catalog_obj_id": table.id}})
    api.record("sales.alias", checks=FAILING)
    worker.settle()

    sync.configure(quality_domain_id=None)
    worker.settle()
    assert (metric.status, metric.value("Result"), metric.value("Passing Fraction")) == ("Obsolete", None, None)
    assert {each["status"] for each in api.deliveries(sync.integration)} <= {"delivered", "superseded"}

    sync.configure(quality_domain_id=RULEBOOK)
    worker.settle()
    assert (metric.status, metric.attributes) == ("Candidate", RED)


def test_a_new_address_keeps_a_table_that_left_the_scope_so_that_its_metric_is_emptied(
    api, collibra, sync, table, metric, worker, settings
):
    settings.DATASOURCE_NETWORK_ALLOWLIST = ["127.0.0.1", "localhost"]
    collibra.rename(table, table.name, PEOPLE)

    api.change(sync.path, endpoint=collibra.url.replace("127.0.0.1", "localhost"))
    worker.settle()

    assert (metric.status, metric.value("Result")) == ("Obsolete", None)


def test_a_wrong_endpoint_loses_no_link_and_another_collibra_keeps_none(api, collibra, sync, table, metric, worker):
    api.change(sync.path, endpoint=f"{collibra.url}/typo")
    worker.settle(rounds=2)
    assert (api.read(sync.path)["state"], api.read(sync.path)["badges"]["total"]) == ("needs_attention", 1)

    with CollibraStandIn() as other:
        other.new_id()  # Each mock server makes the same ids in turn.
        theirs = other.add_table("sales.orders")
        api.change(sync.path, endpoint=other.url)
        worker.settle()

        assert api.asset("sales.orders")["external_urn"] == {"collibra": theirs.id} != {"collibra": table.id}
        assert [each.attributes for each in other.assets.values() if each.type == METRIC] == [RED]


def results_on(collibra, table):
    return sorted(each.value("Result") for each in collibra.related(table, COMPLIES_TO) if each.status != "Obsolete")


def test_two_organizations_in_one_domain_keep_their_own_metrics(
    other_api, collibra, sync, table, metric, worker, verify
):
    other_api.create("datasources", name="warehouse", type="postgres")
    scope = [{"domain_id": SALES, "datasource": "warehouse", "databases": ["sales"]}]
    config = {"scope": scope, "quality_domain_id": RULEBOOK}
    theirs = other_api.create(
        "catalog-integrations", kind="collibra", endpoint=collibra.url, auth_token=collibra.token, config=config
    )
    asset = other_api.record("sales.orders")["asset"]
    worker.settle()
    assert results_on(collibra, table) == [False, True]
    assert (verify(sync.integration), worker.verify(other_api, theirs)["counts"]["unchanged"]) == ([], 1)

    other_api.delete(f"assets/{asset['id']}")
    worker.settle()
    assert (results_on(collibra, table), metric.attributes) == ([False], RED)


@pytest.fixture
def released(collibra, table, metric):
    """The metric and the memory as the first release left them."""
    key, name = f"{RULEBOOK}/{table.id}", f"sales.orders quality ({table.id})"
    collibra.rename(metric, name)
    metric.external_id = ("catalog-hub", key)
    values = {"Result": "false", "Passing Fraction": "66.67"}
    Placement.objects.update(
        memory={"shown": {key: {"name": name, "domain": RULEBOOK, "values": values}}, "obsolete": []}
    )
    return metric


def test_the_first_releases_metric_is_sound_until_a_result_replaces_it_and_then_stays_empty(
    api, collibra, sync, table, released, worker, verify
):
    assert (verify(sync.integration), len(collibra.jobs)) == ([], 1)

    api.record("sales.orders")
    worker.settle()
    assert (results_on(collibra, table), released.value("Result"), verify(sync.integration)) == ([True], None, [])

    released.status, released.attributes = "Candidate", dict(RED)
    assert len(verify(sync.integration)) == 1
    assert (results_on(collibra, table), released.value("Result")) == ([True], None)


def test_the_first_releases_metric_is_replaced_if_another_organization_overwrote_it(
    collibra, sync, table, released, verify
):
    released.set(Result=True)

    assert len(verify(sync.integration)) == 1
    assert (results_on(collibra, table), released.value("Result")) == ([False], None)


def test_the_first_releases_metric_is_emptied_when_its_asset_is_deleted(api, collibra, table, released, worker):
    api.delete(f"assets/{api.asset('sales.orders')['id']}")
    worker.settle()

    assert (collibra.related(table, COMPLIES_TO), released.value("Result")) == ([released], None)
