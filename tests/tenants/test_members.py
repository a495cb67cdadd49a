from datetime import timedelta
from unittest import mock

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from django.utils import timezone

from tenants import invitations
from tenants.members import account_for, save_account
from tenants.models import Membership
from tenants.organizations import create_organization
from tenants.tasks import cancel_links_of_expired_tokens

PASSWORD = "a long enough password"
CHOSEN = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture
def invited(api):
    return api.create("members", email="Kim@Acme.example", role="viewer")


def test_an_invitation_works_once(api, invited, client):
    link = invited["invitation_url"]
    assert "too short" in client.post(link, dict.fromkeys(CHOSEN, "short")).text

    assert client.post(link, CHOSEN, follow=True).redirect_chain[-1][0] == "/o/acme/admin/"

    assert User.objects.get(username="kim@acme.example").check_password(PASSWORD)
    assert api.read(f"members/{invited['id']}")["invitation_url"] is None
    assert client.get(link).status_code == 404


def test_an_altered_old_or_withdrawn_link_opens_nothing(api, invited, client):
    link = invited["invitation_url"]
    assert client.get(link[:-1] + "x/").status_code == 404
    assert client.get("/invitations/nonsense/").status_code == 404
    Membership.objects.update(invited_at=F("invited_at") - invitations.LIFETIME + timedelta(minutes=1))
    link = api.read(f"members/{invited['id']}")["invitation_url"]
    assert client.get(link).status_code == 200
    with mock.patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(minutes=2)):
        assert client.get(link).status_code == 404
        assert client.get(api.read(f"members/{invited['id']}")["invitation_url"]).status_code == 200
    api.delete(f"members/{invited['id']}")
    assert client.get(link).status_code == 404


def test_inviting_another_organizations_member_gives_no_hold_on_their_account(api, other_api, client):
    owner = other_api.signed_in()
    link = api.create("members", email="super_admin@globex.example", role="viewer")["invitation_url"]

    assert client.post(link, CHOSEN)["Location"].startswith("/admin/login/")
    assert not User.objects.get().has_usable_password()
    assert owner.get("/o/acme/admin/").status_code == 404
    owner.post(link)
    assert owner.get("/o/acme/admin/").status_code == 200


def test_an_account_claimed_through_a_link_does_not_inherit_a_later_organization(api, invited, client):
    client.post(invited["invitation_url"], CHOSEN)

    new = create_organization("Initech", "kim@acme.example")

    assert (new.password, client.get("/o/initech/admin/").status_code) == (None, 404)
    client.post(new.invitation_url)
    assert client.get("/o/initech/admin/").status_code == 200


def test_an_address_is_a_member_once_and_for_good(api, invited):
    assert api.post("members", {"email": "kim@acme.example", "role": "reporter"}).status_code == 409
    assert api.post("members", {"email": "kim@ａcme.example", "role": "reporter"}).status_code == 409
    assert api.patch(f"members/{invited['id']}", {"email": "lee@acme.example"}).status_code == 409
    assert api.change(f"members/{invited['id']}", role="reporter")["role"] == "reporter"


def test_the_last_super_admin_stays_until_another_has_joined(api, client):
    api.signed_in()
    last = f"members/{api.list('members')[0]['id']}"
    link = api.create("members", email="kim@acme.example", role="super_admin")["invitation_url"]
    assert (api.delete(last).status_code, api.patch(last, {"role": "viewer"}).status_code) == (409, 409)

    client.post(link, CHOSEN)
    assert api.delete(last).status_code == 204


def test_a_removed_member_is_out_at_once(api):
    session = api.signed_in("viewer")
    api.delete(f"members/{api.list('members')[0]['id']}")
    assert session.get("/o/acme/admin/").status_code == 404


def test_a_link_is_the_same_at_each_look_until_a_new_one_cancels_it(api, invited, client):
    member = f"members/{invited['id']}"
    assert api.read(member) == invited

    second = api.post(f"{member}/invitation").json()["invitation_url"]
    assert [client.get(link).status_code for link in (invited["invitation_url"], second)] == [404, 200]
    api.signed_in().post(f"/o/acme/admin/tenants/membership/{invited['id']}/renew/")
    assert client.get(second).status_code == 404

    client.post(api.read(member)["invitation_url"], CHOSEN)
    assert api.post(f"{member}/invitation").status_code == 409


@pytest.mark.parametrize(
    "how", ["removed", "demoted", "deactivated", "token revoked", "token demoted", "token expired"]
)
def test_a_super_admin_who_goes_cannot_come_back_through_a_link_that_they_saw(api, other_api, client, how):
    api.signed_in()
    leaver = Membership.objects.create(
        organization=api.organization,
        user=account_for("lee@acme.example"),
        role="super_admin",
        accepted_at=timezone.now(),
    )
    seen = api.as_role("super_admin").create("members", email="kim@acme.example", role="super_admin")
    elsewhere = other_api.create("members", email="kim@globex.example", role="viewer")
    token = f"api-tokens/{api.organization.api_tokens.latest('created_at').id}"

    def expire():
        cancel_links_of_expired_tokens()
        assert client.get(seen["invitation_url"]).status_code == 200
        api.organization.api_tokens.filter(id=token.partition("/")[2]).update(expires_at=timezone.now())
        cancel_links_of_expired_tokens()

    {
        "token expired": expire,
        "removed": lambda: api.delete(f"members/{leaver.id}"),
        "demoted": lambda: api.change(f"members/{leaver.id}", role="viewer"),
        "deactivated": lambda: save_account(leaver.user, is_active=False, is_operator=False),
        "token revoked": lambda: api.delete(token),
        "token demoted": lambda: api.change(token, role="viewer"),
    }[how]()

    assert client.post(seen["invitation_url"], CHOSEN).status_code == 404
    new_link = api.read(f"members/{seen['id']}")["invitation_url"]
    cancel_links_of_expired_tokens()
    assert client.get(new_link).status_code == 200
    assert client.get(elsewhere["invitation_url"]).status_code == 200


def test_removing_someone_who_could_read_no_link_cancels_none(api, invited, client):
    api.signed_in("technical_admin")
    api.create("members", email="lee@acme.example", role="super_admin")
    for member in api.list("members")[1:]:
        assert api.delete(f"members/{member['id']}").status_code == 204

    assert client.get(invited["invitation_url"]).status_code == 200


def test_a_link_sets_no_password_for_an_account_that_opens_something_else(invited, other_api, client):
    kim = User.objects.get()
    other_api.organization.memberships.create(user=kim, role="viewer", accepted_at=timezone.now())

    assert client.post(invited["invitation_url"], CHOSEN)["Location"].startswith("/admin/login/")
    assert not User.objects.get().has_usable_password()
