"""Settings that name a datasource follow its rename."""

from tests.standins.collibra.model import SALES

ENDPOINT = "http://127.0.0.1:9"  # Saving sends nothing.


def configs(name):
    connections = [{"qualified_name": f"default/postgres/{n}", "datasource": of} for n, of in enumerate([name, "lake"])]
    return {
        "atlan": {"connections": connections, "custom_metadata_set": "warehouse"},
        "collibra": {"scope": [{"domain_id": SALES, "datasource": name, "databases": ["warehouse"]}]},
        "openmetadata": {"services": {name: "warehouse", "lake": "hive"}},
    }


def test_every_reference_follows_and_nothing_else_changes(api, warehouse):
    api.create("datasources", name="lake", type="hive")
    for kind, config in configs("warehouse").items():
        api.create("catalog-integrations", kind=kind, endpoint=ENDPOINT, auth_token="a-token", config=config)

    assert api.patch(f"datasources/{warehouse['id']}", {"name": "lake"}).status_code == 409
    api.change(f"datasources/{warehouse['id']}", name="shop")

    assert {each["kind"]: each["config"] for each in api.list("catalog-integrations")} == configs("shop")
