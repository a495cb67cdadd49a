"""How long `catalog-hub push` takes for a large dbt project, and how much memory the hub needs for it.

    python -m benchmarks.import_files [--tests 5000 10000 20000]

The manifest has about 10 kB for each test. Memory is read from /proc.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import PAIRS, middle_of
from tests.support.processes import RunningHub
from tests.support.result_files import Dbt

TESTS_ON_A_MODEL = 5
COLUMNS = 30
SQL = 'select "id", coalesce(amount, 0) as amount\nfrom "shop"."raw"."orders"\nwhere status <> \'lost\'\n'
# Settings that real nodes carry and the hub does not read: many small values, which cost a parser the most.
SETTINGS = {f"setting_{number}": (None, [], {}, True, "ignore")[number % 5] for number in range(40)}
JSON_LOAD = r"""
import json, re, sys, time
started = time.perf_counter()
documents = [json.load(open(name, "rb")) for name in sys.argv[1:]]
print(time.perf_counter() - started)
print(int(re.search(r"VmHWM:\s+(\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def write_target(folder: Path, tests: int) -> list[Path]:
    project, outcomes = Dbt(), {}
    column = {"description": "What this column holds.", "meta": {}, "data_type": None, "constraints": [], "tags": []}
    columns = {f"c{number}": {"name": f"c{number}", **column} for number in range(COLUMNS)}
    for number in range(tests // TESTS_ON_A_MODEL):
        model = project.model(
            f"model_{number}", columns=columns, raw_code=SQL * 90, compiled_code=SQL * 100, **SETTINGS
        )
        outcomes[model] = {"status": "success", "compiled_code": SQL * 10}
        for index in range(TESTS_ON_A_MODEL):
            bulk = {"compiled_code": SQL * 30, "config": SETTINGS, **SETTINGS}
            test = project.test(f"not_null_model_{number}_c{index}", model, f"c{index}", **bulk)
            failures = int((number + index) % 50 == 0)
            outcomes[test] = {"status": "fail" if failures else "pass", "failures": failures, "compiled_code": SQL * 5}
    for name, document in project.build(outcomes):
        with (folder / name).open("w") as file:
            json.dump(document, file)
    return [folder / "manifest.json", folder / "run_results.json"]


def descendants(pid: int) -> Iterator[int]:
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)


def peak_web_megabytes(hub: RunningHub) -> float:
    everything = [Path(f"/proc/{pid}") for pid in descendants(hub.process.pid)]
    web = [each for each in everything if b"gunicorn" in (each / "cmdline").read_bytes()]
    statuses = "".join((each / "status").read_text() for each in web)
    return max(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) / 1024


def load_json(files: list[Path]) -> tuple[float, float]:
    """Return the seconds and megabytes that `json.load` takes."""
    loaded = subprocess.run([sys.executable, "-c", JSON_LOAD, *files], capture_output=True, text=True, check=True)
    seconds, megabytes = map(float, loaded.stdout.split())
    return seconds, megabytes


def push(tests: int, folder: Path) -> tuple[float, float]:
    """Push the folder to a new hub. Return the seconds that took, and the peak megabytes of a web process."""
    with RunningHub() as hub:
        api = hub.new_organization("bench")
        api.create("datasources", name="warehouse", type="postgres")
        signed_in = {"CATALOG_HUB_URL": hub.url, "CATALOG_HUB_TOKEN": api.token}
        started = time.perf_counter()
        pushed = hub.command("push", str(folder), "--datasource=warehouse", **signed_in)
        seconds, megabytes = time.perf_counter() - started, peak_web_megabytes(hub)
    assert pushed.returncode == 0, pushed.stderr
    assert sum(map(int, re.findall(r"  (\d+)\b", pushed.stdout))) == tests, "The table's counts do not add up."
    return seconds, megabytes


def measure(tests: int, folder: Path) -> str:
    files = write_target(folder, tests)
    runs = [(push(tests, folder), load_json(files)) for _ in range(PAIRS)]
    seconds, load_seconds, ratio = middle_of((ours[0], theirs[0]) for ours, theirs in runs)
    megabytes, load_megabytes = (max(peak for _, peak in side) for side in zip(*runs, strict=True))
    return (
        f"{tests:,} tests in {files[0].stat().st_size / 1e6:.0f} MB: {seconds:.1f} s, {megabytes:.0f} MB; "
        f"json.load: {load_seconds:.1f} s, {load_megabytes:.0f} MB; {ratio}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tests", type=int, nargs="+", default=[20_000])
    for tests in parser.parse_args().tests:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(tests, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
