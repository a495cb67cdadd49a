"""What many quiet organizations cost the others. Run it alone, so that its baseline has no more than it needs."""

import time

import psutil

from benchmarks.hub.bench import latencies, linked_assets, p95, show

ORGANIZATIONS, IDLE_SECONDS = 200, 45


def measure(bench):
    api = bench.organization()
    asset_ids = linked_assets(api, 60)
    few = p95(latencies(api, asset_ids)), idle_load(bench)
    for _ in range(ORGANIZATIONS - 1):
        bench.organization().session.close()
    many = p95(latencies(api, asset_ids)), idle_load(bench)
    for what, form, one, all_ in zip(
        ("POST to arrival (p95)", "Idle load"), ("{:.3f} s", "{:.1%} of a core"), few, many, strict=True
    ):
        show(
            f"{what} with {ORGANIZATIONS} organizations",
            form.format(all_),
            f"with one: {form.format(one)}",
            f"{all_ / one:.2f}x",
        )


def idle_load(bench):
    """Of every process of the hub, PostgreSQL's too, once autovacuum has been over what was just written."""
    time.sleep(75)
    before = processor_seconds(bench)
    time.sleep(IDLE_SECONDS)
    return (processor_seconds(bench) - before) / IDLE_SECONDS


def processor_seconds(bench):
    """With that of children that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in (psutil.Process(bench.process.pid), *bench.processes()))
