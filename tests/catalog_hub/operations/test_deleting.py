import io

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django_tenants.utils import schema_exists

from catalog_hub.operations.models import AuditEntry
from integrations.connection.factory import organization_folder
from integrations.models import Delivery
from tenants.models import Organization
from tests.support.api import Api, fresh_organization


def fill(api, datahub):
    api.create("datasources", name="warehouse", type="postgres")
    api.create("catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token)
    api.change("alerts", webhook_url=datahub.url)
    api.record()
    api.signed_in().post(f"{api.organization.admin_path}tenants/apitoken/add/", {"name": "Logged", "role": "viewer"})
    organization_folder(api.organization).mkdir(parents=True)
    (organization_folder(api.organization) / "catalog.db").touch()


def traces(organization):
    return [
        schema_exists(organization.schema_name),
        organization_folder(organization).exists(),
        Organization.objects.filter(slug=organization.slug).exists(),
        Delivery.objects.filter(integration__organization_id=organization.id).exists(),
        AuditEntry.objects.filter(organization_id=organization.id).exists(),
    ]


def by_command(organization, client):
    call_command("delete_org", organization.slug, "--yes", stdout=io.StringIO())


def in_the_platform_admin(organization, client):
    client.force_login(User.objects.create_superuser("operator"), "django.contrib.auth.backends.ModelBackend")
    page = f"/admin/tenants/organization/{organization.id}/delete/"
    assert "files and key" in client.get(page).text
    assert client.post(page, {"post": "yes"}, follow=True).status_code == 200


@pytest.mark.parametrize("delete", [by_command, in_the_platform_admin])
def test_it_removes_the_schema_files_and_key_of_that_organization_alone(api, datahub, worker, client, delete):
    leaving = Api(fresh_organization("initech"))
    fill(api, datahub)
    fill(leaving, datahub)
    assert all(traces(leaving.organization))

    delete(leaving.organization, client)

    assert not any(traces(leaving.organization))
    assert leaving.get("assets").status_code == 401
    assert all(traces(api.organization))
    worker.drain()
    assert list(Delivery.objects.values_list("status", flat=True)) == ["delivered"]


def test_the_command_asks_first(api, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    with pytest.raises(CommandError, match="Nothing was deleted"):
        call_command("delete_org", "acme", stdout=io.StringIO())
    assert api.list("assets") == []
