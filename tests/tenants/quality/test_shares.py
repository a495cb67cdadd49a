"""A result loads only its own validation, and still gives the verdict that all of them would."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenants import sizes
from tenants.quality import check_history
from tenants.quality.models import Validation
from tenants.schemas import inside
from tests.support.api import ago, report

pytestmark = pytest.mark.usefixtures("warehouse")


@pytest.fixture
def histories_loaded(monkeypatch):
    loaded, load = [], check_history.CheckHistory.__init__
    monkeypatch.setattr(check_history.CheckHistory, "__init__", lambda *given: loaded.append(1) or load(*given))
    return loaded


def newest_event(api):
    return api.list(f"assets/{api.asset()['id']}/events")[0]["message"]


def test_a_result_loads_no_other_validation_but_names_their_checks(api, histories_loaded):
    warning = {f"c{number}": "warned" for number in range(6)}
    api.post("validation-results", [report(validation=f"v{number}", checks=warning) for number in range(3)])
    api.record(checks={"id": "failed"})
    histories_loaded.clear()

    api.record()

    assert (len(histories_loaded), api.asset()["status"]) == (1, "warned")
    assert newest_event(api).startswith("The status changed from failed to warned. Because of v0: not_null(c0), ")
    assert newest_event(api).endswith("v1: not_null(c3) and 8 more.")


@pytest.mark.parametrize("cause", ["expiry", "the datasource's valid_for", "no share"])
def test_a_result_notices_that_another_validations_share_no_longer_holds(api, warehouse, monkeypatch, cause):
    status = "errored" if cause == "no share" else "passed"
    api.record(
        validation="Other",
        checks={"id": status},
        finished_at=ago(hours=2),
        valid_for="3h" if cause == "expiry" else None,
    )
    if cause == "expiry":
        later = timezone.now() + timedelta(hours=2)
        monkeypatch.setattr(timezone, "now", lambda: later)
    elif cause == "no share":
        with inside(api.organization):
            Validation.objects.update(share=None)
    else:
        api.change(f"datasources/{warehouse['id']}", config={"valid_for": "1h"})

    result = api.record()

    with inside(api.organization):  # The API would review the asset before it answered.
        stored = Validation.objects.get(name="Other")
        assert (str(stored.asset_id), stored.asset.status) == (result["asset"]["id"], "errored")
        assert "errored" in stored.share


def test_a_list_whose_standings_are_large_is_merged_a_few_tables_at_a_time(api, monkeypatch):
    names = [f"shop.public.t{number}" for number in range(3)]
    api.post("validation-results", [report(name) for name in names])
    monkeypatch.setattr(sizes, "BATCH_BYTES", 1)

    reply = api.post(
        "validation-results", [report(name, checks={"id": each}) for each in ("warned", "failed") for name in names]
    )

    assert [each["status"] for each in reply.json()] == ["warned"] * 3 + ["failed"] * 3
    for name in names:
        assert [each["status"] for each in api.list(f"assets/{api.asset(name)['id']}/events")] == ["failed", "passed"]
