"""Insights are read back. What all verifiers promise is in test_verifying.py."""

from copy import deepcopy

import pytest

from integrations.connectors.dataworld.connector import DataWorld
from tests.standins.dataworld import PROJECT, DataWorldStandIn
from tests.support.api import report

FAILING = {"id": "passed", "email": "failed"}


@pytest.fixture
def insight(api, dataworld, integration, worker):
    api.record(checks=FAILING)
    worker.drain()
    return dataworld.insight_of()


def copy_of(insight):
    return deepcopy({name: value for name, value in insight.items() if name != "id"})


def test_line_endings_a_renamed_datasource_and_a_new_address_of_the_hub_are_no_drift(
    api, dataworld, warehouse, integration, insight, verify, settings
):
    insight["body"]["markdownBody"] = insight["body"]["markdownBody"].replace("\n", "\r\n") + "\r\n"
    del insight["dataSourceLinks"]
    api.change(f"datasources/{warehouse['id']}", name="lakehouse")
    settings.CATALOG_HUB_PUBLIC_URL = "https://moved.example"
    before = dataworld.count()

    assert verify(integration) == []
    assert (dataworld.count() - before, api.integration(integration)["badges"]["verified"]) == (1, 1)


def test_each_part_that_is_edited_is_put_back(integration, insight, verify):
    sound = deepcopy(insight)
    insight["body"]["markdownBody"] = insight["body"]["markdownBody"].replace("**FAILED**", "**PASSED**")
    assert "text's fingerprint was" in verify(integration)[0]

    insight.update(title="Orders", sourceLink="https://elsewhere.example", dataSourceLinks=["https://data.world/a/b"])
    [finding] = verify(integration)
    assert all(part in finding for part in ("title was Orders", "link was https://elsewhere", "dataset was"))
    assert insight == sound


@pytest.mark.parametrize("keeps_its_own", [True, False])
def test_a_second_insight_of_the_asset_is_removed(dataworld, integration, insight, verify, keeps_its_own):
    theirs = dataworld.add_insight(title=insight["title"], description="Theirs", body={"markdownBody": "Theirs"})
    dataworld.add_insight(**copy_of(insight) | {"description": "PASSED"})
    if not keeps_its_own:
        del dataworld.projects[PROJECT][insight["id"]]

    assert verify(integration)[0].startswith("repaired")
    assert [each.description[:6] for each in dataworld.insights() if each.id != theirs] == ["FAILED"]
    assert (verify(integration), theirs in dataworld.projects[PROJECT]) == ([], True)


def test_an_insight_that_the_listing_skips_is_not_missing(api, dataworld, integration, insight, verify):
    dataworld.fail(200, route="limit=", body={"count": 1, "records": []})

    assert (verify(integration), api.integration(integration)["badges"]["verified"]) == ([], 1)


def test_a_closed_or_hidden_project_or_a_partial_record_is_unknown(api, dataworld, integration, insight, verify):
    dataworld.forbidden.add(PROJECT)
    assert "denied permission" in verify(integration)[0]

    dataworld.forbidden.clear()
    del insight["body"]
    assert "without its title or its body" in verify(integration)[0]

    del dataworld.projects[PROJECT]
    assert verify(integration)[0].startswith("unreadable: data.world has no project")
    assert len(api.deliveries(integration)) == 1


def test_an_insight_that_another_organization_has_linked_is_left_alone(
    other_api, connect, integration, insight, worker, verify
):
    other_api.create("datasources", name="warehouse", type="postgres")
    link = {"dataworld": f"{PROJECT}/{insight['id']}"}
    connect(other_api)
    other_api.create("assets", datasource="warehouse", name="shop.public.orders", external_urn=link)
    other_api.record()
    worker.drain()

    assert (verify(integration)[0][:6], insight["description"][:6]) == ("taken:", "PASSED")


def test_an_insight_that_was_taken_back_is_removed_again_only_if_it_is_signed(
    api, dataworld, integration, insight, worker, verify
):
    api.delete(f"assets/{api.asset()['id']}/validations/Nightly")
    worker.drain()
    dataworld.projects[PROJECT][insight["id"]] = insight | {"body": {"markdownBody": "Now it is theirs."}}
    assert verify(integration) == []

    dataworld.projects[PROJECT][insight["id"]] = insight
    assert (verify(integration)[0][:9], dataworld.insights()) == ("repaired:", [])


def test_each_project_is_listed_once_however_many_pages_of_badges_there_are(
    api, dataworld, integration, worker, monkeypatch
):
    monkeypatch.setattr(DataWorld, "badges_at_a_time", 25)
    dataworld.projects["acme/finance"] = {}
    config = {"catalog": {"dataworld_project": "acme/finance"}}
    api.create("assets", datasource="warehouse", name="shop.public.t0", config=config)
    api.post("validation-results", [report(f"shop.public.t{n}") for n in range(61)])
    worker.drain()
    dataworld.largest_page, before = 20, dataworld.count()

    counts = worker.verify(api, integration)["counts"]

    assert (counts["unchanged"], dataworld.count() - before) == (61, 4)


def test_another_environment_with_a_project_of_the_same_name_keeps_no_link(api, integration, insight, worker):
    with DataWorldStandIn() as other:
        api.change(f"catalog-integrations/{integration['id']}", endpoint=other.url)
        worker.settle()

        assert api.asset()["external_urn"] == {"dataworld": f"{PROJECT}/{other.insight_of()['id']}"}
        assert "PATCH" not in [each.method for each in other.requests]
