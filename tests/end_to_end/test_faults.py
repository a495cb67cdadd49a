"""Results stream in while processes are killed and the catalog misbehaves.

CATALOG_HUB_FAULT_ROUNDS makes it longer, and CATALOG_HUB_FAULT_SEED changes its order.
"""

import contextlib
import itertools
import os
import random
import shutil
import threading
import time
from collections import Counter

import pytest
import requests

from tests.end_to_end.cluster import Cluster
from tests.standins.datahub import DataHubStandIn
from tests.standins.datahub.reads import dataset_urn
from tests.support.api import report
from tests.support.processes import eventually
from tests.support.result_files import as_bytes, soda_check, soda_scan

ROUNDS = int(os.environ.get("CATALOG_HUB_FAULT_ROUNDS", 1))
SEED = int(os.environ.get("CATALOG_HUB_FAULT_SEED", 1))
CHECKED_TABLES, DATASETS = 12, 1500
MAX_RESULTS = 600 * ROUNDS


class Pipeline(threading.Thread):
    """Sends each result again until it is acknowledged, as a careful client would."""

    def __init__(self, api):
        super().__init__(daemon=True)
        self.api, self.acknowledged, self.enough = api, [], threading.Event()

    def run(self):
        dice = random.Random(SEED)
        for number in range(MAX_RESULTS):
            if self.enough.wait(0.05):
                return
            result = report(
                f"shop.public.t{dice.randrange(CHECKED_TABLES)}",
                validation=dice.choice(["Volume", "Schema"]),
                checks={"id": dice.choice(["passed", "passed", "failed"])},
                run_id=f"run-{number}",
            )
            eventually(lambda result=result: answer(self.api.post, "validation-results", result), seconds=180)
            self.acknowledged.append(result)


class Racer(threading.Thread):
    """Makes one call after another until the pipeline has had enough, and notes the status of each reply."""

    def __init__(self, call, enough):
        super().__init__(daemon=True)
        self.call, self.enough, self.statuses = call, enough, {}

    def run(self):
        for number in itertools.count():
            if self.enough.wait(0.3):
                return
            with contextlib.suppress(requests.RequestException):
                self.statuses[number] = self.call(number).status_code


def racers(cluster, enough):
    """An upload and a list that name the same tables, of which all but `kept` are being deleted meanwhile."""
    uploader, poster, deleter = (cluster.api() for _ in range(3))
    tables = ["doomed_a", "race.doomed_b", "shop.race.doomed_c", "shop.race.kept"]

    def upload(number):
        scan = as_bytes(soda_scan(*(soda_check(table=table) for table in tables)))
        fields = {"datasource": "warehouse", "validation": f"Upload {number}"}
        return uploader.session.post(f"{uploader.base}validation-results/import", fields, files={"files": scan})

    def post(number):
        return poster.post("validation-results", [report(table, f"List {number}") for table in tables])

    def delete(number):
        listed = deleter.get("assets", search="doomed")
        doomed = listed.json()["results"] if listed.ok else []
        return deleter.delete(f"assets/{doomed[number % len(doomed)]['id']}") if doomed else listed

    return {name: Racer(call, enough) for name, call in {"Upload": upload, "List": post, "Delete": delete}.items()}


def answer(call, *arguments):
    """The reply if the hub gave a good one, else None."""
    with contextlib.suppress(requests.RequestException):
        if (reply := call(*arguments)).ok:
            return reply
    return None


def faults(cluster, datahub, dice):
    """The faults in which the broker and the second copy of each role play no part are tried on one broker only."""
    with_either_broker = [
        lambda: cluster.kill(dice.choice(cluster.workers)),
        lambda: cluster.kill(dice.choice(cluster.beats)),
        cluster.crash_database,
        cluster.wipe_broker,
        lambda: datahub.hang(route="ingestProposal"),
        lambda: datahub.drop_after_applying(times=2, route="ingestProposal"),
    ]
    others = [
        lambda: cluster.kill(cluster.web),
        lambda: datahub.fail(429, times=2, Retry_After=1),
        lambda: datahub.fail(503, times=2),
    ]
    return with_either_broker if cluster.redis else with_either_broker + others


@pytest.mark.parametrize("broker", ["postgres", "redis"])
def test_every_acknowledged_result_ends_in_the_catalog_exactly_once(broker):
    redis_server = broker == "redis" and (shutil.which("valkey-server") or shutil.which("redis-server"))
    if broker == "redis" and not redis_server:
        pytest.skip("Install Redis or Valkey to run the fault test on it.")
    dice = random.Random(SEED)
    with DataHubStandIn() as datahub, Cluster(redis_server, copies=2 if redis_server else 1) as cluster:
        for number in range(DATASETS):
            datahub.add_dataset(f"shop.public.t{number}")
        api = cluster.api()
        api.create("datasources", name="warehouse", type="postgres")
        integration = api.create(
            "catalog-integrations", kind="datahub", endpoint=datahub.url, config={"timeout_sec": 4}
        )
        path = f"catalog-integrations/{integration['id']}"
        pipeline = Pipeline(cluster.api())
        racing = racers(cluster, pipeline.enough)
        for thread in (pipeline, *racing.values()):
            thread.start()
        eventually(lambda: datahub.count("ingestProposal"), seconds=180)

        # The first kill is sure to find a scan and a batch under way, since the catalog keeps both waiting.
        api.start_sync(integration)
        eventually(lambda: api.list(f"{path}/runs")[0]["status"] != "queued", every=0.01)
        with datahub.lock:
            time.sleep(0.5)
            for worker in cluster.workers:
                cluster.kill(worker)
        for _ in range(ROUNDS):
            for fault in dice.sample(choices := faults(cluster, datahub, dice), len(choices)):
                answer(api.post, f"{path}/sync")
                time.sleep(dice.uniform(0.3, 1.5))
                fault()
                cluster.revive()
        pipeline.enough.set()

        def is_quiet():
            cluster.revive()
            cluster.shorten_long_back_offs()
            shown, runs = answer(api.get, path), answer(api.get, f"{path}/runs")
            return (
                not any(thread.is_alive() for thread in (pipeline, *racing.values()))
                and shown
                and runs
                and shown.json()["pending_deliveries"] == 0
                and all(run["finished_at"] for run in runs.json()["results"])
            )

        eventually(lambda: is_quiet() and is_quiet(), seconds=300, every=0.5)
        assert len(pipeline.acknowledged) > 10
        for number in range(CHECKED_TABLES):
            name = f"shop.public.t{number}"
            sent = [each for each in pipeline.acknowledged if each["asset"]["name"] == name]
            events = [each["runId"] for each in datahub.run_events(dataset_urn(name))]
            assert Counter(each for each in events if each.startswith("run-")) == Counter(
                each["run_id"] for each in sent
            )
            standing = {each["validation"]: each["checks"][0]["status"] for each in sent}.values()
            assert datahub.health(dataset_urn(name)) == ("FAIL" if "failed" in standing else "PASS" if sent else None)
        # Only a crashed database may refuse one of these, with a 503.
        assert {status for racer in racing.values() for status in racer.statuses.values()} <= {200, 201, 204, 503}
        taken = {f"{way} {n}" for way, racer in racing.items() for n, status in racer.statuses.items() if status == 201}
        kept = api.list("validation-results", asset=api.asset("shop.race.kept")["id"])
        assert set() < taken <= {result["validation"] for result in kept}
        counts = api.sync(integration)["counts"]
        assert (counts["seen"], counts["skipped"]) == (DATASETS, 0)
        assert datahub.refusals == []
