"""A standing has a limit, and many standings are loaded a batch at a time. benchmarks/hub/memory.py measures both."""

import pytest

from tenants import sizes
from tenants.quality.check_history import CheckHistory
from tests.support.api import report
from tests.support.result_files import Dbt, expectation, gx_validation, standing_of, store, upload

pytestmark = pytest.mark.usefixtures("warehouse")

TABLES = [f"shop.analytics.{name}" for name in ("items", "orders", "users")]


def new_checks(run, status="passed"):
    return report(checks={f"run_{run}_{n}": status for n in range(5)}, partial=True)


@pytest.fixture
def full(api, settings):
    """An asset that has room for no more checks."""
    settings.CATALOG_HUB_MAX_STANDING_MEMORY = 35_000
    for run in range(2):
        assert api.post("validation-results", new_checks(run)).status_code == 201
    return api.asset()


def test_ever_new_keys_are_refused_at_the_limit_until_checks_are_retired(api, full):
    reply = api.post("validation-results", new_checks(2))

    assert reply.status_code == 400
    assert all(part in reply.json()["detail"] for part in ("35,000 bytes", "'Nightly'", "MAX_STANDING_MEMORY"))
    assert len(api.list("validation-results")) == 2
    assert api.post("validation-results", new_checks(2, "skipped")).status_code == 400
    assert api.delete(f"assets/{full['id']}/validations/Nightly").status_code == 204
    assert api.post("validation-results", new_checks(2)).status_code == 201


def test_an_upload_meets_the_same_limit(api, full):
    run = gx_validation(*map(expectation, "abcde"), schema="public")

    assert "35,000 bytes" in upload(api, run, database="shop").json()["detail"]


def test_a_full_standing_still_turns_red_and_takes_a_full_run(api, full):
    assert api.post("validation-results", new_checks(2, "failed")).status_code == 201
    assert api.asset()["status"] == "failed"
    assert api.post("validation-results", new_checks(3, "failed")).status_code == 400

    api.record()
    assert api.asset()["status"] == "passed"


@pytest.fixture
def most_at_once(monkeypatch):
    """Make each asset a batch, and return a function that tells how many histories have been in memory together."""
    alive, peak, build = set(), [0], CheckHistory.__init__

    def counting(history, *args):
        build(history, *args)
        alive.add(id(history))
        peak[0] = max(peak[0], len(alive))

    monkeypatch.setattr(sizes, "BATCH_BYTES", 1)
    monkeypatch.setattr(CheckHistory, "__init__", counting)
    monkeypatch.setattr(CheckHistory, "__del__", lambda history: alive.discard(id(history)), raising=False)

    def since_last_asked():
        most, peak[0] = peak[0], 0
        return most

    return since_last_asked


def test_an_upload_a_gate_check_and_a_bulk_retirement_hold_one_batch_at_a_time(api, most_at_once):
    dbt = Dbt()
    tests = [dbt.test(f"{name}_id", dbt.model(name)) for name in ("users", "orders", "items")]
    store(api, *dbt.build(dict.fromkeys(tests, "pass")))
    most_at_once()

    imported = store(api, *dbt.build(dict(zip(tests, ["pass", "fail", "warn"], strict=True)), hour=1))
    assert most_at_once() == 1
    assert [each["asset"]["name"] for each in imported["results"]] == TABLES
    assert [api.asset(name)["status"] for name in TABLES] == ["warned", "failed", "passed"]

    check = api.post("catalog-checks", {"catalog": "hub", "datasets": [f"warehouse:{name}" for name in TABLES]})
    assert most_at_once() == 1
    assert [each["passed"] for each in check.json()["datasets"]] == [True, False, True]

    assert api.post("assets/bulk", {"action": "retire", "filter": {"datasource": "warehouse"}}).json() == {"count": 3}
    assert most_at_once() == 1
    assert not any(standing_of(api, name) for name in TABLES)
