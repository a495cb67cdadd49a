"""Saving an OpenMetadata integration, and what Test connection says."""

import time

import jwt
import pytest

from tests.standins.openmetadata import DEFAULT_RIGHTS, WRITING_RIGHTS


def test_it_reports_the_release_the_bot_and_the_tables_and_writes_nothing(api, server, path):
    server.add_table()

    assert api.post(f"{path}/test").json() == {
        "ok": True,
        "message": "Connected to OpenMetadata 1.12.4 as hub-bot (tables: 1). It may write test cases.",
    }
    assert server.writes == []


def test_a_new_bot_is_told_which_rights_it_needs(api, server, path):
    server.rights = set(DEFAULT_RIGHTS)
    result = api.post(f"{path}/test").json()

    assert not result["ok"]
    assert "allows CreateTests on table, EditTests on table, Delete on testCase, Create on testDefinition." in str(
        result
    )

    server.rights |= WRITING_RIGHTS - {("testCase", "Delete")}
    assert "allows Delete on testCase." in api.post(f"{path}/test").json()["message"]


def test_definitions_that_exist_need_no_right(api, server, path, worker):
    server.definitions = {
        f"catalogHub{level}Check": {"id": level, "entityType": "TABLE"} for level in ("Table", "Column")
    }
    server.rights.remove(("testDefinition", "Create"))
    orders = server.add_table()
    api.record()
    worker.settle()

    assert api.post(f"{path}/test").json()["ok"]
    assert len(server.shown_on(orders)) == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"version": "1.7.5"}, "the hub needs 1.8 or later"),
        ({"is_bot": False}, "This is a person's token"),
        ({"token": "another"}, "rejected the token"),
    ],
)
def test_it_names_what_is_wrong(api, server, path, fault, said):
    vars(server).update(fault)
    result = api.post(f"{path}/test").json()

    assert not result["ok"]
    assert said in result["message"]


def test_services_must_name_real_datasources_and_services(api, server, path, warehouse):
    server.add_table()
    assert "No datasource is called 'lake'" in api.patch(path, {"config": {"services": {"lake": "pg"}}}).text

    api.change(path, config={"services": {"warehouse": "PG"}})
    assert "`services` names PG, but the services are: pg." in api.post(f"{path}/test").json()["message"]

    api.change(f"datasources/{warehouse['id']}", name="dwh")
    assert (api.read(path)["config"]["services"], api.read(path)["warnings"]) == ({"dwh": "PG"}, [])

    api.delete(f"datasources/{warehouse['id']}")
    assert "no datasource is called that any more" in api.read(path)["warnings"][0]


def test_it_takes_the_apis_address_and_needs_a_token(api, server):
    body = {"kind": "openmetadata", "endpoint": f"{server.url}/api/v1/"}

    assert "Settings > Bots" in api.post("catalog-integrations", body).json()["auth_token"][0]
    assert api.create("catalog-integrations", **body, auth_token=server.token)["endpoint"] == server.url


@pytest.mark.parametrize(("days", "warnings"), [(None, 0), (13, 1)])
def test_it_warns_before_the_token_expires(api, path, days, warnings):
    """A token that never expires has `exp: null`."""
    token = jwt.encode({"sub": "hub-bot", "exp": days and int(time.time()) + days * 86400}, "k" * 32)

    assert [each[:20] for each in api.change(path, auth_token=token)["warnings"]] == ["The token expires on"] * warnings
