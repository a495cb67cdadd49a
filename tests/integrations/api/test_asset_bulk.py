"""Deleting many assets and retiring their checks, from the API and the admin."""

import pytest

from tests.support.api import ago, report

ALL_RED = {"a": "errored", "b": "errored", "c": "failed", "d": "failed"}


@pytest.fixture(autouse=True)
def dead_job(api, warehouse, monkeypatch):
    """A dead job checked a, b and c. A live one fails on c and d."""
    monkeypatch.setattr("tenants.bulk_actions.BATCH", 2)
    dead = [report(name, "Dead", finished_at=ago(days=3), valid_for="1d") for name in "abc"]
    live = [report(name, "Live", checks={"id": "failed"}) for name in "cd"]
    assert api.post("validation-results", dead + live).status_code == 201


def statuses(api):
    return {asset["name"]: asset["status"] for asset in api.list("assets")}


def count(api, **body):
    reply = api.post("assets/bulk", body)
    assert reply.status_code == 200, reply.content
    return reply.json()["count"]


def audited(api, action):
    return sorted(entry["subject_name"][0] for entry in api.list("audit-log", subject="asset", action=action))


def test_retiring_what_is_overdue_leaves_live_failures(api):
    assert count(api, action="retire", filter={"overdue": True}, dry_run=True) == 3
    assert count(api, action="retire", filter={"env": "prod"}, validation="Live", dry_run=True) == 2
    assert (statuses(api), audited(api, "retired")) == (ALL_RED, [])

    assert count(api, action="retire", filter={"overdue": True}) == 3
    assert statuses(api) == {"a": "unknown", "b": "unknown", "c": "failed", "d": "failed"}
    assert audited(api, "retired") == ["a", "b", "c"]


def test_deleting_takes_ids_or_a_filter(api, other_api):
    ids = [api.asset("a")["id"]]
    assert count(other_api, action="delete", ids=ids) == 0
    assert count(api, action="delete", filter={"status": ["failed", "errored"]}, dry_run=True) == 4

    assert count(api, action="delete", filter={"name": ["b", "c", "d"], "linked": False}) == 3
    assert list(statuses(api)) == ["a"]
    assert count(api, action="delete", ids=ids) == 1
    assert audited(api, "deleted") == ["a", "b", "c", "d"]


def test_a_selection_that_is_not_plain_changes_nothing(api):
    empty = [{}, {"tag": ""}, {"tag": " "}, {"tag": []}, {"tag": None}, {"status": "failed", "tag": ""}]
    wrong = [{"stat": "failed"}, {"status": "red"}, {"overdue": "yes"}, {"page_size": "1"}]
    fine = {"filter": {"env": "PROD"}}
    bodies = [{}, {"ids": []}, fine | {"ids": [api.asset("a")["id"]]}, fine | {"validation": "Dead"}]
    for body in [*bodies, *({"filter": each} for each in empty + wrong)]:
        assert api.post("assets/bulk", {"action": "delete", **body}).status_code == 400, body
    assert api.post("assets/bulk?dry_run=true", {"action": "delete", **fine}).status_code == 400
    assert statuses(api) == ALL_RED


def test_the_admins_actions_are_for_admins_and_deleting_asks_first(api):
    path = f"{api.organization.admin_path}assets/dataasset/?overdue=yes"
    whole_list = {"select_across": "1", "_selected_action": api.asset("a")["id"]}
    reporter, admin = api.signed_in("reporter"), api.signed_in("technical_admin")

    for action in ("retire_overdue", "delete_assets"):
        reporter.post(path, whole_list | {"action": action, "confirmed": "3", "reason": "Moved"})
    assert "Delete 3 assets?" in admin.post(path, whole_list | {"action": "delete_assets", "index": "0"}).text
    assert statuses(api) == ALL_RED

    admin.post(f"{path}&q=a", whole_list | {"action": "delete_assets", "confirmed": "1"})
    retire = whole_list | {"action": "retire_overdue"}
    assert "Retire the overdue checks of 2 assets?" in admin.post(path, retire | {"index": "0"}).text
    assert "This field is required" in admin.post(path, retire | {"confirmed": "2"}).text
    admin.post(path, retire | {"confirmed": "2", "reason": "Moved"})
    assert statuses(api) == {"b": "unknown", "c": "failed", "d": "failed"}

    admin.post(f"{path}&overdue=false&q=d", retire | {"action": "retire_checks", "confirmed": "1", "reason": "Moved"})
    assert statuses(api) == {"b": "unknown", "c": "failed", "d": "unknown"}


def test_an_action_reaches_no_more_than_was_counted_and_nothing_under_a_mistyped_filter(api):
    path, admin = f"{api.organization.admin_path}assets/dataasset/", api.signed_in()
    delete = {"select_across": "1", "_selected_action": api.asset("a")["id"], "action": "delete_assets"}

    assert "the selection has changed" in admin.post(path, delete | {"confirmed": "3"}).text
    assert "&quot;tga&quot; is not known" in admin.post(f"{path}?tga=x", delete | {"confirmed": "4"}, follow=True).text
    assert statuses(api) == ALL_RED
