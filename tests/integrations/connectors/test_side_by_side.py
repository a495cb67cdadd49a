"""One result, several catalogs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.db import connection

from integrations import tasks
from integrations.connectors import connectors
from integrations.connectors.base import Publisher
from integrations.models import Lane
from tests.support.catalogs import KINDS, catalog_of
from tests.support.processes import eventually


@pytest.fixture
def catalogs(api):
    with ExitStack() as stack:
        catalogs = {kind: stack.enter_context(catalog_of(kind)) for kind in KINDS}
        config = {name: value for each in catalogs.values() for name, value in each.datasource_config.items()}
        api.create("datasources", name="warehouse", type="postgres", config=config)
        for catalog in catalogs.values():
            catalog.add_table()
            catalog.connect(api)
        yield catalogs


def take_turn(integration_id):
    try:
        tasks.emit_to_catalog(str(integration_id))
    finally:
        connection.close()


@pytest.mark.parametrize("down", KINDS)
def test_a_result_shows_in_every_catalog_while_one_of_them_hangs_and_then_in_that_one(api, catalogs, worker, down):
    api.record(checks={"id": "failed"})
    lane = Lane.objects.filter(integration__kind=down, direction="outbound")

    with ThreadPoolExecutor(1) as pool, catalogs[down].standin.lock:  # which it needs to answer anything
        turn = pool.submit(take_turn, lane.get().integration_id)
        eventually(lambda: lane.get().lease_token, every=0.01)
        worker.settle()
        assert {catalog.status() for kind, catalog in catalogs.items() if kind != down} == {"failed"}
        assert not turn.done()

    worker.settle()
    assert catalogs[down].status() == "failed"


def test_every_connector_that_can_publish_is_held_to_the_promises():
    assert sorted(kind for kind, each in connectors().items() if issubclass(each, Publisher)) == KINDS
