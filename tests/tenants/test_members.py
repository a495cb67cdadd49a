from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from tenants import members
from tenants.organizations import create_organization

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


def test_an_altered_old_or_withdrawn_link_opens_nothing(api, invited, client, monkeypatch):
    link = invited["invitation_url"]
    assert client.get(link[:-1] + "x/").status_code == 404
    with monkeypatch.context() as patch:
        patch.setattr(members, "INVITATION_LIFETIME", timedelta(seconds=-1))
        assert client.get(link).status_code == 404
    assert client.get(link).status_code == 200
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
