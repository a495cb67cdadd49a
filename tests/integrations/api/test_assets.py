import pytest

from tests.standins.datahub.reads import dataset_urn

pytestmark = pytest.mark.usefixtures("warehouse")
ORDERS = {"datasource": "warehouse", "name": "shop.public.orders"}


def test_an_asset_keeps_what_it_was_given(api):
    given = {
        "description": "<b>Orders</b>",
        "owner_email": "ops@example.com",
        "tags": ["gold"],
        "config": {"anything": [1, {"free": 2**70}], "catalog": {"catalog_obj_id": "7"}},
        "legacy_suite_id": "42",
    }
    asset = api.create("assets", **ORDERS, **given, columns=[{"name": "id", "type": "int", "tags": ["key"]}])

    assert asset.items() >= (given | {"env": "PROD", "status": "unknown", "catalogs": {}}).items()
    assert asset["columns"] == [{"name": "id", "type": "int", "description": "", "tags": ["key"], "terms": []}]
    assert api.request("PUT", f"assets/{asset['id']}", asset).json() == asset
    assert api.change(f"assets/{asset['id']}", tags=None, owner_email=None) == asset | {"tags": [], "owner_email": None}


def test_null_clears_the_owner_of_a_linked_asset(api):
    asset = api.create("assets", **ORDERS, owner_email="ops@example.com", external_urn={"datahub": dataset_urn()})

    assert api.change(f"assets/{asset['id']}", owner_email=None)["owner_email"] is None


def test_two_assets_of_one_table_cannot_share_a_legacy_suite_id(api):
    api.create("datasources", name="replica", type="PostgreSQL")
    api.create("assets", **ORDERS, legacy_suite_id="42")
    twin = api.create("assets", **ORDERS | {"datasource": "replica"})

    assert api.patch(f"assets/{twin['id']}", {"legacy_suite_id": "42"}).status_code == 409
    assert api.change(f"assets/{twin['id']}", legacy_suite_id="42", env="DEV")["legacy_suite_id"] == "42"


def test_the_env_is_the_assets_else_its_datasources(api):
    api.create("datasources", name="dev", type="postgres", config={"env": "dev"})

    assert api.create("assets", datasource="dev", name="t")["env"] == "DEV"
    asset = api.create("assets", datasource="dev", name="t", config={"catalog": {"datahub_env": "Staging"}})
    assert asset["env"] == "STG"
    moved = api.change(f"assets/{asset['id']}", env="qa")
    assert (moved["env"], moved["config"]) == ("QA", {"catalog": {"datahub_env": "QA"}})


@pytest.mark.parametrize(
    ("changes", "field", "says"),
    [
        ({"name": ""}, "name", "at least 1"),
        ({"name": "x" * 513}, "name", "at most 512"),
        ({"name": "a\x00b"}, "name", "NUL"),
        ({"name": "注" * 60}, "name", "DataHub drops"),
        ({"datasource": "lake"}, "datasource", "Known: warehouse"),
        ({"env": "LIVE"}, "env", "PROD"),
        ({"owner_email": "nobody"}, "owner_email", "e-mail"),
        ({"columns": [{"name": "id"}, {"name": "id"}]}, "columns", "more than once"),
        ({"config": {"catalog": {"datahub": 1}}}, "config.catalog.datahub", "Unknown field"),
        ({"config": {"x": float("nan")}}, "config.x", "NaN"),
        ({"external_urn": {"amundsen": "x"}}, "external_urn.amundsen", "Known: "),
        ({"external_urn": {"datahub": "orders"}}, "external_urn.datahub", "dataset URN"),
        ({"external_urn": {"datahub": dataset_urn().replace("PROD", "STAGING")}}, "external_urn.datahub", "STG"),
        ({"external_urn": {"datahub": dataset_urn().replace("orders", "a(b")}}, "external_urn.datahub", "%28"),
    ],
)
def test_bad_input_names_its_field(api, datahub_integration, changes, field, says):
    reply = api.post("assets", ORDERS | changes)

    assert reply.status_code == 400
    assert says in reply.json()[field][0]
    assert api.list("assets") == []


def test_a_name_and_a_catalogs_id_each_belong_to_one_asset(api):
    api.create("assets", **ORDERS, external_urn={"datahub": dataset_urn()})

    assert api.post("assets", ORDERS).status_code == 409
    assert api.post("assets", ORDERS | {"name": "other", "external_urn": {"datahub": dataset_urn()}}).status_code == 409


def test_filters(api, warehouse):
    api.create("datasources", name="lake", type="athena")
    api.create("assets", datasource="lake", name="raw.events", env="STG")
    api.create(
        "assets",
        **ORDERS,
        tags=["gold"],
        columns=[{"name": "id", "tags": ["key"]}],
        external_urn={"datahub": dataset_urn()},
    )
    api.record(checks={"id": "failed"})

    for wanted in (
        {"name": "shop.public.orders"},
        {"env": "prod"},
        {"external_urn": dataset_urn()},
        {"datasource": "warehouse"},
        {"datasource": warehouse["id"]},
        {"tag": "gold"},
        {"column_tag": "key"},
        {"status": "failed"},
        {"search": "ORD"},
    ):
        assert [each["name"] for each in api.list("assets", **wanted)] == ["shop.public.orders"], wanted
    assert api.get("assets", status="red").status_code == 400


def test_pages_cover_a_list_once(api):
    for number in range(5):
        api.record(f"t{number}", finished_at="2026-03-01T08:00:00Z")

    for listing in ("assets", "validation-results"):
        ids, page = [], api.read(listing, page_size=2)
        while ids.extend(each["id"] for each in page["results"]) or page["next"]:
            page = api.client.get(page["next"]).json()
        assert ids == [each["id"] for each in api.list(listing)]
        assert api.get(listing, cursor="nonsense").status_code == 400


def test_a_list_takes_the_same_queries_whatever_its_length(
    api, datahub_integration, worker, django_assert_max_num_queries
):
    for number in range(30):
        api.record(f"t{number}")
    worker.drain()

    with django_assert_max_num_queries(13):
        assert len(api.list("assets")) == 30


def test_a_datasource_with_assets_cannot_be_deleted(api):
    asset = api.create("assets", **ORDERS)
    assert api.delete("datasources/warehouse").status_code == 409

    api.delete(f"assets/{asset['id']}")
    assert api.delete("datasources/warehouse").status_code == 204


def test_a_new_platform_instance_moves_the_badges_that_were_not_found(api, datahub, datahub_integration, worker):
    real = datahub.add_dataset("eu1.shop.public.orders")
    api.record(checks={"id": "failed"})
    worker.drain()

    api.change("datasources/warehouse", config={"platform_instance": "eu1"})
    worker.drain()

    assert (datahub.health(dataset_urn()), datahub.health(real)) == (None, "FAIL")
