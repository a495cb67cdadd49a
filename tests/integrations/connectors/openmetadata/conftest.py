import pytest

from tests.standins.openmetadata import OpenMetadataStandIn


@pytest.fixture
def server():
    with OpenMetadataStandIn() as standin:
        yield standin


@pytest.fixture
def integration(api, warehouse, server):
    return api.create("catalog-integrations", kind="openmetadata", endpoint=server.url, auth_token=server.token)


@pytest.fixture
def path(integration):
    return f"catalog-integrations/{integration['id']}"
