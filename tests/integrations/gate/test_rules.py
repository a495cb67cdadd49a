"""Each rule on a real schema, with metadata that DataHub's own client wrote."""

from datetime import timedelta

import pytest
from django.utils import timezone

from integrations.connectors.datahub.client import DataHubClient
from tests.support import datahub_metadata as say
from tests.support import result_files
from tests.support.api import ago

SIX_HOURS = {"value": 6}


@pytest.fixture(autouse=True)
def integration(api, gms):
    return gms.connect(api)


def add_assertion(gms, *args, **kwargs):
    gms.graph.emit_mcps(say.assertion(*args, **kwargs))


def test_an_unknown_or_soft_deleted_dataset_is_absent(gms, check):
    urns = [gms.add_dataset("live"), gms.urn("unknown"), gms.emit(gms.urn("deleted"), say.removed())]

    reply = check(*({"id": urn} for urn in urns), when_unanswered="skip")

    assert not reply["passed"]
    assert [(each["id"], each["passed"]) for each in reply["datasets"]] == list(
        zip(urns, [True, False, False], strict=True)
    )
    assert reply["datasets"][2]["findings"] == [
        {"check": "exists", "outcome": "failed", "reason": "It is not in DataHub. It was deleted there."}
    ]


def test_a_deprecated_dataset_fails_unless_that_is_allowed_or_undone(gms, findings):
    urn = gms.add_dataset("shop.public.orders", say.deprecation("Use orders_v2."))
    assert findings()["deprecation"] == "failed: It is deprecated: Use orders_v2."
    assert "deprecation" not in findings(fail_on_deprecated=False)

    gms.emit(urn, say.deprecation("Use orders_v2.", deprecated=False))
    assert findings()["deprecation"].startswith("passed")


def test_age_is_that_of_the_newest_operation(gms, findings):
    urn = gms.add_dataset()
    assert findings(max_age=SIX_HOURS)["age"] == "failed: There is no record of when its data last changed."
    assert findings(max_age=SIX_HOURS, when_unanswered="skip")["age"].startswith("skipped")

    gms.emit(urn, say.operation(hours_ago=7), say.operation(hours_ago=30))
    stale = findings(max_age=SIX_HOURS, when_unanswered="skip")["age"]
    assert stale.startswith("failed: The data last changed 7 hours ago")
    assert stale.endswith("according to DataHub's operations. The limit is 6 hours.")
    assert findings(max_age={"value": 1, "unit": "days"})["age"].startswith("passed")
    assert findings(max_age={"value": 400, "unit": "minutes"})["age"].startswith("failed")


@pytest.mark.parametrize(
    ("kind", "is_a_change"),
    [("ALTER", False), ("DROP", False), ("CREATE", True), ("DELETE", True), ("CUSTOM", True), ("UNKNOWN", True)],
)
def test_every_operation_but_alter_and_drop_changes_the_data(gms, findings, kind, is_a_change):
    gms.add_dataset("shop.public.orders", say.operation(72), say.operation(0.2, kind))

    expected = "passed: The data last changed 12 minutes" if is_a_change else "failed: The data last changed 3 days"
    assert findings(max_age=SIX_HOURS)["age"].startswith(expected)


@pytest.mark.parametrize("count", [1, 15])
@pytest.mark.parametrize(("hours_ago", "kind"), [(-48, "INSERT"), (0.1, "ALTER")])
def test_operations_that_do_not_count_hide_no_true_change(gms, findings, count, hours_ago, kind):
    urn = gms.add_dataset("shop.public.orders", *(say.operation(hours_ago, kind) for _ in range(count)))
    assert findings(max_age=SIX_HOURS)["age"].startswith("failed")

    gms.emit(urn, say.operation(0.2))
    assert findings(max_age=SIX_HOURS)["age"].startswith("passed: The data last changed 12 minutes")


def test_a_change_beyond_the_operations_that_can_be_read_is_unanswered(gms, findings, monkeypatch):
    monkeypatch.setattr("integrations.connectors.datahub.check.MOST_OPERATIONS", 12)
    gms.add_dataset("shop.public.orders", say.operation(1), *(say.operation(0.1, "ALTER") for _ in range(12)))

    assert findings(max_age=SIX_HOURS, when_unanswered="skip")["age"].startswith("skipped: None of DataHub's last 12")


def test_an_active_incident_fails_with_its_title_unless_that_is_turned_off(gms, findings):
    urn, incident = gms.add_dataset(), f"urn:li:incident:{gms.platform}"
    gms.emit(f"{incident}-other", say.incident("Elsewhere", gms.add_dataset("shop.public.users")))
    gms.emit(incident, say.incident("Rows are doubled", urn))

    assert findings(when_unanswered="skip")["incident"] == "failed: Active incident: Rows are doubled."
    for off in ({"fail_on_incident": False}, {"fail_on_assertion": False}):
        assert "incident" not in findings(**off)

    gms.emit(incident, say.incident("Rows are doubled", urn, state="RESOLVED"))
    assert findings()["incident"] == "passed: It has no active incident."


def test_dbt_answers_for_age_where_its_word_is_the_newest(api, gms, findings):
    table, source = gms.add_dataset("shop.analytics.orders"), gms.add_dataset("shop.raw.orders")
    for urn in (table, source):
        gms.emit(urn, say.operation(hours_ago=30))
    dbt, hour = result_files.Dbt(adapter=gms.platform), (timezone.now() - result_files.START) / timedelta(hours=1)
    model, raw = dbt.model("orders"), dbt.source("orders")
    test = dbt.test("not_null", on=model)
    for run in (
        dbt.build({model: "success", test: "pass"}, hour - 2.5),
        dbt.build({model: "error", test: "skipped"}, hour - 1),
        dbt.freshness({raw: {"status": "pass", "max_loaded_at": result_files.at(hour - 8)}}, hour - 1),
    ):
        assert result_files.upload(api, *run).status_code == 201

    built, loaded = (findings(urn, max_age=SIX_HOURS)["age"] for urn in (table, source))

    assert built.startswith("passed: The data last changed 2 hours")
    assert built.endswith("according to dbt's last good build.")
    assert loaded.startswith("failed: The data last changed 8 hours")
    assert "according to dbt's source freshness check." in loaded
    gms.emit(source, say.operation(hours_ago=1))
    assert findings(source, max_age=SIX_HOURS)["age"].endswith("according to DataHub's operations.")


def test_only_the_latest_run_of_a_live_assertion_counts(gms, findings):
    urn = gms.add_dataset()
    add_assertion(gms, urn, "FAILURE", "SUCCESS")
    add_assertion(gms, urn)
    add_assertion(gms, urn, "INIT")
    add_assertion(gms, urn, "FAILURE", deleted=True)
    assert findings()["assertion"] == "passed: No assertion is failing."

    add_assertion(gms, urn, "SUCCESS", "FAILURE", name="unique")
    add_assertion(gms, urn, "ERROR", name="row_count")
    assert findings(when_unanswered="skip")["assertion"] == "failed: Failed: unique. Could not be evaluated: row_count."
    assert "assertion" not in findings(fail_on_assertion=False)


def test_a_hard_deleted_assertion_does_not_count(gms, findings):
    proposals = say.assertion(gms.add_dataset(), "FAILURE")
    gms.graph.emit_mcps(proposals)
    assert findings()["assertion"].startswith("failed")

    gms.graph.hard_delete_entity(proposals[0].entityUrn)
    assert findings()["assertion"].startswith("passed")


def test_every_page_of_assertions_is_read_even_after_one_of_deleted_ones(gms, findings, monkeypatch):
    monkeypatch.setattr("integrations.connectors.datahub.check.ASSERTIONS_AT_A_TIME", 2)
    urn = gms.add_dataset()
    for deleted in (False, False, True, True):
        add_assertion(gms, urn, "SUCCESS", deleted=deleted)
    add_assertion(gms, urn, "FAILURE", name="the last")

    assert findings()["assertion"] == "failed: Failed: the last."


@pytest.mark.parametrize("platform", ["dbt", "hive"])
def test_all_that_is_known_of_a_sibling_counts_until_it_is_deleted(gms, findings, platform):
    table = gms.add_dataset()
    sibling = say.add_sibling(gms, table, platform, say.deprecation("Use v2."), say.operation(1))
    add_assertion(gms, sibling, "FAILURE", name="its test")
    gms.emit(f"urn:li:incident:{gms.platform}", say.incident("Late", table, sibling))
    gms.emit(f"urn:li:incident:{gms.platform}-2", say.incident("Wrong", sibling))

    found = findings(max_age=SIX_HOURS)
    assert (found["assertion"], found["deprecation"]) == (
        "failed: Failed: its test.",
        "failed: It is deprecated: Use v2.",
    )
    assert (found["incident"], found["age"][:6]) == ("failed: Active incidents: Late; Wrong.", "passed")

    gms.emit(sibling, say.removed())
    found = findings()
    assert (found["assertion"], found["deprecation"][:6]) == ("passed: No assertion has run on it.", "passed")
    assert found["incident"] == "failed: Active incident: Late."


def test_a_siblings_own_sibling_counts_too(gms, findings):
    from datahub.metadata.schema_classes import SiblingsClass

    table = gms.add_dataset()
    in_hive = say.add_sibling(gms, table, "hive")
    model = say.add_dbt_sibling(gms, in_hive)
    gms.emit(in_hive, SiblingsClass([table, model], primary=False))
    add_assertion(gms, model, "FAILURE", name="dbt test")

    assert findings()["assertion"] == "failed: Failed: dbt test."


def test_something_must_have_checked_it_lately(api, gms, findings):
    urn = gms.add_dataset()
    add_assertion(gms, urn, "INIT")
    assert findings(checked_within=SIX_HOURS, when_unanswered="skip")["checked"] == "failed: Nothing has checked it."

    add_assertion(gms, urn, "SUCCESS", hours_ago=8)
    assert findings(checked_within=SIX_HOURS)["checked"].startswith("failed: It was last checked 8 hours ago")
    assert findings(checked_within={"value": 9}, fail_on_assertion=False)["checked"].startswith("passed")

    api.record(finished_at=ago(hours=2))
    assert findings(checked_within=SIX_HOURS)["checked"].startswith("passed: It was last checked 2 hours ago")


def test_a_badge_that_turned_green_without_a_check_is_no_recent_check(api, gms, worker, findings):
    urn = gms.add_dataset()
    api.record(finished_at=ago(hours=8))
    api.record(validation="Build", checks={"built": "errored"}, finished_at=ago(hours=1))
    assert api.delete(f"assets/{api.asset()['id']}/validations/Build").status_code == 204
    worker.drain()

    assert gms.health(urn) == "PASS"
    assert findings(checked_within=SIX_HOURS)["checked"].startswith("failed: It was last checked 8 hours ago")


def test_a_result_counts_at_once_however_the_dataset_is_named(api, gms, worker, findings):
    urn = gms.add_dataset("SHOP.PUBLIC.ORDERS")
    names = ["warehouse:shop.public.orders", urn]
    api.record(checks={"id": "failed"}, finished_at=ago(minutes=1))
    for name in names:
        assert findings(name)["assertion"].startswith("failed: Failed in the hub's standing: Nightly")

    worker.drain()
    api.record(checks={"id": "passed"})

    assert gms.health(urn) == "FAIL"
    for name in names:
        assert findings(name)["assertion"].startswith("passed")


def test_another_organizations_failure_is_not_overtaken_by_our_pass(api, other_api, gms, worker, findings):
    gms.add_dataset()
    gms.connect(other_api)
    other_api.record(checks={"id": "failed"}, finished_at=ago(minutes=1))
    worker.drain()
    api.record()

    assert findings()["assertion"] == "failed: Failed: Nightly: not_null(id)."


def test_a_refused_token_fails_or_is_skipped(api, gms, integration, findings):
    if not gms.token:
        pytest.skip("This GMS takes any token.")
    gms.add_dataset()
    api.change(f"catalog-integrations/{integration['id']}", auth_token="revoked")

    for choice, outcome in (("fail", "failed"), ("skip", "skipped")):
        found = findings(when_unanswered=choice)
        assert list(found) == ["exists", "deprecation", "assertion", "incident"]
        assert all(text.startswith(outcome) and "rejected the token" in text for text in found.values())


def test_a_table_is_resolved_as_publishing_resolves_it(api, gms, check):
    config = {"database": "shop", "default_schema": "public", "platform_instance": "eu1", "env": "STAGING"}
    api.create("datasources", name="staging", type=gms.platform, config=config)
    staged, other = (gms.add_dataset(f"eu1.{name}.orders", env="STG") for name in ("shop.public", "crm.sales"))
    in_dev = gms.add_dataset("eu1.shop.public.orders", env="DEV")
    linked = gms.add_dataset("Renamed, (v2)")
    api.create("assets", datasource="staging", name="shop.public.users", external_urn={"datahub": linked})

    reply = check(
        {"datasource": "staging", "table": "orders"},
        {"datasource": "staging", "schema": "public", "table": "ORDERS"},
        {"datasource": "staging", "database": "crm", "schema": "sales", "table": "orders"},
        "staging:crm.sales.orders",
        {"datasource": "staging", "table": "orders", "env": "dev"},
        "staging:users",
    )

    assert reply["passed"]
    assert [each["id"] for each in reply["datasets"]] == [staged, staged, other, other, in_dev, linked]
    assert len(api.list("assets")) == 1


def test_files_are_found(gms, check):
    from datahub.emitter.mce_builder import make_dataset_urn
    from datahub.metadata.schema_classes import StatusClass

    key = f"{gms.platform}/100% (new), #1.csv"
    files = {
        f"s3a://lake/{key}": ("s3", f"lake/{key}"),
        f"gs://lake/{key}": ("gcs", f"lake/{key}"),
        f"abfss://lake@account.dfs.core.windows.net/{key}": ("abs", f"lake/{key}"),
        f"hdfs://namenode:8020/{key}": ("hdfs", f"/{key}"),
        f"/{key}": ("file", key),
    }
    urns = [gms.emit(make_dataset_urn(*each), StatusClass()) for each in files.values()]

    reply = check(*({"file": name} for name in files))

    assert reply["passed"]
    assert [each["id"] for each in reply["datasets"]] == urns


def test_a_file_is_found_under_its_datasources_platform_instance(api, gms, findings):
    from datahub.emitter.mce_builder import make_dataset_urn_with_platform_instance as urn_of

    key = f"lake/{gms.platform}/rates.csv"
    api.create("datasources", name="lake", type="s3", config={"platform_instance": "eu1"})
    gms.emit(urn_of("s3", key, "eu1"), say.tags())
    assert findings(f"s3://{key}")["exists"] == "passed: It is in DataHub."

    add_assertion(gms, gms.emit(urn_of("s3", key, None), say.tags()), "FAILURE", name="by another tool")
    assert findings(f"s3://{key}")["assertion"] == "failed: Failed: by another tool."

    api.create("assets", datasource="lake", name=key)
    assert findings(f"s3://{key}", catalog="hub")["exists"] == "passed: It is in the hub."


def test_a_hundred_datasets_cost_two_calls(gms, check, monkeypatch, django_assert_max_num_queries):
    from datahub.emitter.mcp import MetadataChangeProposalWrapper
    from datahub.metadata.schema_classes import StatusClass

    names = [f"Shop.public.t{number}" for number in range(100)]
    gms.graph.emit_mcps(
        [MetadataChangeProposalWrapper(entityUrn=gms.urn(each), aspect=StatusClass()) for each in names]
    )
    add_assertion(gms, say.add_dbt_sibling(gms, gms.urn(names[-1])), "FAILURE")
    calls, request = [], DataHubClient.request
    monkeypatch.setattr(
        DataHubClient, "request", lambda *args, **kwargs: calls.append(args) or request(*args, **kwargs)
    )

    with django_assert_max_num_queries(28):
        reply = check(*(f"warehouse:{name}" for name in names), checked_within=SIX_HOURS, max_age=SIX_HOURS)

    assert [path for _, _, path in calls] == ["/api/graphql"] * 2
    assert [each["findings"][3]["outcome"] for each in reply["datasets"]] == ["passed"] * 99 + ["failed"]
