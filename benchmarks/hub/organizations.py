"""What many quiet organizations cost the others. Run it alone, so that its baseline has no more than it needs."""

import time
from contextlib import suppress

import psutil

from benchmarks.hub.bench import latencies, linked_assets, p95, show

ORGANIZATIONS, AUTOVACUUM_SECONDS, IDLE_SECONDS = 1000, 75, 45


def measure(bench):
    api = bench.organization()
    organizations, asset_ids = bench.scaled(ORGANIZATIONS), linked_assets(api, bench.scaled(60))
    few = p95(latencies(api, asset_ids)), idle_load(bench)
    for _ in range(organizations - 1):
        bench.organization().session.close()
    many = p95(latencies(api, asset_ids)), idle_load(bench)
    for what, form, one, all_ in zip(
        ("POST to arrival (p95)", "Idle load"), ("{:.3f} s", "{:.1%} of a core"), few, many, strict=True
    ):
        show(
            f"{what} with {organizations} organizations",
            form.format(all_),
            f"with one: {form.format(one)}",
            f"{all_ / one:.2f}x",
        )


def idle_load(bench):
    """Return the share of a core that the hub and PostgreSQL use, once autovacuum has been over what was written."""
    time.sleep(bench.scaled(AUTOVACUUM_SECONDS))
    before = processor_seconds(bench)
    time.sleep(IDLE_SECONDS)  # This is not scaled, since an idle hub may use no time at all in a few seconds.
    return (processor_seconds(bench) - before) / IDLE_SECONDS


def processor_seconds(bench):
    """Return the processor time of all the hub's processes, including those that have ended."""
    seconds = 0
    for each in (psutil.Process(bench.process.pid), *bench.processes()):
        with suppress(psutil.NoSuchProcess):  # PostgreSQL's processes come and go with connections.
            seconds += sum(each.cpu_times()[:4])
    return seconds
