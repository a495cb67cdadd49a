"""DataHub's own Lite reads what we write, and we read what it wrote."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.standins.datahub.reads import dataset_urn
from tests.support import datahub_metadata as metadata
from tests.support.api import ago

pytestmark = [pytest.mark.usefixtures("warehouse"), pytest.mark.filterwarnings("ignore::DeprecationWarning:datahub")]
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"
OPTIONS = {"sqlite": {"journal_mode": "WAL"}, "duckdb": {"threads": 1, "memory_limit": "256MB"}}
both_engines = pytest.mark.parametrize("engine", ["sqlite", "duckdb"])


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def integration(api, engine):
    lite = {"type": engine, "options": OPTIONS[engine]}
    return api.create("catalog-integrations", kind="datahub", config={"transport": "lite", "lite": lite})


@pytest.fixture
def file(api, settings, engine):
    folder = settings.CATALOG_HUB_HOME / "organizations" / str(api.organization.id)
    folder.mkdir(parents=True)
    return folder / ("datahub-lite.db" if engine == "sqlite" else "datahub-lite.duckdb")


@contextmanager
def real_lite(file, read_only=True):
    from datahub.lite.lite_util import get_datahub_lite

    config = {"type": "duckdb" if file.suffix == ".duckdb" else "sqlite"}
    with closing(get_datahub_lite(config | {"config": {"file": str(file), "read_only": read_only}})) as lite:
        yield lite


def ingest(file, aspects_by_urn, *proposals):
    from datahub.emitter.mcp import MetadataChangeProposalWrapper

    with real_lite(file, read_only=False) as lite:
        for urn, aspects in aspects_by_urn.items():
            for aspect in aspects:
                lite.write(MetadataChangeProposalWrapper(entityUrn=urn, aspect=aspect))
        for proposal in proposals:
            lite.write(proposal)


def assertions_in(file):
    with real_lite(file) as lite:
        return [lite.get(each.id, aspects=None, typed=True) for each in lite.ls("/assertions") if not each.leaf]


def findings(api, **options):
    verdict = api.post("catalog-checks", {"catalog": "datahub", "datasets": [{"id": ORDERS}], **options}).json()
    return {each["check"]: (each["outcome"], each["reason"]) for each in verdict["datasets"][0]["findings"]}


@both_engines
def test_the_real_lite_reads_the_download(api, integration, file, worker, tmp_path):
    api.record(validation="Größe", finished_at=ago(hours=2), run_id="first")
    api.record(validation="Größe", checks={"id": "failed"}, finished_at=ago(hours=1), run_id="second")
    worker.drain()

    page = f"{api.organization.admin_path}integrations/catalogintegration/{integration['id']}/download/"
    (copy := tmp_path / file.name).write_bytes(b"".join(api.signed_in().post(page).streaming_content))
    [assertion] = assertions_in(copy)
    assert assertion["assertionInfo"].description == "Größe: not_null(id)"
    assert (assertion["assertionRunEvent"].runId, assertion["assertionRunEvent"].result.type) == ("second", "FAILURE")


@both_engines
def test_a_late_run_is_not_the_present_and_a_resend_adds_nothing(api, integration, file, worker):
    for run_id, hours, status in [("new", 1, "failed"), ("late", 2, "passed")]:
        api.record(checks={"id": status}, finished_at=ago(hours=hours), run_id=run_id)
        worker.drain()
    api.post(f"catalog-integrations/{integration['id']}/replay", {"scope": "all"})
    worker.drain()

    [assertion] = assertions_in(file)
    assert assertion["assertionRunEvent"].runId == "new"
    with real_lite(file) as lite:
        stored = lite.get(assertion["urn"], aspects=["assertionRunEvent"], details=True)["assertionRunEvent"]
    assert stored["__systemMetadata"]["properties"]["sysVersion"] == "2"
    assertion["assertionRunEvent"].runId = "by another tool"
    ingest(file, {assertion["urn"]: [assertion["assertionRunEvent"]]})  # its numbering goes on from ours


def test_a_deleted_assets_assertion_leaves_the_file(api, integration, file, worker):
    asset = api.record(checks={"id": "failed"})["asset"]
    worker.drain()
    api.delete(f"assets/{asset['id']}")
    worker.drain()

    assert assertions_in(file) == []


@both_engines
def test_discovery_reads_what_datahub_wrote(api, integration, file, worker):
    from datahub.metadata import schema_classes as c

    model, zip_path = dataset_urn(platform="dbt"), "[version=2.0].[type=struct].address.[type=string].zip"
    owner = c.OwnershipClass([c.OwnerClass("urn:li:corpuser:finance", "TECHNICAL_OWNER")])
    edit = c.EditableSchemaFieldInfoClass("address.zip", "Edited.", globalTags=metadata.tags("urn:li:tag:7f"))
    retention = c.StructuredPropertyValueAssignmentClass("urn:li:structuredProperty:retention", [30.0, "days"])
    ingest(
        file,
        {
            ORDERS: [
                metadata.schema(metadata.field("id", "BIGINT"), metadata.field(zip_path)),
                c.EditableSchemaMetadataClass([edit]),
                metadata.terms("urn:li:glossaryTerm:order", "urn:li:glossaryTerm:deleted"),
                metadata.deprecation("Use orders_v2."),
                c.DomainsClass(["urn:li:domain:1"]),
                c.StructuredPropertiesClass([retention]),
                c.SiblingsClass([model], primary=False),
            ],
            model: [c.DatasetPropertiesClass(description="From dbt."), owner, c.SiblingsClass([ORDERS], primary=True)],
            f"urn:li:schemaField:({ORDERS},id)": [metadata.tags("urn:li:tag:key")],
            dataset_urn("shop.public.dropped"): [metadata.removed()],
            "urn:li:corpuser:finance": [c.CorpUserInfoClass(active=True, email="finance@example.com")],
            "urn:li:tag:7f": [c.TagPropertiesClass("PII")],
            "urn:li:domain:1": [c.DomainPropertiesClass("Sales")],
            "urn:li:glossaryTerm:order": [metadata.term_info("Order", "urn:li:glossaryNode:sales")],
            "urn:li:glossaryTerm:deleted": [metadata.term_info("Deleted"), metadata.removed()],
            "urn:li:glossaryNode:sales": [
                c.GlossaryNodeInfoClass("", parentNode="urn:li:glossaryNode:all", name="Sales")
            ],
            "urn:li:glossaryNode:all": [c.GlossaryNodeInfoClass("", name="Business")],
        },
    )
    run = worker.sync(api, integration)

    assert (run["status"], run["counts"]["created"], run["counts"]["skipped"]) == ("succeeded", 1, 0)
    asset = api.asset()
    assert (asset["description"], asset["owner_email"], asset["domain"]) == (
        "From dbt.",
        "finance@example.com",
        "Sales",
    )
    assert [(each["name"], each["type"], each["description"], each["tags"]) for each in asset["columns"]] == [
        ("id", "BIGINT", "", ["key"]),
        ("address.zip", "TEXT", "Edited.", ["PII"]),
    ]
    assert asset["deprecated"]
    assert [(each["name"], each["path"]) for each in asset["terms"]] == [("Order", ["Business", "Sales"])]
    assert asset["properties"] == {"retention": ["30", "days"]}
    assert worker.sync(api, integration)["counts"]["unchanged"] == 1


def test_a_scan_goes_on_past_a_page(api, integration, file, worker, monkeypatch):
    monkeypatch.setattr("integrations.connectors.datahub.discover.PAGE_SIZE", 2)
    ingest(file, {dataset_urn(f"shop.public.t{n}"): [metadata.tags(), metadata.schema()] for n in range(5)})

    assert worker.sync(api, integration)["counts"]["created"] == 5


@both_engines
def test_the_gate_judges_each_assertion_by_its_newest_run_not_its_last_write(api, integration, file):
    assert findings(api)["exists"][0] == "failed"
    info, passed, failed = metadata.assertion(ORDERS, "SUCCESS", "FAILURE", name="row_count")
    deleted = metadata.assertion(ORDERS, "FAILURE", name="retired_rule", deleted=True)
    operations = [metadata.operation(1), metadata.operation(30), *(metadata.operation(-n) for n in range(9, 21))]
    incidents = {
        "urn:li:incident:1": [metadata.incident("Late", ORDERS)],
        "urn:li:incident:2": [metadata.incident("Over", ORDERS, state="RESOLVED")],
    }
    ingest(file, {ORDERS: operations, **incidents}, info, failed, passed, *deleted)

    found = findings(api, max_age={"value": 2})
    assert {check: outcome for check, (outcome, _) in found.items()} == {
        "exists": "passed",
        "deprecation": "passed",
        "age": "passed",
        "assertion": "failed",
        "incident": "failed",
    }
    assert found["incident"][1] == "Active incident: Late."
    assert "row_count" in found["assertion"][1]
    assert "retired_rule" not in found["assertion"][1]


def test_the_gate_sees_a_siblings_failure(api, integration, file):
    from datahub.metadata import schema_classes as c

    model = dataset_urn(platform="dbt")
    family = {ORDERS: [c.SiblingsClass([model], primary=False)], model: [c.SiblingsClass([ORDERS], primary=True)]}
    ingest(file, family, *metadata.assertion(model, "FAILURE", name="row_count"))

    outcome, reason = findings(api)["assertion"]
    assert (outcome, "row_count" in reason) == ("failed", True)


def test_a_file_that_another_program_holds_only_delays(api, integration, file, worker):
    api.change(f"catalog-integrations/{integration['id']}", config={"lite": {"options": {"busy_timeout": 10}}})
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        api.record()
        worker.drain()
        assert api.integration(integration)["state"] == "retrying"
    worker.settle()

    assert len(assertions_in(file)) == 1


@both_engines
def test_a_damaged_file_is_left_alone_and_holds_the_queue(api, integration, file, worker):
    file.write_bytes(b"not a database" * 1000)
    api.record()
    worker.drain()

    shown = api.integration(integration)
    assert (shown["state"], shown["pending_deliveries"]) == ("needs_attention", 1)
    assert file.read_bytes() == b"not a database" * 1000


def test_each_organization_has_its_own_file(api, other_api, integration, file):
    ingest(file, {ORDERS: [metadata.tags()]})
    theirs = other_api.create("catalog-integrations", kind="datahub", config={"transport": "lite"})

    assert "has 1 dataset." in api.post(f"catalog-integrations/{integration['id']}/test").json()["message"]
    assert "has 0 datasets." in other_api.post(f"catalog-integrations/{theirs['id']}/test").json()["message"]


@pytest.mark.parametrize("claimed", [False, True])
def test_moving_to_a_server_is_moving_to_another_catalog(api, integration, file, datahub, worker, claimed):
    ingest(file, {ORDERS: [metadata.tags()]})
    api.record(checks={"id": "failed"})
    worker.drain()
    path = f"catalog-integrations/{integration['id']}"
    api.change(path, endpoint=datahub.url, auth_token=datahub.token, config={"transport": "rest"}, same_catalog=claimed)
    worker.drain()

    assert (datahub.health(ORDERS), api.asset()["catalogs"]["datahub"]["state"]) == ("FAIL", "unconfirmed")


@pytest.mark.parametrize(
    ("lite", "field"),
    [
        ({"file": "elsewhere.db"}, "file"),
        ({"options": {"temp_store_directory": "elsewhere"}}, "options"),
        ({"options": {"journal_mode": "WAL; ATTACH 'elsewhere.db' AS x"}}, "options"),
        ({"type": "duckdb", "options": {"enable_external_access": True}}, "options"),
        ({"type": "duckdb", "options": {"memory_limit": "900GB"}}, "options"),
    ],
)
def test_a_tenant_names_no_path_and_no_unsafe_option(api, lite, field):
    reply = api.post("catalog-integrations", {"kind": "datahub", "config": {"transport": "lite", "lite": lite}})

    assert (reply.status_code, list(reply.json())) == (400, [f"config.lite.{field}"])
