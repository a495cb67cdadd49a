from types import SimpleNamespace

from django.utils import timezone

from tenants.models import ApiToken
from tests.support.api import ago


def me(client, token):
    return client.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})


def test_a_token_is_shown_once_and_stored_as_a_hash(api, client):
    new = api.create("api-tokens", name="Airflow", role="reporter")
    assert me(client, new["token"]).json()["role"] == "reporter"

    later = api.read(f"api-tokens/{new['id']}")
    assert "token" not in later
    assert new["token"].startswith(later["prefix"])
    assert later["last_used_at"]
    assert new["token"] not in str(list(ApiToken.objects.values()))


def test_a_changed_expired_or_revoked_token_counts_at_once(api, client):
    first, second = (api.create("api-tokens", name="Job", role="reporter", expires_at=ago(days=-1)) for _ in range(2))
    api.change(f"api-tokens/{first['id']}", role="viewer")
    assert me(client, first["token"]).json()["role"] == "viewer"

    ApiToken.objects.filter(id=first["id"]).update(expires_at=timezone.now())
    api.delete(f"api-tokens/{second['id']}")

    assert [me(client, each).status_code for each in (first["token"], second["token"], "", "ü")] == [401] * 4


def test_an_expiry_lies_in_the_future_and_can_be_lifted(api):
    assert "expires_at" in api.post("api-tokens", {"name": "Job", "role": "viewer", "expires_at": ago(days=1)}).json()
    token = api.create("api-tokens", name="Job", role="viewer", expires_at=ago(days=-1))
    assert api.change(f"api-tokens/{token['id']}", expires_at=None)["expires_at"] is None


def test_a_runaway_token_is_throttled_alone_and_until_the_next_minute(api, settings, monkeypatch):
    settings.CATALOG_HUB_REQUESTS_PER_MINUTE = 3
    clock = SimpleNamespace(time=lambda: 6045)
    monkeypatch.setattr("tenants.api.throttling.time", clock)

    replies = [api.get("datasources") for _ in range(4)]

    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1]["Retry-After"] == "15"
    assert api.as_role("viewer").get("datasources").status_code == 200
    clock.time = lambda: 6060
    assert api.get("datasources").status_code == 200
