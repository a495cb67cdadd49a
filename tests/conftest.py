"""Every test runs on a real PostgreSQL with real commits, since the engine uses threads and `on_commit`."""

import gc
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.db import connections
from django.test.testcases import LiveServerThread
from hypothesis import settings as hypothesis_settings

from catalog_hub.local import supervisor
from catalog_hub.local.postgres import PrivatePostgres
from tenants.schemas import inside, leave_organization
from tests.standins.datahub import DataHubStandIn
from tests.support.api import Api, fresh_organization
from tests.support.browser import Browser
from tests.support.database import WITHOUT_DURABILITY, empty_database, migrate_or_restore
from tests.support.gms import Gms
from tests.support.processes import RunningHub
from tests.support.worker import Worker

MODULES_FROZEN = pytest.StashKey()

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
hypothesis_settings.load_profile("seeded")


def pytest_runtest_teardown(item):
    """Exempt the vendors' huge SDKs, which are imported on first use, from garbage collection as well."""
    if len(sys.modules) > item.config.stash.get(MODULES_FROZEN, 0) + 200:
        item.config.stash[MODULES_FROZEN] = len(sys.modules)
        gc.collect()
        gc.freeze()


def pytest_collection_finish():
    from catalog_hub.operations.starting import warm_up

    warm_up()


@pytest.fixture(scope="session")
def postgres(django_db_blocker, pytestconfig):
    home = Path(tempfile.mkdtemp(prefix="hub-test-"))
    cluster = PrivatePostgres(home, options=[*WITHOUT_DURABILITY, "log_min_messages=fatal"])
    server = cluster.prepare()
    server.start()
    cluster.wait_until_ready(server)
    connections.settings["default"]["HOST"] = str(cluster.sockets)
    with django_db_blocker.unblock():
        migrate_or_restore(cluster, pytestconfig.cache.mkdir("migrated"))
        yield cluster
        connections.close_all()
    supervisor.stop([server])
    shutil.rmtree(home)


@pytest.fixture
def database(postgres, settings, tmp_path):
    """Emptied after the test."""
    settings.CATALOG_HUB_HOME = tmp_path / "home"
    yield
    leave_organization()
    empty_database()
    apps.get_model("contenttypes", "ContentType").objects.clear_cache()


@pytest.fixture
def api(database):
    """The API of the organization `acme`, as its super admin."""
    return Api(fresh_organization("acme"))


@pytest.fixture
def other_api(database):
    return Api(fresh_organization("globex"))


@pytest.fixture
def in_acme(api):
    """For tests that call services or read tenant models. An API call leaves the schema; use `inside` after one."""
    with inside(api.organization):
        yield api.organization


@pytest.fixture
def warehouse(api):
    return api.create("datasources", name="warehouse", type="postgres")


@pytest.fixture
def worker(database):
    return Worker()


@pytest.fixture
def datahub():
    with DataHubStandIn(token="datahub-token") as standin:
        yield standin


@pytest.fixture
def datahub_integration(api, datahub):
    return api.create("catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token)


@pytest.fixture
def gms(request, settings):
    """A GMS driven by DataHub's own client: the one that DATAHUB_TEST_GMS_URL names, or else the stand-in."""
    if not (named := Gms.from_environment()):
        standin = request.getfixturevalue("datahub")
        return Gms(standin.url, standin.token)
    settings.DATASOURCE_NETWORK_ALLOWLIST = [*settings.DATASOURCE_NETWORK_ALLOWLIST, urlsplit(named.url).hostname]
    return named


@pytest.fixture
def hub_url(database, settings):
    """The web side on a real socket, in this process and on this test's database. `worker` does the rest."""
    server = LiveServerThread("127.0.0.1", StaticFilesHandler)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    settings.CATALOG_HUB_PUBLIC_URL = f"http://127.0.0.1:{server.port}"
    yield settings.CATALOG_HUB_PUBLIC_URL
    server.terminate()


@pytest.fixture(scope="module")
def browser():
    with Browser.launch() as launched:
        yield launched


@pytest.fixture(scope="module")
def running_hub():
    """`catalog-hub up`, with real workers. It takes a quarter of a minute to start."""
    with RunningHub() as hub:
        yield hub
