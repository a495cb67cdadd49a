import pytest

from tests.standins.dataworld import PROJECT, DataWorldStandIn


@pytest.fixture
def dataworld():
    with DataWorldStandIn() as standin:
        yield standin


@pytest.fixture
def connect(dataworld):
    settings = {"endpoint": f"{dataworld.url}/v0/", "auth_token": dataworld.token, "config": {"project": PROJECT}}
    return lambda api: api.create("catalog-integrations", kind="dataworld", **settings)


@pytest.fixture
def integration(api, warehouse, connect):
    return connect(api)
