import pytest

from tests.standins.atlan import AtlanStandIn


@pytest.fixture
def atlan():
    with AtlanStandIn() as standin:
        yield standin


@pytest.fixture
def integration(api, warehouse, atlan):
    return api.create("catalog-integrations", kind="atlan", endpoint=atlan.url, auth_token=atlan.token)


@pytest.fixture
def path(integration):
    return f"catalog-integrations/{integration['id']}"
