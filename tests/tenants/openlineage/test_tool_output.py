"""What real tools sent, each folder with its events.jsonl, and the true outcomes in expected.json."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from tests.support.openlineage import send
from tests.support.result_files import upload

FOLDER = os.environ.get("CATALOG_HUB_TEST_TOOL_OUTPUT")
CASES = sorted(path.parent for path in Path(FOLDER).glob("openlineage/*/events.jsonl")) if FOLDER else []
# Where the events tell less than the truth: tests that have no event, skips that look broken, and a broken task.
AS_FAR_AS_THEY_TELL = {
    "airflow-provider-2.20.3-mixed": {"store.raw.customers": {"errored": 1}},
    "dbt-ol-1.54.0-build-mixed": {
        "shop.analytics.countries": {},
        "shop.analytics_snapshots.customers_snapshot": {},
        "shop.analytics.orders": {"errored": 2},
        "shop.analytics.revenue": {"errored": 3},
        "shop.raw.payments": {"passed": 1, "errored": 1},
    },
}

pytestmark = pytest.mark.skipif(not FOLDER, reason="Set CATALOG_HUB_TEST_TOOL_OUTPUT to a folder of tools' output.")


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_the_events_give_the_true_outcomes_and_their_file_is_then_a_repeat(api, warehouse, folder):
    content = (folder / "events.jsonl").read_bytes()
    for line in reversed(content.splitlines()):
        assert send(api, line).status_code in (200, 201)
    reply = upload(api, content)

    truth = json.loads((folder / "expected.json").read_text())["tables"] | AS_FAR_AS_THEY_TELL.get(folder.name, {})
    expected = {table: +Counter(counts) for table, counts in truth.items() if any(counts.values())}
    in_the_standing = {
        asset["name"]: Counter(
            check["status"] for each in api.list(f"assets/{asset['id']}/validations") for check in each["checks"]
        )
        for asset in api.list("assets")
    }
    in_the_results = {table: Counter() for table in expected}
    for result in reply.json()["results"]:
        in_the_results[result["asset"]["name"]] += result["counts"]
    assert {table: counts for table, counts in in_the_standing.items() if counts} == in_the_results == expected
    assert reply.status_code == 200
