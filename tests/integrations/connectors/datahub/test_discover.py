"""A full scan of DataHub: what arrives on the assets, and what the scan survives."""

import math

import pytest
from django.db import connection

from integrations.connectors.datahub import datasets, discover
from tenants.assets.models import AssetLink, DataAsset, GlossaryTerm
from tenants.schemas import inside
from tests.support import datahub_metadata as say


@pytest.fixture
def sync(api, worker, warehouse, datahub_integration):
    return lambda: worker.sync(api, datahub_integration)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(discover, "PAGE_SIZE", 2)


def names(api):
    return sorted(asset["name"] for asset in api.list("assets"))


def test_columns_terms_properties_and_deprecation_arrive(api, worker, gms):
    from datahub.emitter.mce_builder import make_schema_field_urn
    from datahub.metadata import schema_classes as c

    pii = gms.emit(f"urn:li:tag:{gms.platform}", c.TagPropertiesClass(name="Personal"))
    root = gms.emit(f"urn:li:glossaryNode:{gms.platform}-a", c.GlossaryNodeInfoClass("", name="Governance"))
    leaf = gms.emit(
        f"urn:li:glossaryNode:{gms.platform}-b", c.GlossaryNodeInfoClass("", name="Privacy", parentNode=root)
    )
    email = gms.emit(f"urn:li:glossaryTerm:{gms.platform}", say.term_info("Email", folder=leaf))
    never_defined = f"urn:li:glossaryTerm:{gms.platform}.Revenue"
    retention = gms.emit(
        f"urn:li:structuredProperty:{gms.platform}",
        c.StructuredPropertyDefinitionClass(
            "io.shop.retention",
            "urn:li:dataType:datahub.number",
            ["urn:li:entityType:datahub.dataset"],
            displayName="Retention",
        ),
    )
    zip_path = "[version=2.0].[type=struct].address.[type=string].zip"
    urn = gms.add_dataset(
        "shop.public.orders",
        say.schema(
            say.field("id", "BIGINT", description="From the source."),
            say.field(zip_path, description="From the source.", globalTags=say.tags("urn:li:tag:Ingested")),
        ),
        c.EditableSchemaMetadataClass(
            [
                c.EditableSchemaFieldInfoClass("address.zip", "Edited.", say.tags(pii), say.terms(email)),
                c.EditableSchemaFieldInfoClass("[version=2.0].[type=long].id", globalTags=say.tags("urn:li:tag:Key")),
                c.EditableSchemaFieldInfoClass("dropped", globalTags=say.tags(pii)),
            ]
        ),
        say.terms(never_defined),
        c.StructuredPropertiesClass([c.StructuredPropertyValueAssignmentClass(retention, [30.0])]),
        say.deprecation("Use orders_v2."),
    )
    gms.emit(make_schema_field_urn(urn, zip_path), say.tags("urn:li:tag:Propagated"))

    run = worker.sync(api, gms.connect(api))

    assert run["status"] == "succeeded"
    with inside(api.organization):
        asset = DataAsset.objects.get()
        terms = {term.name: [folder["name"] for folder in term.folders] for term in GlossaryTerm.objects.all()}
    assert asset.columns == [
        {"name": "id", "type": "BIGINT", "description": "From the source.", "tags": ["Key"], "terms": []},
        {
            "name": "address.zip",
            "type": "TEXT",
            "description": "Edited.",
            "tags": ["Ingested", "Personal", "Propagated"],
            "terms": [email],
        },
    ]
    assert (asset.terms, asset.properties) == ([never_defined], {"Retention": ["30"]})
    assert (asset.deprecated, asset.deprecation_note) == (True, "Use orders_v2.")
    assert (terms["Email"], terms["Revenue"]) == (["Governance", "Privacy"], [])


def test_a_dbt_sibling_fills_what_is_empty_and_is_not_skipped(api, worker, gms):
    from datahub.metadata import schema_classes as c

    owner = gms.emit(f"urn:li:corpGroup:{gms.platform}", c.CorpGroupInfoClass([], [], [], email="dbt@shop.example"))
    domain = gms.emit(f"urn:li:domain:{gms.platform}", c.DomainPropertiesClass("Sales"))
    table = gms.add_dataset("shop.public.orders", say.tags("urn:li:tag:Own"))
    say.add_dbt_sibling(
        gms,
        table,
        c.DatasetPropertiesClass(description="From dbt."),
        c.OwnershipClass([c.OwnerClass(owner, "DATAOWNER")]),
        c.DomainsClass([domain]),
        say.tags("urn:li:tag:dbt"),
    )

    run = worker.sync(api, gms.connect(api))

    asset = api.asset()
    assert (asset["description"], asset["owner_email"], asset["domain"]) == ("From dbt.", "dbt@shop.example", "Sales")
    assert sorted(asset["tags"]) == ["Own", "dbt"]
    assert not [warning for warning in run["warnings"] if "dbt datasets" in warning]


@pytest.mark.parametrize("platform", ["dbt", "hive"])
def test_a_siblings_deprecation_terms_and_column_facts_count_until_it_is_deleted(api, worker, gms, platform):
    from datahub.metadata import schema_classes as c

    order, email = (f"urn:li:glossaryTerm:{gms.platform}.{name}" for name in ("Order", "Email"))
    own = say.schema(
        say.field("ID", "BIGINT", description="Own.", globalTags=say.tags("urn:li:tag:Key")), say.field("EMAIL")
    )
    theirs = say.schema(
        say.field("id", description="Theirs.", globalTags=say.tags("urn:li:tag:Unique")),
        say.field("email", description="Ingested.", globalTags=say.tags("urn:li:tag:PII")),
        say.field("dropped", description="Still documented."),
    )
    edits = c.EditableSchemaMetadataClass([c.EditableSchemaFieldInfoClass("email", "Edited.", None, say.terms(email))])
    table = gms.add_dataset("shop.public.orders", own, say.deprecation("Undone.", deprecated=False))
    sibling = say.add_sibling(gms, table, platform, theirs, edits, say.terms(order), say.deprecation("Use v2."))
    integration = gms.connect(api)

    def synced():
        worker.sync(api, integration)
        with inside(api.organization):
            asset = DataAsset.objects.get()
        columns = [
            (each["name"], each["type"], each["description"], each["tags"], each["terms"]) for each in asset.columns
        ]
        return asset.deprecated, asset.deprecation_note, asset.terms, columns

    merged = [("ID", "BIGINT", "Own.", ["Key", "Unique"], []), ("EMAIL", "TEXT", "Edited.", ["PII"], [email])]
    assert synced() == (True, "Use v2.", [order], merged)
    gms.emit(sibling, say.removed())
    assert synced() == (False, "", [], [("ID", "BIGINT", "Own.", ["Key"], []), ("EMAIL", "TEXT", "", [], [])])


def test_a_table_without_a_schema_takes_its_siblings_columns(api, worker, gms):
    say.add_dbt_sibling(gms, gms.add_dataset(), say.schema(say.field("id", "BIGINT", description="From dbt.")))

    worker.sync(api, gms.connect(api))

    assert [(each["name"], each["description"]) for each in api.asset()["columns"]] == [("id", "From dbt.")]


def test_an_owner_without_a_profile_has_the_address_that_is_its_id(api, worker, gms):
    from datahub.metadata import schema_classes as c

    ids = ["etl", "etl@REALM", f"ann.{gms.platform}@shop.example"]
    gms.add_dataset(
        "shop.public.orders", c.OwnershipClass([c.OwnerClass(f"urn:li:corpuser:{id}", "DATAOWNER") for id in ids])
    )
    integration = gms.connect(api)
    worker.sync(api, integration)
    assert api.asset()["owner_email"] == ids[-1]

    gms.emit(f"urn:li:corpuser:{ids[-1]}", c.CorpUserInfoClass(active=True, email="ann@corp.example"))
    worker.sync(api, integration)
    assert api.asset()["owner_email"] == "ann@corp.example"


def test_datasets_are_matched_by_link_then_by_name_and_env(api, datahub, sync):
    linked = datahub.add_dataset("shop.public.orders_v2")
    api.create("assets", datasource="warehouse", name="orders", external_urn={"datahub": linked})
    api.create("assets", datasource="warehouse", name="shop.public.users")
    shouted = datahub.add_dataset("SHOP.PUBLIC.USERS")
    staged = datahub.add_dataset("shop.public.users", env="STG")
    datahub.add_dataset("clicks", platform="kafka")
    datahub.add_dataset("shop.public.old", removed=True)

    run = sync()

    found = {(each["name"], each["env"]): each["external_urn"]["datahub"] for each in api.list("assets")}
    assert found == {
        ("orders", "PROD"): linked,
        ("shop.public.users", "PROD"): shouted,
        ("shop.public.users", "STG"): staged,
    }
    assert (run["counts"]["created"], run["counts"]["skipped"]) == (1, 1)
    assert "datahub_discover_no_matching_datasource: 1 kafka" in run["warnings"][0]


def test_a_second_scan_writes_no_asset_link_or_term(api, datahub, sync):
    term = datahub.add_term("t1", "Email", folders=["Privacy"])
    datahub.add_dataset(terms=[term], columns={"email": {"tags": ["PII"], "terms": [term]}})

    def row_versions():
        tables = ("assets_dataasset", "assets_assetlink", "assets_glossaryterm")
        with inside(api.organization), connection.cursor() as cursor:
            cursor.execute(" UNION ALL ".join(f"SELECT xmin::text FROM {table}" for table in tables))
            return cursor.fetchall()

    sync()
    before = row_versions()

    assert sync()["counts"]["unchanged"] == 1
    assert len(before) == 3
    assert row_versions() == before


def test_a_dataset_is_built_again_only_if_it_or_its_settings_changed(
    api, datahub, datahub_integration, sync, monkeypatch
):
    built, read = [], datasets.DatasetReader.read
    datahub.add_dataset("a", columns={"id": {}, "email": {}})
    datahub.add_dataset("b", columns={"id": {}})
    sync()
    monkeypatch.setattr(datasets.DatasetReader, "read", lambda *given: built.append(one := read(*given)) or one)

    assert (sync()["fetched"]["Columns in DataHub"], built) == (3, [])

    datahub.add_dataset("b", columns={"id": {}, "sku": {}})
    assert (sync()["fetched"]["Columns in DataHub"], [each.name for each in built]) == (4, ["b"])

    api.change(f"catalog-integrations/{datahub_integration['id']}", config={"frontend_url": "https://ui.example"})
    sync()
    with inside(api.organization):
        assert AssetLink.objects.filter(url__startswith="https://ui.example/dataset/").count() == 2


def test_only_a_look_up_calls_a_dataset_gone(api, datahub, sync):
    datahub.add_dataset("shop.public.orders")
    datahub.unlisted.add(datahub.add_dataset("shop.public.users"))
    api.create("assets", datasource="warehouse", name="users", external_urn={"datahub": next(iter(datahub.unlisted))})
    sync()
    datahub.add_dataset("shop.public.orders", removed=True)

    assert sync()["counts"]["missing"] == 1
    states = {each["name"]: each["catalogs"]["datahub"]["state"] for each in api.list("assets")}
    assert states == {"shop.public.orders": "gone", "users": "confirmed"}


def test_datahub_1_0_is_asked_without_the_fields_that_it_lacks(api, datahub, sync):
    datahub.version = (1, 0)
    datahub.add_dataset(terms=[datahub.add_term("t1", "Email")], columns={"email": {"tags": ["PII"]}})

    assert sync()["status"] == "succeeded"
    assert api.asset()["columns"][0]["tags"] == ["PII"]
    assert [term["name"] for term in api.asset()["terms"]] == ["Email"]


def test_a_server_before_1_0_is_named_in_the_error_and_still_gets_badges(
    api, datahub, datahub_integration, worker, sync
):
    datahub.version = (0, 15)
    urn = datahub.add_dataset()
    too_old = "DataHub v0.15.0 is too old"

    run = sync()
    api.record(checks={"id": "failed"})
    worker.drain()

    assert (run["status"], too_old in run["error"], "1.0 or later" in run["error"]) == ("failed", True, True)
    assert too_old in api.post(f"catalog-integrations/{datahub_integration['id']}/test").json()["message"]
    assert datahub.health(urn) == "FAIL"


@pytest.mark.parametrize("listed", ["a", "abcde"])
def test_a_scroll_that_goes_round_ends_its_run_and_calls_nothing_gone(api, datahub, sync, small_pages, listed):
    unlisted = datahub.add_dataset("unlisted")
    sync()
    datahub.unlisted.add(unlisted)
    for name in listed:
        datahub.add_dataset(name)
    datahub.scroll_goes_round = True

    run = sync()

    assert (run["status"], "go round in a circle" in run["error"], run["counts"]["missing"]) == ("partial", True, 0)
    assert names(api) == [*listed, "unlisted"]


def test_a_timeout_halves_the_page(api, datahub, datahub_integration, sync):
    api.change(f"catalog-integrations/{datahub_integration['id']}", config={"timeout_sec": 0.3})
    datahub.add_dataset()
    datahub.hang(route="graphql")

    assert sync()["status"] == "succeeded"
    counts = [each.json()["variables"]["count"] for each in datahub.requests if b"query Scan" in each.body]
    assert counts[:2] == [discover.PAGE_SIZE, discover.PAGE_SIZE // 2]
    assert names(api) == ["shop.public.orders"]


def test_a_refused_scroll_id_starts_the_scan_over(api, datahub, datahub_integration, worker, small_pages):
    api.create("datasources", name="warehouse", type="postgres")
    for name in "abcde":
        datahub.add_dataset(name)
    path = api.start_sync(datahub_integration)
    datahub.fail(503, times=math.inf, containing='"scrollId": "0/', Retry_After=60)
    worker.drain()
    assert names(api) == ["a", "b"]
    datahub.recover()
    datahub.epoch += 1

    worker.settle()

    run = api.read(path)
    assert (run["status"], run["counts"]["created"]) == ("succeeded", 5)
    assert "started over" in run["warnings"][0]


@pytest.mark.parametrize("trouble", ["unreadable", "unloadable"])
def test_a_dataset_that_fails_to_load_keeps_its_facts_and_stops_no_other(api, datahub, sync, small_pages, trouble):
    broken = datahub.add_dataset("a", owners=["a@shop.example"])
    sync()
    getattr(datahub, trouble).add(broken)
    for name in "bcd":
        datahub.add_dataset(name)

    run = sync()

    assert (run["status"], run["counts"]["skipped"], run["counts"]["missing"]) == ("partial", 1, 0)
    assert names(api) == ["a", "b", "c", "d"]
    assert api.asset("a")["owner_email"] == "a@shop.example"


def test_a_dataset_waits_for_terms_that_could_not_be_read(api, datahub, sync):
    datahub.add_dataset("a", terms=[datahub.add_term("t1", "Email")])
    datahub.add_dataset("b")
    datahub.fail(200, containing="query Glossary", body={"errors": [{"message": "Failed to load terms"}]})

    assert sync()["status"] == "partial"
    assert names(api) == ["b"]


@pytest.mark.parametrize("posted", ["shop.public.sales (eu, us)", "shop.public.sales %28eu%2C us%29"])
def test_a_name_with_escapes_is_found_by_either_spelling(api, datahub, worker, sync, posted):
    urn = datahub.add_dataset("shop.public.sales (eu, us)")
    sync()

    api.record(posted, checks={"id": "failed"})
    worker.drain()

    assert names(api) == ["shop.public.sales %28eu%2C us%29"]
    assert (api.asset(posted)["status"], datahub.health(urn)) == ("failed", "FAIL")


def test_discovery_links_an_asset_that_a_result_named_plainly(api, datahub, sync):
    api.record("shop.public.sales (eu, us)")
    urn = datahub.add_dataset("shop.public.sales (eu, us)")

    sync()

    assert [(each["name"], each["external_urn"]) for each in api.list("assets")] == [
        ("shop.public.sales (eu, us)", {"datahub": urn})
    ]
