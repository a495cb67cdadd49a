"""The operator's pages keep the same rules as an organization's own."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tenants.models import Membership

MEMBERS = "/admin/tenants/membership/"
PASSWORD = "a long enough password"
CHOSEN = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture
def operator(database):
    client = Client()
    client.user = User.objects.create_superuser("operator@example.com", "operator@example.com", PASSWORD)
    client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def invited(api):
    return api.create("members", email="kim@example.com", role="viewer")


def add_member(operator, api, user):
    form = {"organization": api.organization.id, "user": user.id, "role": "super_admin"}
    return operator.post(f"{MEMBERS}add/", form, follow=True)


def change_account(operator, user, **switches):
    """Post the form as a browser does, with the values that the page showed."""
    shown = {name: getattr(user, name) for name in ("is_active", "is_superuser")}
    form = {name: "on" for name, is_on in (shown | switches).items() if is_on}
    form |= {f"initial-{name}": value for name, value in shown.items()}
    return operator.post(f"/admin/auth/user/{user.id}/change/", form)


@pytest.mark.parametrize("claimed_first", [False, True])
def test_one_organizations_link_does_not_open_another_that_the_operator_adds(
    invited, other_api, operator, client, claimed_first
):
    if claimed_first:
        client.post(invited["invitation_url"], CHOSEN)
    page = add_member(operator, other_api, User.objects.get(email="kim@example.com"))
    client.post(invited["invitation_url"], CHOSEN)

    assert [client.get(f"/o/{slug}/admin/").status_code for slug in ("acme", "globex")] == [200, 404]
    client.post(re.search(r'id="invitation">(.*?)<', page.text)[1])
    assert client.get("/o/globex/admin/").status_code == 200


def test_a_verified_account_is_a_member_at_once_and_only_once(api, operator):
    add_member(operator, api, operator.user)

    assert operator.get("/o/acme/admin/").status_code == 200
    assert "a member already" in add_member(operator, api, operator.user).text


def test_a_pending_member_whose_role_is_edited_can_still_join(invited, operator, client):
    operator.post(f"{MEMBERS}{invited['id']}/change/", {"role": "reporter"})

    assert client.post(invited["invitation_url"], CHOSEN)["Location"] == "/o/acme/admin/"
    assert Membership.objects.get().role == "reporter"


def test_the_last_super_admin_stays(api, operator):
    session, last = api.signed_in(), Membership.objects.get()

    replies = [
        operator.post(f"{MEMBERS}{last.id}/change/", {"role": "viewer"}),
        operator.get(f"{MEMBERS}{last.id}/delete/", follow=True),
        operator.post(f"{MEMBERS}{last.id}/delete/", {"post": "yes"}, follow=True),
        change_account(operator, last.user, is_active=False),
    ]
    operator.post(MEMBERS, {"action": "delete_selected", "_selected_action": last.id, "post": "yes"})

    assert ["last super admin of Acme" in reply.text for reply in replies] == [True] * 4
    assert session.get("/o/acme/admin/tenants/membership/").status_code == 200
    add_member(operator, api, operator.user)
    change_account(operator, last.user, is_active=False)
    assert session.get("/o/acme/admin/").status_code == 302
    assert api.delete(f"members/{Membership.objects.get(user=operator.user).id}").status_code == 409


def test_the_last_operator_stays_until_there_is_another(operator):
    for switch in ("is_active", "is_superuser"):
        assert "the last operator" in change_account(operator, operator.user, **{switch: False}).text

    change_account(operator, User.objects.create_user("lee@example.com", password=PASSWORD), is_superuser=True)
    change_account(operator, operator.user, is_superuser=False)
    assert User.objects.get(is_superuser=True).username == "lee@example.com"


def test_an_account_that_an_inviter_may_hold_becomes_an_operator_only_with_a_new_password(invited, operator, client):
    kim = User.objects.get(email="kim@example.com")
    assert "Set its password first" in change_account(operator, kim, is_superuser=True).text
    client.post(invited["invitation_url"], CHOSEN)
    assert "Set its password first" in change_account(operator, kim, is_superuser=True).text

    operator.post(f"/admin/auth/user/{kim.id}/password/", dict.fromkeys(["password1", "password2"], f"{PASSWORD}!"))
    change_account(operator, kim, is_superuser=True)

    assert User.objects.get(id=kim.id).is_superuser
    assert client.get("/admin/").status_code == 302


def test_the_last_operator_who_can_sign_in_keeps_their_password_and_their_rights(operator):
    page, remove = f"/admin/auth/user/{operator.user.id}/password/", {"usable_password": "false", "unset-password": "1"}
    lee = User.objects.create_superuser("lee@example.com")  # With no password, this one cannot sign in.
    assert "the last operator" in operator.post(page, remove).text
    assert "the last operator" in change_account(operator, operator.user, is_superuser=False).text

    operator.post(f"/admin/auth/user/{lee.id}/password/", dict.fromkeys(["password1", "password2"], PASSWORD))
    operator.post(page, remove)
    assert not User.objects.get(id=operator.user.id).has_usable_password()
    assert change_account(operator, operator.user, is_superuser=False)["Location"] == "/"


def test_deactivating_an_account_is_audited_in_its_organizations(api, operator):
    api.signed_in("viewer")
    change_account(operator, Membership.objects.get().user, is_active=False)
    entry = api.list("audit-log")[0]
    assert (entry["actor"], entry["changes"]) == ("operator@example.com", {"account": "deactivated"})
