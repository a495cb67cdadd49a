from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from catalog_hub.operations.models import Notice, TableChange
from catalog_hub.operations.notifications import gathering
from catalog_hub.operations.notifications.changes import turn_of
from tenants.assets.models import DataAsset
from tenants.quality.models import AssetEvent
from tenants.schemas import inside
from tests.standins.receivers import Webhook
from tests.support.api import ago, report
from tests.support.lineage import connect, full
from tests.support.result_files import Dbt, store

RULES, ORDERS, FAILED = "notification-rules", "shop.public.orders", {"id": "failed"}
TEAM, KIM, LEE = "team@acme.example", "kim@acme.example", "lee@acme.example"


@pytest.fixture
def notify(watch):
    """Let the organization's run be over, and send what it caused."""

    def run():
        TableChange.objects.update(at=F("at") - gathering.QUIET)
        watch()

    return run


@pytest.fixture
def webhook(warehouse):
    with Webhook() as standin:
        yield standin


@pytest.fixture
def rule(api, webhook):
    return f"{RULES}/{api.create(RULES, name='All', webhook_url=webhook.hook_url)['id']}"


def bodies(webhook):
    return [request.json() for request in webhook.accepted]


def names(webhook):
    return [[asset["name"] for asset in body["assets"]] for body in bodies(webhook)]


def record_all(api, reports):
    assert api.post("validation-results", list(reports)).status_code == 201


def test_one_message_when_a_table_fails_none_while_it_does_and_one_when_it_recovers(api, rule, webhook, mail, notify):
    api.change(rule, emails=[TEAM])
    for status in ("passed", "failed", "errored", "passed"):
        api.record(checks={"id": status, "total": "passed"})
        notify()

    failing, _ = bodies(webhook)
    url = failing["assets"][0]["url"]
    assert webhook.events == ["failing", "recovered"]
    assert failing["assets"] == [
        {
            "id": api.asset()["id"],
            "name": ORDERS,
            "env": "PROD",
            "status": "failed",
            "url": url,
            "checks": ["not_null(id)"],
        }
    ]
    assert failing["text"] == f"Catalog Hub, Acme: {ORDERS} is failing\n- {ORDERS}: not_null(id) failed\n{url}"
    assert mail.subjects_for(TEAM) == [
        f"Catalog Hub, Acme: {ORDERS} {news}" for news in ("is failing", "has recovered")
    ]
    assert api.signed_in().get(url).status_code == 200


@pytest.mark.parametrize(
    ("before", "after", "turn"),
    [
        ("unknown", "errored", "failing"),
        ("warned", "failed", "failing"),
        ("overdue", "errored", "failing"),
        ("passed", "overdue", "overdue"),
        ("overdue", "passed", "recovered"),
        ("failed", "warned", "recovered"),
        ("failed", "overdue", None),
        ("failed", "unknown", None),
        ("passed", "warned", None),
    ],
)
def test_what_a_change_of_status_means(before, after, turn):
    previous_status, status = (each.replace("overdue", "errored") for each in (before, after))
    flags = {"overdue": after == "overdue", "was_overdue": before == "overdue"}
    assert turn_of(AssetEvent(previous_status=previous_status, status=status, **flags)) == turn


def test_a_run_is_one_message_however_it_arrives_and_its_size_adds_no_statement(api, rule, webhook, watch, notify):
    def statements(numbers):
        with CaptureQueriesContext(connection) as captured:
            record_all(api, (report(f"shop.public.t{number:03}", checks=FAILED) for number in numbers))
        return len(captured)

    statements([0])
    assert statements(range(1, 3)) == statements(range(3, 200))
    TableChange.objects.update(at=timezone.now() + timedelta(minutes=1))
    watch()
    assert webhook.events == []

    TableChange.objects.update(at=timezone.now())
    notify()
    [body] = bodies(webhook)
    assert len(body["assets"]) == 200
    assert body["text"].startswith("Catalog Hub, Acme: 200 tables are failing\n")
    assert "- and 180 more" in body["text"]


def test_changes_that_never_stop_coming_are_told_all_the_same(api, rule, webhook, watch):
    api.record(checks=FAILED)
    TableChange.objects.update(at=F("at") - gathering.LONGEST_WAIT)
    api.record("shop.public.items", checks=FAILED)
    watch()
    assert names(webhook) == [["shop.public.items", ORDERS]]


def test_tables_that_dbt_skipped_are_listed_under_the_cause(api, rule, webhook, notify):
    dbt = Dbt()
    staging, orders, revenue = map(dbt.model, ("stg_orders", "orders", "revenue"))
    test = dbt.test("not_null_id", staging)
    store(api, *dbt.build({staging: "success", test: "fail", orders: "skipped", revenue: "skipped"}))
    notify()

    assert bodies(webhook)[0]["text"].splitlines()[:-1] == [
        "Catalog Hub, Acme: shop.analytics.stg_orders is failing, and dbt skipped 2 more",
        "- shop.analytics.stg_orders: not_null_id failed",
        "    Skipped by dbt behind it: shop.analytics.orders, shop.analytics.revenue",
    ]
    assert names(webhook) == [[f"shop.analytics.{name}" for name in ("stg_orders", "orders", "revenue")]]


def test_failures_are_grouped_by_root_cause_with_what_they_affect(api, rule, webhook, notify):
    connect(api, "source > untested > b > a > report", "a > b", "older > other")
    api.record(full("older"), checks=FAILED)
    notify()
    record_all(api, (report(full(name), checks=FAILED) for name in ("a", "b", "source", "other")))
    notify()

    assert bodies(webhook)[1]["text"].replace("shop.public.", "").splitlines()[:-1] == [
        "Catalog Hub, Acme: 2 tables are failing, and so are 2 more downstream",
        "- other: not_null(id) failed",
        "    Red upstream: older (failed)",
        "- source: not_null(id) failed",
        "    - a: not_null(id) failed",
        "    - b: not_null(id) failed",
        "    It affects 4 tables downstream: untested, b, a, report",
    ]
    source = api.asset(full("source"))["id"]
    assert [each.get("root_cause") for each in bodies(webhook)[1]["assets"]] == [None, None, source, source]


def test_lineage_tells_behind_which_of_a_runs_failures_dbt_skipped_a_table(api, rule, webhook, notify):
    dbt = Dbt()
    first, second = map(dbt.model, ("first", "second"))
    store(
        api, *dbt.build({first: "error", second: "error", dbt.model("mart", depends_on={"nodes": [first]}): "skipped"})
    )
    notify()

    assert bodies(webhook)[0]["text"].replace("shop.analytics.", "").splitlines()[1:-1] == [
        "- first: Build of first errored",
        "    Skipped by dbt behind it: mart",
        "    It affects 1 table downstream: mart",
        "- second: Build of second errored",
    ]


def test_with_no_rule_the_alert_destination_hears_of_its_own_prod_tables(api, other_api, webhook, notify):
    api.change("alerts", webhook_url=webhook.hook_url)
    other_api.create("datasources", name="warehouse", type="postgres")
    other_api.record("shop.public.theirs", checks=FAILED)
    api.record(checks=FAILED)
    api.record(asset={"datasource": "warehouse", "name": "shop.public.draft", "env": "DEV"}, checks=FAILED)
    notify()
    api.create(RULES, name="None", enabled=False)
    api.record()
    notify()

    assert names(webhook) == [[ORDERS]]


def test_each_key_of_a_filter_narrows_a_rule(api, warehouse, mail, notify):
    lake = api.create("datasources", name="lake", type="postgres")
    api.create("assets", datasource="lake", name="fin.books.ledger", env="DEV", tags=["Gold"], owner_email=KIM)
    with inside(api.organization):
        DataAsset.objects.update(domain="Finance")  # Only a catalog gives a domain.
    fitting = {
        "datasource": lake["id"],
        "env": "dev",
        "domain": "finance",
        "tag": "gold",
        "owner_email": KIM,
        "name_prefix": "FIN.",
    }
    for key, value in fitting.items():
        api.create(RULES, name=key, filter={key: value}, emails=[f"{key}@acme.example"])
    api.create(RULES, name="Both", filter={"datasource": "warehouse", "tag": "gold"}, emails=[TEAM])
    api.create(RULES, name="Good news", events=["recovered"], emails=[TEAM])
    api.record(asset={"datasource": "lake", "name": "fin.books.ledger", "env": "DEV"}, checks=FAILED)
    api.record(checks=FAILED)
    notify()

    subjects = {message["To"]: message["Subject"] for message in mail.messages}
    assert subjects == {
        f"{key}@acme.example": "Catalog Hub, Acme: fin.books.ledger (DEV) is failing" for key in fitting
    }


def test_an_owner_hears_once_and_of_their_own_tables_only(api, warehouse, mail, notify):
    owners = {"shop.public.kims": KIM, "shop.public.lees": LEE, ORDERS: None}
    for name, owner in owners.items():
        api.create("assets", datasource="warehouse", name=name, owner_email=owner)
    api.create(RULES, name="Owners", notify_owner=True, emails=[LEE])
    record_all(api, (report(name, checks=FAILED) for name in owners))
    notify()

    assert sorted((message["To"], message["Subject"]) for message in mail.messages) == [
        (KIM, "Catalog Hub, Acme: shop.public.kims is failing"),
        (LEE, "Catalog Hub, Acme: 3 tables are failing"),
    ]


def test_an_outage_loses_and_doubles_nothing_and_the_last_message_is_the_truth(api, rule, webhook, mail, notify):
    api.change(rule, emails=[TEAM])
    webhook.fail(503)
    for status in ("failed", "passed", "failed"):
        api.record(checks={"id": status})
    notify()
    assert (webhook.events, len(mail.messages)) == ([], 3)

    Notice.objects.exclude(due_at=None).update(due_at=timezone.now())
    notify()
    assert (webhook.events, len(mail.messages)) == (["failing", "recovered", "failing"], 3)


def test_names_stay_text_and_no_cell_is_quoted(api, rule, webhook, mail, notify):
    api.change(rule, emails=[TEAM])
    check = {
        "rule_type": "unique",
        "name": "<!channel>\nBcc: x",
        "status": "failed",
        "observed": "card 4111",
        "message": "card 4111",
    }
    api.create("validation-results", **report("shop.public.<!here>") | {"checks": [check]})
    notify()

    [body], [message] = bodies(webhook), mail.messages
    assert body["text"].splitlines()[1] == "- shop.public.&lt;!here&gt;: &lt;!channel&gt; Bcc: x failed"
    assert (message["Subject"], message["Bcc"]) == ("Catalog Hub, Acme: shop.public.<!here> is failing", None)
    assert "card" not in f"{body} {message.get_content()}"


def test_a_table_that_is_deleted_before_its_message_is_left_out(api, rule, webhook, notify):
    api.delete(f"assets/{api.record(checks=FAILED)['asset']['id']}")
    notify()
    assert (webhook.events, TableChange.objects.count()) == ([], 0)


def test_an_overdue_table_is_told_with_its_reason_and_again_when_it_really_fails(api, rule, webhook, notify):
    api.record(finished_at=ago(hours=3), valid_for="1h")
    notify()
    api.record(checks={"id": "errored"})
    notify()

    assert webhook.events == ["overdue", "failing"]
    headline, line, _ = bodies(webhook)[0]["text"].splitlines()
    assert headline == f"Catalog Hub, Acme: {ORDERS} is overdue"
    assert "Nightly is valid for 1 hour, and last ran at" in line


def test_a_waived_table_is_not_called_recovered_and_fails_again_when_the_waiver_ends(api, rule, webhook, notify):
    asset = api.record(checks=FAILED)["asset"]
    waiver = api.create("waivers", asset=asset["id"], reason="The supplier resends it.", until=ago(days=-1))
    api.delete(f"waivers/{waiver['id']}")
    notify()

    assert webhook.events == ["failing", "recovered", "failing"]
    waived = bodies(webhook)[1]
    assert waived["text"].startswith(f"Catalog Hub, Acme: {ORDERS} is waived\n- {ORDERS}: It is waived, not fixed.")
    assert "The supplier resends it." in waived["text"]
    assert waived["assets"][0]["waived"] is True
