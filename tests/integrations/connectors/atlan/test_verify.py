"""Atlan's badges are read back. What all verifiers promise is in test_verifying.py."""

from copy import deepcopy

import pytest

from integrations.connectors.atlan import rate_limit
from tests.standins.atlan import AtlanStandIn
from tests.support.api import report

FAILING = {"id": "passed", "name": "passed", "email": "failed"}
RESULT, SCORE = "assetDQResult", "assetExternalDQScoreValue"


@pytest.fixture
def guid(api, atlan, integration, worker):
    """A table whose badge is red, with a pass rate that a 32-bit float cannot hold."""
    guid = atlan.add_table()
    api.record(checks=FAILING, finished_at="2026-03-01T08:00:00.9996Z")
    worker.settle()
    return guid


def publish_as(other_api, atlan, worker, set_name):
    other_api.create("datasources", name="warehouse", type="postgres")
    config = {"custom_metadata_set": set_name}
    other_api.create("catalog-integrations", kind="atlan", endpoint=atlan.url, auth_token=atlan.token, config=config)
    other_api.record()
    worker.drain()


def test_rounding_text_attributes_own_rules_and_a_new_address_of_the_hub_are_no_drift(
    api, atlan, integration, worker, verify, settings
):
    atlan.add_set("Catalog Hub", dict.fromkeys(["Pass rate", "Status", "Last run", "Details"], "string"))
    atlan.add_table(type_name="IcebergTable")
    atlan.add_table("shop.public.ruled", assetDQRuleFailedCount=1)
    api.record(checks=FAILING, finished_at="2026-03-01T08:00:00.9996Z")
    api.record("shop.public.ruled")
    worker.settle()
    settings.CATALOG_HUB_PUBLIC_URL = "https://moved.example"
    before = atlan.count()

    assert verify(integration) == []
    assert (atlan.count() - before, api.integration(integration)["badges"]["verified"]) == (2, 2)


def test_each_part_that_is_edited_is_named_and_put_back(atlan, integration, guid, verify):
    sound = deepcopy(atlan.entities[guid])
    atlan.entities[guid]["attributes"][SCORE] = 100
    assert verify(integration) == ["repaired: The badge had drifted: score was 100% instead of 66.67%."]

    atlan.edit_set(guid, {"Status": "PASSED", "Pass rate": None, "Last run": 1, "Details": "http://[spoilt"})
    [finding] = verify(integration)
    assert all(
        part in finding for part in ("Status was PASSED", "Pass rate was missing", "Last run was 1970", "spoilt")
    )
    assert atlan.entities[guid] == sound


def test_a_pass_that_atlans_own_rules_rolled_up_over_a_failure_is_repaired(atlan, integration, guid, verify):
    atlan.entities[guid]["attributes"] |= {RESULT: "PASS", "assetDQRuleFailedCount": 0, "assetDQRuleLastRunAt": 1}

    assert verify(integration) == ["repaired: The badge had drifted: quality status was PASS instead of FAIL."]
    assert atlan.read_back(guid).asset_d_q_result.value == "FAIL"


def test_an_attribute_that_was_archived_a_moment_ago_is_replaced_by_the_first_repair(atlan, integration, guid, verify):
    atlan.set_called()["attributeDefs"][0]["options"]["isArchived"] = "true"

    assert verify(integration) == ["repaired: The badge had drifted: Pass rate was missing."]
    assert verify(integration) == []


def test_the_badge_of_an_archived_table_goes_to_its_successor(atlan, integration, guid, verify):
    atlan.archive(guid)
    successor = atlan.add_table("SHOP.PUBLIC.ORDERS")

    assert verify(integration) == ["repaired: The badge was missing."]
    assert (atlan.entities[guid]["status"], atlan.entities[successor]["attributes"][RESULT]) == ("DELETED", "FAIL")


def test_a_scrubbed_table_or_a_hit_without_attributes_is_unknown(atlan, integration, guid, verify):
    bare = {"approximateCount": 1, "entities": [{"guid": guid, "createTime": 1}]}
    atlan.fail(200, route="indexsearch", body=bare)
    assert verify(integration)[0].startswith("unreadable: Atlan sent the table")

    atlan.unreadable.add(guid)
    assert verify(integration)[0].startswith("unreadable: Atlan's token may not read")
    assert atlan.batches == [1]


@pytest.mark.parametrize("set_name", ["Catalog Hub", "Theirs"])
def test_what_another_organization_wrote_is_left_alone(other_api, atlan, integration, guid, worker, verify, set_name):
    publish_as(other_api, atlan, worker, set_name)

    [finding] = verify(integration)

    assert (finding[:6], "nother organization" in finding, atlan.batches) == ("taken:", True, [1, 1])


def test_a_flip_is_repaired_although_another_organization_once_wrote_the_same(
    api, other_api, atlan, integration, guid, worker, verify
):
    publish_as(other_api, atlan, worker, "Theirs")
    api.record(checks=FAILING)
    worker.drain()
    atlan.entities[guid]["attributes"][RESULT] = "PASS"

    assert verify(integration)[0].startswith("repaired")


def test_another_tools_failure_is_not_painted_over_but_a_restored_one_of_the_hubs_is(
    api, atlan, integration, guid, worker, verify
):
    backup = deepcopy(atlan.entities[guid])
    api.record(checks=dict.fromkeys(FAILING, "passed"))
    worker.drain()
    atlan.entities[guid]["attributes"] |= {RESULT: "FAIL", SCORE: 80}
    assert (verify(integration)[0][:6], atlan.entities[guid]["attributes"][RESULT]) == ("taken:", "FAIL")

    atlan.entities[guid] = backup
    assert (verify(integration)[0][:9], atlan.entities[guid]["attributes"][RESULT]) == ("repaired:", "PASS")


def test_a_badge_that_was_taken_back_is_removed_again_only_if_it_links_to_its_asset(
    api, atlan, integration, guid, worker, verify
):
    atlan.null_score_is_zero = True
    backup, asset_id = deepcopy(atlan.entities[guid]), api.asset()["id"]
    link = atlan.custom_metadata(guid)["Details"]
    api.delete(f"assets/{asset_id}/validations/Nightly")
    worker.drain()
    assert (verify(integration), atlan.entities[guid]["attributes"][SCORE]) == ([], 0)

    atlan.entities[guid] = deepcopy(backup)
    atlan.edit_set(guid, {"Details": link.replace(asset_id, guid)})  # Another hub has an organization of this name.
    assert verify(integration) == []

    atlan.entities[guid] = backup
    assert verify(integration) == ["repaired: A badge that had been taken back was shown again."]
    assert (atlan.read_back(guid).asset_d_q_result, atlan.custom_metadata(guid)) == (None, {})


def test_near_the_rate_limit_reading_waits_and_publishing_goes_on(api, atlan, integration, guid, worker, monkeypatch):
    assert rate_limit.CEILINGS["verifying"] < rate_limit.CEILINGS["publishing"]
    monkeypatch.setitem(rate_limit.CEILINGS, "verifying", 2)
    worker.let_the_index_catch_up()
    before, run = atlan.count(), api.start_sync(integration, direction="verify")
    worker.drain()
    assert (atlan.count(), api.read(run)["finished_at"]) == (before, None)

    api.record(checks=dict.fromkeys(FAILING, "passed"))
    worker.drain()
    assert atlan.entities[guid]["attributes"][RESULT] == "PASS"


def test_a_new_endpoint_keeps_the_links_whose_guids_it_has_even_if_scrubbed(api, atlan, path, guid, worker):
    atlan.add_table("shop.public.users")
    api.post("validation-results", [report("shop.public.users")])
    worker.drain()
    with AtlanStandIn() as other:
        other.entities[guid], users = atlan.entities[guid], other.add_table("shop.public.users")
        other.unreadable.add(guid)
        api.change(path, endpoint=other.url)
        worker.settle(rounds=2)

        assert api.asset()["catalogs"]["atlan"]["url"] == f"{other.url}/assets/{guid}/overview"
        assert api.asset("shop.public.users")["external_urn"] == {"atlan": users}
