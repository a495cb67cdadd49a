"""What people see as their access ends, and when they send a form twice."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client

from tenants.members import save_account
from tenants.models import ApiToken, Membership, Submission

HOME, TOKENS = "/o/acme/admin/", "/o/acme/admin/tenants/apitoken/"
ENDED = "Your session has ended"
NEW_TOKEN = {"name": "Airflow", "role": "reporter", "csrfmiddlewaretoken": "of one rendering"}


@pytest.fixture
def admin(api):
    return api.signed_in()


def shown_token(reply):
    return re.search(r'id="token">([^<]+)', reply.text)[1]


def test_someone_with_no_organization_can_sign_out(admin):
    Membership.objects.all().delete()
    assert 'action="/admin/logout/"' in admin.get("/").text
    assert ENDED not in admin.post("/admin/logout/", follow=True).text
    assert not Session.objects.exists()


def test_an_ended_session_says_so_but_a_first_visit_does_not(admin):
    assert ENDED not in Client().get(HOME, follow=True).text
    Session.objects.all().delete()
    assert ENDED in admin.get(HOME, follow=True).text
    assert ENDED in admin.get(TOKENS, follow=True, headers={"Referer": f"http://testserver{HOME}"}).text
    assert "nothing was saved" in admin.post(f"{TOKENS}add/", NEW_TOKEN, follow=True).text


@pytest.mark.parametrize(("headers", "status"), [({"HX-Request": "true"}, 286), ({"X-Requested-With": "fetch"}, 401)])
def test_a_script_is_told_of_an_ended_session_in_place_of_a_redirect(api, headers, status):
    reply = Client().get(f"{HOME}upload/", headers=headers)
    assert (reply.status_code, ENDED in reply.text) == (status, True)
    assert f'href="/admin/login/?next={HOME}upload/"' in reply.text


def test_a_deactivated_account_is_marked_once_it_has_joined(api, admin):
    api.signed_in("viewer")
    api.create("members", email="kim@example.com", role="viewer")
    for user in User.objects.filter(memberships__role="viewer"):
        save_account(user, is_active=False, is_operator=False)
    assert [member["email"] for member in api.list("members") if member["deactivated"]] == ["viewer@acme.example"]
    assert admin.get(f"{HOME}tenants/membership/").text.count("deactivated") == 1


@pytest.mark.parametrize(
    ("view", "form", "told"),
    [("change", {"role": "viewer"}, "You are now a viewer."), ("delete", {"post": "yes"}, "You have left Acme.")],
)
def test_stepping_down_ends_on_a_page_that_says_so(api, admin, view, form, told):
    own = Membership.objects.get()
    api.signed_in("viewer")
    Membership.objects.update(role="super_admin")
    assert told in admin.post(f"{HOME}tenants/membership/{own.id}/{view}/", form, follow=True).text


def test_a_double_click_makes_one_token_and_shows_it_both_times(admin):
    def click(_):
        try:
            return shown_token(admin.post(f"{TOKENS}add/", NEW_TOKEN))
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        [token] = set(pool.map(click, range(2)))

    assert ApiToken.objects.get(name="Airflow").created_by == "super_admin@acme.example"
    assert token.encode() not in bytes(Submission.objects.get().encrypted_outcome)
    assert shown_token(admin.post(f"{TOKENS}add/", NEW_TOKEN | {"csrfmiddlewaretoken": "of another"})) != token


@pytest.mark.parametrize("since", ["revoked", "a while"])
def test_a_late_reload_neither_shows_nor_makes_a_token(admin, monkeypatch, since):
    admin.post(f"{TOKENS}add/", NEW_TOKEN)
    if since == "revoked":
        ApiToken.objects.filter(name="Airflow").delete()
    else:
        monkeypatch.setattr("tenants.admin.shown_once.SHOWN_AGAIN_FOR", timedelta(seconds=-1))
    count = ApiToken.objects.count()
    assert "no second API token was made" in admin.post(f"{TOKENS}add/", NEW_TOKEN, follow=True).text
    assert ApiToken.objects.count() == count


def test_a_form_with_an_error_shows_it_again_on_a_reload(admin):
    for _ in range(2):
        assert "Not an environment" in admin.post(f"{TOKENS}add/", NEW_TOKEN | {"envs": "LIVE"}).text


def test_the_token_pages_keep_limits_and_remove_an_expiry(api, warehouse, admin):
    admin.post(f"{TOKENS}add/", NEW_TOKEN | {"days": 30, "envs": "dev", "datasources": warehouse["id"]})
    token = api.list("api-tokens")[-1]
    assert all(text in admin.get(TOKENS).text for text in ("DEV; warehouse", token["prefix"], token["created_by"]))
    api.delete("datasources/warehouse")

    shown = {name: token[name] for name in ("name", "role")} | {"envs": "DEV", "datasources": warehouse["id"]}
    form = shown | {f"initial-{name}": value for name, value in shown.items()}
    page = admin.post(f"{TOKENS}{token['id']}/change/", form | {"never_expires": "on"}, follow=True)

    assert "DEV; a deleted datasource" in page.text
    assert api.list("api-tokens")[-1] == token | {"expires_at": None, "datasources": [warehouse["id"]]}
