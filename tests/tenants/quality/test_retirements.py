"""Retiring checks by hand, and undoing that."""

import json
from datetime import timedelta

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from catalog_hub.operations.retention import remove_expired
from tenants.quality.check_history import CheckHistory
from tenants.quality.merging import merge
from tenants.quality.models import Retirement
from tenants.schemas import inside
from tests.standins.datahub.reads import dataset_urn
from tests.support.api import ago
from tests.tenants.quality.test_merging import CONNECTIONS, Upload, as_run, keys, uploads

RETIRED_AT = 10


def stored(history):
    return CheckHistory(json.loads(json.dumps(history.to_json())))


def after(history, uploads):
    for upload in uploads:
        merge(history, [as_run(sent, upload.absence) for sent in upload.runs])
        history = stored(history)
    return history


@given(uploads, st.none() | st.frozensets(keys), st.sampled_from([None, *CONNECTIONS]), uploads, uploads)
def test_an_undone_retirement_leaves_the_checks_as_if_there_had_been_none(earlier, keys, connection, newer, late):
    newer = [Upload(absence, [run._replace(time=RETIRED_AT + run.time) for run in runs]) for absence, runs in newer]
    before = after(CheckHistory(), earlier)
    history = stored(before)
    if keys is None:
        history.keep_only((), RETIRED_AT, connection)
    else:
        history.retire(keys, RETIRED_AT, connection)
    history = after(stored(history), newer)

    history.undo_removal(before, keys, RETIRED_AT, connection)

    assert after(stored(history), late).present() == after(CheckHistory(), [*earlier, *newer, *late]).present()


@pytest.fixture
def orders(api, warehouse):
    result = api.record(checks={"id": "passed", "email": "failed"}, finished_at=ago(hours=2))
    return f"assets/{result['asset']['id']}"


def retire(api, orders, query=""):
    assert api.delete(f"{orders}/validations/Nightly?{query}").status_code == 204
    return f"{orders}/retirements/{api.list(f'{orders}/retirements')[0]['id']}"


@pytest.mark.parametrize("query", ["check=email", ""])
def test_an_undo_turns_the_badge_red_again_and_both_steps_are_on_record(
    api, datahub, datahub_integration, orders, worker, query
):
    datahub.add_dataset()
    before = api.list(f"{orders}/validations")
    retirement = retire(api, orders, f"{query}&reason=The column is gone")
    worker.drain()
    assert datahub.health(dataset_urn()) != "FAIL"

    assert api.delete(retirement).status_code == 204
    worker.drain()

    assert (api.list(f"{orders}/validations"), datahub.health(dataset_urn())) == (before, "FAIL")
    assert api.list(f"{orders}/events", type="check_retired")[0]["message"].endswith("retired it: The column is gone")
    assert "(failed)" in api.list(f"{orders}/events", type="check_restored")[0]["message"]
    undone, retired = api.list("audit-log")[:2]
    assert retired["changes"]["reason"]["to"] == "The column is gone"
    assert {"from": None, "to": "failed"} in undone["changes"].values()
    assert api.delete(retirement).status_code == 404


@pytest.mark.parametrize(("hours", "why"), [(0, "have run again"), (1, "may be stale")])
def test_an_undo_brings_back_no_outcome_that_is_older_than_a_result(api, orders, hours, why):
    retirement = retire(api, orders, "check=email")
    api.record(checks={"id": "passed", "email": "passed"}, finished_at=ago(hours=hours))

    reply = api.delete(retirement)

    assert (reply.status_code, why in reply.text, api.asset()["status"]) == (409, True, "passed")


def test_a_retirement_in_bulk_is_undone_too_until_it_expires(api, orders):
    for _ in range(2):
        api.post("assets/bulk", {"action": "retire", "filter": {"env": "prod"}, "reason": "Moved"})
        [retirement] = api.list(f"{orders}/retirements")
        assert (retirement["reason"], api.asset()["status"]) == ("Moved", "unknown")
        api.delete(f"{orders}/retirements/{retirement['id']}")
        assert api.asset()["status"] == "failed"

    retirement = retire(api, orders)
    with inside(api.organization):
        Retirement.objects.update(created_at=F("created_at") - timedelta(days=14))
    assert (api.delete(retirement).status_code, remove_expired()["retirements"]) == (404, 1)


def test_a_waiver_finds_its_asset_under_any_spelling_of_the_env(api, warehouse):
    api.create("assets", datasource="warehouse", name="shop.public.orders", env="STG")
    asset = {"datasource": "warehouse", "name": "shop.public.orders", "env": "staging"}

    assert api.post("waivers", {"asset": asset, "reason": "A backfill", "until": ago(days=-1)}).status_code == 201
