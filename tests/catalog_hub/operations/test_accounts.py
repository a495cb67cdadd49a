"""Password resets and invitations, through a mail server or the operator."""

import logging
import re
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from catalog_hub.operations.accounts import mail as account_mail
from catalog_hub.operations.logs import TextFormatter
from tenants.models import AccountMail, Membership

EMAIL, OLD, NEW = "viewer@acme.example", "the old password", "a new long password"
CHOSEN = {"new_password1": NEW, "new_password2": NEW}
BACKEND = "django.contrib.auth.backends.ModelBackend"


@pytest.fixture
def account(api):
    api.signed_in("viewer")
    user = User.objects.get(username=EMAIL)
    user.set_password(OLD)
    user.save()
    return user


def deliver():
    for id in account_mail.due():
        account_mail.send(id)


def links(mail):
    deliver()
    return [re.search(r"http\S+", message.get_content())[0] for message in mail.messages]


def ask(address=EMAIL, **headers):
    return Client().post("/admin/password_reset/", {"email": address}, follow=True, headers=headers)


def choose(link):
    client = Client()
    form = client.get(link, follow=True)
    return client.post(form.request["PATH_INFO"], CHOSEN, follow=True)


def sign_in(password, email=EMAIL):
    return Client().post("/admin/login/", {"username": email, "password": password}).status_code


def password_entries(api):
    return [
        (each["actor"], each["changes"]["password"]) for each in api.list("audit-log") if "password" in each["changes"]
    ]


def test_a_reset_works_once_ends_the_lock_out_and_other_sessions_and_is_audited(api, other_api, account, mail):
    Membership.objects.create(organization=other_api.organization, user=account, accepted_at=timezone.now())
    elsewhere = api.signed_in("viewer")
    assert [sign_in("a guess") for _ in range(5)][-1] == 429
    ask(EMAIL.upper())
    [link] = links(mail)

    assert "Your password is set" in choose(link).text
    assert (sign_in(NEW), sign_in(OLD)) == (302, 200)
    assert "Your session has ended" in elsewhere.get("/o/acme/admin/", follow=True).text
    assert "no longer works" in choose(link).text
    assert password_entries(api) == password_entries(other_api) == [(EMAIL, "reset")]


def test_the_link_names_the_public_address_whatever_host_was_asked(account, mail, settings):
    settings.ALLOWED_HOSTS = ["*"]
    ask(Host="elsewhere.invalid")
    assert links(mail)[0].startswith("http://testserver/reset/")


def test_the_reply_does_not_tell_who_has_an_account_and_only_one_with_a_password_gets_a_link(api, account, mail):
    api.signed_in("reporter")  # It has no password, as with single sign-on.
    User.objects.create_user("gone@acme.example", "gone@acme.example", OLD, is_active=False)
    addresses = [EMAIL, "reporter@acme.example", "gone@acme.example", "nobody@acme.example"]

    assert len({ask(address).text for address in addresses}) == 1
    deliver()
    assert [message["To"] for message in mail.messages] == [EMAIL]


@pytest.mark.parametrize("change", ["deactivated", "password removed", "expired"])
def test_a_link_stops_working(account, mail, settings, change):
    ask()
    [link] = links(mail)
    if change == "expired":
        settings.PASSWORD_RESET_TIMEOUT = -1
    else:
        User.objects.update(**{"is_active": False} if change == "deactivated" else {"password": "!"})
    assert "no longer works" in choose(link).text


def test_a_stranger_cannot_flood_an_address(account, mail):
    for _ in range(7):
        ask()
    assert len(links(mail)) == 5
    AccountMail.objects.update(created_at=timezone.now() - timedelta(minutes=61))
    account_mail.forget_old_requests()
    assert not AccountMail.objects.exists()


@pytest.mark.parametrize("path", ["/reset/MQ/c4x9-5ec7e7/", "/admin/login/?next=%2Freset%2FMQ%2Fc4x9-5ec7e7%2F"])
def test_no_log_line_has_a_reset_link(path):
    line = TextFormatter().format(logging.makeLogRecord({"msg": f"Forbidden: {path}"}))
    assert ("5ec7e7" in line, "CODE" in line) == (False, True)


def test_with_no_mail_server_only_the_operator_gives_a_link(api, account):
    assert re.search("Ask its operator.* If you are the operator, run .*manage reset_link", ask().text)
    assert not AccountMail.objects.exists()
    operator, page = Client(), f"/admin/auth/user/{account.id}/reset_link/"
    operator.force_login(User.objects.create_superuser("operator"), BACKEND)
    assert api.signed_in().post(page).status_code == 302

    choose(re.search(r'id="reset-link">(.*?)<', operator.post(page).text)[1])

    assert sign_in(NEW) == 302
    assert password_entries(api) == [(EMAIL, "reset"), ("operator", "reset link made")]


def test_the_command_gives_a_link_too_but_no_password_to_an_account_without_one(api, account):
    call_command("reset_link", EMAIL, stdout=(printed := StringIO()))
    choose(printed.getvalue().strip())
    assert sign_in(NEW) == 302
    api.signed_in("reporter")
    with pytest.raises(CommandError, match="has a password"):
        call_command("reset_link", "reporter@acme.example")


def test_the_owner_of_an_address_takes_its_account_back_from_an_inviter(api, other_api, mail):
    inviter = Client()
    link = api.create("members", email="kim@example.com", role="viewer")["invitation_url"]
    inviter.post(link, dict.fromkeys(CHOSEN, OLD))
    other_api.create("members", email="kim@example.com", role="super_admin")
    assert inviter.get("/o/globex/admin/").status_code == 404

    ask("kim@example.com")
    by_kind = {link.split("/")[3]: link for link in links(mail)}
    choose(by_kind["reset"])

    assert inviter.get("/o/acme/admin/").status_code == 302
    assert "To join Globex, sign in as kim@example.com." in Client().get(by_kind["invitations"], follow=True).text


def test_an_invitation_is_mailed_and_so_is_each_link_that_replaces_it(api, mail):
    member = api.create("members", email="kim@example.com", role="viewer")
    assert links(mail) == [member["invitation_url"]]
    assert mail.subjects_for("kim@example.com") == ["Join Acme on Catalog Hub"]
    assert "Join Acme" in Client().get(member["invitation_url"]).text

    renewed = api.post(f"members/{member['id']}/invitation").json()
    api.change(f"members/{member['id']}", role="reporter")
    assert links(mail)[1:] == [renewed["invitation_url"]]

    (leaver := api.as_role("super_admin")).list("members")
    leaver.delete(f"api-tokens/{api.list('api-tokens')[-1]['id']}")
    assert links(mail)[2:] == [api.read(f"members/{member['id']}")["invitation_url"]]


def test_a_members_page_says_what_became_of_the_invitation(api, mail):
    admin, mail.is_down = api.signed_in(), True
    member = api.create("members", email="kim@example.com", role="viewer")

    def page():
        deliver()
        AccountMail.objects.exclude(due_at=None).update(due_at=timezone.now())
        return admin.get(f"/o/acme/admin/tenants/membership/{member['id']}/change/").text

    assert "did not take it. The hub will try again." in page()
    mail.is_down = False
    assert "was e-mailed to kim@example.com" in page()
    mail.refusals["kim@example.com"] = "550 no such user"
    api.post(f"members/{member['id']}/invitation")
    assert "refused the address.</p>" in page()
