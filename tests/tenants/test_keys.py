import pytest

from integrations.models import CatalogIntegration
from tenants import keys


def test_a_secret_opens_again_and_never_looks_the_same(api):
    first, second = (keys.seal(api.organization, "row/field", "pässword") for _ in range(2))
    assert first != second
    assert keys.unseal(api.organization, "row/field", first) == "pässword"


def test_it_opens_nowhere_else(api, other_api):
    sealed = keys.seal(api.organization, "row/field", "password")
    for organization, place, text in [
        (other_api.organization, "row/field", sealed),
        (api.organization, "row/other field", sealed),
        (api.organization, "row/field", sealed[:10] + sealed[10:].swapcase()),
        (api.organization, "row/field", sealed.replace("v1.", "v7.")),
        (api.organization, "row/field", "v1."),
    ]:
        with pytest.raises(keys.CannotUnseal, match="Enter it again"):
            keys.unseal(organization, place, text)


def test_a_wrong_master_key_holds_the_queue_and_the_right_one_frees_it(
    api, warehouse, datahub_integration, worker, settings
):
    assert "datahub-token" not in str(CatalogIntegration.objects.values().get())
    api.record()
    right, settings.CATALOG_HUB_MASTER_KEY = settings.CATALOG_HUB_MASTER_KEY, "another key"
    worker.drain()
    assert "CATALOG_HUB_MASTER_KEY" in api.integration(datahub_integration)["last_error"]

    settings.CATALOG_HUB_MASTER_KEY = right
    worker.settle()
    assert [each["status"] for each in api.deliveries(datahub_integration)] == ["delivered"]
