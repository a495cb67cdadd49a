import time
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from integrations import tasks
from integrations.connectors.knowledge_catalog import timing
from integrations.models import Delivery, Lane
from integrations.sync.worker.scheduler import lanes_with_work


class Clock:
    """The time for the connector, the stand-in and the queue alike."""

    def __init__(self):
        self.skipped = 0

    def __call__(self):
        return time.time() + self.skipped

    def advance(self, seconds):
        self.skipped += seconds
        Delivery.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))
        Lane.objects.update(not_before=F("not_before") - timedelta(seconds=seconds))


class Team:
    """People who govern in DataHub, with a hub between them and Google."""

    def __init__(self, api, datahub, google, clock):
        self.api, self.datahub, self.google, self.clock = api, datahub, google, clock
        api.create("datasources", name="bigquery", type="bigquery")

    def connect(self, **config):
        from tests.standins.knowledge_catalog.access import key_file

        self.integration = self.api.create(
            "catalog-integrations",
            kind="knowledge_catalog",
            config={"project_id": "acme-governance", **config},
            secrets={"service_account_key": key_file()},
        )
        self.path = f"catalog-integrations/{self.integration['id']}"
        return self.integration

    def describe(self, name="acme-sales.shop.orders", *, properties=None, **facts):
        """Say all of this about a table in DataHub. Google gets the table, if it has none of that name."""
        urn = self.datahub.add_dataset(name, "bigquery", **facts)
        assigned = [
            {
                "structuredProperty": {
                    "urn": f"urn:li:structuredProperty:{number}",
                    "definition": {"qualifiedName": f"io.acme.{number}", "displayName": label},
                },
                "values": [{"stringValue" if isinstance(each, str) else "numberValue": each} for each in values],
            }
            for number, (label, values) in enumerate((properties or {}).items())
        ]
        self.datahub.datasets[urn]["structuredProperties"] = {"properties": assigned}
        if name.count(".") == 2 and name not in self.google.tables:
            self.google.add_table(name, facts.get("columns", ()))

    def hear(self):
        """One poll of DataHub's changes."""
        lanes = Lane.objects.filter(follows=True)
        lanes.update(poll_at=timezone.now())
        tasks.run_inbound_for_integration(str(lanes.get().integration_id))

    def work(self, seconds=900):
        """Send, for so long or until nothing is left. Waits pass at once, and none is cut short."""
        until = self.clock.skipped + seconds  # only waits count, so a slow machine gets as far as a quick one
        while lane := next(
            (each for each in lanes_with_work() if str(each.integration_id) == self.integration["id"]), None
        ):
            wait = max((lane.due_at - timezone.now()).total_seconds(), 0)
            if self.clock.skipped + wait > until:
                return
            self.clock.advance(wait)
            self.turn()

    def turn(self):
        tasks.emit_to_catalog(self.integration["id"])

    def follow(self):
        self.hear()
        self.work()

    def initialize(self, **options):
        path = self.api.start_sync(self.integration, **options)
        self.work()
        return self.api.read(path)

    def deliveries(self, status):
        return {each["asset"]["name"]: each["error"] for each in self.api.deliveries(self.integration, status=status)}

    @property
    def state(self):
        return self.api.integration(self.integration)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timing, "now", clock := Clock())
    return clock


@pytest.fixture
def google(settings, clock):
    from tests.standins.knowledge_catalog import GoogleStandIn

    with GoogleStandIn(clock) as standin:
        standin.term_delay = standin.type_delay = 0  # the tests of lateness set them
        settings.CATALOG_HUB_GOOGLE_API_URL = standin.url
        yield standin


@pytest.fixture
def console(google):
    from tests.support.google_console import Console

    return Console(google)


@pytest.fixture
def team(api, datahub, google, clock):
    return Team(api, datahub, google, clock)


@pytest.fixture
def live(team, datahub_integration):
    """With both integrations saved."""
    team.connect()
    return team


@pytest.fixture
def discover(api, worker, datahub, datahub_integration):
    def full_scan():
        assert worker.sync(api, datahub_integration)["status"] == "succeeded"
        datahub.change_log.clear()

    return full_scan
