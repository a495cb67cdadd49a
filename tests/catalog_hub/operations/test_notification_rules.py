import io

import pytest
from django.core.management import call_command

from catalog_hub.operations.models import NotificationRule
from tests.standins.receivers import HOOK, Webhook

RULES, PAGES = "notification-rules", "/o/acme/admin/operations/notificationrule/"


@pytest.fixture
def webhook():
    with Webhook() as standin:
        yield standin


@pytest.fixture
def rule(api, warehouse, webhook):
    fields = {"name": "Shop", "filter": {"datasource": "warehouse", "env": "prod"}}
    return api.create(RULES, **fields, webhook_url=webhook.hook_url, webhook_secret="signing-secret")


def test_a_rule_is_patched_and_put_without_its_secrets_which_are_never_shown(api, rule, webhook):
    path = f"{RULES}/{rule['id']}"
    assert rule == {
        "id": rule["id"],
        "name": "Shop",
        "enabled": True,
        "events": ["failing", "recovered", "overdue"],
        "filter": {"datasource": "warehouse", "env": "PROD"},
        "emails": [],
        "notify_owner": False,
        "webhook_host": webhook.url.removeprefix("http://"),
    }
    assert api.change(path, filter={"env": None, "tag": "gold"})["filter"] == {"datasource": "warehouse", "tag": "gold"}
    assert api.request("PUT", path, rule).json() == rule
    assert api.post(f"{path}/test").json()["ok"]
    assert webhook.accepted[0].json()["assets"] == []

    page = api.signed_in().get
    shown = [api.get(RULES), api.get("audit-log"), page(PAGES), page(f"{PAGES}{rule['id']}/change/")]
    everything = "".join(reply.text for reply in shown) + str(NotificationRule.objects.values().get())
    assert HOOK not in everything
    assert "signing-secret" not in everything


def test_the_audit_log_has_each_change(api, rule):
    api.change(f"{RULES}/{rule['id']}", filter={"env": "DEV"}, webhook_secret="another")
    api.delete(f"{RULES}/{rule['id']}")

    deleted, changed, created = api.list("audit-log", subject="notification_rule")
    assert (deleted["action"], created["changes"]["webhook_url"]) == ("deleted", "set")
    assert changed["changes"] == {"filter.env": {"from": "PROD", "to": "DEV"}, "webhook_secret": "changed"}


def test_the_webhook_outlasts_a_rotation_of_the_key(api, rule):
    call_command("rotate_org_key", "acme", stdout=io.StringIO())

    assert NotificationRule.objects.get().sealed_secrets.startswith("v2.")
    assert api.post(f"{RULES}/{rule['id']}/test").json()["ok"]


def test_a_rule_follows_its_datasource_to_a_new_name(api, warehouse, rule):
    api.change(f"datasources/{warehouse['id']}", name="lake")
    assert api.read(f"{RULES}/{rule['id']}")["filter"]["datasource"] == "lake"


def test_the_address_guard_holds_on_saving_and_on_sending(api, rule, webhook, settings):
    settings.DATASOURCE_NETWORK_ALLOWLIST = []

    refusal = api.post(RULES, {"name": "Other", "webhook_url": webhook.url}).json()
    assert "DATASOURCE_NETWORK_ALLOWLIST" in refusal["webhook_url"][0]
    assert api.post(f"{RULES}/{rule['id']}/test").json()["ok"] is False
    assert webhook.requests == []


def test_bad_rules_are_refused_by_name(api, rule):
    def refused(**body):
        reply = api.patch(f"{RULES}/{rule['id']}", body)
        assert reply.status_code == 400
        return reply.json()

    assert list(refused(events=[])) == ["events"]
    assert list(refused(events=["passing"])) == ["events.0"]
    assert list(refused(filter={"owner": "kim@acme.example"})) == ["filter.owner"]
    assert list(refused(filter={"datasource": "warehuose"})) == ["filter.datasource"]
    assert list(refused(filter={"env": "live"})) == ["filter.env"]
    assert "CATALOG_HUB_SMTP_HOST" in refused(notify_owner=True)["notify_owner"][0]
    assert "must reach someone" in str(refused(webhook_url=None))


def test_the_admin_adds_changes_tests_and_deletes_a_rule(api, webhook):
    admin, form = api.signed_in("technical_admin"), {"name": "Gold", "enabled": "on", "events": ["failing"]}
    assert "must reach someone" in admin.post(f"{PAGES}add/", form).text
    tested = admin.post(f"{PAGES}add/", form | {"webhook_url": webhook.hook_url, "_test": "1"})
    assert ("The test message was sent" in tested.text, api.list(RULES)) == (True, [])
    admin.post(f"{PAGES}add/", form | {"filter__tag": "gold", "webhook_url": webhook.hook_url})
    [rule] = api.list(RULES)
    assert (rule["events"], rule["filter"]) == (["failing"], {"tag": "gold"})

    page = f"{PAGES}{rule['id']}/"
    admin.post(f"{page}change/", form | {"initial-filter__tag": "gold", "filter__domain": "Sales"})
    assert api.list(RULES) == [rule | {"filter": {"domain": "Sales"}}]
    assert "The test message was sent" in admin.post(f"{page}change/", form | {"_test": "1"}).text
    admin.post(f"{page}delete/", {"post": "yes"})
    assert (api.list(RULES), webhook.events) == ([], ["test", "test"])
