"""An integration's state follows what last happened, even when it has no work."""

import math

import pytest

from integrations.sync.worker.scheduler import lanes_with_work

SCAN = "scrollAcrossEntities"


@pytest.fixture
def path(api, datahub_integration):
    path = f"catalog-integrations/{datahub_integration['id']}"
    api.change(path, config={"retry_max_times": 0})
    return path


def test_an_outage_that_outlasts_syncs_is_probed_until_it_ends(api, datahub, datahub_integration, path, worker):
    datahub.fail(503, times=math.inf)
    for _ in range(2):
        assert worker.sync(api, datahub_integration)["status"] == "failed"
        worker.settle(rounds=2)
    shown = api.read(path)
    assert (shown["state"], "HTTP 503" in shown["last_error"]) == ("retrying", True)
    assert shown["advice"].startswith("Results are kept. The next try is")

    datahub.recover()
    worker.settle()

    shown = api.read(path)
    assert (shown["state"], shown["last_error"], shown["advice"]) == ("ok", None, None)
    assert not lanes_with_work()


def test_a_passing_test_excuses_one_failed_sync_and_no_more(api, datahub, datahub_integration, path, worker):
    datahub.fail(503, times=math.inf, containing=SCAN)
    states = []
    for _ in range(2):
        worker.sync(api, datahub_integration)
        worker.settle()
        states.append(api.read(path)["state"])

    assert states == ["ok", "retrying"]
    assert "The connection test passes, but" in api.read(path)["advice"]
    assert not lanes_with_work()


def test_a_failed_test_of_the_stored_settings_shows_until_a_probe_passes(api, datahub, path, worker):
    assert not api.post(f"{path}/test", {"auth_token": "only-typed"}).json()["ok"]
    assert (api.read(path)["state"], list(lanes_with_work())) == ("ok", [])

    datahub.fail(401, times=math.inf)
    assert not api.post(f"{path}/test").json()["ok"]
    assert api.read(path)["state"] == "needs_attention"

    datahub.recover()
    worker.skip_waiting()
    worker.drain()
    assert (api.read(path)["state"], list(lanes_with_work())) == ("ok", [])


def test_a_failed_test_delays_no_result_and_a_delivery_clears_it(api, warehouse, datahub, path, worker):
    urn = datahub.add_dataset()
    datahub.fail(401, times=math.inf)
    api.post(f"{path}/test")
    datahub.recover()

    api.record()
    worker.drain()

    assert (bool(datahub.health(urn)), api.read(path)["state"]) == (True, "ok")


def test_a_passing_test_lifts_no_hold_on_waiting_work_but_has_it_tried_at_once(api, warehouse, datahub, path, worker):
    urn = datahub.add_dataset()
    datahub.is_editor = True
    api.record()
    worker.drain()
    assert api.post(f"{path}/test").json()["ok"]
    assert api.read(path)["state"] == "needs_attention"

    datahub.is_editor = False
    worker.drain()

    assert (bool(datahub.health(urn)), api.read(path)["state"]) == (True, "ok")
