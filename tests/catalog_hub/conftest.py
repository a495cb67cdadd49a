import pytest
from django.apps import apps

from tenants.quality.models import UploadReport
from tenants.schemas import inside
from tests.support.api import ago
from tests.support.lineage import connect
from tests.support.openlineage import checked, send

# How a row of the public schema leads to its organization.
OWNERS = {"organization": "organization", "integration": "integration__organization"}


class Furnished:
    """An organization with one of everything, so that each route has something to show or to refuse."""

    def __init__(self, api, datahub, worker):
        self.api, self.organization = api, api.organization
        api.signed_in()
        api.create("members", email="kim@example.com", role="viewer")
        api.create("datasources", name="warehouse", type="postgres")
        self.integration = api.create(
            "catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token
        )
        api.create("notification-rules", name="Quiet", enabled=False)
        self.asset = api.record(checks={"id": "passed", "old": "failed"})["asset"]
        api.delete(f"assets/{self.asset['id']}/validations/Nightly?check=old")
        api.create("waivers", asset=self.asset["id"], reason="A backfill", until=ago(days=-1))
        api.create("profile-runs", asset=self.asset["id"], row_count=1)
        api.post("catalog-checks", {"catalog": "hub", "datasets": [{"datasource": "warehouse", "table": "orders"}]})
        connect(api, "raw > orders > mart")
        send(api, checked(False, namespace="mysql://unclaimed"))
        with inside(self.organization):
            UploadReport.objects.create(changed=False)
        worker.sync(api, self.integration)

    def ids(self, model):
        """Newest first."""
        fields = {field.name for field in model._meta.fields}
        owner = next((path for field, path in OWNERS.items() if field in fields), None)
        with inside(self.organization):
            rows = model.objects.filter(**{owner: self.organization} if owner else {})
            return [str(id) for id in rows.order_by("-pk").values_list("pk", flat=True)]

    def id_of(self, model):
        found = self.ids(model)
        assert found, f"A route takes the id of a {model.__name__}. Have Furnished make one."
        return found[0]

    def arguments(self, names, model):
        """For a route's parameters, where the unqualified id is that of a `model`."""
        known = {
            "organization_id": str(self.organization.id),
            "integration_id": self.integration["id"],
            "asset_id": self.asset["id"],
            "log": "activity",
        }
        return {name: known.get(name) or self.id_of(model) for name in names}

    def marks(self):
        """What would give it away on another organization's page."""
        ours = ("tenants", "assets", "quality", "lineage", "openlineage", "integrations", "gate", "operations")
        models = [each for each in apps.get_models() if each._meta.app_label in ours]
        with_uuids = [each for each in models if each._meta.pk.get_internal_type() == "UUIDField"]
        ids = {id for model in with_uuids if model is not type(self.organization) for id in self.ids(model)}
        return ids | {str(self.organization.id), self.organization.admin_path, f"@{self.organization.slug}.example"}


@pytest.fixture
def furnished(api, datahub, worker):
    return Furnished(api, datahub, worker)


@pytest.fixture
def other_furnished(other_api, datahub, worker):
    return Furnished(other_api, datahub, worker)
