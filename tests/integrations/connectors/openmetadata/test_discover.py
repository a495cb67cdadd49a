"""A sync brings OpenMetadata's tables into the hub."""

import math

import pytest

from tenants.assets.models import GlossaryTerm
from tenants.schemas import inside
from tests.standins.openmetadata.tables import column, label
from tests.standins.openmetadata.wire import reference


def linked(api):
    """Each asset's table in OpenMetadata, by its datasource and name."""
    return {f"{each['datasource']}:{each['name']}": each["external_urn"]["openmetadata"] for each in api.list("assets")}


def log_of(api, integration, run):
    return api.get(f"catalog-integrations/{integration['id']}/runs/{run['id']}/logs/output").getvalue().decode()


@pytest.mark.parametrize("version", ["1.8.6", "2.0.5"])
def test_it_reads_columns_owners_domains_tags_terms_and_descriptions(api, server, integration, worker, version):
    server.version = version
    term = label('Business.Sales."Order v1.2"', "Glossary", description="<p>A purchase</p>")
    server.add_table(
        description="<p>One row for each <strong>order</strong></p>",
        owners=[server.add_owner("sales", "sales@acme.example", "team"), server.add_owner("jane", "jane@acme.example")],
        domains=[reference("domain", "sales", displayName="Sales")],
        tags=[label("Tier.Tier1"), label("PII.None", state="Suggested"), term],
        entityStatus="Deprecated",
        columns=[
            column("email", dataTypeDisplay="varchar(80)", tags=[label("PII.Sensitive")]),
            column("a__reserved__arrow__b", dataType="STRUCT", description="Has array<int>", children=[column("city")]),
        ],
    )

    assert worker.sync(api, integration)["status"] == "succeeded"

    asset = api.read(f"assets/{api.asset()['id']}")
    assert (asset["description"], asset["owner_email"]) == ("One row for each order", "jane@acme.example")
    assert (asset["domain"], asset["tags"], asset["deprecated"]) == ("Sales", ["openmetadata.tier.tier1"], True)
    assert [(each["name"], each["type"], each["description"], each["tags"]) for each in asset["columns"]] == [
        ("email", "varchar(80)", "", ["openmetadata.pii.sensitive"]),
        ("a>b", "STRUCT", "Has array<int>", []),
        ("a>b.city", "VARCHAR", "", []),
    ]
    with inside(api.organization):
        stored = GlossaryTerm.objects.get()
    assert (stored.name, stored.description) == ("Order v1.2", "A purchase")
    assert [folder["name"] for folder in stored.folders] == ["Business", "Sales"]
    assert asset["catalogs"]["openmetadata"]["url"] == f"{server.url}/table/pg.shop.public.orders"
    assert server.writes == []


def test_it_reads_every_page_and_not_an_owner_for_each_table(api, server, integration, worker):
    team = server.add_owner("sales", "sales@acme.example", "team")
    server.largest_page = 4
    for number in range(10):
        server.add_table(f"shop.public.t{number}", owners=[team])

    assert worker.sync(api, integration)["counts"]["created"] == 10

    assert api.asset("shop.public.t9")["owner_email"] == "sales@acme.example"
    assert server.count("/teams/") <= server.count("/tables?") == 3


def test_a_page_that_takes_too_long_is_read_in_smaller_ones(api, server, integration, worker, settings):
    settings.CATALOG_HUB_MAX_REPLY_BYTES = 10_000
    for number in range(25):
        server.add_table(f"shop.public.t{number}", description="x" * 300)

    assert worker.sync(api, integration)["counts"]["created"] == 25
    assert server.count("limit=10&") > 0


def test_only_a_table_that_openmetadata_says_is_deleted_is_gone(api, server, integration, worker):
    tables = [server.add_table(f"shop.public.{name}") for name in ("carts", "orders", "users")]
    worker.sync(api, integration)
    server.largest_page = 1
    server.tables[tables[0]]["deleted"] = True

    for route in ("after=", "/tables/name/"):
        server.fail(404, times=math.inf, route=route)
        run = worker.sync(api, integration)
        assert (run["status"], run["counts"]["missing"]) == ("failed", 0)
        server.recover()
        api.change(f"catalog-integrations/{integration['id']}", enabled=True)

    assert worker.sync(api, integration)["counts"]["missing"] == 1
    assert [each["catalogs"]["openmetadata"]["state"] for each in api.list("assets")] == [
        "gone",
        "confirmed",
        "confirmed",
    ]


def test_masked_addresses_replace_no_owner(api, server, integration, worker):
    server.add_table(owners=[server.add_owner("jane", "jane@acme.example")])
    worker.sync(api, integration)
    server.is_bot = False
    server.add_table("shop.public.users")

    run = worker.sync(api, integration)

    assert (run["status"], run["counts"]["created"]) == ("partial", 1)
    assert "Save a bot's token" in run["error"]
    assert api.asset()["owner_email"] == "jane@acme.example"


def test_tables_go_to_the_datasource_of_their_platform(api, server, integration, worker):
    api.create("datasources", name="app", type="mysql")
    api.create("datasources", name="lake", type="databricks")
    server.add_table(["shop", "v1.2", "orders"], service="pg.eu")
    server.add_table("default.shop.carts", "my", "Mysql")
    server.add_table("main.web.visits", "uc", "UnityCatalog")
    server.add_table("a.b.c", "sf", "Snowflake")

    assert worker.sync(api, integration)["counts"]["skipped"] == 1

    assert linked(api) == {
        "warehouse:shop.v1.2.orders": '"pg.eu".shop."v1.2".orders',
        "app:shop.carts": "my.default.shop.carts",
        "lake:main.web.visits": "uc.main.web.visits",
    }


def test_same_name_tables_of_two_services_wait_for_the_settings(api, server, integration, path, worker):
    server.add_table(service="dev")
    server.add_table("SHOP.PUBLIC.ORDERS", service="prod")
    server.add_table("shop.public.users", service="prod")

    assert "skipped as ambiguous" in log_of(api, integration, worker.sync(api, integration))
    assert linked(api) == {"warehouse:shop.public.users": "prod.shop.public.users"}

    api.change(path, config={"services": {"warehouse": "prod"}})
    assert "Tables of dev were skipped" in log_of(api, integration, worker.sync(api, integration))

    api.create("datasources", name="sandbox", type="postgres")
    worker.sync(api, integration)
    assert linked(api) == {
        "sandbox:shop.public.orders": "dev.shop.public.orders",
        "warehouse:SHOP.PUBLIC.ORDERS": "prod.SHOP.PUBLIC.ORDERS",
        "warehouse:shop.public.users": "prod.shop.public.users",
    }


def test_datasources_that_share_a_service_each_get_their_database(api, server, integration, path, worker):
    for database in ("crm", "shop"):
        api.create("datasources", name=database, type="postgres", config={"database": database})
        server.add_table(f"{database}.public.users")
    api.change(path, config={"services": {"crm": "pg", "shop": "pg"}})

    worker.sync(api, integration)

    assert set(linked(api)) == {"crm:crm.public.users", "shop:shop.public.users"}
