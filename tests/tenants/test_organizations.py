import io
import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from tenants.models import Organization
from tenants.organizations import create_organization


@pytest.fixture
def without_schemas(database, monkeypatch):
    """Migrating one takes a second."""
    monkeypatch.setattr(Organization, "auto_create_schema", False)


def create_org(name, admin):
    call_command("create_org", name, admin=admin, json=True, stdout=(output := io.StringIO()))
    return json.loads(output.getvalue())


def test_a_new_organizations_token_and_password_work(database, client):
    new = create_org("Müller & Söhne", "Kim@Example.com")

    assets = f"/api/v1/organizations/{new['organization_id']}/assets"
    assert client.get(assets, headers={"Authorization": f"Bearer {new['token']}"}).json()["results"] == []
    reply = client.post("/admin/login/", {"username": "KIM@example.com", "password": new["password"]}, follow=True)
    assert (reply.status_code, reply.redirect_chain[-1][0]) == (200, "/o/muller-sohne/admin/")


def test_an_existing_account_keeps_its_password(without_schemas):
    first, second = (create_organization(name, "kim@example.com") for name in ("One", "Two"))
    assert second.password is None
    assert User.objects.get().check_password(first.password)


def test_every_name_gets_a_slug_of_its_own(without_schemas):
    names = ["Shop", "shop!", "Shop 2", "数据", "x" * 200]
    slugs = [create_organization(name, "kim@example.com").organization.slug for name in names]
    assert slugs == ["shop", "shop-2", "shop-2-2", "org", "x" * 40]


@pytest.mark.parametrize(("name", "admin", "field"), [(" ", "kim@example.com", "name"), ("Shop", "kim", "admin")])
def test_bad_input_creates_nothing(database, name, admin, field):
    with pytest.raises(CommandError, match=f"^{field}: "):
        create_org(name, admin)
    assert (Organization.objects.count(), User.objects.count()) == (0, 0)


def test_none_is_created_under_a_wrong_master_key(api, settings):
    settings.CATALOG_HUB_MASTER_KEY = "another key"
    with pytest.raises(CommandError, match="master key is wrong"):
        create_org("Shop", "kim@example.com")


def test_the_operator_creates_and_renames_one_in_the_platform_admin(without_schemas, client):
    client.force_login(User.objects.create_superuser("operator"), "django.contrib.auth.backends.ModelBackend")
    pages, form = "/admin/tenants/organization/", {"name": "Shop", "admin_email": "kim@example.com"}
    assert "control characters" in client.post(f"{pages}add/", form | {"name": "Sh\top"}).text

    assert "shown only now" in client.post(f"{pages}add/", form, follow=True).text
    client.post(f"{pages}{Organization.objects.get().id}/change/", {"name": "Store"})

    assert list(Organization.objects.values_list("name", "slug")) == [("Store", "shop")]


def test_one_made_in_the_admin_has_no_unseen_token_and_its_password_is_in_no_cookie(without_schemas, client):
    client.force_login(User.objects.create_superuser("operator"), "django.contrib.auth.backends.ModelBackend")

    reply = client.post("/admin/tenants/organization/add/", {"name": "Shop", "admin_email": "kim@example.com"})

    assert not Organization.objects.get().api_tokens.exists()
    assert "messages" not in reply.cookies
    assert User.objects.get(email="kim@example.com").check_password(re.search(r'id="password">(.*?)<', reply.text)[1])


def test_a_reload_makes_no_second_one_and_shows_the_password_again(without_schemas, client):
    client.force_login(User.objects.create_superuser("operator"), "django.contrib.auth.backends.ModelBackend")
    form = {"name": "Shop", "admin_email": "kim@example.com", "csrfmiddlewaretoken": "of one rendering"}

    pages = [client.post("/admin/tenants/organization/add/", form).text for _ in range(2)]

    [password] = {re.search(r'id="password">(.*?)<', page)[1] for page in pages}
    assert Organization.objects.get().memberships.get().user.check_password(password)
