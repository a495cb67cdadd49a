"""A full scan of the GMS, against only fetching and parsing the same pages."""

import gc
import statistics
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest import mock

import requests
from django.db import connection

from benchmarks.hub.bench import show, timed
from benchmarks.pairs import PAIRS, middle_of

FIRST_DATASETS = 10_000
PYTHONS_GC_THRESHOLDS = (700, 10, 10)


def measure(bench):
    pages = recorded_requests(bench.organization())  # This also warms the GMS.
    first, unchanged, plain, tuned, memories = [], [], [], [], []
    for _ in range(bench.scaled(PAIRS)):
        api = bench.organization()
        seconds, run, memory = watched_scan(bench, api)
        first.append(seconds)
        memories.append(memory)
        tuned.append(fetch_and_parse(pages))
        with pythons_garbage_collection():
            plain.append(fetch_and_parse(pages))
        before = newest_write(api)
        unchanged.append(watched_scan(bench, api)[0])
        assert newest_write(api) == before, "A scan wrote asset rows although nothing had changed."

    datasets = run["counts"]["created"]
    for what, scans in ((f"First scan of {datasets:,} datasets", first), ("The same with nothing changed", unchanged)):
        for how, baselines in (("fetch and parse", plain), ("the same, tuned", tuned)):
            seconds, baseline, ratio = middle_of(zip(scans, baselines, strict=True))
            show(what, f"{seconds:.1f} s", f"{how}: {baseline:.1f} s", ratio)
    few, memory = bench.scaled(FIRST_DATASETS), memories[0]
    small, whole = max(size for seen, size in memory if seen <= few), max(size for _, size in memory)
    show(
        "Worker memory in a first scan",
        f"{whole:.0f} MB",
        f"its first {few:,}: {small:.0f} MB",
        f"{whole / small:.2f}x",
    )


def fetch_and_parse(pages):
    with requests.Session() as session:
        session.trust_env = False
        return statistics.mean(
            timed(lambda: [len(session.post(url, **rest).json()) for url, rest in pages]) for _ in range(2)
        )


@contextmanager
def pythons_garbage_collection():
    """Undo the hub's tuning, as in any other script. Collecting garbage is then most of what parsing costs."""
    tuned = gc.get_threshold()
    gc.set_threshold(*PYTHONS_GC_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*tuned)


def recorded_requests(api):
    from integrations.connection.factory import connect
    from tenants.schemas import inside

    pages = []
    with inside(api.organization), connect(api.row) as connector:
        send = connector.context.http.request

        def record(method, url, **rest):
            pages.append((url, {"data": rest["data"], "headers": rest["headers"]}))
            return send(method, url, **rest)

        with mock.patch.object(connector.context.http, "request", record):
            cursor = connector.read_page(None).next_cursor
            while cursor:
                cursor = connector.read_page(cursor).next_cursor
    return pages


def watched_scan(bench, api):
    """Run a scan. Return its seconds, the run, and samples of (datasets seen, megabytes of the largest worker)."""
    scanners = bench.processes("--queues=scans")

    def megabytes():
        return max(each.memory_info().rss for each in scanners) / 2**20

    memory = [(0, megabytes())]
    began, path = datetime.now(UTC), api.start_sync(api.datahub)
    while not (run := api.read(path))["finished_at"]:
        memory.append((run["counts"]["seen"], megabytes()))
        time.sleep(1)  # Asking costs the machine time too.
    assert run["status"] == "succeeded", run
    return (datetime.fromisoformat(run["finished_at"]) - began).total_seconds(), run, memory


def newest_write(api):
    from tenants.schemas import inside

    with inside(api.organization), connection.cursor() as cursor:
        cursor.execute("SELECT max(xmin::text::bigint) FROM assets_dataasset")
        return cursor.fetchone()
