"""What holds for every route, tried on members and tokens."""

import pytest

from tests.support.api import ago

THINGS = {
    "members": ({"email": "kim@acme.example", "role": "viewer"}, {"email", "role"}),
    "api-tokens": ({"name": "Airflow", "role": "viewer"}, {"name", "role", "prefix", "last_used_at", "expires_at"}),
}


@pytest.mark.parametrize("slash", ["", "/"])
@pytest.mark.parametrize("path", THINGS)
def test_create_read_change_replace_and_delete(api, path, slash):
    body, fields = THINGS[path]
    one = f"{path}/{api.create(path + slash, **body)['id']}{slash}"
    shown = api.read(one)
    assert shown.keys() >= fields
    assert shown.items() >= body.items()
    assert shown in api.read(path + slash)["results"]

    as_curl_sends = api.client.patch(api.base + one, '{"role": "reporter"}', "application/x-www-form-urlencoded")
    assert as_curl_sends.json().items() >= (body | {"role": "reporter"}).items()
    assert api.request("PUT", one, shown).json()["role"] == "viewer"
    assert (api.delete(one).status_code, api.get(one).status_code) == (204, 404)


@pytest.mark.parametrize("path", THINGS)
def test_an_error_names_its_field(api, path):
    body, _ = THINGS[path]
    one = f"{path}/{api.create(path, **body)['id']}"

    for wrong in ({"rol": "viewer"}, {"rol": None}, {"role": "owner"}, {"role": None}):
        for reply in (api.post(path, body | wrong), api.patch(one, wrong)):
            assert (reply.status_code, reply.json().keys()) == (400, wrong.keys())
    for unreadable in ("[]", "null", "{", "role=viewer"):
        assert "detail" in api.patch(one, unreadable).json()


def test_a_patch_keeps_what_it_omits_and_a_put_does_not(api):
    token = api.create("api-tokens", name="Job", role="viewer", expires_at=ago(days=-1))
    one = f"api-tokens/{token['id']}"

    assert api.change(one, name="Nightly job")["expires_at"] == token["expires_at"]
    assert api.request("PUT", one, {"name": "Job", "role": "viewer"}).json()["expires_at"] is None


def test_following_next_gives_each_row_once(api):
    made = [api.create("members", email=f"{number}@acme.example", role="viewer")["id"] for number in range(5)]

    seen, url = [], f"{api.base}members?page_size=2"
    while url:
        page = api.client.get(url).json()
        assert page.keys() == {"next", "results"}
        seen, url = seen + [each["id"] for each in page["results"]], page["next"]

    assert seen == made
