import hashlib
import hmac
import math
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from catalog_hub.operations import tasks
from catalog_hub.operations.metrics import HubCollector
from catalog_hub.operations.models import AlertChannel, Notice, Watch
from integrations.connectors.datahub.connector import DataHub
from integrations.models import Lane, Placement, SyncRun
from tests.standins.receivers import HOOK, Webhook

ONCALL, TEAM = "oncall@acme.example", "team@acme.example"
ALERT, ALL_CLEAR = "Catalog Hub, Acme: DataHub needs attention", "Catalog Hub, Acme: DataHub is working again"


@pytest.fixture
def webhook(api):
    with Webhook() as standin:
        api.change("alerts", webhook_url=standin.hook_url, webhook_secret="signing-secret")
        yield standin


@pytest.fixture
def held(api, warehouse, datahub_integration, worker):
    """The path of an integration whose token is rejected."""
    path = f"catalog-integrations/{datahub_integration['id']}"
    api.change(path, auth_token="revoked-token")
    api.record()
    worker.drain()
    assert api.read(path)["state"] == "needs_attention"
    return path


def skip_back_off():
    Notice.objects.exclude(due_at=None).update(due_at=timezone.now())


def alerts_page(api):
    return api.signed_in().get("/o/acme/admin/alerts/").text


def test_one_alert_and_one_all_clear_by_each_medium(api, webhook, mail, held, datahub, worker, watch):
    api.change("alerts", emails=["oncall@acme.example"])
    watch()
    worker.settle(rounds=2)
    watch()
    api.change(held, auth_token=datahub.token)
    worker.drain()
    watch()

    assert webhook.events == ["alert", "all_clear"]
    assert [message["Subject"] for message in mail.messages] == [ALERT, ALL_CLEAR]
    assert mail.messages[0]["To"] == "oncall@acme.example"
    text = webhook.accepted[0].json()["text"]
    assert "HTTP 401" in text
    assert "revoked-token" not in text
    assert api.signed_in().get(text.splitlines()[-1]).status_code == 200


def test_a_receiver_can_verify_the_signature(webhook, held, watch):
    watch()

    [request] = webhook.accepted
    signed = request.headers["X-Catalog-Hub-Timestamp"].encode() + b"." + request.body
    expected = hmac.new(b"signing-secret", signed, hashlib.sha256).hexdigest()
    assert request.headers["X-Catalog-Hub-Signature"] == f"sha256={expected}"


def test_saving_another_wrong_token_is_no_all_clear(api, webhook, held, worker, watch):
    watch()
    api.change(held, auth_token="still-the-wrong-one")
    watch()
    worker.drain()
    watch()

    assert webhook.events == ["alert"]


def test_with_nothing_to_send_a_connection_test_decides_the_all_clear(
    api, webhook, datahub, datahub_integration, worker, watch
):
    path = f"catalog-integrations/{datahub_integration['id']}"
    api.change(path, auth_token="revoked-token")
    worker.sync(api, datahub_integration)
    watch()
    api.change(path, auth_token="still-the-wrong-one")
    watch()
    worker.drain()
    asked = datahub.count()
    watch()
    assert (webhook.events, datahub.count()) == (["alert"], asked)

    api.change(path, auth_token=datahub.token)
    worker.drain()
    watch()
    assert webhook.events == ["alert", "all_clear"]


def test_an_outage_is_told_only_after_an_hour(api, warehouse, webhook, datahub, datahub_integration, worker, watch):
    datahub.fail(503, times=math.inf, body={"message": "<!channel> down"})
    api.record()
    worker.drain()
    watch()
    assert webhook.events == []

    Lane.objects.exclude(failing_since=None).update(failing_since=timezone.now() - timedelta(minutes=61))
    watch()
    datahub.recover()
    worker.settle()
    watch()

    assert webhook.events == ["alert", "all_clear"]
    text = webhook.accepted[0].json()["text"]
    assert "failing for an hour" in text
    assert "&lt;!channel&gt; down" in text


def test_one_failed_full_scan_is_no_hour_of_failing_until_the_next_fails_too(
    api, webhook, datahub, datahub_integration, worker, watch
):
    datahub.fail(503, times=math.inf)
    worker.sync(api, datahub_integration)
    since_then = timedelta(minutes=61)
    Lane.objects.update(failing_since=F("failing_since") - since_then, not_before=F("not_before") - since_then)
    watch()
    assert webhook.events == []

    worker.sync(api, datahub_integration)
    watch()
    assert webhook.events == ["alert"]


def test_a_privilege_that_the_test_does_not_try_raises_one_alert_and_no_all_clear(
    api, webhook, datahub, datahub_integration, worker, watch
):
    datahub.fail(403, times=math.inf, containing="scrollAcrossEntities")
    for _ in range(2):
        worker.sync(api, datahub_integration)
        watch()
        worker.settle()
        watch()

    assert webhook.events == ["alert"]


def test_a_token_about_to_expire_is_told_once_and_so_is_its_renewal(
    api, webhook, datahub_integration, watch, monkeypatch
):
    lifetimes = {"datahub-token": timedelta(days=3), "renewed-token": timedelta(days=90)}
    monkeypatch.setattr(
        DataHub, "credentials_expire_at", lambda self: timezone.now() + lifetimes[self.context.secrets.auth_token]
    )
    watch()
    Watch.objects.update(review_at=timezone.now())
    watch()
    api.change(f"catalog-integrations/{datahub_integration['id']}", auth_token="renewed-token")
    watch()

    assert webhook.events == ["alert", "all_clear"]
    assert "about to expire" in webhook.accepted[0].json()["text"]


def test_deleting_an_integration_closes_its_alert(api, webhook, held, watch):
    watch()
    api.delete(held)
    watch()

    assert webhook.events == ["alert", "all_clear"]
    text = webhook.accepted[1].json()["text"]
    assert "DataHub was deleted" in text
    assert api.signed_in().get(text.splitlines()[-1]).status_code == 200


def test_deleting_a_healthy_integration_is_no_news(api, webhook, datahub_integration, watch):
    watch()
    api.delete(f"catalog-integrations/{datahub_integration['id']}")
    watch()
    assert webhook.events == []


def test_syncs_that_are_always_partial_raise_one_alert_until_one_is_complete(
    api, webhook, datahub_integration, worker, watch
):
    def end_partial(**fields):
        run = {"integration_id": datahub_integration["id"], "direction": "inbound", "finished_at": timezone.now()}
        SyncRun.objects.create(status="partial", error="Page 2 could not be read.", **run, **fields)
        watch()
        return webhook.events

    worker.drain()
    assert [end_partial(), end_partial(), end_partial(dry_run=True)] == [[], [], []]
    assert [end_partial(), end_partial()] == [["alert"], ["alert"]]
    assert "were partial\nPage 2 could not be read." in webhook.accepted[0].json()["text"]

    worker.sync(api, datahub_integration)
    watch()
    assert webhook.events == ["alert", "all_clear"]


def test_messages_outlast_an_outage_of_their_receivers_and_keep_their_order(
    api, webhook, mail, held, datahub, worker, watch
):
    api.change("alerts", emails=["oncall@acme.example"])
    webhook.fail(503)
    mail.is_down = True
    watch()
    api.change(held, auth_token=datahub.token)
    worker.drain()
    mail.is_down = False
    watch()
    assert (webhook.events, mail.messages) == ([], [])
    assert b"answered HTTP 503" in api.signed_in().get("/o/acme/admin/alerts/").content

    skip_back_off()
    watch()
    assert webhook.events == ["alert", "all_clear"]
    assert len(mail.messages) == 2


def test_an_address_refused_for_good_is_shown_and_not_tried_again(api, mail, held, watch):
    api.change("alerts", emails=[ONCALL, TEAM])
    mail.refusals[ONCALL] = "550 5.1.1 no such user at relay.internal"
    watch()
    mail.refusals.clear()
    skip_back_off()
    watch()

    assert (mail.subjects_for(ONCALL), mail.subjects_for(TEAM)) == ([], [ALERT])
    assert Notice.objects.values_list("sent_at", "due_at").get() == (None, None)
    page = alerts_page(api)
    assert f"The mail server refused {ONCALL} (SMTP 550). It went only to {TEAM}." in page
    assert "relay.internal" not in page


def test_an_address_refused_for_now_gets_its_messages_later_in_order_and_delays_nobody(
    api, mail, held, datahub, worker, watch
):
    api.change("alerts", emails=[ONCALL, TEAM])
    mail.refusals[ONCALL] = "452 4.2.2 mailbox full"
    watch()
    assert f"The mail server refused {ONCALL} for now (SMTP 452)." in alerts_page(api)

    mail.refusals.clear()
    api.change(held, auth_token=datahub.token)
    worker.drain()
    Notice.objects.update(due_at=timezone.now() + timedelta(hours=1))
    watch()
    assert (mail.subjects_for(ONCALL), mail.subjects_for(TEAM)) == ([], [ALERT, ALL_CLEAR])

    skip_back_off()
    watch()
    assert mail.subjects_for(ONCALL) == mail.subjects_for(TEAM) == [ALERT, ALL_CLEAR]
    assert [(bool(notice.sent_at), notice.error) for notice in Notice.objects.all()] == [(True, "")] * 2


def test_an_address_refused_for_a_day_is_given_up(api, mail, held, watch):
    api.change("alerts", emails=[ONCALL, TEAM])
    mail.refusals[ONCALL] = "450 4.2.0 greylisted"
    watch()
    Notice.objects.update(created_at=timezone.now() - timedelta(hours=25), due_at=timezone.now())
    watch()

    assert Notice.objects.values_list("sent_at", "due_at").get() == (None, None)
    assert mail.subjects_for(TEAM) == [ALERT]


def test_a_connection_lost_between_two_addresses_repeats_nothing(api, mail, held, watch):
    api.change("alerts", emails=[ONCALL, TEAM])
    mail.hangs_up_after = 1
    watch()
    mail.hangs_up_after = None
    skip_back_off()
    watch()

    assert mail.subjects_for(ONCALL) == mail.subjects_for(TEAM) == [ALERT]


def test_a_waiting_message_is_dropped_with_its_destination(api, webhook, held, watch):
    webhook.fail(503)
    watch()
    api.change("alerts", webhook_url=None)
    skip_back_off()
    watch()

    notice = Notice.objects.get()
    assert (notice.sent_at, notice.due_at, notice.error) == (None, None, "Its destination was removed.")


def test_the_test_message_names_a_refused_address(api, mail):
    api.change("alerts", emails=[ONCALL, TEAM])
    mail.refusals[TEAM] = "550 5.1.1 no such user"

    result = api.post("alerts/test").json()

    assert (result["ok"], result["message"]) == (False, f"The mail server refused {TEAM} (SMTP 550).")


def test_a_mail_password_that_cannot_be_sent_stays_out_of_the_log(api, mail, settings, caplog):
    api.change("alerts", emails=[ONCALL])
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "hub", "mail-pässword"

    assert api.post("alerts/test").json()["ok"] is False
    assert "UnicodeEncodeError" in caplog.text
    assert "ssword" not in caplog.text


def test_slacks_reason_is_shown(api, webhook, held, watch):
    webhook.is_archived = True
    watch()
    assert "answered HTTP 410: channel_is_archived." in alerts_page(api)


@pytest.mark.parametrize("body", [b"Cannot POST " + HOOK.encode(), b"secret_key"])
def test_a_reply_that_quotes_the_url_is_not_shown(api, webhook, body):
    api.change("alerts", webhook_url=f"{webhook.hook_url}?key=secret_key")
    webhook.fail(404, body=body)
    assert api.post("alerts/test").json()["message"].endswith("answered HTTP 404.")


def test_another_organization_hears_nothing(other_api, held, watch):
    with Webhook() as theirs:
        other_api.change("alerts", webhook_url=theirs.hook_url)
        watch()
    assert theirs.requests == []


def test_an_idle_round_is_three_queries(webhook, datahub_integration, watch, django_assert_num_queries):
    watch()
    with django_assert_num_queries(3):
        tasks.watch_integrations()


def test_the_webhook_is_sealed_and_never_shown(api, webhook):
    page = api.signed_in().get
    shown = [api.get("alerts"), api.get("audit-log"), page("/o/acme/admin/alerts/")]
    everything = b"".join(reply.content for reply in shown).decode() + str(AlertChannel.objects.values().get())

    assert api.read("alerts") == {"emails": [], "webhook_host": webhook.url.removeprefix("http://")}
    assert HOOK not in everything
    assert "signing-secret" not in everything


def test_the_address_guard_holds_on_saving_and_on_sending(api, webhook, settings):
    settings.DATASOURCE_NETWORK_ALLOWLIST = []

    assert "DATASOURCE_NETWORK_ALLOWLIST" in api.patch("alerts", {"webhook_url": webhook.url}).json()["webhook_url"][0]
    assert api.post("alerts/test").json()["ok"] is False
    assert webhook.requests == []


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"emails": ["oncall@acme.example"]}, "emails"),  # the hub has no mail server
        ({"emails": ["nobody"]}, "emails.0"),
        ({"webhook_url": "ftp://127.0.0.1/hook"}, "webhook_url"),
        ({"webhook_secret": "with no webhook"}, "webhook_url"),
        ({"slack": "yes"}, "slack"),
    ],
)
def test_bad_settings_are_refused_by_name(api, body, field):
    reply = api.patch("alerts", body)
    assert (reply.status_code, list(reply.json())) == (400, [field])


def test_the_admin_page_saves_keeps_tests_and_removes_a_webhook(api):
    admin, page = api.signed_in("technical_admin"), "/o/acme/admin/alerts/"
    with Webhook() as webhook:
        assert b"Not an e-mail address" in admin.post(page, {"emails": "nobody"}).content
        assert "The test message was sent" in admin.post(f"{page}test/", {"webhook_url": webhook.hook_url}).text
        assert not AlertChannel.objects.exists()
        admin.post(page, {"webhook_url": webhook.hook_url})
        admin.post(page, {"webhook_url": ""})
        assert b"The test message was sent" in admin.post(f"{page}test/", follow=True).content
        admin.post(page, {"remove_webhook": "on"})
        assert b"nowhere to go" in admin.post(f"{page}test/", follow=True).content
    assert webhook.events == ["test", "test"]


def test_contested_badges_raise_one_alert_and_show_in_the_metrics(
    api, warehouse, datahub, datahub_integration, webhook, worker, watch
):
    api.record()
    worker.drain()
    watch()
    Placement.objects.update(repairs=3, repaired_at=timezone.now())
    datahub.aspects.clear()
    worker.verify(api, datahub_integration)
    watch()
    watch()
    assert webhook.events == ["alert"]
    assert "Badges keep being changed in DataHub" in webhook.accepted[0].json()["text"]
    gauges = {each.name: each.samples[0].value for each in HubCollector().collect() if "badges" in each.name}
    assert (
        gauges["catalog_hub_badges"],
        gauges["catalog_hub_badges_verified"],
        gauges["catalog_hub_badges_contested"],
    ) == (1, 0, 1)

    api.change(f"catalog-integrations/{datahub_integration['id']}", enabled=True)
    worker.drain()
    watch()
    assert webhook.events == ["alert", "all_clear"]
