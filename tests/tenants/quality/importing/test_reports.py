import pytest

from tests.support.api import ago, report
from tests.support.openlineage import lines
from tests.support.result_files import soda_check, soda_scan, standing_of, store, upload

pytestmark = pytest.mark.usefixtures("warehouse")
ORDERS = "shop.public.orders"


def test_a_file_of_results_counts_as_if_it_had_been_posted(api):
    api.record(checks={"id": "failed", "old": "failed"}, finished_at=ago(hours=2))
    results = [report(run_id="1", finished_at=ago(hours=1), url="https://ci.example/1"), report("shop.public.new")]

    reply = store(api, results)

    assert reply["format"] == "result_json"
    assert [(each["asset"]["name"], each["match"], each["status"]) for each in reply["tables"]] == [
        ("shop.public.new", "new", "passed"),
        (ORDERS, "exact", "passed"),
    ]
    assert "old" in reply["warnings"][0]
    assert api.post("validation-results", results[0]).status_code == upload(api, results[0]).status_code == 200


def test_the_options_complete_what_a_script_left_out(api):
    checks = [{"rule_type": "unique", "name": "id", "status": "failed"}]
    content = lines({"asset": {"name": "orders"}, "checks": checks}, {"asset": {"name": "refunds"}, "checks": checks})
    options = {"database": "shop", "schema": "public", "env": "DEV", "validation": "Script"}

    assert [each["asset"]["id"] for each in upload(api, content, dry_run=True, **options).json()["tables"]] == [
        None
    ] * 2
    assert api.list("assets") == []
    store(api, content, **options)
    assert (standing_of(api, ORDERS), api.asset(ORDERS)["env"]) == ({"Script": {"id": "failed"}}, "DEV")


@pytest.mark.parametrize(
    ("files", "field"),
    [
        ([[report(), report(checks={"id": "fine"})]], "file0.json.1.checks.0.status"),
        ([report(datasource="lake")], "file0.json.0.asset.datasource"),
        ([[report(), 7]], "files"),
        ([report(), soda_scan(soda_check())], "files"),
    ],
)
def test_a_fault_is_named_and_nothing_is_stored(api, files, field):
    reply = upload(api, *files)
    assert (reply.status_code, list(reply.json()), api.list("assets")) == (400, [field], [])
