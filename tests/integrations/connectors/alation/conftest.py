import pytest

from tests.standins.alation import AlationStandIn


@pytest.fixture
def alation():
    with AlationStandIn() as standin:
        yield standin


@pytest.fixture
def warehouse(api):
    return api.create("datasources", name="warehouse", type="postgres", config={"alation_ds_id": 7})


@pytest.fixture
def connect(api, alation, warehouse):
    """Add the integration with this `config`, and a pasted token unless there are `secrets`."""

    def connect(secrets=None, **config):
        credentials = {"secrets": secrets} if secrets else {"auth_token": alation.token}
        return api.create("catalog-integrations", kind="alation", endpoint=alation.url, config=config, **credentials)

    return connect


@pytest.fixture
def add_asset(api, warehouse):
    def add_asset(name, columns=(), **fields):
        """`columns` maps names to types, or to a column's other fields."""
        listed = [
            {"name": name, **(more if isinstance(more, dict) else {"type": more})}
            for name, more in dict(columns).items()
        ]
        return api.create("assets", datasource="warehouse", name=name, columns=listed, **fields)

    return add_asset
